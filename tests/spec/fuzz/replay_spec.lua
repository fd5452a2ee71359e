-- Runs each fuzz target of tests/fuzz on its kept inputs, and on seeded mutations of them.
local lfs = require "lfs"
local native = require "lunawarp.native"
local support = require "tests.support"

local KEPT = "tests/data/fuzz/"
local MUTATIONS = {
  adapter = 60, adjustments = 1000, data = 2000, dwarf = 40, listing = 200, module = 1000, native = 12, notebook = 500,
  printf = 2000, ptx = 1500, remote = 1500, source = 2000, transcript = 1000,
}

describe("fuzzing finds no fault in #quick", function()
  for target in lfs.dir(KEPT) do
    if not target:find "^%." then
      it(target, function()
        local files = {}
        for name in lfs.dir(KEPT .. target) do
          if not name:find "^%." then table.insert(files, KEPT .. target .. "/" .. name) end
        end
        table.sort(files)
        local program, latest = native.executable:gsub("[^/]*$", "fuzz", 1), support.scratch() .. "/latest"
        local result = support.run { "timeout", 300, program, target, MUTATIONS[target], latest, table.unpack(files) }
        if result.status ~= 0 then
          error(("status %d on the input %q\n%s"):format(result.status, support.read(latest), result.stderr))
        end
        support.contains(result.stdout, ("ran %d files and %d mutations"):format(#files, MUTATIONS[target]))
      end)
    end
  end
end)
