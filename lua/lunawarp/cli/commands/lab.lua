-- lunawarp lab: starting and checking exercises, and writing them.
local Exercise = require "lunawarp.lab.exercise"
local check = require "lunawarp.lab.run.check"
local course = require "lunawarp.lab.exercise.course"
local exit_status = require "lunawarp.cli.exit_status"
local feedback = require "lunawarp.lab.run.feedback"
local folders = require "lunawarp.lab.exercise.folders"
local native = require "lunawarp.native"
local new_folder = require "lunawarp.lab.author.new_folder"
local paths = require "lunawarp.util.paths"
local settings = require "lunawarp.util.settings"
local show = require "lunawarp.util.show"

local command = {}

local TEMPLATE = native.resources .. "/lua/lunawarp/lab/author/template"
local INSTALL_HELP = "The wheel or git URL from which a notebook installs lunawarp where that is missing, as on Colab."

---@param word string
---@return integer?
---@return string? problem
local function parse_seed(word)
  local seed = word:find "^%-?%d+$" and math.tointeger(tonumber(word))
  if seed then return seed end
  return nil, ("a seed is a whole number, not '%s'"):format(word)
end

---@param parser table
function command.configure(parser)
  parser:usage "Usage: lunawarp lab list | start | check | new | verify | package ...":command_target "action"
  local function action(name, usage, summary)
    return parser:command(name, summary):usage(("Usage: lunawarp lab %s %s"):format(name, usage))
  end
  action("list", "", "List the labs that come with lunawarp.")

  local start = action("start", "[OPTION...] NAME [DIR]", "Make a folder or a notebook for one of those labs.")
  start:argument("NAME", "Its name or its number."):target "name"
  start:argument("DIR", "By default, the lab's name."):args "?":target "folder"
  start:flag("--notebook", "Make NAME.ipynb, for Jupyter or Colab. DIR is then its folder, or its path.")
  start:option("--install", INSTALL_HELP):argname "SOURCE"

  local checking = action("check", "[OPTION...] [DIR] [FILE]", "Try your answer on an exercise's public cases.")
  checking:argument("DIR", "The exercise; by default, the working directory."):args "?":target "folder"
  checking:argument("FILE", "An answer to try in place of the one there."):args "?":target "answer"
  checking:flag("--watch", "Check again whenever a file changes.")
  checking:option("--case", "Only this case."):argname "NAME"
  checking:option("--seed", "Draw other inputs."):argname "N":convert(parse_seed)
  checking:flag("--gpu", "Run every case on the GPU, where there are no findings or counters.")

  action("new", "DIR", "Make a small, complete exercise to edit."):argument("DIR"):target "folder"

  local verify = action("verify", "[--gpu] DIR...", "Try exercises on their solutions, starters and wrong answers.")
  verify:argument("DIR"):args "+":target "folders"
  verify:flag("--gpu", "Try only the solution, and every case on the GPU.")

  local package = action("package", "DIR --for students|gradescope --out PATH", "Make what is handed out or uploaded.")
  package:argument("DIR"):target "folder"
  package:option("--for", "Whom it is for."):choices { "students", "gradescope" }:target "audience":count(1)
  package:option("--out", "A .zip, or for students also a new folder or an .ipynb."):argname "PATH":count(1)
  package:option("--install", INSTALL_HELP):argname "SOURCE"
end

---@param text string
local function warn(text)
  io.stderr:write("lunawarp: ", require("lunawarp.util.unicode").clean(text), "\n")
end

---Nobody's work is ever written over.
---@param folder string
local function require_empty(folder)
  if folders.is_file(folder) or folders.entries(folder)[1] then
    error(("%s already exists and is not empty, so it is left alone; name a new folder"):format(folder), 0)
  end
end

---@param path string
---@param folder string the exercise's
---@param requirement string?
---@param on_warning fun(text: string)
local function write_notebook(path, folder, requirement, on_warning)
  if paths.exists(path) then error(("%s already exists, so it is left alone; name a new file"):format(path), 0) end
  local files = require("lunawarp.lab.author.handout").files(folder, on_warning)
  local name = Exercise.load(folder, { public = true }).name
  local text = require("lunawarp.lab.author.notebook").make(files, name, requirement)
  native.make_folder(paths.folder(path))
  native.replace_file(path, text)
end

---@param path string of a lab's notebook
---@return lunawarp.lab.Temporary folder with the exercise that it carries
local function unpack_notebook(path)
  if settings.sandbox then error("the notebook's own exercise would not be confined; name yours before it", 0) end
  local files, problem = require("lunawarp.notebook.ipynb").lab_of(folders.read(path))
  if not files then error(("cannot check %s: %s"):format(path, problem), 0) end
  local folder = folders.temporary()
  folders.write_tree(folder.path, files)
  return folder
