-- Counters against values worked out by hand.
local gpu = require "lunawarp"
local harness = require "tests.spec.checks.harness"
local support = require "tests.support"

local holds = harness.holds

local SOURCE = [[
__constant__ float scale[4] = {1, 2, 3, 4};

__global__ void axpy(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = fmaf(scale[i % 4], x[i], y[i]); // update
}

__global__ void gather(float *y, const float *x, const int *index) {
    int from = index[threadIdx.x];
    y[threadIdx.x] = x[from]; // gather
}

template <typename T> __global__ void banks(T *y, const int *index) {
    __shared__ T staged[1024];
    for (int i = threadIdx.x; i < 1024; i += 32) staged[i] = i;
    __syncthreads();
    int from = index[threadIdx.x];
    if (from >= 0) y[threadIdx.x] = staged[from];
}

__global__ void tally(int *total) {
    __shared__ int own;
    if (threadIdx.x == 0) own = 0; // zero
    __syncthreads(); // first barrier
    atomicAdd(&own, 1); // shared atomic
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(total, own); // global atomic
}
]]

-- Five instructions for all threads, and two more for those below 40.
local BRANCHING = [[
.version 8.0
.target sm_75
.address_size 64
.visible .entry branching() {
    .reg .pred %p;
    .reg .b32 %r;
    .reg .f32 %f;
    mov.u32 %r, %tid.x;
    setp.ge.u32 %p, %r, 40;
    @%p bra DONE;
    cvt.rn.f32.u32 %f, %r;
    mul.f32 %f, %f, %f;
DONE:
    bar.warp.sync 0xffffffff;
    ret;
}
]]

local function line_with(marker, counters)
  for _, line in ipairs(counters.lines) do
    if line.source:find("// " .. marker, 1, true) then return line end
  end
  error("no counters for the line marked " .. marker)
end

local function lanes(index_of)
  return gpu.buffer("int", 32):fill(index_of)
end

