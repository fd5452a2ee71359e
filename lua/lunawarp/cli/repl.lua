-- The interactive prompt.
local completion = require "lunawarp.cli.completion"
local inline_source = require "lunawarp.gpu.inline_source"
local native = require "lunawarp.native"
local script = require "lunawarp.cli.script"
local show = require "lunawarp.util.show"

local repl = {}

local CHUNK_NAME = "=stdin"
local RETURN = "local _no_tail_call <close> = nil return " -- which would take the line out of error messages

---@param name string
---@return string? path nil if there is nowhere to keep it
local function history_path(name)
  local state, home = os.getenv "XDG_STATE_HOME", os.getenv "HOME"
  if not state or state == "" then state = home and home .. "/.local/state" end
  if not state then return nil end
  local folder = state .. "/lunawarp"
  for boundary in (folder .. "/"):gmatch ".()/" do
    require("lfs").mkdir(folder:sub(1, boundary - 1))
  end
  return folder .. "/" .. name
end

---@alias lunawarp.LineReader fun(prompt: string): string|false|nil false after Ctrl-C, and nil at the end

---@return string?
function repl.read_piped_line()
  local line = io.read "l"
  return line and (native.decode_text(line))
end

---@return boolean
function repl.has_terminal()
  return native.is_terminal(0) and native.is_terminal(1)
end

---@param history string the name of its file
---@param complete fun(text: string): string, string? as completion.complete
---@return lunawarp.LineReader
function repl.open_editor(history, complete)
  local editor = require "lunawarp.line_editor"(history_path(history), complete)
  return function(prompt)
    local line = editor:read(prompt)
    if not line then print() end
    return line
  end
end

---@return lunawarp.LineReader
local function open_reader()
  if not repl.has_terminal() then return repl.read_piped_line end
  print(("lunawarp %s on %s"):format(native.version, require("lunawarp").device()))
  print "`gpu` is ready, and `help` tells more. Tab completes, Ctrl-C stops what is running, and Ctrl-D leaves."
  return repl.open_editor("history", function(text) return completion.complete(text, _G) end)
end

---@param problem string?
---@return boolean
local function is_unfinished(problem)
  return tostring(problem):find "<eof>$" ~= nil
end

---Whether what follows this text stands outside all blocks, strings and comments.
---@param before string
---@return boolean
local function is_top_level(before)
  return load(before, CHUNK_NAME, "t") ~= nil
end

---Each entry is a chunk of its own, so its top-level locals would be gone by the next; they become globals.
---@param code string which compiles
---@return string
local function without_locals(code)
  local starts = {}
  for start in code:gmatch "()%f[%w_]local%s" do
    table.insert(starts, 1, start)
  end
  for _, start in ipairs(starts) do
    local before, after = code:sub(1, start - 1), code:sub(start + #"local")
    if is_top_level(before) then
      after = after:gsub("^[%w_, \t<>]*", function(names) return (names:gsub("<%s*const%s*>", " ")) end)
      local with_value = after:gsub("^[%w_, \t]*", "%0=nil ", 1) -- for `local a, b`
      for _, changed in ipairs { before .. with_value, before .. after } do
        if is_top_level(changed) then code = changed end
      end
    end
  end
  return code
end

---Returns the expression that the code ends in, if that starts a line and no semicolon follows it.
---@param code string
---@return string
local function with_result(code)
  if code:find ";%s*$" then return code end
  local starts = {}
  for start in code:gmatch "\n[ \t]*()[^%s]" do
    starts[#starts + 1] = start
  end
  for position = #starts, 1, -1 do
    local before, last = code:sub(1, starts[position] - 1), code:sub(starts[position])
    local is_word = last:find "^[%a_]" -- anything else may continue the line before
    if not last:find "^%-%-" and is_top_level(before) and (is_word or not is_top_level(code)) then
      if is_top_level(before .. RETURN .. last) then return before .. RETURN .. last end
      if is_word and is_top_level(last) then break end
    end
  end
  return code
end

---An entry at the prompt, or a notebook's cell, as a function that returns what is to be shown.
---@param code string
---@param chunk_name string
---@param environment table
---@return function? chunk
---@return string? problem
function repl.compile(code, chunk_name, environment)
  inline_source.remember(chunk_name, code)
  local expression, expression_problem = load(RETURN .. code, chunk_name, "t", environment)
  if expression then return expression end
  code = with_result(code)
  local is_whole, problem = load(code, chunk_name, "t")
  if is_whole then return load(without_locals(code), chunk_name, "t", environment) end
  return nil, is_unfinished(expression_problem) and expression_problem or problem
end

---Reads lines until they make a whole chunk.
---@param read lunawarp.LineReader
---@return function|false|nil chunk false if there is nothing to run, and nil at the end of the input
local function read_chunk(read)
  local code = read "> "
  while code do
    local chunk, problem = repl.compile(code, CHUNK_NAME, _G)
    if chunk then return chunk end
    local more = is_unfinished(problem) and read ">> "
    if more == false and is_unfinished(problem) then return false end
    if not more then
      script.report(tostring(problem))
      return false
    end
    code = code .. "\n" .. more
  end
  return code
end

---@param ... any
---@return string? text nil if there are no results
function repl.describe_results(...)
  local texts = {}
  for position = 1, select("#", ...) do
    local value = select(position, ...)
    local metatable = getmetatable(value)
    local is_plain_table = type(value) == "table" and not (type(metatable) == "table" and metatable.__tostring)
    texts[position] = is_plain_table and show.value(value) or tostring(value)
  end
  return texts[1] and table.concat(texts, "\t")
end

---@param ... any
local function print_results(...)
  local text = repl.describe_results(...)
  if text then print(text) end
end

---Raises the entry's errors. What kernels print, and their faults, belong under the entry that launched them.
---@param chunk function
---@param show_results fun(...: any)
function repl.evaluate(chunk, show_results)
  show_results(chunk())
  local fault = native.finish()
  if fault then error(fault, 0) end
end

function repl.prepare()
  rawset(_G, "gpu", require "lunawarp")
  rawset(_G, "help", require "lunawarp.cli.help")
  native.set_events_unread(false) -- any later entry may read them
end

function repl.run()
  repl.prepare()
  local read = open_reader()
  repeat
    local chunk = read_chunk(read)
    local ok, problem = xpcall(repl.evaluate, script.explain, chunk or function() end, print_results)
    if not ok then script.report(tostring(problem)) end
  until chunk == nil
end

return repl
