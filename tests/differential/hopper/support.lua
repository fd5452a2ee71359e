-- What the cases for Hopper share. A case is {name, run}, and `run` returns the bytes that the device gave.
local gpu = require "lunawarp"

local support = {}

support.GROUPS = { "clusters", "copies", "products" }

function support.cases(group) return require("tests.differential.hopper." .. group).cases end

support.HEADER = [[
typedef unsigned long long Word;
struct alignas(64) Map { char bytes[128]; };
__device__ inline unsigned address(const void *shared) { return __cvta_generic_to_shared(shared); }
__device__ inline void fence_proxy() { asm volatile("fence.proxy.async;" ::: "memory"); }
__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }
__device__ inline unsigned in_block(const void *shared, unsigned rank) {
    unsigned mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address(shared)), "r"(rank));
    return mapped;
}
__device__ inline void initialise(Word *barrier, unsigned count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address(barrier)), "r"(count) : "memory");
}
__device__ inline void expect(Word *barrier, unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address(barrier)), "r"(bytes) : "memory");
}
// It gives up in the end, so that a wrong case cannot hang a GPU.
__device__ inline void wait(Word *barrier, unsigned parity) {
    unsigned is_over = 0;
    for (int tries = 0; !is_over && tries < 1000000; tries++)
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.acquire.cluster.shared.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }" : "=r"(is_over) : "r"(address(barrier)), "r"(parity) : "memory");
}
__device__ inline void finish_stores() {
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}
]]

-- A function that compiles the source when it is first asked for a kernel on a device.
function support.lazily(source)
  local modules = {}
  return function(name)
    local spec = gpu.device().spec
    modules[spec] = modules[spec] or gpu.compile(support.HEADER .. (type(source) == "function" and source() or source))
    return modules[spec]:kernel(name)
  end
end

-- `count` strings from `choices`, joined. They are the same on every machine.
function support.drawn(choices, count, seed)
  local parts, state = {}, seed
  for i = 1, count do
    state = state * 6364136223846793005 + 1442695040888963407
    parts[i] = choices[(state >> 33) % #choices + 1]
  end
  return table.concat(parts)
end

function support.packed(format, values)
  local strings = {}
  for i, value in ipairs(values) do
    strings[i] = string.pack("<" .. format, value)
  end
  return strings
end

local every_byte = {}
for byte = 0, 255 do
  every_byte[byte + 1] = string.char(byte)
end

function support.noise(bytes, seed) return support.drawn(every_byte, bytes, seed) end

return support
