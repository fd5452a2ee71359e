-- A program means the same, and draws the same findings, on x86-64 and on aarch64.
local gpu = require "lunawarp"
local fixture = require "tests.spec.program.fixture"
local support = require "tests.support"

local FILE = "processor.cu"
local simulated = fixture.simulated(it, pending)

local module
local function run(...)
  module = module or gpu.load(fixture.path(FILE), { flags = { "-O2" } })
  return module:main { args = { ... } }
end

local function prints(mode)
  local outcome = run(mode)
  assert.same({ 0, 0 }, { outcome.exit_code, #outcome.findings }, tostring(outcome))
  return outcome.stdout
end

describe("on any processor", function()
  it("char is signed in a kernel", function()
    local numbers = gpu.zeros("int", 2)
    gpu.compile "__global__ void widen(char *c, int *n) { n[0] = c[0], n[1] = '\\xff'; }"
      :kernel "widen"(1, 1)(gpu.from("int", { 200 }):as "char", numbers)
    assert.same({ -56, -1 }, numbers:totable())
  end)

  simulated("char is signed in a program, on both sides", function()
    assert.equal("-56 -128 -56 -128\n", prints "characters")
  end)

  it("the host rounds a product before it adds to it", function() assert.equal("0x1p-12\n", prints "rounding") end)

  simulated("the host crashes when it divides an integer by zero", function()
    local _, outcome = pcall(run, "division")
    support.contains(tostring(outcome), fixture.place(FILE, "division"), "an integer was divided by zero")
  end)

  simulated("a kernel follows stored pointers to managed memory, wherever the host has it", function()
    assert.equal("520\n", prints "list")
  end)

  simulated("a wait for one part of a page leaves the rest guarded", function()
    local findings = run "neighbours".findings
    assert.same({ 1, "unsynchronized", fixture.line(FILE, "early") }, { #findings, findings[1].kind, findings[1].line })
  end)

  simulated("the host's arithmetic and tests use an unwritten value", function()
    for use = 0, 8 do
      local finding = run("use", tostring(use)).findings[1] or {}
      assert.same({ use, "uninitialized", fixture.line(FILE, "bring_back") }, { use, finding.kind, finding.line })
    end
  end)

  simulated("the watch on such values disturbs neither a clock nor a thread's unwinding", function()
    assert.equal("0\nunwound\n", prints "system_calls")
  end)
end)

describe("the simulator on any processor", function()
  simulated("makes the GPU's NaN from doubles, and passes on one that it is given", function()
    local source = [[
      __global__ void invalid(const double *x, double *y) {
        double zero = x[0], infinity = x[1], given = x[2];
        double made[] = {infinity - infinity, zero * infinity, zero / zero, sqrt(-infinity), fma(zero, infinity, 1.0),
                         given + 1, fma(zero, infinity, given)};
        for (int i = 0; i < 7; i++) y[i] = made[i];
        y[7] = infinity;
        atomicAdd(&y[7], -infinity);
      }]]
    local NEGATIVE, GIVEN = 0xfff8000000000000, 0x7ff8000000000123
    local results = gpu.zeros("int64", 8)
    local operands = gpu.from("int64", { 0, 0x7ff << 52, GIVEN })
    local before = gpu.checks "memory"
    finally(function() gpu.checks(before) end)
    gpu.compile(source):kernel "invalid"(1, 1)(operands:as "double", results:as "double")
    assert.same({ NEGATIVE, NEGATIVE, NEGATIVE, NEGATIVE, NEGATIVE, GIVEN, GIVEN, NEGATIVE }, results:totable())
  end)
end)
