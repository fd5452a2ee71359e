-- Source as it leaves a notebook, and documents that are handed in instead of source.
local base64 = require "lunawarp.util.base64"
local errors = require "lunawarp.util.errors"
local json_text = require "lunawarp.util.json_text"
local listing = require "lunawarp.grade.intake.listing"
local native = require "lunawarp.native"

local pasted = {}

---Follows the lab's name in that of the folder in which its notebook works.
pasted.FOLDER_ENDING = ".files"

local MOST_PACKAGE_BYTES = 256 << 20

local DOCUMENTS = {
  { "^%%PDF%-", "a PDF" }, { "^{\\rtf", "a rich text document" }, { "^\xD0\xCF\x11\xE0", "a Word document" },
  { "^\x89PNG", "a picture" }, { "^\xFF\xD8\xFF", "a picture" },
}

---@param name string
---@param contents string
---@return string? problem if it is a document
function pasted.refuse_document(name, contents)
  local REMEDY = "not source code; hand in the source file itself, as plain text"
  if name == "word/document.xml" then return "the submission is a Word document, " .. REMEDY end
  for _, document in ipairs(DOCUMENTS) do
    if contents:find(document[1]) then return ("%s is %s, %s"):format(name, document[2], REMEDY) end
  end
end

---Without a first line such as `%%writefile a.cu` or `%%cuda`. It is left empty, so the lines keep their numbers.
---@param contents string
---@return string
function pasted.without_magic(contents)
  local blanks, rest = native.decode_text(contents):match "^(%s*)%%%%%a[^\r\n]*(.*)"
  return blanks and blanks .. rest or contents
end

---A cell's text as a file whose lines have the numbers that they have in the cell.
---@param body string
---@param first_line integer
---@return string
function pasted.at_line(body, first_line)
  if body:find "^#!" then return body end -- that works only on the first line
  return ("\n"):rep(first_line - 1) .. body
end

---@class lunawarp.lab.Cell
---@field magic? string "cuda" for one that starts with %%cuda
---@field options string the rest of that line
---@field body string
---@field first_line integer of the body

---Empty lines may come before the magic, and so may the `#@title` of Colab's forms.
---@param source string
---@return lunawarp.lab.Cell
local function read_cell(source)
  source = source:gsub("\r\n", "\n")
  local number = 0
  for line, after in source:gmatch "([^\n]*)\n?()" do
    number = number + 1
    local magic, options = line:match "^%s*%%%%([%w_]+)(.*)"
    if magic then return { magic = magic, options = options, body = source:sub(after), first_line = number + 1 } end
    if line:find "%S" and not line:find "^#%s?@" then break end
  end
  return { options = "", body = source, first_line = 1 }
end

