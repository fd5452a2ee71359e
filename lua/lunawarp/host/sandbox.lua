-- Runs a Lua script in a second lunawarp, which is limited and may be confined. The process is the boundary: nothing
-- within a Lua state stops a loop in a finalizer, or a pattern that backtracks.
local devices = require "lunawarp.gpu.devices"
local errors = require "lunawarp.util.errors"
local exit_status = require "lunawarp.cli.exit_status"
local lfs = require "lfs"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local settings = require "lunawarp.util.settings"

local sandbox = {}

local LUA_LIBRARIES = { "argparse", "dkjson", "lfs" }
local UNREADABLE_RESOURCES = { ["."] = true, [".."] = true, labs = true } -- the labs have solutions and hidden cases

---Raises an error if this machine cannot keep the promises of docs/teach/security.md, unless the user accepts that.
function sandbox.require_protections()
  local protections = native.protections()
  if protections.shortfalls[1] and not settings.accept_shortfall then
    errors.raise("this machine cannot confine code fully: %s.\n  To run it all the same, add --accept-shortfall.",
      table.concat(protections.shortfalls, "; "))
  end
end

---What a confined lunawarp must read, and the variables by which it finds that.
---@return string[] readable
---@return table<string, string> environment
local function own_needs()
  local toolkit = native.toolkit()
  local readable = { native.executable }
  for name in lfs.dir(native.resources) do
    if not UNREADABLE_RESOURCES[name] then readable[#readable + 1] = native.resources .. "/" .. name end
  end
  readable[#readable + 1] = toolkit and toolkit.root
  readable[#readable + 1] = toolkit and toolkit.nvdisasm

  local templates = { LUA_PATH = {}, LUA_CPATH = {} }
  for _, name in ipairs(LUA_LIBRARIES) do
    local source = package.searchpath(name, package.path)
    local file = source or assert(package.searchpath(name, package.cpath))
    if not file:find "^/" then file = paths.absolute(file) end
    local template = paths.folder(file) .. (source and "/?.lua" or "/?.so")
    table.insert(templates[source and "LUA_PATH" or "LUA_CPATH"], template)
    readable[#readable + 1] = file
  end

  local library_folders, seen = {}, {}
  for line in io.lines "/proc/self/maps" do
    local library = line:match "%s(/.*%.so[.%d]*)$"
    local is_found_anyway = library and
      (library:find "^/usr/lib" or library:find "^/lib" or library:find(native.resources .. "/", 1, true) == 1)
    if library and not seen[library] and not is_found_anyway then
      seen[library] = true
      readable[#readable + 1], library_folders[#library_folders + 1] = library, paths.folder(library)
    end
  end

  return readable, {
    LUA_PATH = table.concat(templates.LUA_PATH, ";") .. ";;",
    LUA_CPATH = table.concat(templates.LUA_CPATH, ";") .. ";;",
    LD_LIBRARY_PATH = library_folders[1] and table.concat(library_folders, ":"),
    LUNAWARP_TOOLKIT = toolkit and toolkit.root,
    LUNAWARP_NVDISASM = toolkit and toolkit.nvdisasm,
  }
end

---If the request has `confine`, that gains what lunawarp needs to run and to compile.
---@param request lunawarp.ProcessRequest
---@return lunawarp.ProcessRequest request
function sandbox.with_own_needs(request)
  if not request.confine then return request end
  sandbox.require_protections()
  local readable, environment = own_needs()
  for name, value in pairs(request.environment or {}) do
    environment[name] = value --[[@as string]]
  end
  local given = request.confine.readable or {}
  request.confine.readable = table.move(given, 1, #given, #readable + 1, readable)
  request.confine.accept_shortfall = settings.accept_shortfall
  request.environment = environment
  return request
end

---Starts lunawarp itself. The request is as for native.start, without the program's path.
---@param request lunawarp.ProcessRequest
---@return lunawarp.Process
function sandbox.start(request)
  table.insert(request, 1, native.executable)
  return native.start(sandbox.with_own_needs(request))
end

---A confined script stays in the working directory if it may read that. Otherwise it starts in its scratch folder.
---@param request lunawarp.ProcessRequest
---@param script string? its path
---@return string? script its path for the child
local function confine(request, script)
  request.confine = { readable = {} }
  local profile = devices.current().spec:match "^sim:(/.*)"
  table.insert(request.confine.readable, profile)
  if not script or script == "-" then return script end

  local folder = paths.absolute(paths.folder(script))
  table.insert(request.confine.readable, folder)
  table.insert(request.confine.readable, paths.absolute(script))
  if (lfs.currentdir() .. "/"):sub(1, #folder + 1) ~= folder .. "/" then return paths.absolute(script) end
  request.folder = "."
  return script
end

---Confined code cannot open the driver, so it uses a GPU through us. That GPU is held by a further child, which an
---endless kernel or a fault takes with it.
---@param child lunawarp.Process
---@param device lunawarp.Device
---@return string? problem
local function serve_gpu(child, device)
  local limits = { time_limit = settings.time_limit, memory_limit = settings.memory_limit }
  local served, problem = pcall(native.serve_child, device, child, limits)
  native.close_device(device)
  if served then return nil end
  child:kill()
  return problem
end

---@param result lunawarp.ProcessResult
---@param problem string?
---@return integer status
local function conclude(result, problem)
  problem = result.message or problem or result.signal and ("the script was ended by signal %d"):format(result.signal)
  if problem then error(problem, 0) end
  return result.exit_code or exit_status.FAILURE
end

---Runs the command line again in a child, under the limits in lunawarp.util.settings.
---@param options string[] the words before the file
---@param file string[]? a script and its arguments
---@return integer status
function sandbox.run_script(options, file)
  local device = devices.current()
  local through_us = settings.sandbox and device.kind == "cuda" or settings.report ~= nil -- we record what we serve
  ---@type lunawarp.ProcessRequest
  local request = {
    (through_us and "--supervised=parent:" or "--supervised=own:") .. device.spec,
    name = "the script",
    inherit_stdio = true,
    channel = through_us,
    time_limit = settings.time_limit,
    memory_limit = settings.memory_limit,
    output_limit = settings.output_limit,
  }
  table.move(options, 1, #options, 2, request)
  local script = file and file[1]
  if settings.sandbox then script = confine(request, script) end
  if file then table.move({ "--", script, table.unpack(file, 2) }, 1, #file + 1, #request + 1, request) end

  local gpu = through_us and devices.isolated(device)
  local child <close> = sandbox.start(request)
  local problem = gpu and serve_gpu(child, gpu) or nil
  return conclude(child:finish(), problem)
end

return sandbox
