-- What `grade` and `merge` write, and the options that ask for it.
local exit_status = require "lunawarp.cli.exit_status"
local lfs = require "lfs"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local returning = require "lunawarp.grade.returning"
local stored = require "lunawarp.grade.stored"
local unicode = require "lunawarp.util.unicode"
local words = require "lunawarp.grade.words"

local output = {}

local FORMATS = { "text", "json", "gradescope", "junit", "csv", "html" }
local FORMAT_OF_EXTENSION = { json = "json", xml = "junit", csv = "csv", html = "html", htm = "html" }
local OFFICE_EXTENSIONS = { xlsx = true, xls = true, ods = true, numbers = true, pdf = true, docx = true }

---@param parser table
function output.configure(parser)
  parser:option("--format", "By default what --out's extension says, or text."):choices(FORMATS)
  parser:option("--out", "Write the results here, in place of stdout."):argname "PATH"
  parser:option("--feedback", "A file for each student, with nothing of the hidden cases: in this folder, or in " ..
    "the .zip that the LMS takes back."):argname "PATH"
  parser:option("--gradebook", "Fill in this exported CSV sheet, and keep a copy. With --format csv it stays as it " ..
    "is, and the filled-in sheet is the result."):argname "FILE"
  parser:option("--column", "The gradebook's column for the marks."):argname "NAME"
  parser:option("--id-column", "The gradebook's column of ids."):argname "NAME"
  parser:option("--comment-column", "The gradebook's column for feedback, or none."):argname "NAME"
  parser:option("--groups", "Canvas's export of a group set: each mark goes to the whole group."):argname "FILE"
  parser:option("--only", "Take only this submission; may be repeated."):argname("ID"):count "*"
  require("lunawarp.grade.adjust").configure(parser)
end

---Runs a command, and turns `words.wrong_usage` into its exit status.
---@param work fun(options: table)
---@param options table
---@return integer? status
function output.run_command(work, options)
  local ok, problem = pcall(work, options)
  if ok then return nil end
  if type(problem) ~= "table" or not problem.wrong_usage then error(problem, 0) end
  return exit_status.wrong_usage(unicode.clean(problem.wrong_usage))
end

---Such as /dev/stdout or a pipe, which cannot be replaced.
---@param path string
---@return boolean
function output.is_stream(path)
  local mode = lfs.attributes(path, "mode")
  return path:find "^/dev/std" ~= nil or path:find "^/dev/fd/" ~= nil or (mode ~= nil and mode ~= "file")
end

---Readers see the old file or the whole new one.
---@param path string? nil for stdout
---@param produce fun(write: fun(...: string))
local function write_whole(path, produce)
  local function check(succeeded, problem)
    if not succeeded then words.fail("the results could not be printed: %s", problem) end
  end
  if not path then
    produce(function(...) check(io.stdout:write(...)) end)
    return check(io.stdout:flush())
  end
  local file <close> = native.begin_file(path)
  produce(function(...) file:write(table.concat { ... }) end)
  file:commit()
end

---@param first string
---@param second string
---@return boolean
local function is_same_file(first, second)
  local a, b = lfs.attributes(first), lfs.attributes(second)
  return a ~= nil and b ~= nil and a.dev == b.dev and a.ino == b.ino
end

---A zip is replaced only if it holds nothing but text files: the class's download is easily named in its place.
---@param path string
local function check_feedback(path)
  local mode = lfs.attributes(path, "mode")
  if not mode then return end
  if not returning.is_zip(path) then
    if mode ~= "directory" then words.wrong_usage("--feedback: '%s' is a file; name a folder or a .zip", path) end
    return
  end
  local zip <close> = mode == "file" and native.open_zip(path) or nil
  local is_ours = zip ~= nil
  for position = 1, zip and #zip or 0 do
    is_ours = is_ours and assert(zip):entry(position):find "%.txt$" ~= nil
  end
  if not is_ours then words.wrong_usage("--feedback: '%s' holds something else than feedback; name a new zip", path) end
end

---@class lunawarp.grade.Plan
---@field format string
---@field out? string
---@field feedback? string
---@field gradebook? fun(): lunawarp.grade.Gradebook reads the sheet as it is now