---@param contents string
---@return lunawarp.lab.Cell[]? cells those with code; nil if it is no notebook
---@return string? problem if it began as one
local function code_cells(contents)
  local text = native.decode_text(contents)
  if not text:find '^%s*{%s*"' or not (text:find('"cell_type"', 1, true) or text:find('"cells"', 1, true)) then
    return nil
  end
  local notebook, problem = json_text.decode(text)
  if type(notebook) ~= "table" or type(notebook.cells) ~= "table" then return nil, problem or "it has no cells" end
  local cells = {}
  for _, cell in ipairs(notebook.cells) do
    local source = type(cell) == "table" and cell.cell_type == "code" and cell.source ---@type any
    if type(source) == "table" then
      local is_text, joined = pcall(table.concat, source)
      source = is_text and joined
    end
    if type(source) == "string" then cells[#cells + 1] = read_cell(source) end
  end
  return cells
end

---@param body string of a `%%lab` cell: a zip, in Base64
---@return lunawarp.lab.Files? package
---@return string? problem
function pasted.unpack_lab(body)
  local DAMAGED = "the lab's files in the %%lab cell are damaged; copy that cell from a fresh copy of the notebook"
  local zip <close> = native.decode_zip(base64.decode(body) or "")
  if not zip then return nil, DAMAGED end
  local files, room = {}, MOST_PACKAGE_BYTES
  for position = 1, #zip do
    local name, contents = zip:entry(position), zip:read(position, room)
    if not contents or listing.climbs_out(name) then return nil, DAMAGED end
    files[name], room = contents, room - #contents
  end
  if not files["exercise.lua"] then return nil, DAMAGED end
  return files
end

---The students' package that a lab's notebook carries. Students can change it, so grading never uses it.
---@param contents string
---@return lunawarp.lab.Files? package
---@return string? problem
function pasted.lab_of(contents)
  local cells, problem = code_cells(contents)
  if not cells then return nil, "it is not a whole notebook" .. (problem and ": " .. problem or "") end
  for _, cell in ipairs(cells) do
    if cell.magic == "lab" then return pasted.unpack_lab(cell.body) end
  end
  return nil, "it has no %%lab cell, so name the exercise's folder before it"
end

---@param cell lunawarp.lab.Cell
---@return string? name of the file that running it writes
local function name_of(cell)
  local options = cell.options:gsub("%s#.*", "")
  if cell.magic == "source" then
    local name = options:match '^%s*"(.-)"' or options:match "^%s*'(.-)'" or options:match "%S+"
    return name and (name:gsub("^%./+", ""))
  end
  if cell.magic == "writefile" or cell.magic == "file" then return options:match "([^%s/\"']+)[\"']?%s*$" end
  if cell.magic and cell.magic:find "^cu" then
    return options:gsub("%s%-%-%s.*", ""):match "%s%-%-?n%a*[%s=]+[\"']?([^%s/\"']+)"
  end
end

---The files that running the notebook would write, and its other cells of CUDA under names of ours.
---@param cells lunawarp.lab.Cell[]
---@return lunawarp.lab.Files files
---@return string[] names in the order in which they were last written
---@return table<string, boolean> is_ours by name
local function files_of(cells)
  local files, names, is_ours = {}, {}, {}
  for position, cell in ipairs(cells) do
    local name, text = name_of(cell), pasted.at_line(cell.body, cell.first_line)
    local is_cuda = (cell.magic or ""):find "^cu" or cell.magic ~= "lua" and cell.body:find("__global__", 1, true)
    if not name and is_cuda then
      name = ("cell-%d.cu"):format(position)
      is_ours[name] = true
    elseif files[name] and (cell.options:find "%s%-a%s" or cell.options:find "%s%-%-append%s") then
      text = files[name] .. "\n" .. cell.body
    end
    if name then files[name], names[#names + 1] = text, name end
  end
  return files, names, is_ours
end

---The files that have all the starter's kernels. The last comes first, as it replaces the others when it is run.
---@param exercise lunawarp.lab.Exercise
---@param files lunawarp.lab.Files
---@param names string[]
---@return string[]
local function find_answers(exercise, files, names)
  local wanted, found = exercise.submission[1], {}
  local starter = exercise:starter()[wanted] or ""
  for position = #names, 1, -1 do
    local name = names[position]
    local is_answer = name:match "%.%w+$" == wanted:match "%.%w+$"
    for kernel in starter:gmatch "__global__%s+void%s+([%w_]+)" do
      is_answer = is_answer and files[name]:find("%f[%w_]" .. kernel .. "%f[^%w_]") ~= nil
    end
    if is_answer then found[#found + 1] = name end
  end
  return found
end

---@param exercise lunawarp.lab.Exercise
---@param cells lunawarp.lab.Cell[]
---@return lunawarp.lab.Files files without the cells that only try something out
---@return boolean is_named a cell says that it is the answer
local function answer_of(exercise, cells)
  local wanted = exercise.submission[1]
  local files, names, is_ours = files_of(cells)
  local starter = "starter" .. (wanted:match "%.%w+$" or "")
  local answer = files[wanted] and wanted or files[starter] and starter
  local is_named, is_lab = answer ~= nil, false
  for _, cell in ipairs(cells) do
    is_lab = is_lab or cell.magic == "lab"
  end
  local likely = not answer and find_answers(exercise, files, names) or {}
  -- A lab's notebook had a cell for the answer. If that is no longer marked, a choice might fall on an experiment.
  if likely[1] and not (is_lab and likely[2]) then answer = likely[1] end
  if answer and answer ~= wanted then files[wanted], files[answer] = files[answer], nil end
  for name in pairs(is_ours) do
    files[name] = nil
  end
  return files, is_named
end

---Puts the files of each notebook in its place. A file that was handed in as such comes first.
---@param exercise lunawarp.lab.Exercise
---@param handed_in lunawarp.lab.Files
---@return lunawarp.lab.Files? files
---@return string? problem
function pasted.open_notebooks(exercise, handed_in)
  local files, notebooks, wanted = {}, {}, exercise.submission[1]
  local damage
  for _, name in ipairs(errors.names_of(handed_in)) do
    local cells, problem = code_cells(handed_in[name])
    if cells then notebooks[name] = cells else files[name] = handed_in[name] end
    if not cells and name:lower():find "%.ipynb$" then
      damage = ("%s is not a whole notebook%s; save it again"):format(name, problem and " (" .. problem .. ")" or "")
    end
  end
  local has_source, has_wanted = false, false
  for name in pairs(files) do
    if next(notebooks) and name:find(pasted.FOLDER_ENDING .. "/", 1, true) then
      files[name] = nil -- what the notebook wrote when it last ran
    else
      has_source = has_source or name:lower():match "%.%w+$" == wanted:lower():match "%.%w+$"
      has_wanted = has_wanted or name:lower():match "[^/]*$" == wanted:lower():match "[^/]*$"
    end
  end
  if has_wanted then return files end

  local answering
  for _, notebook in ipairs(errors.names_of(notebooks)) do
    local written, is_named = answer_of(exercise, notebooks[notebook])
    if is_named and answering and written[wanted] ~= files[wanted] then
      return nil, ("both %s and %s have %s, and they differ; hand in only one"):format(answering, notebook, wanted)
    end
    if is_named then answering, files[wanted] = notebook, written[wanted] end
    for name, contents in pairs((is_named or not has_source) and written or {}) do
      files[name] = files[name] or contents
    end
  end
  if files[wanted] or has_source then return files end
  if damage or not next(notebooks) then return not damage and files or nil, damage end
  return nil, ("the notebook has no cell with the answer; start that cell with %%%%source %s"):format(wanted)
end

return pasted
