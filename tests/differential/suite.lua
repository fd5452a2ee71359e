-- The groups of the differential suite. Each is one compilation: `forms.run(group.forms, group)` runs it.
local collective = require "tests.differential.collective"
local instructions = require "tests.differential.instructions"
local library = require "tests.differential.library"
local matrix = require "tests.differential.matrix"
local programs = require "tests.differential.programs"
local toolkit = require "tests.differential.toolkit"

local HALF_HEADERS = "#include <cuda_bf16.h>\n#include <cuda_fp16.h>"

local suite = {}
for _, name in ipairs { "integer", "bits", "float", "half", "comparison", "conversion" } do
  table.insert(suite, { name = name .. " instructions", forms = instructions[name] })
end

-- The compiler of CUDA 13.4 fails on __dp4a and __dp2a under -G.
local function for_debug_builds(list)
  if require("lunawarp.native").toolkit().version ~= "13.4" then return list end
  local kept = {}
  for _, form in ipairs(list) do
    if not form.name:find "^__dp%da" then table.insert(kept, form) end
  end
  return kept
end

-- These are compiled both ways, and held to the same answers.
for _, group in ipairs {
  { name = "maths library", forms = library.maths },
  { name = "intrinsics", forms = library.intrinsics },
  { name = "half library", forms = library["half library"], header = HALF_HEADERS },
  { name = "warp-level functions", forms = collective.warp, header = collective.header },
  { name = "atomics", forms = collective.atomics, header = collective.header },
  { name = "tensor cores", forms = matrix.forms, header = matrix.header },
  { name = "CUB and cuRAND", forms = toolkit.forms, header = toolkit.header },
  { name = "random programs", forms = programs.forms, header = programs.header },
} do
  table.insert(suite, group)
  table.insert(suite, {
    name = group.name .. " under -G", forms = for_debug_builds(group.forms), header = group.header, debug = true,
  })
end

return suite
