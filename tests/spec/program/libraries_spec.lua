-- The stand-in cuBLAS and cuRAND under the checks. answers_spec.lua holds their results to NVIDIA's.
local fixture = require "tests.spec.program.fixture"
local gpu = require "lunawarp"
local support = require "tests.support"

local FILE = "libraries.cu"

-- On a GPU, only confined code gets the stand-ins.
local function run(mode, options)
  options = options or { sandbox = support.on_gpu }
  return fixture.module(FILE, options):main { args = { mode }, sandbox = options.sandbox }
end

local function passes(mode, options)
  local outcome = run(mode, options)
  assert.same({ 0, {}, {} }, { outcome.exit_code, { table.unpack(outcome.findings) }, outcome.warnings })
  return outcome.stdout, outcome
end

local function reports(mode, kind, marker, ...)
  local outcome = run(mode)
  local finding = outcome.findings[1] or {}
  assert.same({ 1, kind }, { #outcome.findings, finding.kind })
  if marker then assert.equal(fixture.line(FILE, marker), finding.line) end
  support.contains(finding.message, ...)
  return outcome
end

describe("a library's routine", function()
  local simulated = fixture.simulated(it, pending)

  it("writes its result, and reads no C if beta is 0", function()
    local stdout, outcome = passes "product"
    assert.equal("24 cudaSuccess\n", stdout)
    if support.on_gpu then return end
    local listed = outcome.operations:of "library"
    assert.same({ 1, "cublasSgemm", fixture.line(FILE, "square") }, { #listed, listed[1].name, listed[1].line })
  end)

  it("takes long strided vectors, and registered memory", function()
    assert.equal("3 cudaSuccess\n1 cudaSuccess\n", (passes "long"))
    assert.equal("29\n", (passes "registered"))
  end)

  simulated("takes pinned and managed memory", function() assert.equal("13\n", (passes "managed")) end)

  it("multiplies batches that are stored by rows", function()
    assert.equal("22 28 49 64 1 2 0 0 ", (passes "rows"))
  end)

  it("changes what a repeated launch sees", function()
    assert.equal("32 80 128 176 ", (passes "again":gsub("cudaSuccess\n", "")))
  end)

  it("loads OpenBLAS at the first product, and starts no thread", function()
    assert.equal("0 1\n1 1\n", (passes "loading"))
  end)

  it("serves a host function", function()
    assert.equal(14, fixture.module(FILE):call("sum_of_squares", gpu.from("float", { 1, 2, 3 }), 3))
  end)

  it("is NVIDIA's own for a trusted program on a GPU", function()
    local stdout, outcome = passes("product", {})
    assert.equal("24 cudaSuccess\n", stdout)
    if not support.on_gpu then return assert.equal(1, #outcome.operations:of "library") end
    passes("runtime", {}) -- a call that has no stand-in
  end)

  it("runs confined", function()
    assert.equal("24 cudaSuccess\n", (passes("product", { sandbox = true })))
    -- Philox's first word for a key and a counter of 0, which its authors publish.
    assert.equal("6627e8d5\n", (passes("random", { sandbox = true })))
  end)

  simulated("may not read what was never written", function()
    reports("unwritten", "uninitialized", "square", "row 0, column 0 of C", "'fresh'", "unless beta is 0")
    reports("unwritten_part", "uninitialized", "square", "cublasSgemm reads row 2, column 3 of B")
  end)

  simulated("writes only its own elements", function()
    assert.equal("16 cudaSuccess\n", (passes "strided"))
    reports("between", "uninitialized", nil, "'fresh'")
  end)

  it("faults on a bad operand, as a kernel does", function()
    local outcome = reports("overrun", "out-of-bounds", "square", "reads A as 5 by 5 elements", "100 bytes", "64 bytes")
    assert.equal("-1 cudaErrorIllegalAddress\n", outcome.stdout)
    reports("random_overrun", "out-of-bounds", "drawn", "curandGenerate writes outputPtr as 17 elements")
    reports("host", "invalid-pointer", "square", "host memory for A")
    reports("freed", "invalid-pointer", "square", "for B", "was freed at")
    reports("misaligned", "misaligned", "square", "for C byte 2")
  end)

  it("is held to its pointer mode", function()
    reports("device_beta", "host-access", "square", "takes beta from the host's memory", "CUBLAS_POINTER_MODE_DEVICE")
    reports("host_beta", "invalid-pointer", "square", "host memory for alpha")
  end)

  it("says why it refused its arguments", function()
    support.contains(table.concat(run "leading".notes, "\n"), fixture.place(FILE, "leading"),
      "cublasSgemm did nothing (CUBLAS_STATUS_INVALID_VALUE)", "of A is 2, and must be at least 4")
    assert.equal("7 7 7", run "refused".stdout)
  end)

  simulated("races by the bytes that it uses", function()
    reports("race", "race", "scaled", "kernel fill", "cublasSscal, on stream", "reads it")
    passes "apart"
    reports("early", "unsynchronized", "early", "which cublasSgemm may still be writing")
  end)

  simulated("takes a GPU's time", function()
    if support.is_emulated then return pending "the emulator's translating counts as the host's work" end
    local stdout = support.on("sim:h200", gpu.load, fixture.path(FILE)):main { args = { "time" } }.stdout
    local small, large = stdout:match "^(%S+) 128 cudaSuccess\n(%S+) 2048 cudaSuccess\n$"
    assert.is_true(tonumber(small) > 0.002 and tonumber(small) < 0.015, stdout)
    -- The card's 67 TFLOP/s would take 0.032 ms.
    assert.is_true(tonumber(large) > 0.032 and tonumber(large) < 0.08, stdout)
  end)
end)

describe("a call that has no stand-in", function()
  it("stops the program when it is reached", function()
    local outcome = reports("lacked", "unsupported", "lacked", "no stand-in for cublasCscal,")
    assert.same({ 1, "before " }, { outcome.exit_code, outcome.stdout })
    reports("other_library", "unsupported", nil, "cufftPlan1d")
    reports("runtime", "unsupported", nil, "cudaIpcCloseMemHandle")
    reports("complex", "unsupported", nil, "cublasScalEx for complex numbers")
  end)
end)