end

local ACTIONS = {}

function ACTIONS.list()
  local rows = {}
  for position, name in ipairs(course.names()) do
    rows[position] = { name, Exercise.load(course.FOLDER .. "/" .. name, { public = true }).title }
  end
  print(show.columns(rows) .. "\n\nBegin one with: lunawarp lab start NAME")
end

function ACTIONS.start(options)
  local name, problem = course.find(options.name)
  if not name then return exit_status.wrong_usage(assert(problem)) end
  if options.notebook then
    local path = options.folder or name .. ".ipynb"
    if not check.is_notebook(path) then path = ("%s/%s.ipynb"):format(path:gsub("/+$", ""), name) end
    write_notebook(path, course.FOLDER .. "/" .. name, options.install, function() end)
    return print(("Open %s in Jupyter, or upload it to Colab."):format(path))
  end
  local folder = options.folder or name
  require_empty(folder)
  new_folder.write(folder, require("lunawarp.lab.author.handout").files(course.FOLDER .. "/" .. name, function() end))
  local exercise = Exercise.load(folder)
  local first = exercise.submission[1]
  print(("Read %s/README.md, edit %s/%s, and try it with: lunawarp lab check %s"):format(folder, folder,
    exercise:has(first) and first or "starter" .. first:match "%.%w+$", folder))
end

function ACTIONS.check(options)
  options.folder = options.folder or "."
  if folders.is_file(options.folder) and not options.answer and not options.folder:find "exercise%.lua$" then
    local beside = paths.folder(options.folder)
    options.folder, options.answer = folders.is_file(beside .. "/exercise.lua") and beside or ".", options.folder
  end
  local stands_alone = options.answer and options.folder == "." and not folders.is_file "exercise.lua"
  local carried <close> = stands_alone and check.is_notebook(options.answer) and unpack_notebook(options.answer) or nil
  if carried then options.folder = carried.path end
  if options.watch then check.watch(options) end
  return check.once(options) and exit_status.SUCCESS or exit_status.FAILURE
end

function ACTIONS.new(options)
  require_empty(options.folder)
  new_folder.write(options.folder, folders.read_tree(TEMPLATE))
  native.make_folder(options.folder .. "/data")
  print(("Made an exercise in %s. Edit it, and try it with: lunawarp lab verify %s"):format(options.folder,
    options.folder))
end

function ACTIONS.verify(options)
  local problems = 0
  local function report(level, text, detail)
    if level == "problem" then problems = problems + 1 end
    io.stdout:write(("  %-7s  %s\n"):format(level, text),
      detail and feedback.indented(detail, "      ") .. "\n" or ""):flush()
  end
  for _, folder in ipairs(options.folders) do
    local exercise = Exercise.load(folder)
    print(exercise.title)
    require("lunawarp.lab.author.verify").run(exercise, report, options.gpu)
  end
  print(problems == 0 and "Verified." or ("%d problem%s."):format(problems, problems == 1 and "" or "s"))
  return problems == 0 and exit_status.SUCCESS or exit_status.FAILURE
end

function ACTIONS.package(options)
  if options.audience == "gradescope" then
    require("lunawarp.grade.gradescope").package(options.folder, options.out, warn)
  elseif check.is_notebook(options.out) then
    write_notebook(options.out, options.folder, options.install, warn)
  elseif options.out:lower():find "%.zip$" then
    require("lunawarp.util.zip").write(options.out, require("lunawarp.lab.author.handout").files(options.folder, warn))
  else
    require_empty(options.out)
    new_folder.write(options.out, require("lunawarp.lab.author.handout").files(options.folder, warn))
  end
  print("Wrote " .. options.out)
end

---@param options table
---@return string[] paths the exercises and the answer that the command is to read
local function inputs_of(options)
  if options.action == "start" or options.action == "new" then return {} end
  return options.folders or { options.folder, options.answer }
end

---@param options table
---@return integer? status
function command.run(options)
  local makes_notebook = options.notebook or options.audience == "students" and check.is_notebook(options.out)
  if options.install and not makes_notebook then return exit_status.wrong_usage "--install is only for a notebook" end
  for _, path in ipairs(inputs_of(options)) do
    local problem = paths.why_missing(path)
    if problem then return exit_status.wrong_usage(problem) end
  end
  return ACTIONS[options.action](options)
end

return command
