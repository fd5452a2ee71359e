-- A worker's side of its channel to the server.
local Lines = require "lunawarp.notebook.lines"
local displays = require "lunawarp.notebook.displays"
local native = require "lunawarp.native"

---@class lunawarp.notebook.Link
local link = {}

local CHANNEL, LONGEST_WAIT = 3, 3600

---@class lunawarp.notebook.Job
---@field id integer
---@field kind string as in the request
---@field words string[]
---@field folder string
---@field code string
---@field first_line integer the number that its first line has in the cell
---@field number integer the cell's execution count
---@field input? string for the Lua state; a process gets it as stdin

---@class lunawarp.notebook.Message
---@field display? lunawarp.notebook.Display
---@field path? string the file that it shows
---@field failure? string
---@field once? string text that a notebook needs only once
---@field id? integer with `status` and `is_device_lost`: the Lua state has finished that job
---@field status? integer
---@field is_device_lost? boolean

local received = Lines.new()

---A stop that comes too late for its cell is raised while this waits, before anything is read that would be lost.
---@return lunawarp.notebook.Job?
function link.next_job()
  while true do
    local job = received:next()
    if job then return job end
    native.wait_any({}, LONGEST_WAIT, CHANNEL)
    local bytes = native.read_waiting(CHANNEL)
    if not bytes then return nil end
    received:add(bytes)
  end
end

---@param message lunawarp.notebook.Message
function link.tell(message)
  io.stdout:flush()
  native.send_to_parent(Lines.encode(message))
  if not message.status then native.receive_from_parent() end
end

---@param message string why the cell fails
function link.fail(message)
  link.tell { failure = message }
end

---@param text string
function link.say_once(text)
  link.tell { once = text }
end

---@param page string
function link.show_page(page)
  link.tell { display = displays.page(page) }
end

return link
