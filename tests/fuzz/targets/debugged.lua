-- The launch that dwarf.lua and adapter.lua debug.
local gpu = require "lunawarp"
local native = require "lunawarp.native"

gpu.use "sim"

local debugged = {}

debugged.kernel = gpu.kernel([[
enum Side { LEFT, RIGHT };
struct Base { short id; };
struct Pair : Base { float2 at; unsigned flag : 3; Side side; int *next; };
__device__ int table[2][2];
__device__ __forceinline__ int twice(const int &x) {
    return 2 * x;
}
__global__ void k(int *out) {
    extern __shared__ int cells[];
    int t = threadIdx.x, cell = 0;
    Pair pair = {{1}, {2, 3}, 4, RIGHT, out};
    for (int i = 0; i < t % 3; i++)
        cell += twice(pair.id);
    cells[t] = cell + table[0][1];
    __syncthreads();
    out[t] = cells[33 - t];
}]], { debug = true })

local out = gpu.zeros("int", 34)

function debugged.engine()
  return native.debug_launch(debugged.kernel(1, 34, 34 * 4), out)
end

return debugged
