-- An input is a notebook. It gives files of text, or a clear message, both as a submission and as a lab.
local ipynb = require "lunawarp.notebook.ipynb"
local listing = require "lunawarp.grade.intake.listing"
local notebook_answer = require "lunawarp.lab.run.notebook_answer"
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
  check(notebook_answer.extract(EXERCISE, { ["lab.ipynb"] = input }))
  local package, problem = ipynb.lab_of(input)
  check(package, problem)
  for name in pairs(package or {}) do
    assert(not listing.climbs_out(name), name)
  end
end
