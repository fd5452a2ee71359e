-- Runs users' Lua to its end, and turns how it went into an exit status.
local errors = require "lunawarp.util.errors"
local exit_status = require "lunawarp.cli.exit_status"
local inline_source = require "lunawarp.gpu.inline_source"
local lua_files = require "lunawarp.util.lua_files"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local settings = require "lunawarp.util.settings"

local script = {}

local OWN_CHUNKS = "@" .. native.resources .. "/lua/"
local MOST_FRAMES = 10
local MOST_SCRIPT_MEBIBYTES = 64

---A message handler: the error, and the user's own functions that led to it.
---@param problem any
---@return string
function script.explain(problem)
  local frames = {}
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame or #frames == MOST_FRAMES then break end
    if frame.currentline > 0 and frame.source:sub(1, #OWN_CHUNKS) ~= OWN_CHUNKS then
      frames[#frames + 1] = ("%s:%d"):format(frame.source:match "^@(.*)" or frame.short_src, frame.currentline)
    end
  end
  local metatable = getmetatable(problem)
  local is_plain_table = type(problem) == "table" and not (type(metatable) == "table" and metatable.__tostring)
  local message = is_plain_table and require("lunawarp.util.show").value(problem) or tostring(problem)
  -- `assert(gpu.compare(...))` raises a message with no place in it.
  if frames[1] and not message:find "^[^\n]-:%d+:" then message = frames[1] .. ": " .. message end
  return table.concat({ message, table.unpack(frames, 2) }, "\n  called from ")
end

---@param message string
function script.report(message)
  io.stdout:flush()
  if settings.notebook then return settings.notebook.fail(message) end
  io.stderr:write("lunawarp: ", message, "\n")
end

---Writes the page of --report, if there is one.
---@param failure string?
---@param may_wait boolean for the devices
---@return boolean
local function write_page(failure, may_wait)
  if not settings.report then return true end
  local written, problem = pcall(require("lunawarp.report").finish, failure, may_wait)
  if not written then script.report("--report: " .. tostring(problem)) end
  return written
end

---Kernels may still be running when a script ends, and one of them may yet fault.
---@param failure string? why the run has failed, if it has
---@return boolean
function script.finish(failure)
  local fault = native.finish()
  if fault then script.report("after the script's last line: " .. fault) end
  return write_page(failure or fault, true) and not fault
end

---@param status any as for os.exit
---@return string?
function script.failure_of(status)
  if status == nil or status == true or status == exit_status.SUCCESS then return nil end
  return "it ended with exit status " .. tostring(status or exit_status.FAILURE)
end

local function make_exit_wait()
  local exit = os.exit
  rawset(os, "exit", function(status, close)
    local failure = script.failure_of(status)
    if not script.finish(failure) and not failure then status = exit_status.FAILURE end
    exit(status == nil and exit_status.SUCCESS or status, close)
  end)
end

---Errors that are meant for users never name a line of lunawarp's, so one of Lua's own that does is a bug.
---@param message string
---@return boolean
local function is_own_failure(message)
  return message:find "^[^\n:]*lua/lunawarp/[%w_/]+%.lua:%d+: attempt to " ~= nil
end

---@param work fun(...): integer?
---@param ... any
---@return integer status
function script.protect(work, ...)
  make_exit_wait()
  lua_files.install()
  local ok, outcome = xpcall(work, script.explain, ...)
  if not ok then script.report(tostring(outcome)) end
  if not ok and errors.is_interruption(outcome) then
    write_page("it was interrupted", false)
    native.exit_now(exit_status.INTERRUPTED) -- closing the state would wait for a kernel that may never end
  end
  local finished = script.finish(not ok and tostring(outcome) or script.failure_of(outcome))
  if not ok and is_own_failure(tostring(outcome)) then return exit_status.OWN_FAILURE end
  if not ok or not finished then return exit_status.FAILURE end
  return outcome or exit_status.SUCCESS
end

---@param code string
---@param chunk_name string
---@return function
local function load_code(code, chunk_name)
  inline_source.remember(chunk_name, code)
  local chunk, problem = load(lua_files.noted(code), chunk_name, "t")
  return chunk or error(problem, 0)
end

---@param path string
---@return string
local function read_script(path)
  local most_bytes = MOST_SCRIPT_MEBIBYTES << 20
  if path ~= "-" then
    local text, problem = paths.read(path, most_bytes)
    return text or error("cannot read " .. problem, 0)
  end
  local text, problem = io.read(most_bytes + 1)
  if text and #text > most_bytes then
    problem = ("it has more than the limit of %d MiB"):format(MOST_SCRIPT_MEBIBYTES)
  end
  if problem then error("cannot read the script from standard input: " .. problem, 0) end
  return text or ""
end

---@param path string
---@return function
local function load_script(path)
  local code = lua_files.code(read_script(path))
  if path == "-" then return load_code(code, "=stdin") end
  settings.script = path
  package.path = ("%s;%s/?.lua;%s/?/init.lua"):format(package.path, paths.folder(path), paths.folder(path))
  return load_code(code, "@" .. path)
end

---@param program string our own name
---@param file string[]?
local function set_arguments(program, file)
  local arguments = file and table.move(file, 1, #file, 0, {}) or {}
  arguments[file and -1 or 0] = program
  rawset(_G, "arg", arguments)
end

---Raises the script's errors.
---@param program string our own name
---@param file string[] a script and its arguments
function script.run_file(program, file)
  set_arguments(program, file)
  load_script(file[1])(table.unpack(file, 2))
end

---@param program string our own name
---@param snippets string[] code to run first
---@param file string[]? a script and its arguments
---@return integer status
function script.run(program, snippets, file)
  set_arguments(program, file)
  return script.protect(function()
    if snippets[1] then rawset(_G, "gpu", require "lunawarp") end
    for _, code in ipairs(snippets) do
      load_code(code, "=(command line)")()
    end
    if file then load_script(file[1])(table.unpack(file, 2)) end
  end)
end

return script
