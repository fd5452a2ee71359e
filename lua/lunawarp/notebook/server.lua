-- `lunawarp --notebook-server`, which the IPython extension starts and users never do.
--
-- It reads requests for cells on stdin, and writes what they show on stdout, both as lines of JSON. It runs nobody's
-- code, so it can always stop a cell. Cells run in workers, which are lunawarps too: one that keeps the Lua state, and
-- a new one for each program or command. They print to a pseudo-terminal, so their output comes at once and in order,
-- with the progress lines of a terminal. All else goes over their channel.
-- When the notebook's kernel ends, in whatever way, stdin ends; so does the server, and its workers with it.
local Lines = require "lunawarp.notebook.lines"
local Transcript = require "lunawarp.notebook.transcript"
local displays = require "lunawarp.notebook.displays"
local exit_status = require "lunawarp.cli.exit_status"
local files = require "lunawarp.notebook.files"
local lfs = require "lfs"
local native = require "lunawarp.native"
local unicode = require "lunawarp.util.unicode"

local server = {}

local STANDARD_INPUT, SIGINT, COLUMNS = 0, 2, 120
local SECONDS_TO_STOP, SECONDS_TO_LEAVE, LONGEST_WAIT = 4, 1, 60
local MOST_READS = 64 -- at one time: more than a terminal holds, and a flood cannot keep us from the stop button
local LONGEST_FAILURE = 32 << 10
local STATE_IS_LOST = "The Lua state is lost, and the next cell starts a new one: run again the cells that it needs."

---@class lunawarp.notebook.Request
---@field kind "cuda"|"lua"|"lunawarp"|"source"|"lab"|"stop" the magic's name; `stop` has no other field
---@field words string[] the rest of the magic's line
---@field body? string the lines below it
---@field cell string the whole cell as it was typed, if that is known
---@field number integer its execution count
---@field folder string
---@field environment table<string, string>

---One of these. The last for each cell is `done`.
---@class lunawarp.notebook.Reply
---@field text? string
---@field display? table<string, string> by MIME type
---@field place? string names that display
---@field is_update? boolean it replaces the one of that name
---@field folder? string the kernel is to go there
---@field done? { failure: string? }

---@class lunawarp.notebook.Worker
---@field process lunawarp.Process
---@field lines lunawarp.notebook.Lines

---@class lunawarp.notebook.Cell what is known of the one that runs
---@field id integer
---@field transcript lunawarp.notebook.Transcript
---@field failures string[]
---@field shown table<string, boolean> the paths of pictures
---@field deadline? number it was told to stop, and is killed then
---@field status? integer the Lua state has come to its end
---@field is_device_lost? boolean

local requests = Lines.new()
local screen_reader, screen ---@type integer, integer
local lua_worker ---@type lunawarp.notebook.Worker?
local said, cell_count, has_kernel = {}, 0, true

---@param message lunawarp.notebook.Reply
local function reply(message)
  if has_kernel then io.stdout:write(Lines.encode(message)):flush() end
end

---@return lunawarp.notebook.Request?
local function poll_request()
  local bytes = native.read_waiting(STANDARD_INPUT)
  if bytes then requests:add(bytes) else has_kernel = false end
  return requests:next()
end

---@param request lunawarp.notebook.Request
---@param input string
---@return lunawarp.notebook.Worker
local function start_worker(request, input)
  request.environment.TERM = "xterm" -- whatever the kernel was started from, it is we who read the progress lines
  local process = native.start {
    native.executable, "--notebook-worker",
    environment = request.environment,
    input = input,
    inherit_stdio = true,
    terminal = screen,
    own_session = true,
    channel = true,
  }
  return { process = process, lines = Lines.new() }
end

