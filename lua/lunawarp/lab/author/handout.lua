-- The students' package: an exercise without private/, and with the solution's results for the public cases.
local Exercise = require "lunawarp.lab.exercise"
local belongings = require "lunawarp.lab.exercise.belongings"
local grading = require "lunawarp.lab.run.grading"
local seeds = require "lunawarp.lab.exercise.seeds"
local stored = require "lunawarp.lab.exercise.stored"

local handout = {}

---@param exercise lunawarp.lab.Exercise
---@param warn fun(text: string)
---@return string? contents
local function expected_results(exercise, warn)
  if not exercise:solution() then return exercise:has(stored.FILE) and exercise:read(stored.FILE) or nil end
  for _, case in ipairs(grading.solve(exercise, { seed = seeds.PUBLIC }).cases) do
    if case.status == "skipped" then
      warn(("there is no GPU, so the package holds no results of t:reference for '%s'"):format(case.name))
    elseif case.status == "error" then -- which is no verdict on the solution: g++ may be missing
      error(("nothing was written, since in the case '%s' %s"):format(case.name, case.message), 0)
    elseif case.status ~= "passed" then
      error(("the solution does not pass the case '%s' (%s), so nothing was packaged:\n%s"):format(case.name,
        case.status, case.message), 0)
    end
  end
  for _, baseline in pairs(exercise.baselines) do
    baseline.message = "" -- a warning would quote the solution
  end
  return stored.encode(exercise.baselines)
end

---@param folder string the exercise's
---@param warn fun(text: string)
---@return lunawarp.lab.Files
function handout.files(folder, warn)
  local exercise = Exercise.load(folder, { public = true })
  local expected = expected_results(exercise, warn) -- first, since it shows which files the cases open
  local files = belongings.read(exercise, false, warn)
  files[stored.FILE] = expected
  return files
end

return handout
