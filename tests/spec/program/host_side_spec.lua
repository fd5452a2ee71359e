-- Mistakes in the host's own memory and error handling.
local fixture = require "tests.spec.program.fixture"
local support = require "tests.support"

local FILE = "host_side.cu"

local function run(mode)
  return fixture.module(FILE):main { args = { mode } }
end

local function reports(mode, list, kind, marker, ...)
  local outcome = run(mode)
  local finding = outcome[list][1] or {}
  assert.same({ 1, kind, fixture.line(FILE, marker) },
    { #outcome.findings + #outcome.warnings, finding.kind, finding.line })
  support.contains(finding.message, ...)
end

local function passes(mode)
  local outcome = run(mode)
  assert.same({ 0, {}, {} }, { outcome.exit_code, { table.unpack(outcome.findings) }, outcome.warnings })
  return outcome.stdout
end

describe("a copy with host memory", function()
  local simulated = fixture.simulated(it, pending)

  it("may fill any variable, across its rows and members", function() passes "fitting" end)

  it("may not leave a local or a static variable", function()
    reports("stack", "findings", "invalid-copy", "fetch", "36 bytes from byte 32", "'piece' (64 bytes", "on the stack")
    reports("scalar", "findings", "invalid-copy", "fetch", "'sum' (4 bytes")
    reports("static", "findings", "invalid-copy", "fetch", "'totals' (32 bytes of host memory)")
  end)

  simulated("may not leave a block of the heap from its middle", function()
    reports("heap", "findings", "invalid-copy", "fetch", "the last 40 bytes")
  end)

  simulated("is a warning if its size is a count, but not if it is one of the pieces or all that is used", function()
    reports("short", "warnings", "short-copy", "short", "256 bytes", "1024", "multiply a count")
    passes "quarters"
    passes "smaller"
  end)

  it("may not be wider than its pitch", function()
    reports("pitch", "findings", "invalid-copy", "pitch", "rows of 32 bytes", "destination is 8")
  end)

  it("is told to drop an &", function() reports("address", "findings", "invalid-copy", "address", "drop the &") end)
end)

describe("a failed call", function()
  it("is a warning if nobody checked it", function()
    reports("unchecked", "warnings", "unchecked-call", "unchecked", "cudaErrorInvalidDevice")
  end)

  it("is none if its result is used, or the last error is asked for", function()
    assert.equal(("cudaErrorInvalidDevice\n"):rep(2), passes "checked")
    assert.equal("cudaErrorInvalidDevice\n", passes "looked")
  end)
end)

describe("a program", function()
  local simulated = fixture.simulated(it, pending)

  simulated("may store a pointer to registered memory", function() assert.equal("7\n", passes "registered") end)

  simulated("gets fresh variables from a reset", function() assert.equal("1 2\n", passes "reset") end)
end)

describe("--sanitize", function()
  local function sanitized(mode)
    -- From where qemu puts the stack, AddressSanitizer takes addresses to have 39 bits. This makes it so.
    local options = { env = { QEMU_RESERVED_VA = "512G" } }
    return support.lunawarp({ "--device", "sim", "--sanitize", fixture.path(FILE), mode }, options)
  end

  it("leaves a correct program alone", function()
    assert.same({ status = 0, stdout = "7\n", stderr = "" }, sanitized "registered")
  end)

  it("finds the host's overruns and overflows, at their lines", function()
    for mode, words in pairs { overrun = "found heap-buffer-overflow", overflow = "signed integer overflow" } do
      local result = sanitized(mode)
      assert.equal(1, result.status)
      support.contains(result.stderr, words, fixture.place(FILE, mode) .. ": the program crashed")
    end
  end)
end)
