-- Reads a saved notebook: its cells of code, and the lab that it carries. Also what our cells leave for that reading.
local base64 = require "lunawarp.util.base64"
local json_text = require "lunawarp.util.json_text"
local listing = require "lunawarp.grade.intake.listing"
local native = require "lunawarp.native"
local sources = require "lunawarp.lab.run.sources"

local ipynb = {}

---Follows the lab's name in that of the folder in which its notebook works.
ipynb.FOLDER_ENDING = ".files"

---For os.date: how the output of a `%%source` cell ends. Such times sort as text.
ipynb.SAVED_AT = "! at %Y-%m-%d %H:%M:%S UTC"

local MOST_PACKAGE_BYTES = 256 << 20

---A cell's text as a file whose lines have the numbers that they have in the cell, if it is code. To data, and before
---`#!`, an empty line would matter.
---@param name string
---@param body string
---@param first_line integer
---@return string
function ipynb.at_line(name, body, first_line)
  if not sources.is_source(name) and not sources.is_recipe(name) or body:find "^#!" then return body end
  return ("\n"):rep(first_line - 1) .. body
end

---What a lab's notebook has in the cell for a file without a starter.
---@param name string
---@return string
function ipynb.placeholder(name)
  local mark = "//"
  if sources.is_recipe(name) then mark = "#" end
  if name:find "%.lua$" then mark = "--" end
  return ("%s Write %s here."):format(mark, name)
end

---@class lunawarp.lab.Cell
---@field magic? string "cuda" for one that starts with %%cuda
---@field options string the rest of that line
---@field body string
---@field first_line integer of the body
---@field saved_at string when it last saved its file; empty if its output does not tell

---@param lines any a text of a notebook's, whole or as a list of lines
---@return string
local function joined(lines)
  if type(lines) == "string" then return lines end
  local is_text, text = pcall(table.concat, lines)
  return is_text and text or ""
end

---Empty lines and comments may come before the magic: the `#@title` of Colab's forms, or a name that was added last.
---@param cell table as the notebook has it
---@return lunawarp.lab.Cell
local function read_cell(cell)
  local output = type(cell.outputs) == "table" and cell.outputs[1]
  local saved_at = type(output) == "table" and joined(output.text):match "^Saved [^\n]* at ([%d :-]+) UTC" or ""
  local source = joined(cell.source):gsub("\r\n", "\n")
  local number = 0
  for line, after in source:gmatch "([^\n]*)\n?()" do
    number = number + 1
    local magic, options = line:match "^%s*%%%%([%w_]+)(.*)"
    if magic then
      local body = source:sub(after)
      return { magic = magic, options = options, body = body, first_line = number + 1, saved_at = saved_at }
    end
    if line:find "%S" and not (line:find "^%s*#" or line:find "^%s*//" or line:find "^%s*%-%-") then break end
  end
  return { options = "", body = source, first_line = 1, saved_at = "" }
end

---@param contents string
---@return lunawarp.lab.Cell[]? cells those with code; nil if it is no notebook
---@return string? problem if it began as one
function ipynb.code_cells(contents)
  local text = native.decode_text(contents)
  if not text:find '^%s*{%s*"' or not (text:find('"cell_type"', 1, true) or text:find('"cells"', 1, true)) then
    return nil
  end
  local notebook, problem = json_text.decode(text)
  if type(notebook) ~= "table" or type(notebook.cells) ~= "table" then return nil, problem or "it has no cells" end
  local cells = {}
  for _, cell in ipairs(notebook.cells) do
    if type(cell) == "table" and cell.cell_type == "code" then cells[#cells + 1] = read_cell(cell) end
  end
  return cells
end

---@param body string of a `%%lab` cell: a zip, in Base64
---@return lunawarp.lab.Files? package
---@return string? problem
function ipynb.unpack_lab(body)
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
function ipynb.lab_of(contents)
  local cells, problem = ipynb.code_cells(contents)
  if not cells then return nil, "it is not a whole notebook" .. (problem and ": " .. problem or "") end
  for _, cell in ipairs(cells) do
    if cell.magic == "lab" then return ipynb.unpack_lab(cell.body) end
  end
  return nil, "it has no %%lab cell, so name the exercise's folder before it"
end

return ipynb
