-- Finding the files that scripts name.
local errors = require "lunawarp.util.errors"
local lfs = require "lfs"
local native = require "lunawarp.native"
local settings = require "lunawarp.util.settings"

local paths = {}

local MOST_BYTES = 1 << 30

---@param path string
---@return string folder "." if the path names none
function paths.folder(path)
  return path:match "^(.+)/[^/]*$" or path:match "^/" or "."
end

---Without links, "." or "..". Raises an error if there is no such file.
---@param path string
---@return string
function paths.absolute(path)
  return native.real_path(path)
end

---Whether it is named as CUDA, C++ or C source is.
---@param path string
---@return boolean
function paths.is_source(path)
  local extension = path:match "%.(%a+)$"
  return extension == "cu" or extension == "cpp" or extension == "cc" or extension == "cxx" or extension == "c"
end

---Whether it is a program in machine code.
---@param path string
---@return boolean
function paths.is_executable(path)
  local file <close> = lfs.attributes(path, "mode") == "file" and io.open(path, "rb") or nil
  return file ~= nil and file:read(4) == "\127ELF"
end

---Makes it the working directory, until the result is closed.
---@param folder string
---@return table closer
function paths.enter(folder)
  local before = lfs.currentdir()
  assert(lfs.chdir(folder))
  return setmetatable({}, { __close = function() lfs.chdir(before) end })
end

---It opens nothing, since a named pipe would wait for a writer.
---@param path string
---@return boolean
function paths.exists(path)
  local PERMISSION_DENIED = 13
  local mode, _, code = lfs.attributes(path, "mode")
  return mode ~= nil or code == PERMISSION_DENIED
end

---The first of the paths for 1, 2, 3 and so on that nothing has, not even a broken link.
---@param path_for fun(number: integer): string
---@return string
function paths.first_unused(path_for)
  local number = 1
  while lfs.symlinkattributes(path_for(number)) do
    number = number + 1
  end
  return path_for(number)
end

---The one way to say that a file or folder that the user named is not there.
---@param path string
---@param role? string what it was named as: "the exercise"
---@return string? problem nil if it exists
function paths.why_missing(path, role)
  if paths.exists(path) then return nil end
  return ("cannot find %s'%s': no such file or folder"):format(role and role .. " " or "", path)
end

---Folders, devices and files that are too large are refused at once.
---@param path string
---@param most_bytes? integer 1 GiB by default
---@return string? contents
---@return string? problem "'PATH': REASON"
function paths.read(path, most_bytes)
  local contents, problem = native.read_file(path, most_bytes or MOST_BYTES)
  return contents, problem and (problem:gsub("^cannot read ", ""))
end

---The same for a file of text, which comes as UTF-8 however it was saved.
---@param path string
---@param most_bytes? integer
---@return string? text
---@return string? problem
function paths.read_text(path, most_bytes)
  local bytes, problem = paths.read(path, most_bytes)
  return bytes and (native.decode_text(bytes)), problem
end

---Where relative paths are tried, in order: beside the calling file, beside the main script, the working directory.
---@return string[]
function paths.search_folders()
  local folders, seen = {}, {}
  ---@param folder string?
  local function add(folder)
    if folder and not seen[folder] then
      folders[#folders + 1] = folder
      seen[folder] = true
    end
  end
  local calling_file = (native.caller() or ""):match "^@(.*)"
  add(calling_file and paths.folder(calling_file))
  add(settings.script and paths.folder(settings.script))
  add "."
  return folders
end

---The path under which a file or folder exists. Raises an error that says where it looked.
---@param path string
---@return string
function paths.resolve(path)
  errors.check_type(path, "string", "the path")
  local tried = {}
  for _, folder in ipairs(path:find "^/" and { "." } or paths.search_folders()) do
    tried[#tried + 1] = folder == "." and path or folder .. "/" .. path
    if paths.exists(tried[#tried]) then
      if settings.on_resolve then settings.on_resolve(tried[#tried]) end
      return tried[#tried]
    end
  end
  local places = #tried > 1 and " (tried " .. table.concat(tried, ", ") .. ")" or ""
  return errors.raise("%s%s", paths.why_missing(path), places) --[[@as string]]
end

return paths