---@param cell lunawarp.notebook.Cell
local function read_screen(cell)
  local pieces = {}
  repeat
    pieces[#pieces + 1] = native.read_waiting(screen_reader) or ""
  until pieces[#pieces] == "" or #pieces == MOST_READS
  cell.transcript:add(table.concat(pieces))
end

---The worker waits for our answer to each message, which keeps that in its place among what it prints.
---@param cell lunawarp.notebook.Cell
---@param worker lunawarp.notebook.Worker
---@param message lunawarp.notebook.Message
local function hear(cell, worker, message)
  read_screen(cell)
  if message.display then cell.transcript:display(message.display) end
  if message.path then cell.shown[message.path] = true end
  if message.failure then table.insert(cell.failures, message.failure) end
  if message.once and not said[message.once] then
    said[message.once] = true
    cell.transcript:add(message.once)
  end
  if message.id == cell.id then cell.status, cell.is_device_lost = message.status, message.is_device_lost end
  if not message.status then worker.process:send "\n" end
end

---Passes on what the worker shows, until the cell is done or the worker has ended.
---@param cell lunawarp.notebook.Cell
---@param worker lunawarp.notebook.Worker
local function follow(cell, worker)
  while not cell.status do
    -- The only request that comes during a cell is to stop it. A second Ctrl-C would end the worker.
    if (poll_request() or not has_kernel) and not cell.deadline then
      cell.deadline = native.clock() + (has_kernel and SECONDS_TO_STOP or SECONDS_TO_LEAVE)
      -- The group includes what os.execute waits for. A whole program is better ended by its lunawarp.
      if worker == lua_worker then worker.process:interrupt() else worker.process:kill(SIGINT) end
    end
    local seconds = math.max(0, cell.deadline and cell.deadline - native.clock() or LONGEST_WAIT)
    native.wait_any({ worker.process }, seconds, screen_reader, has_kernel and STANDARD_INPUT or screen_reader)
    read_screen(cell)
    local bytes, why_none = worker.process:receive(0)
    if why_none == "closed" then return end
    worker.lines:add(bytes or "")
    for message in worker.lines.next, worker.lines do
      hear(cell, worker, message)
    end
    if cell.deadline and native.clock() >= cell.deadline then return end
  end
end

---@param cell lunawarp.notebook.Cell
---@param worker lunawarp.notebook.Worker
---@return lunawarp.ProcessResult
local function end_worker(cell, worker)
  if cell.deadline and native.clock() >= cell.deadline or cell.is_device_lost then worker.process:kill() end
  local result = worker.process:finish()
  read_screen(cell)
  return result
end

---@param cell lunawarp.notebook.Cell
---@param result { exit_code: integer?, signal: integer? }
local function explain_end(cell, result)
  if cell.deadline then
    cell.failures = { "stopped" }
  elseif result.signal then
    table.insert(cell.failures, ("lunawarp was ended by signal %d"):format(result.signal))
  elseif result.exit_code ~= exit_status.SUCCESS and not cell.failures[1] then
    cell.failures = { ("exit status %d"):format(result.exit_code) }
  end
end

---@param cell lunawarp.notebook.Cell
---@param job lunawarp.notebook.Job
---@param request lunawarp.notebook.Request
local function run_lua(cell, job, request)
  if lua_worker and select(2, lua_worker.process:receive(0)) == "closed" then
    end_worker(cell, lua_worker)
    cell.transcript:add "lunawarp: the Lua state was lost since the last cell, so this is a new one\n"
    lua_worker = nil
  end
  lua_worker = lua_worker or start_worker(request, "")
  lua_worker.process:send(Lines.encode(job))
  follow(cell, lua_worker)
  if cell.status and not cell.is_device_lost then
    if not cell.failures[1] then explain_end(cell, { exit_code = cell.status }) end -- Lua's own tells where it stopped
    return
  end
  local result = end_worker(cell, lua_worker)
  lua_worker = nil
  if not cell.status then explain_end(cell, result) end
  table.insert(cell.failures, STATE_IS_LOST)
end

---Takes `< FILE` or `<<< TEXT` out of the words. The rest of a shell's signs would pass for arguments.
---@param words string[]
---@return string? input
local function take_input(words)
  for _, word in ipairs(words) do
    if word == "|" or word == "&&" or word:find "^[12&]?>>?[%w_./&-]*$" then
      error(("'%s' needs a shell, and this line has none; for that, start the line with !lunawarp"):format(word), 0)
    end
  end
  for position, word in ipairs(words) do
    local sign, given = word:match "^(<<<)(.*)"
    if not sign then sign, given = word:match "^(<)([%w_./-]*)$" end
    if sign then
      table.remove(words, position)
      if given == "" then given = table.remove(words, position) end
      if not given then error(("%s must be followed by the input"):format(sign), 0) end
      return sign == "<<<" and given .. "\n" or require("lunawarp.lab.exercise.folders").read(given)
    end
  end
end

---@param cell lunawarp.notebook.Cell
---@param request lunawarp.notebook.Request
---@param first_line integer
local function run_in_worker(cell, request, first_line)
  local input = take_input(request.words)
  ---@type lunawarp.notebook.Job
  local job = {
    id = cell.id,
    kind = request.kind,
    words = request.words,
    folder = request.folder,
    code = request.body or "",
    first_line = first_line,
    number = request.number,
    input = request.kind == "lua" and input or nil,
  }
  local pictures_before = files.pictures()
  if request.kind == "lua" then
    run_lua(cell, job, request)
  else
    local worker = start_worker(request, input or request.kind == "lunawarp" and request.body or "")
    worker.process:send(Lines.encode(job))
    follow(cell, worker)
    explain_end(cell, end_worker(cell, worker))
  end
  if request.words[1] == "lab" and request.words[2] == "check" then cell.transcript:add(files.not_from_cells()) end
  for _, path in ipairs(files.changed_pictures(pictures_before)) do
    if not cell.shown[native.real_path(path)] then
      require("lunawarp.gpu.devices").use "sim"
      local is_read, display = pcall(displays.file, path)
      if is_read then cell.transcript:display(display) else cell.transcript:add(("lunawarp: %s\n"):format(display)) end
    end
  end
end

---IPython takes `>>>` and `...` at the start of a line for Python's prompts, and drops them from the body.
---@param body string?
---@param typed string? what follows the magic's line in the last cell, which is another if Python code calls the magic
---@return string?
local function with_prompts(body, typed)
  local function without_prompts(text) return (text:gsub("[>.%s]+", "")) end
  if not body or not typed or without_prompts(typed) ~= without_prompts(body) then return body end
  if typed:gsub("%s+", "") == body:gsub("%s+", "") then return body end -- none was dropped
  return typed:gsub("\n$", "") .. "\n"
end

---@param cell lunawarp.notebook.Cell
---@param request lunawarp.notebook.Request
local function run_cell(cell, request)
  assert(lfs.chdir(request.folder))
  local above, typed = ("\n" .. request.cell):match("^(.-)\n[ \t]*%%%%" .. request.kind .. "[^\n]*\n?(.*)")
  local first_line = select(2, (above or ""):gsub("\n", "")) + 2
  request.body = with_prompts(request.body, typed)
  if request.kind == "source" then return cell.transcript:add(files.write_source(request, first_line)) end
  if request.kind ~= "lab" then return run_in_worker(cell, request, first_line) end
  local folder, notes = files.open_lab(request)
  reply { folder = folder }
  cell.transcript:add(notes)
  cell.transcript:add(("The cells now run in %s/, which has the lab's files.\n"):format(folder:match "[^/]*$"))
end

---@param request lunawarp.notebook.Request
local function answer(request)
  cell_count = cell_count + 1
  ---@type lunawarp.notebook.Cell
  local cell = { id = cell_count, transcript = Transcript.new(reply), failures = {}, shown = {} }
  local ok, problem = pcall(run_cell, cell, request)
  if not ok then table.insert(cell.failures, tostring(problem)) end
  cell.transcript:finish(cell.deadline ~= nil)
  reply { done = { failure = cell.failures[1] and unicode.clean(table.concat(cell.failures, "\n"), LONGEST_FAILURE) } }
end

---@return integer status
function server.run()
  screen_reader, screen = native.open_terminal(COLUMNS)
  while has_kernel do
    local request = poll_request()
    if request and request.kind ~= "stop" then answer(request) end
    if not request then native.wait_any({}, LONGEST_WAIT, STANDARD_INPUT) end
  end
  return exit_status.SUCCESS
end

return server
