-- The files of a notebook's working folder: those that `%%source` and `%%lab` write, and the pictures that cells make.
local displays = require "lunawarp.notebook.displays"
local errors = require "lunawarp.util.errors"
local folders = require "lunawarp.lab.exercise.folders"
local lfs = require "lfs"
local native = require "lunawarp.native"
local pasted = require "lunawarp.lab.run.pasted"
local paths = require "lunawarp.util.paths"

local files = {}

local STAMP = ".package"

---@param request lunawarp.notebook.Request
---@param first_line integer
---@return string text for the cell to show
function files.write_source(request, first_line)
  local name = request.words[1]
  if #request.words ~= 1 then error("%%source takes the name of one file, as in %%source kernel.cu", 0) end
  native.make_folder(paths.folder(name))
  native.replace_file(name, pasted.at_line(request.body or "", first_line))
  return ("Saved %s\n"):format(name)
end

---Unpacking the same package again puts back only what is missing, so that the answer stays.
---@param request lunawarp.notebook.Request
---@return string folder absolute
function files.open_lab(request)
  local name = request.words[1]
  if #request.words ~= 1 or name:find "/" then error("%%lab takes the lab's name, and its package below that", 0) end
  local package, problem = pasted.unpack_lab(request.body or "")
  if not package then error(problem, 0) end
  local folder = name .. pasted.FOLDER_ENDING
  if lfs.currentdir():match "[^/]*$" == folder then folder = "." end
  local stamp = native.digest((request.body:gsub("%s", "")))
  for relative in pairs(paths.read(folder .. "/" .. STAMP) == stamp and package or {}) do
    if paths.exists(folder .. "/" .. relative) then package[relative] = nil end
  end
  folders.write_tree(folder, package)
  native.replace_file(folder .. "/" .. STAMP, stamp)
  return paths.absolute(folder)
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