---Finds what would go wrong at the end, before the work is done.
---@param options table
---@param heading lunawarp.grade.Heading
---@param students { id: string, origin: string? }[]
---@return lunawarp.grade.Plan
function output.plan(options, heading, students)
  local out = options.out ~= "-" and options.out or nil
  local extension = out and out:lower():match "%.(%w+)$"
  if OFFICE_EXTENSIONS[extension] then
    words.wrong_usage("--out: there is no .%s format; a spreadsheet opens .csv, and a browser .html", extension)
  end
  local format = options.format or FORMAT_OF_EXTENSION[extension] or "text"
  local plan = { format = format, out = out, feedback = options.feedback }
  if format == "gradescope" and #students ~= 1 then
    words.wrong_usage("Gradescope's results describe one submission, and there are %d; choose with --only", #students)
  end
  if out and (lfs.attributes(out, "mode") == "directory" or out:find "/$") then
    words.wrong_usage("--out: '%s' is a folder; name a file", out)
  end
  if plan.feedback then check_feedback(plan.feedback) end
  for _, role in ipairs { "out", "gradebook" } do
    if options.adjust and options[role] and is_same_file(options[role], options.adjust) then
      words.wrong_usage("--%s: '%s' is your sheet of adjustments", role, options[role])
    end
  end
  for _, student in ipairs(students) do
    if out and student.origin and is_same_file(out, student.origin) then
      words.wrong_usage("--out: '%s' is one of the submissions", out)
    end
  end
  if options.groups and heading.from ~= "canvas" then
    words.wrong_usage "--groups is for a class that is graded with --from canvas"
  end
  if options.gradebook then
    if out and is_same_file(out, options.gradebook) and format ~= "csv" then
      words.wrong_usage("--out: '%s' is the gradebook", out)
    end
    local request = {
      path = options.gradebook, heading = heading, students = students, column = options.column,
      id_column = options.id_column, groups = options.groups, comment_column = options.comment_column,
    }
    plan.gradebook = function() return require("lunawarp.grade.gradebook").open(request) end
    plan.gradebook()
  elseif options.column or options.id_column or options.groups or options.comment_column then
    words.wrong_usage "--comment-column, --column, --id-column and --groups need --gradebook"
  end
  if out then native.make_folder(paths.folder(out)) end
  if plan.feedback then
    native.make_folder(returning.is_zip(plan.feedback) and paths.folder(plan.feedback) or plan.feedback)
  end
  return plan
end

---No earlier copy is overwritten.
---@param path string
---@param bytes string
---@return string copy its path
local function keep_copy(path, bytes)
  local copy = paths.first_unused(function(number) return path .. ".bak" .. (number > 1 and number or "") end)
  write_whole(copy, function(write) write(bytes) end)
  return copy
end

---@param gradebook lunawarp.grade.Gradebook
---@param bytes string
local function replace_gradebook(gradebook, bytes)
  if bytes == gradebook.original then return end
  local copy = keep_copy(gradebook.path, gradebook.original)
  write_whole(gradebook.path, function(write) write(bytes) end)
  words.note("filled in '%s'; it is kept as it was in '%s'", gradebook.path, copy)
end

---A regrade of one student or one case is easily written over the results of the whole class.
---@param plan lunawarp.grade.Plan
---@param class lunawarp.grade.Class
local function keep_other_results(plan, class)
  if not plan.out or output.is_stream(plan.out) or not lfs.attributes(plan.out) then return end
  local is_renewed, lost = {}, {}
  for _, student in ipairs(class.students) do
    is_renewed[student.id] = plan.format == "json" and not class.heading.chosen
  end
  local holds_results = pcall(stored.read, plan.out, function(record)
    if not is_renewed[record.id] then lost[#lost + 1] = record.id end
  end)
  if holds_results and lost[1] then
    words.note("'%s' held the results of %s; it is kept as it was in '%s', for `merge`", plan.out,
      words.list(lost), keep_copy(plan.out, assert(paths.read(plan.out))))
  end
end

---@param class lunawarp.grade.Class
local function warn_of_missing_marks(class)
  local summary = class:summary()
  local broken, skipped = summary.statuses.error, summary.case_statuses.skipped
  if broken then
    words.note("%s met an error of the exercise's or the grader's, and such cases have no score: %s",
      words.counted(#broken, "submission"), words.list(broken))
  end
  if skipped then words.note("skipped, and so without a score: %s", words.counted(skipped, "case")) end
  if class.heading.manual and summary.statuses.incomplete then
    words.note("still without a whole mark: %s; give the manual parts' points with --adjust",
      words.list(summary.statuses.incomplete))
  end
end

---@param plan lunawarp.grade.Plan
---@param class lunawarp.grade.Class
function output.write(plan, class)
  keep_other_results(plan, class)
  local is_sheet = plan.gradebook and plan.format == "csv"
  if not is_sheet then
    write_whole(plan.out, function(write) require("lunawarp.grade.formats." .. plan.format)(class, write) end)
  end
  if plan.feedback then returning.write(class, plan.feedback) end
  if plan.gradebook then
    local gradebook = plan.gradebook()
    local bytes = gradebook:fill(class)
    if is_sheet and not (plan.out and is_same_file(plan.out, gradebook.path)) then
      write_whole(plan.out, function(write) write(bytes) end)
    else
      replace_gradebook(gradebook, bytes)
    end
  end
  warn_of_missing_marks(class)
end

return output
