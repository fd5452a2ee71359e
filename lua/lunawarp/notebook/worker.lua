-- The process in which a cell runs: `%%cuda` and `%lunawarp` in a new one, and every `%%lua` in the same.
local chart = require "lunawarp.gpu.chart"
local cli = require "lunawarp.cli"
local command_line = require "lunawarp.cli.command_line"
local displays = require "lunawarp.notebook.displays"
local errors = require "lunawarp.util.errors"
local exit_status = require "lunawarp.cli.exit_status"
local lfs = require "lfs"
local link = require "lunawarp.notebook.link"
local lua_files = require "lunawarp.util.lua_files"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local repl = require "lunawarp.cli.repl"
local script = require "lunawarp.cli.script"
local settings = require "lunawarp.util.settings"

local worker = {}

local PROGRAM_NAME = "cell.cu" -- the same for each run, which lets the compiler's cache serve it

---The magic's line is a command line on which the cell stands for FILE, after the options.
---@param job lunawarp.notebook.Job
---@return table options
---@return string[] option_words
---@return string[] rest what follows FILE, with its "--" if it has one
local function read_line(job)
  local words, rest = { "run" }, {}
  for position, word in ipairs(job.words) do
    if word == "--" then
      rest = table.move(job.words, position, #job.words, 1, {})
      break
    end
    words[#words + 1] = word
  end
  local ours, _, unused = cli.split(words)
  ---@cast unused string[]
  for _, word in ipairs(unused) do
    if word:find "^%-+%a" then
      command_line.exit_with_usage(("put '%s' before '%s' if it is lunawarp's option, or else after --"):format(word,
        unused[1]))
    end
  end
  local options = command_line.parser():parse(ours)
  if options.code[1] then command_line.exit_with_usage "-e has no use on a cell, which is the code" end
  return options, ours, table.move(rest, 1, #rest, #unused + 1, unused)
end

---@param options table
---@param title string for the report
local function apply(options, title)
  if not cli.apply_options(options) then os.exit(exit_status.FAILURE) end
  if settings.report then settings.report.title = title end
end

---@param job lunawarp.notebook.Job
---@return integer status
local function run_program(job)
  local options, _, rest = read_line(job)
  if not job.code:find "%S" then return exit_status.SUCCESS end
  apply(options, PROGRAM_NAME)
  local text = ("\n"):rep(job.first_line - 1) .. job.code
  return script.protect(require("lunawarp.host.program").run, rest, { name = PROGRAM_NAME, text = text })
end

---@param ... any
local function show_results(...)
  local layout = select("#", ...) == 1 and chart.layout((...))
  if layout then return link.tell { display = displays.chart(layout, tostring((...))) } end
  local text = repl.describe_results(...)
  if text and displays.is_wide_table(text) then return link.tell { display = displays.wide_table(text) } end
  if text then print(text) end
end

---The cells' `display`.
---@param value any
local function display(value)
  if errors.is_a(value, "Buffer") then
    local is_picture, png = errors.catch(require("lunawarp.data").encode, value, "png")
    if not is_picture then errors.raise("%s", png.message) end
    link.tell { display = displays.picture(png, value.name or "a picture") }
  elseif type(value) == "string" and (displays.is_picture(value) or value:lower():find "%.html?$") then
    link.tell { display = displays.file(paths.resolve(value)), path = paths.absolute(paths.resolve(value)) }
  else
    show_results(value)
  end
end

-- The cells' globals. A `local type = "float"` becomes one of them, and must not hide Lua's from our own code.
local environment = setmetatable({ display = display }, { __index = _G })

local Exit = {} -- the metatable of what os.exit raises

---Options hold for one cell. The device stays, as after gpu.use, since the cell's buffers are on it.
---@param options table
---@return table closer
local function keep_settings(options)
  local before, observation = {}, native.observation {}
  for name, value in pairs(settings) do
    before[name] = value
  end
  return setmetatable({}, {
    __close = function()
      if settings.memory_limit and native.selected_device() then native.limit_memory(native.selected_device(), 0) end
      for name in pairs(settings) do
        if name ~= "report" then settings[name] = before[name] end
      end
      for name, value in pairs(observation) do
        if options["--" .. name:gsub("_", "-")] then native.observation { [name] = value } end
      end
    end,
  })
end

---@param job lunawarp.notebook.Job
---@return integer? status
local function evaluate(job)
  assert(lfs.chdir(job.folder))
  local options, option_words, arguments = read_line(job)
  if arguments[1] == "--" then table.remove(arguments, 1) end
  local name, code = ("cell[%d]"):format(job.number), ("\n"):rep(job.first_line - 1) .. job.code
  local _ <close> = keep_settings(options)
  apply(options, name)
  if job.input then error("the Lua state has no standard input; read a file, or use io.input(FILE)", 0) end
  if settings.time_limit or settings.memory_limit or settings.output_limit then
    if arguments[1] then error("a cell under a limit or in the sandbox takes no arguments", 0) end
    io.stderr:write "lunawarp: under a limit or in the sandbox, this cell has a Lua state of its own\n"
    table.insert(option_words, "-e" .. code)
    return require("lunawarp.host.sandbox").run_script(option_words)
  end
  arguments[0] = name
  rawset(_G, "arg", arguments)
  local chunk, problem = repl.compile(code, "=" .. name, environment)
  if not chunk then error(problem, 0) end
  repl.evaluate(function() return chunk(table.unpack(arguments)) end, show_results)
end

---@param problem any
---@return any
local function explain(problem)
  return getmetatable(problem) == Exit and problem or script.explain(problem)
end

---A GPU's kernel outlasts a stop. Waiting for it here lets the server see that the cell has not stopped.
---@param job lunawarp.notebook.Job
---@return integer status
local function run_lua(job)
  local ok, outcome = xpcall(evaluate, explain, job) ---@type boolean, any
  if getmetatable(outcome) == Exit then ok, outcome = true, outcome.status end
  if not ok then script.report(tostring(outcome)) end
  local failure = not ok and tostring(outcome) or script.failure_of(outcome)
  if not script.finish(failure) or not ok then return exit_status.FAILURE end
  return failure and (math.tointeger(outcome) or exit_status.FAILURE) or exit_status.SUCCESS
end

---@param first lunawarp.notebook.Job
local function keep_lua_state(first)
  native.keep_recordable()
  lua_files.install()
  repl.prepare()
  rawset(os, "exit", function(status) error(setmetatable({ status = status }, Exit)) end)
  local job, ending = first, nil ---@type lunawarp.notebook.Job?, lunawarp.notebook.Message?
  local function serve()
    while job do
      if not ending or ending.id ~= job.id then
        ending = { id = job.id, status = exit_status.INTERRUPTED }
        ending.status = run_lua(job)
      end
      local device = native.selected_device()
      ending.is_device_lost = device and native.is_lost(device)
      link.tell(ending)
      job = link.next_job()
    end
  end
  -- A stop may strike between cells too. The server passes over an ending that it has heard before.
  repeat
    local ok, problem = pcall(serve)
    if not ok and not errors.is_interruption(problem) then error(problem, 0) end
  until ok
end

---@param program string our own name
---@return integer status
function worker.run(program)
  settings.notebook = link
  io.stdout:setvbuf "no"
  local job = assert(link.next_job())
  if job.kind == "cuda" then return run_program(job) end
  if job.kind == "lunawarp" then return cli.main(table.move(job.words, 1, #job.words, 1, { [0] = program })) end
  keep_lua_state(job)
  return exit_status.SUCCESS
end

return worker
