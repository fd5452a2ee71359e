-- Values that nothing wrote, on their way through copies, managed memory and pitched rows. Each mistake is run again
-- with its advice followed.
local fixture = require "tests.spec.program.fixture"
local support = require "tests.support"

local FILE = "unwritten.cu"
local simulated = fixture.simulated(it, pending)

local function place(marker)
  return fixture.place(FILE, marker)
end

local function is_clean(outcome)
  assert.equal("no findings", tostring(outcome.findings))
  assert.same({ 0, 0 }, { outcome.exit_code, #outcome.warnings })
  return outcome.stdout
end

for _, build in ipairs { { name = "a program" }, { name = "an optimised program", options = { flags = { "-O2" } } } } do
  local module
  local function run(...)
    module = module or require("lunawarp").load(fixture.path(FILE), build.options)
    return module:main { args = { ... } }
  end

  local function finds(case, kind, marker, ...)
    local outcome = run(case)
    local finding = outcome.findings[1] or {}
    assert.same({ case, 1, kind, fixture.line(FILE, marker), 0 },
      { case, #outcome.findings, finding.kind, finding.line, outcome.exit_code })
    support.contains(finding.message, place(marker) .. ": ", ...)
    is_clean(run(case, "fixed"))
    return outcome.stdout, finding.message
  end

  describe(build.name, function()
    simulated("may not use what a copy brought back unwritten, wherever it lies", function()
      for case, element in pairs { stack = 96, global = 96, heap = 96, pinned = 96, large = (1 << 17) - 32 } do
        local printed, message = finds(case, "uninitialized", "bring_back", "never written",
          "used it at " .. place "compare", "rounding the grid up")
        assert.equal("32 wrong\n", printed)
        -- An optimised loop may load two vectors, and use the second first.
        local later = message:match "element (%d+)" - element
        assert(later == 0 or build.options and later > 0 and later < 8, message)
      end
    end)

    simulated("uses it by comparing bytes, or by testing a flag", function()
      assert.equal("different\n", (finds("memcmp", "uninitialized", "bring_back", "element 32")))
      assert.equal("same\n", is_clean(run "memcmp_of_head"))
      finds("flag", "uninitialized", "flag")
    end)

    simulated("is told to clear a sum", function()
      assert.equal("64\n", (finds("sum", "uninitialized", "sum", "atomic at " .. place "tally", "cudaMemset")))
      finds("managed_sum", "uninitialized", "managed_sum", "never cleared")
    end)

    simulated("is shown the call whose size was a count", function()
      finds("short_copy", "uninitialized", "short_copy", "first 64 of its 256 bytes", "Sizes are in bytes", "// twice")
      finds("short_fill", "uninitialized", "short_fill", "The fill at")
    end)

    simulated("may not use managed memory that neither side wrote", function()
      finds("managed_input", "uninitialized", "twice", "values[32]")
      finds("managed_large_input", "uninitialized", "twice")
      assert.equal("2080\n", (finds("managed_output", "uninitialized", "managed_output", "element 64")))
    end)

    simulated("must heed the pitch", function()
      finds("steps_by_width", "out-of-bounds", "paint", "byte 100 of row 0", "step by the pitch")
      finds("reads_padding", "uninitialized", "paint", "a row's padding", "step by the pitch")
      finds("copies_flat", "uninitialized", "flat_copy", "cudaMemcpy2D")
      local outcome = run "leaves_row"
      assert.same({ 0, 1, "row-padding" }, { #outcome.findings, #outcome.warnings, outcome.warnings[1].kind })
      is_clean(run("leaves_row", "fixed"))
      is_clean(run "sweeps")
    end)

    it("may copy what it does not use, and use what it has since written", function()
      for case, printed in pairs {
        structs = "16 2\n", unused_tail = "32 32 32 40\n", overwritten = "528\n", reused = "1 0 1 0\n0\n",
        threads_and_signals = "0 32\n", warm_up = "32\n",
      } do
        assert.same({ case, printed }, { case, is_clean(run(case)) })
      end
    end)

    simulated("may use managed memory that it has filled", function()
      assert.equal("16384 0\n", is_clean(run "managed_filled"))
    end)
  end)
end

describe("the host's use of an unwritten value", function()
  simulated("is found in the sandbox too", function()
    local outcome = fixture.module(FILE, { sandbox = true }):main { args = { "sum" } }
    assert.same({ "64\n", "uninitialized" }, { outcome.stdout, outcome.findings[1].kind })
  end)
end)
