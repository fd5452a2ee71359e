-- An input is a notebook. It gives files of text, or a clear message, both as a submission and as a lab.
local listing = require "lunawarp.grade.intake.listing"
local pasted = require "lunawarp.lab.run.pasted"
local require_clear = require "require_clear"

local EXERCISE = {
  submission = { "answer.cu" },
  starter = function() return { ["answer.cu"] = "__global__ void add(float *x) {}" } end,
}

local function check(files, problem)
  if not files then return require_clear(problem) end
  for name, contents in pairs(files) do
    assert(type(name) == "string" and type(contents) == "string", "a file is not text")
  end
end

return function(input)
  check(pasted.open_notebooks(EXERCISE, { ["lab.ipynb"] = input }))
  local package, problem = pasted.lab_of(input)
  check(package, problem)
  for name in pairs(package or {}) do
    assert(not listing.climbs_out(name), name)
  end
end