for _, debug in ipairs { false, true } do
  describe(debug and "counters of a debug build" or "counters #quick", function()
    harness.use_simulator(setup, teardown)
    local module
    setup(function()
      module = gpu.compile(SOURCE, { debug = debug, names = { "banks<char>", "banks<float>", "banks<double>" } })
    end)

    local function axpy(n)
      return module:kernel "axpy"(gpu.cover(n, 64), 64):profile(gpu.zeros("float", n), gpu.zeros("float", n), n)
    end

    it("count threads, requests and sectors at a ragged end", function()
      local expected = {
        global_loads = 200,
        global_stores = 100,
        constant_loads = 100,
        flops = 200,
        global_load_requests = 8,
        global_store_requests = 4,
        global_load_sectors = 26,
        global_load_sectors_needed = 26,
        global_store_sectors = 13,
        global_store_sectors_needed = 13,
        shared_loads = 0,
        barriers = 0,
      }
      local counters = axpy(100)
      holds(expected, counters)
      holds(expected, line_with("update", counters))
      assert.equal(1, counters.divergent_branches)
    end)

    it("count once each warp that loads, and no warp that does not", function()
      local y, x = gpu.zeros("float", 330), gpu.zeros("float", 330)
      local counters = module:kernel "axpy"(9, 100):profile(y, x, 330)
      holds({ global_load_warps = 3 * 4 + 1, global_load_requests = 2 * 13 }, counters)
      holds({ global_load_warps = 13 }, line_with("update", counters))
      holds({ global_load_warps = 0 }, module:kernel "tally"(3, 80):profile(gpu.zeros("int", 1)))
    end)

    it("add up over the lines, which are in order", function()
      local counters = axpy(100)
      local sum, previous = 0, 0
      for _, line in ipairs(counters.lines) do
        assert.is_true(line.line > previous)
        sum, previous = sum + line.warp_instructions, line.line
      end
      assert.equal(counters.warp_instructions, sum)
    end)

    it("count atomics apart from loads and stores, on the caller's line", function()
      local counters = module:kernel "tally"(3, 80):profile(gpu.zeros("int", 1))
      holds({ global_atomics = 3, shared_atomics = 240, shared_loads = 3, shared_stores = 3, barriers = 6 }, counters)
      holds({ global_load_requests = 0, global_store_requests = 0, shared_load_requests = 3 }, counters)
      holds({ shared_stores = 3, shared_store_requests = 3 }, line_with("zero", counters))
      holds({ barriers = 3 }, line_with("first barrier", counters))
      holds({ shared_atomics = 240 }, line_with("shared atomic", counters))
      holds({ global_atomics = 3 }, line_with("global atomic", counters))
    end)

    it("count the sectors of any pattern as a set of addresses does", function()
      local launch, y, x = module:kernel "gather"(1, 32), gpu.zeros("float", 32), gpu.zeros("float", 4096)
      for seed, span in ipairs { 1, 2, 9, 31, 33, 40, 64, 65, 100, 300, 4096 } do
        local index = gpu.random("int", 32, { seed = seed, min = 0, max = span - 1 })
        local seen, elements, sectors = {}, 0, 0
        for _, from in ipairs(index:totable()) do
          local sector = "sector " .. from // 8
          elements, sectors = elements + (seen[from] and 0 or 1), sectors + (seen[sector] and 0 or 1)
          seen[from], seen[sector] = true, true
        end
        local expected = { global_load_sectors = sectors, global_load_sectors_needed = (elements + 7) // 8 }
        holds(expected, line_with("gather", launch:profile(y, x, index)))
      end
    end)

    for _, case in ipairs {
      { "a reversed row", "float", 0, function(lane) return 31 - lane end },
      { "a row that starts mid-way", "float", 0, function(lane) return lane + 5 end },
      { "two words of one bank, each broadcast", "float", 1, function(lane) return lane % 2 * 32 end },
      { "one lane that wraps into a busy bank", "float", 1, function(lane) return lane == 31 and 32 or lane end },
      { "a column, by five lanes only", "float", 4, function(lane) return lane < 5 and lane * 32 or -1 end },
      { "bytes that share words", "char", 0, function(lane) return lane * 2 end },
      { "bytes two words apart", "char", 1, function(lane) return lane * 8 end },
      { "doubles, whose half-warps do not meet", "double", 0, function(lane) return 31 - lane end },
      { "doubles four apart", "double", 6, function(lane) return lane * 4 end },
    } do
      local name, type, conflicts, index_of = table.unpack(case)
      it(("find %d bank conflicts in %s"):format(conflicts, name), function()
        local counters = module:kernel("banks<" .. type .. ">")(1, 32):profile(gpu.zeros(type, 32), lanes(index_of))
        holds({ shared_load_requests = 1, shared_load_conflicts = conflicts, shared_store_conflicts = 0 }, counters)
      end)
    end

    it("are the same for any number of host threads", function()
      local alone = harness.observing({ threads = 1 }, function() return axpy(100001) end)
      local together = harness.observing({ threads = 5 }, function() return axpy(100001) end)
      assert.equal(200002, alone.global_loads)
      assert.same(alone, together)
    end)
  end)
end

describe("counters of local memory #quick", function()
  harness.use_simulator(setup, teardown)

  it("count an array that is indexed by a variable, on its lines", function()
    local counters = gpu.kernel [[__global__ void pick(int *out, int n) {
      int own[64];
      #pragma unroll 1
      for (int i = 0; i < n; i++) own[i] = i * threadIdx.x;
      out[threadIdx.x] = own[threadIdx.x % n]; }]] (1, 40):profile(gpu.zeros("int", 40), 5)
    holds({ local_stores = 200, local_store_requests = 10, local_loads = 40, local_load_requests = 2 }, counters)
    holds({ local_stores = 0, local_loads = 40 }, counters.lines[#counters.lines])
    support.contains(tostring(counters), "local stores", "in 10 requests")
  end)
end)

describe("a sampled profile #quick", function()
  local TRIANGLE = [[__global__ void triangle(int *out) {
    if (blockIdx.x <= blockIdx.y) out[threadIdx.x] = blockIdx.x; }]]

  it("scales some blocks to a grid of any size, on any device, and is no check", function()
    local out = gpu.zeros("int", 32)
    local counters = gpu.kernel(TRIANGLE)({ 32768, 32768 }, 32):profile(out, { sample = 256 })
    assert.near(0.5, counters.global_store_requests / (1 << 30), 0.02)
    assert.same({ 256, 0 }, { counters.sampled_blocks, out[0] })
    support.contains(tostring(counters), "estimated from a sample", "256 of the 1,073,741,824 blocks", "not checked")
    support.fails(function() return counters.findings end, "a sample is no check")
  end)

  it("crosses to another process", function()
    local code = ('print(gpu.kernel(%q)({ 1, 4096 }, 32):profile(gpu.zeros("int", 32), { sample = true }))')
    local result = support.lunawarp { "--sandbox", "--accept-shortfall", "-e", code:format(TRIANGLE) }
    support.contains(result.stdout, "64 of the 4,096", "131,072")
  end)

  it("runs and checks a small grid whole, and blocks that wait for each other", function()
    local small = gpu.kernel(TRIANGLE)({ 2, 2 }, 32):profile(gpu.zeros("int", 32), { sample = true })
    assert.same({ nil, 3, "race" }, { small.sampled_blocks, small.global_store_requests, small.findings[1].kind })
    local chain = gpu.kernel [[__global__ void chain(int *turn) {
      while (atomicCAS(turn, blockIdx.x, blockIdx.x + 1) != blockIdx.x) {} }]]
    assert.is_nil(chain(100, 1):profile(gpu.zeros("int", 1), { sample = 2 }).sampled_blocks)
  end)

  it("refuses a launch that fails, and options that make no sense", function()
    local launch, out = gpu.kernel(TRIANGLE)({ 1, 100 }, 33), gpu.zeros("int", 32)
    support.fails(function() launch:profile(out, { sample = true }) end, "out-of-bounds")
    support.fails(function() launch:profile(out, { sample = 0.5 }) end, "a whole number of blocks")
    support.fails(function() launch:profile(out, { samples = 2 }) end, "did you mean 'sample'?")
  end)
end)

describe("counters of bare PTX #quick", function()
  harness.use_simulator(setup, teardown)

  it("count instructions and branches, by the lines of the PTX", function()
    local counters = gpu.kernel(BRANCHING)(1, 96):profile()
    holds({
      warp_instructions = 3 * 5 + 2 * 2,
      thread_instructions = 96 * 5 + 40 * 2,
      branches = 3,
      divergent_branches = 1,
      flops = 40,
    }, counters)
    assert.equal(7, #counters.lines)
  end)
end)
