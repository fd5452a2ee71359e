-- Carries out a command line: options, then a command or a file.
local command_line = require "lunawarp.cli.command_line"
local exit_status = require "lunawarp.cli.exit_status"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local settings = require "lunawarp.util.settings"

local cli = {}

local SANDBOX_SECONDS, SANDBOX_MEMORY, SANDBOX_OUTPUT = 60, 4 << 30, 16 << 20

local COMMANDS, OPTIONS, exit_with_usage = command_line.COMMANDS, command_line.OPTIONS, command_line.exit_with_usage

---@param word string
---@return boolean
local function takes_value(word)
  for _, option in ipairs(OPTIONS) do
    if option.name == word then return true end
  end
  return word == "-e" or word == "--completion"
end

---@param word string
---@return boolean
local function is_command(word)
  for _, command in ipairs(COMMANDS) do
    if command.name == word then return true end
  end
  return false
end

---Everything after FILE is the script's own, so it is set aside before the parser sees it.
---@param words string[]
---@return string[] ours
---@return string? command
---@return string[]? file the file and its arguments; nil if none is asked for
function cli.split(words)
  local ours, position, after_run, after_exec = {}, 1, false, false
  while words[position] do
    local word = words[position]
    if word == "run" and not after_run then
      after_run = true
    elseif word == "exec" and not after_run then
      after_run, after_exec = true, true
    elseif word == "debug" and not after_run then
      return command_line.load_command(word).set_arguments_aside(words, position, takes_value), word
    elseif is_command(word) and not after_run then
      return table.move(words, 1, #words, 1, {}), word
    elseif after_exec and (word == "--" or not word:find "^%-.") then
      break
    elseif word == "--" or not word:find "^%-." then
      return ours, nil, table.move(words, word == "--" and position + 1 or position, #words, 1, {})
    elseif word == "--report" and settings.notebook and not (words[position + 1] or ""):lower():find "%.html?$" then
      ours[#ours + 1] = "--report=" .. require("lunawarp.report").IN_CELL
    elseif takes_value(word) and words[position + 1] then
      position = position + 1
      -- Joined to its option, so that a value that starts with a dash is not taken for another.
      local value = words[position] == "" and " " or words[position]
      local joint = word:find "^%-%-" and "=" or ""
      ours[#ours + 1] = word .. joint .. value
    else
      ours[#ours + 1] = word
    end
    position = position + 1
  end
  if not after_exec then return ours, nil, after_run and {} or nil end
  table.insert(ours, 1, "exec")
  if words[position] ~= "--" then ours[#ours + 1] = "--" end
  return table.move(words, position, #words, #ours + 1, ours), "exec"
end

---@param file string[]
local function check_file(file)
  local path = file[1]
  if not path then exit_with_usage "run needs a FILE" end
  local problem = path ~= "-" and paths.why_missing(path)
  if not problem then return end
  local names = { "run" }
  for _, command in ipairs(COMMANDS) do
    names[#names + 1] = command.name
  end
  local nearest = not path:find "[./]" and native.nearest(path, names)
  if nearest then problem = ("%s; did you mean the command '%s'?"):format(problem, nearest) end
  exit_with_usage(problem)
end

---@param options table
---@return boolean applied
function cli.apply_options(options)
  settings.debug = options.debug or false
  settings.sanitize = options.sanitize or false
  settings.sandbox = options.sandbox or false
  settings.accept_shortfall = options.accept_shortfall or false
  if settings.sandbox then
    settings.time_limit, settings.memory_limit, settings.output_limit = SANDBOX_SECONDS, SANDBOX_MEMORY, SANDBOX_OUTPUT
  end
  for _, option in ipairs(OPTIONS) do
    local value = options[option.name]
    local ok, problem = true, nil
    if value then ok, problem = pcall(option.apply, value, options) end
    if not ok and option.name == "--device" and value:find "^cuda[:%d]*$" then
      io.stderr:write("lunawarp: ", problem, "\n") -- rightly asked for, but not there
      return false
    end
    if not ok then exit_with_usage(("%s: %s"):format(option.name, problem)) end
  end
  return true
end

---@param words string[] the program's name at 0, and its arguments
---@return integer status
function cli.main(words)
  if words[1] == "--notebook-server" then return require("lunawarp.notebook.server").run() end
  if words[1] == "--notebook-worker" then return require("lunawarp.notebook.worker").run(words[0]) end
  local ours, command, file = cli.split(words)
  local is_built = file and file[1] and paths.is_executable(file[1])
  if is_built then
    local inherited = require("lunawarp.host.exec.built").inherited_options()
    ours = table.move(ours, 1, #ours, #inherited + 1, inherited)
  end
  -- Loading the parser is a quarter of a small script's time.
  local options = ours[1] and command_line.parser(command):parse(ours) or { code = {} }
  if file then check_file(file) end
  if not cli.apply_options(options) then return exit_status.FAILURE end

  if settings.report then settings.report.title = file and file[1] or command or "Report" end

  local script = require "lunawarp.cli.script"
  if command then return script.protect(command_line.load_command(command).run, options) end
  if is_built then return script.protect(require("lunawarp.host.program").run_built, file) end
  if file and paths.is_source(file[1]) then return script.protect(require("lunawarp.host.program").run, file) end
  local has_code = file or options.code[1]
  if options.supervised then
    require("lunawarp.gpu.devices").adopt(options.supervised)
  elseif settings.time_limit or settings.memory_limit or settings.output_limit then
    if not has_code then exit_with_usage "the sandbox and the limits need a FILE or -e CODE to apply to" end
    return script.protect(require("lunawarp.host.sandbox").run_script, ours, file)
  end
  if file and file[1] ~= "-" and not options.code[1] and not options.supervised then
    settings.command = {}
    for _, word in ipairs(ours) do
      if word:find "^%-%-schedule=" or word:find "^%-%-device=sim:" then table.insert(settings.command, word) end
    end
    table.move(file, 1, #file, #settings.command + 1, settings.command)
  end
  if has_code then return script.run(words[0], options.code, file) end
  return script.protect(require("lunawarp.cli.repl").run)
end

return cli
