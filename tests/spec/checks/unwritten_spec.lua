-- Unwritten values in sums, managed buffers, tiles and fragments. Each mistake is run again with its advice followed.
local gpu = require "lunawarp"
local support = require "tests.support"

local simulated = support.on_gpu and pending or it

local function line_of(finding)
  return finding.message:match "\n +%d+ | +([^\n]*)"
end

local function only(findings, ...)
  assert.same({ 1, "uninitialized" }, { #findings, (findings[1] or {}).kind })
  support.contains(findings[1].message, ...)
  return findings[1]
end

describe("a sum that was never cleared", function()
  local tally = gpu.kernel "__global__ void tally(int *bins) { atomicAdd(&bins[threadIdx.x % 4], 1); }" (2, 32)

  simulated("is found by a check", function()
    only(tally:check(gpu.buffer("int", 8)), "bins[0]", "never cleared", "gpu.zeros")
    assert.equal(0, #tally:check(gpu.zeros("int", 8)))
  end)

  simulated("is found when the script reads it, and not before", function()
    for _, memory in ipairs { "device", "managed" } do
      local bins = gpu.buffer("int", 8, { memory = memory })
      tally(bins)
      assert.equal(0, bins:get(7))
      local _, message = pcall(bins.get, bins, 2)
      support.contains(tostring(message), "atomicAdd", "the script read element 2", "never cleared", "buffer:fill")
    end
  end)

  it("is no mistake in a launch that only warms up", function()
    local bins = gpu.buffer("int", 8)
    tally(bins)
    bins:fill(0)
    tally(bins)
    assert.equal(16, bins:get(0))
  end)
end)

describe("a managed buffer", function()
  simulated("is unwritten until the script or a kernel writes it", function()
    local twice = gpu.kernel "__global__ void twice(float *values) { values[threadIdx.x] *= 2; }" (1, 2)
    local values = gpu.buffer("float", 2, { memory = "managed" })
    values:set(0, 1)
    assert.equal(0, values:get(1))
    only(twice:check(values), "values[1]")
    values:set(1, 1)
    assert.equal(0, #twice:check(values))
  end)
end)

describe("a tile with a gap", function()
  local SOURCE = [[
    __global__ void spread(float *out, int n) {
        __shared__ float tile[64];
        if (n == 0) return;
        if (RETURNS && threadIdx.x >= n)
            return; // early
        if (FILLS || threadIdx.x < n) tile[threadIdx.x] = 1;
        __syncthreads();
        if (threadIdx.x < n) out[threadIdx.x] = tile[63 - threadIdx.x];
    }]]
  local function check(returns, fills, debug)
    local spread = gpu.kernel(SOURCE, { defines = { RETURNS = returns, FILLS = fills }, debug = debug })
    return spread(1, 64):check(gpu.buffer("float", 64), 40)
  end

  it("is blamed on the return of the threads that should have filled it", function()
    for _, debug in ipairs { false, true } do
      assert.equal("return; // early", line_of(only(check(1, 1, debug), "Do not return early", "tile[63]")))
    end
    assert.equal(0, #check(0, 1))
  end)

  it("is not blamed on a return that no thread took", function()
    support.contains(line_of(only(check(0, 0), "Shared memory starts as garbage")), "out[threadIdx.x]")
  end)
end)

describe("a local array that was not cleared", function()
  local SOURCE = [[
    __global__ void count(int *out, const int *keys) {
        int counts[16] START;
        for (int i = 0; i < 32; i++) counts[keys[i] & 15]++;
        out[threadIdx.x] = counts[threadIdx.x];
    }]]
  local function check(start, debug)
    local count = gpu.kernel((SOURCE:gsub("START", start)), { debug = debug })
    return count(1, 16):check(gpu.buffer("int", 16), gpu.zeros("int", 32))
  end

  it("is named", function()
    for _, debug in ipairs { false, true } do
      assert.equal("counts", only(check("", debug), "the local array 'counts'", "= {}").buffer)
    end
    assert.equal(0, #check "= {}")
  end)
end)

describe("a fragment", function()
  local SOURCE = [[
    #include <mma.h>
    using namespace nvcuda::wmma;
    template <bool clears> __device__ void multiply(float *out, const half *a, const half *b, int rows) {
        __shared__ __align__(32) float tile[256];
        fragment<matrix_a, 16, 16, 16, half, row_major> left;
        fragment<matrix_b, 16, 16, 16, half, row_major> right;
        fragment<accumulator, 16, 16, 16, float> sum;
        if (clears) fill_fragment(sum, 0.0f);
        load_matrix_sync(left, a, 16);
        load_matrix_sync(right, b, 16);
        mma_sync(sum, left, right, sum);
        store_matrix_sync(rows < 0 ? out : tile, sum, 16, mem_row_major);
        __syncwarp();
        for (int i = threadIdx.x; i < rows * 16; i += 32) out[i] = tile[i];
    }
    __global__ void cleared(float *out, const half *a, const half *b, int n) { multiply<true>(out, a, b, n); }
    __global__ void uncleared(float *out, const half *a, const half *b, int n) { multiply<false>(out, a, b, n); }]]
  local module = gpu.compile(SOURCE)
  local out, whole = gpu.buffer("float", 256), gpu.random("half", 256)
  local cleared = module:kernel "cleared"(1, 32)
  local ALL_AT_ONCE = -1

  it("must be cleared before it accumulates", function()
    only(module:kernel "uncleared"(1, 32):check(out, whole, whole, ALL_AT_ONCE), "a fragment", "fill_fragment")
    assert.equal(0, #cleared:check(out, whole, whole, ALL_AT_ONCE))
  end)

  simulated("spoils only the results that depend on what it lacks", function()
    local ten_rows = gpu.buffer("half", 256)
    for index = 0, 159 do
      ten_rows:set(index, 1)
    end
    assert.equal(0, #cleared:check(out, ten_rows, whole, 10))
    only(cleared:check(out, ten_rows, whole, 11), "stored in out[160]", "comes from a[")
    only(cleared:check(out, whole, ten_rows, 1), "stored in out[0]", "comes from b[")
  end)
end)
