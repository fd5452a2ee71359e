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

local from_cells = {} ---@type table<string, string> what the notebook has for each file, by its absolute path
local is_labs = {} ---@type table<string, boolean> by absolute folder

---@param request lunawarp.notebook.Request
---@param first_line integer
---@return string text for the cell to show
function files.write_source(request, first_line)
  local name = request.words[1]
  if #request.words ~= 1 then error("%%source takes the name of one file, as in %%source kernel.cu", 0) end
  native.make_folder(paths.folder(name))
  local text = ipynb.at_line(name, request.body or "", first_line)
  native.replace_file(name, text)
  from_cells[paths.absolute(name)] = text
  return ("Saved %s%s\n"):format(name, os.date(ipynb.SAVED_AT))
end

---Unpacking the same package again puts back only what is missing, so that the answer stays.
---@param request lunawarp.notebook.Request
---@return string folder absolute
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
  for relative, contents in pairs(package) do
    local path = folder .. "/" .. relative
    if is_again and paths.exists(path) then package[relative] = nil end
    if package[relative] or not from_cells[path] then from_cells[path] = contents end
  end
  folders.write_tree(folder, package)
  native.replace_file(folder .. "/" .. STAMP, stamp)
  is_labs[folder] = true
  return folder
end

---`lab check` reads the lab's folder, but what is handed in is the cells. The two part when a file is edited in another
---tab, or is left from before a restart.
---@return string notes on the files that the check may read, and that are not as the notebook has them
function files.not_from_cells()
  local folder, notes = paths.absolute ".", {}
  for _, name in ipairs(is_labs[folder] and folders.list(folder) or {}) do
    local known = from_cells[folder .. "/" .. name]
    local matters = sources.is_header(name) or known and (sources.is_source(name) or sources.is_recipe(name))
    if matters and paths.read(name) ~= known then
      notes[#notes + 1] = ("lunawarp: %s may differ from what you will hand in: run its %%%%source cell\n"):format(name)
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
