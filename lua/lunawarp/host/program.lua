-- `lunawarp program.cu ARG...`: builds a whole CUDA program and runs it, with its own input, output and exit status.
local devices = require "lunawarp.gpu.devices"
local exit_status = require "lunawarp.cli.exit_status"
local host = require "lunawarp.host"
local modules = require "lunawarp.gpu.modules"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local settings = require "lunawarp.util.settings"

local program = {}

---The source files at the start, and the program's arguments after them or after "--".
---@param words string[]
---@return string[] sources
---@return string[] arguments
local function split(words)
  local count = 0
  while words[count + 1] and paths.is_source(words[count + 1]) do
    count = count + 1
  end
  return { table.unpack(words, 1, count) }, { table.unpack(words, count + (words[count + 1] == "--" and 2 or 1)) }
end

---@param inputs lunawarp.SourceInput[]
---@param device lunawarp.Device
---@param options lunawarp.RunOptions
---@param real_runtime boolean
---@return lunawarp.Program
local function build(inputs, device, options, real_runtime)
  local request = modules.request(inputs,
    { include = settings.include, defines = settings.defines, flags = settings.flags })
  local built, problem = native.build_program(device, request, {
    real_runtime = real_runtime,
    sanitize = settings.sanitize,
    sandbox = options.sandbox,
    accept_shortfall = options.accept_shortfall,
  })
  return built or error(problem, 0)
end

---@param outcome lunawarp.Outcome
---@return integer status
local function conclude(outcome)
  if settings.report then settings.report.findings = outcome.findings end -- no device sees those of host code
  if outcome.error then error(outcome.error, 0) end
  for _, finding in ipairs(settings.notebook and outcome.findings or {}) do
    settings.notebook.fail(finding.message:match "[^\n]*")
  end
  return outcome.findings[1] and exit_status.FAILURE or outcome.exit_code
end

---@param words string[] the files, and the program's arguments
---@param text lunawarp.SourceInput? a first source that is no file
---@return integer status
function program.run(words, text)
  local sources, arguments = split(words)
  local inputs = { text }
  for _, path in ipairs(sources) do
    inputs[#inputs + 1] = { name = paths.resolve(path) }
  end
  if text then table.insert(sources, 1, text.name) end
  local device, options = devices.current(), host.options(nil, {})
  local real_runtime = host.may_use_real_runtime(device, options) and not settings.report
  local built = build(inputs, device, options, real_runtime)
  io.stderr:write(built.log)

  local command = host.command(sources, options)
  table.move(arguments, 1, #arguments, 2, command)
  command.inherit_stdio, command.own_session = true, settings.is_debugged
  if command.confine then command.folder = require("lfs").currentdir() end
  local outcome
  if real_runtime then
    host.choose_gpu(command, device)
    outcome = built:run(device, command, { tell = true })
  else
    outcome = host.with_own_device(device, function(served) return built:run(served, command, { tell = true }) end)
  end
  return conclude(outcome)
end

---Runs what a project's own build has made.
---@param words string[] the program's path, and its arguments
---@return integer status
function program.run_built(words)
  local built, options = require "lunawarp.host.exec.built", host.options(nil, {})
  local found = built.read(words[1], not options.sandbox)
  if not found.uses_stand_in then
    error(("%s is a program that does not use lunawarp's CUDA runtime; give its source files, or build it from " ..
      "clean under `lunawarp exec`"):format(words[1]), 0)
  end
  local device = built.choose_device(found)
  local prepared = built.prepare(found, device, options, paths.folder(words[1]))

  local command = host.command({ words[1] }, options)
  command[1] = command.name
  table.move(words, 2, #words, 2, command)
  command.inherit_stdio, command.own_session = true, settings.is_debugged
  if command.confine then
    command.folder = require("lfs").currentdir()
  else
    command[1] = words[1]:find "/" and words[1] or "./" .. words[1]
  end
  local how = { tell = true, in_place = not command.confine }
  return conclude(host.with_own_device(device, function(served) return prepared:run(served, command, how) end))
end

return program
