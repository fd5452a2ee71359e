-- The students' package as one notebook: the task, a cell for each file to edit, and the check. The package itself is
-- in a cell too, so the notebook needs nothing beside it. lunawarp.notebook.ipynb reads it back.
local Exercise = require "lunawarp.lab.exercise"
local base64 = require "lunawarp.util.base64"
local check = require "lunawarp.lab.run.check"
local errors = require "lunawarp.util.errors"
local folders = require "lunawarp.lab.exercise.folders"
local ipynb = require "lunawarp.notebook.ipynb"
local json = require "dkjson"
local native = require "lunawarp.native"
local staging = require "lunawarp.lab.run.staging"
local unicode = require "lunawarp.util.unicode"
local zip = require "lunawarp.util.zip"

local notebook = {}

local PICTURE_TYPES = { png = "png", jpg = "jpeg", jpeg = "jpeg", gif = "gif", svg = "svg+xml" }
local KEY_ORDER = { "cells", "cell_type", "execution_count", "id", "metadata", "outputs", "source", "nbformat",
  "nbformat_minor", "kernelspec", "display_name", "language", "name" }

local SET_UP = [[
SOURCE = %s  # what pip installs where lunawarp is missing, as on Colab
import importlib.util
if not getattr(importlib.util.find_spec("lunawarp"), "origin", None):  # a mere folder of that name has none
    assert SOURCE, "lunawarp is not installed here: set SOURCE to its wheel or its git URL"
    %%pip install --quiet "{SOURCE}"
%%load_ext lunawarp]]

local HOW_TO_BEGIN = [[
Run the next two cells first, and again after each restart. They load lunawarp and unpack the lab's files.]]

local HOW_TO_ANSWER = [[
### Your answer

A cell that starts with `%%source` is the file of that name. Keep that line, and run the cell after each change: that
saves the file. Then run the check below it. When you are done, save the notebook, and hand it in as it is. Only
its cells are handed in. In Jupyter, `%lunawarp lab check ../NAME.ipynb` checks the saved notebook as grading reads it.

Any other `lunawarp` command runs in a new cell with `%` in front. For the debugger, start a cell with
`%%lunawarp debug …`, and write its commands on the lines below.]]

---@param bytes string
---@return string
local function text_of(bytes)
  return (unicode.valid((native.decode_text(bytes))):gsub("\r\n?", "\n"))
end

---A line of the task's shell commands, as it is typed in a cell.
---@param line string
---@return string
local function as_magic(line)
  local input, command, comment = line:match "^echo ([^|'\"#]-)%s*| (lunawarp [^|#]-)(%s*#.*)$"
  if not input then input, command = line:match "^echo ([^|'\"#]-)%s*| (lunawarp [^|#]-)$" end
  if input then return ('%%%s <<< "%s"%s'):format(command, input, comment or "") end
  if line:find "^#" then return line end
  return (line:find "^lunawarp[^|>;&]*$" and "%" or "!") .. line
end

---With its pictures inside it.
---@param exercise lunawarp.lab.Exercise
---@param files lunawarp.lab.Files
---@return string
local function task_of(exercise, files)
  local task = files["README.md"] and text_of(files["README.md"]) or "# " .. exercise.title
  local function embed(before, path)
    local kind, bytes = PICTURE_TYPES[path:lower():match "%.(%w+)$"], files[path:gsub("^%./", "")]
    return kind and bytes and ("%sdata:image/%s;base64,%s"):format(before, kind, base64.encode(bytes))
  end
  task = task:gsub("(!%b[]%()([^%s)]+)", embed):gsub("(<img%s[^>]-src=[\"'])([^\"']+)", embed)
  return (task:gsub("(\n```sh\n)(.-)(\n```)", function(opening, lines, closing)
    return opening .. lines:gsub("[^\n]+", as_magic) .. closing
  end))
end

---The answer's cells belong after the section that sets the task, if a heading names one.
---@param task string
---@return string before
---@return string after
local function split_task(task)
  local section = task:lower():match "\n## [^\n]*task()"
  local next_section = section and task:find("\n## ", section, true) or #task + 1
  return task:sub(1, next_section - 1), task:sub(next_section)
end

---@param exercise lunawarp.lab.Exercise
---@return string[] cells for the files that are the student's, the expected ones first
local function answer_cells(exercise)
  local starter, names, cells = check.answer_files(exercise), {}, {}
  for position, name in ipairs(exercise.submission) do
    names[position], starter[name] = name, starter[name] or ""
  end
  local others = assert(staging.own_files(exercise, starter))
  for _, name in ipairs(names) do
    others[name] = nil
  end
  for _, name in ipairs(errors.names_of(others)) do
    names[#names + 1] = name
  end
  for position, name in ipairs(names) do
    local own_name, text = check.own_name(exercise, nil, name), text_of(starter[name]):gsub("\n+$", "")
    if not own_name:find "^[%w_./+-]+$" then own_name = '"' .. own_name .. '"' end
    cells[position] = ("%%%%source %s\n%s"):format(own_name, text:find "%S" and text or ipynb.placeholder(name))
  end
  return cells
end

---@param cells table[]
---@param kind "code"|"markdown"
---@param text string
---@param metadata? table
local function add_cell(cells, kind, text, metadata)
  local lines = {}
  for line in text:gsub("^\n+", ""):gsub("\n+$", ""):gmatch "[^\n]*\n?" do
    if line ~= "" then lines[#lines + 1] = line end
  end
  if not lines[1] then return end
  local cell = { cell_type = kind, id = "cell-" .. #cells + 1, source = lines }
  cell.metadata = metadata or setmetatable({}, { __jsontype = "object" })
  if kind == "code" then cell.execution_count, cell.outputs = json.null, {} end
  cells[#cells + 1] = cell
end

---@param files lunawarp.lab.Files the students' package, and so nothing private
---@param name string the lab's
---@param requirement string? what pip is to install where lunawarp is missing
---@return string json
function notebook.make(files, name, requirement)
  local scratch <close> = folders.temporary()
  name = name:gsub("[^%w_.-]+", "-")
  folders.write_tree(scratch.path .. "/" .. name, files)
  zip.write(scratch.path .. "/package.zip", files)
  local exercise = Exercise.load(scratch.path .. "/" .. name, { public = true })
  local before, after = split_task(task_of(exercise, files))
  local title, introduction = before:match "^%s*(# [^\n]*)(.*)"

  local cells = {}
  add_cell(cells, "markdown", (title or "") .. "\n\n" .. HOW_TO_BEGIN)
  add_cell(cells, "code", SET_UP:format(json.encode(requirement or "")))
  add_cell(cells, "code", ("%%%%lab %s\n%s"):format(name, base64.encode(folders.read(scratch.path .. "/package.zip"))),
    { jupyter = { source_hidden = true } })
  add_cell(cells, "markdown", introduction or before)
  add_cell(cells, "markdown", (HOW_TO_ANSWER:gsub("NAME", name)))
  for _, text in ipairs(answer_cells(exercise)) do
    add_cell(cells, "code", text)
  end
  add_cell(cells, "code", "%lunawarp lab check")
  add_cell(cells, "markdown", after)
  local metadata = { kernelspec = { display_name = "Python 3", language = "python", name = "python3" } }
  return json.encode({ cells = cells, metadata = metadata, nbformat = 4, nbformat_minor = 5 },
    { indent = true, keyorder = KEY_ORDER }) .. "\n"
end

return notebook
