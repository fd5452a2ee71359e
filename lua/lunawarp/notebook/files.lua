-- The files of a notebook's working folder: those that `%%source` and `%%lab` write, and the pictures that cells make.
local displays = require "lunawarp.notebook.displays"
local errors = require "lunawarp.util.errors"
local folders = require "lunawarp.lab.exercise.folders"
local ipynb = require "lunawarp.notebook.ipynb"
local lfs = require "lfs"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local sources = require "lunawarp.lab.run.sources"

local files = {}

local STAMP = ".package"
local MAY_DIFFER = "lunawarp: %s may differ from what you will hand in, which is its %%%%source cell: "
  .. "see that the cell has what you want, and run it\n"
local KEEP_CELL = "lunawarp: %s is handed in only while its %%%%source cell is in the notebook\n"

local from_cells = {} ---@type table<string, string> what the notebook has for each file, by its absolute path
local packaged = {} ---@type table<string, table<string, boolean>> the names in each lab's package, by absolute folder

---Copies the file if it has what no cell is known to have put there, such as the edits of another tab.
---@param path string
---@param replacement string
---@return string note empty if nothing would be lost
local function keep_edits(path, replacement)
  local contents = paths.read(path)
  if not contents or contents == replacement or contents == from_cells[paths.absolute(path)] then return "" end
  local copy = paths.first_unused(function(number) return ("%s.%d.bak"):format(path, number) end)
  native.replace_file(copy, contents)
  return ("What %s held before is kept as %s\n"):format(path, copy)
end

---@param request lunawarp.notebook.Request
---@param first_line integer
---@return string text for the cell to show
function files.write_source(request, first_line)
  local name = request.words[1]
  if #request.words ~= 1 then error("%%source takes the name of one file, as in %%source kernel.cu", 0) end
  if name:find "^~/" then name = assert(request.environment.HOME, "HOME is not set") .. name:sub(2) end
  native.make_folder(paths.folder(name))
  local text = ipynb.at_line(name, request.body or "", first_line)
  local note = keep_edits(name, text)
  native.replace_file(name, text)
  from_cells[paths.absolute(name)] = text
  return ("Saved %s%s\n%s"):format(name, os.date(ipynb.SAVED_AT), note)
end

---Unpacking the same package again puts back only what is missing, so that the answer stays.
---@param request lunawarp.notebook.Request
---@return string folder absolute
---@return string notes on what another package has replaced
function files.open_lab(request)
  local name = request.words[1]
  if #request.words ~= 1 or name:find "/" then error("%%lab takes the lab's name, and its package below that", 0) end
  local package, problem = ipynb.unpack_lab(request.body or "")
  if not package then error(problem, 0) end
  local folder = name .. ipynb.FOLDER_ENDING
  if lfs.currentdir():match "[^/]*$" == folder then folder = "." end
  local stamp = native.digest((request.body:gsub("%s", "")))
  native.make_folder(folder)
  folder = paths.absolute(folder)
  local is_again = paths.read(folder .. "/" .. STAMP) == stamp
  local notes = {}
  packaged[folder] = {}
  for _, relative in ipairs(errors.names_of(package)) do
    local path, contents = folder .. "/" .. relative, package[relative]
    packaged[folder][relative] = true
    if is_again and paths.exists(path) then package[relative] = nil end
    if package[relative] then notes[#notes + 1] = keep_edits(path, contents) end
    if package[relative] or not from_cells[path] then from_cells[path] = contents end
  end
  folders.write_tree(folder, package)
  native.replace_file(folder .. "/" .. STAMP, stamp)
  return folder, table.concat(notes)
end

---@param names string[] of the files in the working folder
---@param is_packaged table<string, boolean>
---@return table<string, string> reached the package's sources as they are now, and what they include
local function with_included(names, is_packaged)
  local reached, present = {}, {}
  local function read(name) return paths.read(name) or "" end
  for _, name in ipairs(names) do
    present[name] = true
    if is_packaged[name] and sources.is_source(name) then reached[name] = read(name) end
  end
  sources.add_included(reached, present, read)
  return reached
end

---`lab check` reads the lab's folder, but what is handed in is the cells. The two part when a file is edited in another
---tab or by `%%writefile`, or is left from before a restart. Nor do we hear when a cell is deleted.
---@return string notes on the files that the check may read, and that are not as the notebook has them
function files.not_from_cells()
  local folder, notes = paths.absolute ".", {}
  local is_packaged = packaged[folder]
  if not is_packaged then return "" end
  local names = folders.list(folder)
  local reached = with_included(names, is_packaged)
  for _, name in ipairs(names) do
    local known = from_cells[folder .. "/" .. name]
    local is_read = sources.is_header(name) or reached[name]
    if (is_read or known and (sources.is_source(name) or sources.is_recipe(name))) and paths.read(name) ~= known then
      notes[#notes + 1] = MAY_DIFFER:format(name)
    elseif is_read and not is_packaged[name] then
      notes[#notes + 1] = KEEP_CELL:format(name)
    end
  end
  return table.concat(notes)
end

---@return table<string, integer> times when each picture in the working folder was written
function files.pictures()
  local times = {}
  local is_listed, next_name, listing = pcall(lfs.dir, ".")
  if not is_listed then return times end
  for name in next_name, listing do
    if displays.is_picture(name) then times[name] = native.changed_at(name) end
  end
  return times
end

---@param before table<string, integer> from `pictures`
---@return string[] names in the order in which they were written
function files.changed_pictures(before)
  local now, names = files.pictures(), {}
  for _, name in ipairs(errors.names_of(now)) do
    if now[name] ~= before[name] then names[#names + 1] = name end
  end
  table.sort(names, function(a, b) return now[a] < now[b] or now[a] == now[b] and a < b end)
  return names
end

return files
