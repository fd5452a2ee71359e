-- A submission that the exercise's own command builds, as under `lunawarp exec`.
local Stop = require "lunawarp.lab.run.stop"
local built = require "lunawarp.host.exec.built"
local errors = require "lunawarp.util.errors"
local folders = require "lunawarp.lab.exercise.folders"
local host = require "lunawarp.host"
local lfs = require "lfs"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local sandbox = require "lunawarp.host.sandbox"
local settings = require "lunawarp.util.settings"
local sources = require "lunawarp.lab.run.sources"
local toolkit_folder = require "lunawarp.host.exec.toolkit_folder"

local project = {}

local BUILD_SECONDS, BUILD_MEMORY, BUILD_OUTPUT = 300, 8 << 30, 4 << 20
local FIRST_LINES, LAST_LINES = 25, 15 -- compilers give the cause first, and build tools last
local SHELL_FOUND_NO_COMMAND = 127

---@class lunawarp.lab.Project
---@field log string what the build printed on stderr
---@field private folder lunawarp.lab.Temporary
---@field private name string
---@field private program lunawarp.Program
---@field private device lunawarp.Device
local Project = {}
Project.__index = Project

-- A confined build does not see these, which conda sets. They would give a student another verdict than the grader's.
local FORGET_COMPILERS = "unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LDLIBS CUDAFLAGS CUDAHOSTCXX; "

---What is on PATH may be a launcher, as pip's is, which needs more than confined code may read. So CMake is asked.
---@param scratch string a folder
---@return string? path
local function real_cmake(scratch)
  local found, script = toolkit_folder.find_program "cmake", scratch .. "/where.cmake"
  if not found then return nil end
  native.replace_file(script, 'message(STATUS "${CMAKE_COMMAND}")')
  return native.run { found, "-P", script }.stdout:match "^%-%- ([^\n]+)"
end

---CMake keeps its modules beside it, where confined code may otherwise not read.
---@param scratch string a folder
---@return string[]
local function build_tools(scratch)
  local cmake = real_cmake(scratch)
  local shared, readable = cmake and paths.folder(paths.folder(cmake)) .. "/share", { cmake }
  for _, name in ipairs(shared and folders.entries(shared) or {}) do
    if name:find "^cmake" then readable[#readable + 1] = shared .. "/" .. name end
  end
  return readable
end

---@param request table as for native.compile
---@param folder string
---@return string[]
local function nvcc_flags(request, folder)
  local flags = { request.debug and "-G" or nil }
  for _, define in ipairs(request.defines) do
    flags[#flags + 1] = "-D" .. define
  end
  for _, path in ipairs(request.include) do
    flags[#flags + 1] = "-I" .. (path:find "^/" and path or folder .. "/" .. path)
  end
  return table.move(request.flags, 1, #request.flags, #flags + 1, flags)
end

---@param trial lunawarp.lab.Trial
---@param request table
---@param folder string
---@return lunawarp.ProcessResult
local function run_build(trial, request, folder)
  local parent <close> = folders.temporary()
  native.set_mode(parent.path, "711")
  local toolkit = toolkit_folder.make(parent.path, trial.session.device)
  local environment = toolkit_folder.environment(toolkit,
    { flags = nvcc_flags(request, folder), sanitize = settings.sanitize, device = trial.session.device })
  environment.LUNAWARP_SOURCE_ROOT, environment.LUNAWARP_CACHE = folder, "off"
  environment.LUNAWARP_EXEC_OPTIONS, environment.MAKEFLAGS = "", ""
  ---@type lunawarp.ProcessRequest
  local command = {
    "/bin/sh", "-c", FORGET_COMPILERS .. assert(trial.staged.build).command,
    name = "the build",
    folder = folder,
    environment = environment,
    time_limit = trial.limits.compile.time_limit or BUILD_SECONDS,
    output_limit = BUILD_OUTPUT,
  }
  if not trial.is_confined then return native.run(command) end
  local readable = build_tools(parent.path)
  environment.PATH = ("%s/bin:%s:/usr/bin:/bin"):format(toolkit, paths.folder(readable[1] or "/usr/bin/"))
  readable[#readable + 1] = toolkit
  command.confine, command.memory_limit = { scratch = folder, readable = readable }, BUILD_MEMORY
  return native.run(sandbox.with_own_needs(command))
end

---@param text string
---@param folder string
---@return string
local function for_students(text, folder)
  local lines = {}
  for line in native.decode_text(text):gsub(folder:gsub("%p", "%%%0") .. "/", ""):gmatch "[^\n]+" do
    lines[#lines + 1] = line:gsub("^(%S[^(]*)%((%d+)%): ", "%1:%2: "):gsub("%c", " ") -- as in other messages
  end
  local left_out = #lines - FIRST_LINES - LAST_LINES
  if left_out <= 1 then return table.concat(lines, "\n") end
  return ("%s\n(%d lines left out)\n%s"):format(
    table.concat(lines, "\n", 1, FIRST_LINES), left_out, table.concat(lines, "\n", #lines - LAST_LINES + 1))
end

---@param message string
---@return lunawarp.lab.Stop
local function compile_error(message)
  return Stop.of_error { kind = "compile", message = message }
end

---@param trial lunawarp.lab.Trial
---@param request table the case's options for compiling, as for native.compile
---@return lunawarp.lab.Project|lunawarp.lab.Stop
function project.build(trial, request)
  local build, folder = assert(trial.staged.build), folders.temporary()
  local files = folders.read_tree(trial.staged.folder.path)
  for name, contents in pairs(files) do
    -- make and nvcc take only what Unix editors save.
    if sources.is_source(name) or sources.is_recipe(name) then
      files[name] = native.decode_text(contents):gsub("\r+\n", "\n"):gsub("\r", "\n")
    end
  end
  folders.write_tree(folder.path, files)
  local ok, result = errors.catch(run_build, trial, request, folder.path)
  if not ok then return Stop.of_machine(result.message) end
  local log = for_students(result.stderr:find "%S" and result.stderr or result.exit_code ~= 0 and result.stdout or "",
    folder.path)
  if result.limit then return compile_error(result.message) end
  if result.exit_code == SHELL_FOUND_NO_COMMAND and result.stderr:find "^/bin/sh: [^\n]*not found\n$" then
    return Stop.of_machine("the build cannot run: " .. log)
  end
  if result.exit_code ~= 0 then return compile_error(("%s\n`%s` failed"):format(log, build.command)) end

  local _ <close> = paths.enter(folder.path)
  if lfs.symlinkattributes(build.program, "mode") ~= "file" or not paths.is_executable(build.program) then
    return compile_error(("`%s` made no program named %s"):format(build.command, build.program))
  end
  local options = { sandbox = trial.is_confined, accept_shortfall = settings.accept_shortfall }
  local is_read, program = errors.catch(function()
    return built.prepare(built.read(build.program, false), trial.session.device, options, ".")
  end)
  if not is_read then
    return program.kind == "system" and Stop.of_machine(program.message) or compile_error(program.message)
  end
  return setmetatable(
    { log = log, folder = folder, name = build.program, program = program, device = trial.session.device }, Project)
end

---As `mod:main`.
---@param options lunawarp.MainOptions already checked
---@return lunawarp.Outcome
function Project:main(options)
  local command = host.command({ self.folder.path .. "/" .. self.name }, options)
  -- Its shared libraries may lie anywhere in the folder, which only Landlock can open to another user.
  if command.confine then command.confine.readable = { native.protections().landlock and self.folder.path or nil } end
  return host.in_working_folder(options, command,
    function() return host.serve_main(self.program, self.device, options, command) end)
end

return project
