-- lab check: a student's own answer against the public cases, once or whenever a file changes.
local Exercise = require "lunawarp.lab.exercise"
local errors = require "lunawarp.util.errors"
local feedback = require "lunawarp.lab.run.feedback"
local folders = require "lunawarp.lab.exercise.folders"
local grading = require "lunawarp.lab.run.grading"
local lfs = require "lfs"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local seeds = require "lunawarp.lab.exercise.seeds"
local settings = require "lunawarp.util.settings"
local sources = require "lunawarp.lab.run.sources"

local check = {}

---@class lunawarp.lab.CheckOptions
---@field folder string
---@field answer? string a file or folder to check in place of the one in `folder`
---@field case? string
---@field seed? integer
---@field gpu? boolean

local POLL_SECONDS = 0.25
local LARGEST_READ = 1 << 20

---@param path string
---@return boolean
function check.is_notebook(path)
  return path:lower():find "%.ipynb$" ~= nil
end

---@param exercise lunawarp.lab.Exercise
---@param answer string?
---@return lunawarp.lab.Files
function check.answer_files(exercise, answer)
  if answer and folders.is_folder(answer) then return folders.read_tree(answer) end
  if answer and check.is_notebook(answer) then return { [answer:match "[^/]*$"] = folders.read(answer) } end
  local files, folder = exercise:starter(), answer and paths.folder(answer) or exercise.folder
  if answer then files[exercise.submission[1]] = folders.read(answer) end
  local beside = {}
  for _, name in ipairs(folders.entries(folder)) do
    beside[name] = folders.is_file(folder .. "/" .. name) or nil
  end
  for _, name in ipairs(answer and {} or folders.list(folder, function(name) return name ~= "private" end)) do
    beside[name] = true
    if exercise.build and sources.is_projects(name, exercise.submission) then
      files[name] = folders.read(folder .. "/" .. name)
    end
  end
  sources.add_included(files, beside, function(name) return folders.read(folder .. "/" .. name) end)
  return files
end

---The file that the student edits may not have the name that it is handed in under.
---@param exercise lunawarp.lab.Exercise
---@param answer string?
---@param staged string
---@return string
function check.own_name(exercise, answer, staged)
  if staged ~= exercise.submission[1] then return staged end
  if answer and (folders.is_folder(answer) or check.is_notebook(answer)) then return staged end
  if not answer and exercise:has(staged) then return staged end
  return answer or ("starter" .. (staged:match "%.%w+$" or ""))
end

---@param exercise lunawarp.lab.Exercise
---@param answer string?
---@param text string
---@return string
local function rename(exercise, answer, text)
  local staged = exercise.submission[1]
  local shown = check.own_name(exercise, answer, staged)
  return (text:gsub("%f[%w]" .. staged:gsub("%p", "%%%0") .. "%f[:(]", function() return shown end))
end

---Raises an error if there is none of that name.
---@param exercise lunawarp.lab.Exercise
---@param name string?
---@return integer? position
function check.find_case(exercise, name)
  local positions = {}
  for position, case in ipairs(exercise.cases) do
    positions[case.name] = position
  end
  if name and not positions[name] then
    error(("there is no case '%s'%s"):format(name, errors.hint(name, errors.names_of(positions))), 0)
  end
  return positions[name]
end

---The command that opens the debugger on a case, if the answer is one that it can show.
---@param exercise lunawarp.lab.Exercise
---@param options lunawarp.lab.CheckOptions
---@param case lunawarp.lab.CaseResult
---@return string?
local function debug_hint(exercise, options, case)
  local is_simulated = not exercise.cases[check.find_case(exercise, case.name)].device:find "^cuda"
  if not is_simulated or settings.sandbox or not paths.is_source(exercise.submission[1]) then return nil end
  if options.answer and check.is_notebook(options.answer) then return nil end -- the debugger lists files
  local words = { "--case", case.name }
  if options.seed then words[3], words[4] = "--seed", tostring(options.seed) end
  words[#words + 1] = options.folder
  words[#words + 1] = options.answer
  return require("lunawarp.debug.hints").command(words)
end

---@param options lunawarp.lab.CheckOptions
---@return boolean passed every case that can run here, and at least one
function check.once(options)
  local exercise = Exercise.load(options.folder, { public = true })
  check.find_case(exercise, options.case)
  local hint
  local files, write, failures = check.answer_files(exercise, options.answer), feedback.writer(true), 0
  print(exercise.title)
  local result = grading.grade(exercise, files, {
    seed = options.seed or seeds.PUBLIC,
    trusted = not settings.sandbox,
    gpu = options.gpu,
    only = function(case) return not options.case or case.name == options.case end,
    on_case = function(case)
      if case.status ~= "passed" and case.status ~= "skipped" then failures = failures + 1 end
      if case.status == "failed" or case.status == "timeout" then hint = hint or debug_hint(exercise, options, case) end
      io.stdout:write(rename(exercise, options.answer, write(case))):flush()
    end,
  })
  io.stdout:write(hint and hint .. "\n" or "", feedback.summary(result)):flush()
  return failures == 0 and result.score ~= nil
end

---Changes whenever one of the files does. Times are in whole seconds, so small files are read.
---@param options lunawarp.lab.CheckOptions
---@return string
local function state_of(options)
  local states = {}
  for _, place in ipairs { options.folder, options.answer } do
    for _, relative in ipairs(folders.is_folder(place) and folders.list(place) or { false }) do
      local path = relative and place .. "/" .. relative or place
      local file = lfs.attributes(path) or { size = 0 }
      -- Other files, such as a log of this very output, must not set off another round.
      local matters = sources.is_source(path) or path:find "/data/" or path == options.answer
      if matters and file.size < LARGEST_READ then
        states[#states + 1] = path .. native.digest(paths.read(path) or "")
      elseif matters then
        states[#states + 1] = path .. file.change
      end
    end
  end
  return table.concat(states, "\n")
end

---Ends only with Ctrl-C.
---@param options lunawarp.lab.CheckOptions
function check.watch(options)
  Exercise.load(options.folder, { public = true }) -- a wrong folder is no reason to wait
  while true do
    local checked = state_of(options)
    local ok, problem = pcall(check.once, options)
    if not ok and errors.is_interruption(problem) then error(problem, 0) end
    if not ok then print(problem) end
    io.stdout:write("Waiting for a change; Ctrl-C ends.\n\n"):flush()
    local now = checked
    repeat -- until it has changed, and then stayed the same: an editor may save in steps
      local before = now
      native.sleep(POLL_SECONDS)
      now = state_of(options)
    until now ~= checked and now == before
  end
end

return check
