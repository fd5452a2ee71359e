-- Turns what one cell prints to its terminal into replies: text that a notebook can hold, and progress.
--
-- A terminal's progress line is text after ERASE that no newline has ended. So that is held back as progress, until a
-- newline makes it text or another ERASE drops it.
local displays = require "lunawarp.notebook.displays"
local show = require "lunawarp.util.show"
local unicode = require "lunawarp.util.unicode"

---@class lunawarp.notebook.Transcript
---@field private reply fun(reply: lunawarp.notebook.Reply)
---@field private undecided string the start of a character or of ERASE
---@field private erasable string? the line after ERASE
---@field private progress string? what is shown as progress
---@field private place string? the name of its display
---@field private room integer for more bytes of text
---@field private overflow integer the bytes that found none
---@field private tail string the last of those
---@field private display_count integer
local Transcript = {}
Transcript.__index = Transcript

local ERASE = "\r\27[K"
local LONGEST_PROGRESS = 200
local FIRST_BYTES, LAST_BYTES, MOST_DISPLAYS = 256 << 10, 16 << 10, 200
local MEBIBYTE = 1 << 20

---@param reply fun(reply: lunawarp.notebook.Reply)
---@return lunawarp.notebook.Transcript
function Transcript.new(reply)
  return setmetatable(
    { reply = reply, undecided = "", room = FIRST_BYTES, overflow = 0, tail = "", display_count = 0 }, Transcript)
end

---Notebooks obey backspace, carriage return and colours, as a terminal does.
---@param bytes string
---@return string
local function printable(bytes)
  return (unicode.valid(bytes):gsub("[\0-\7\11\12\14-\26\28-\31\127]", unicode.clean))
end

---@private
---@param bytes string
function Transcript:write(bytes)
  local fitting = bytes
  if #bytes > self.room then
    fitting = unicode.first_bytes(bytes, self.room)
    self.overflow = self.overflow + #bytes - #fitting
    self.tail = (self.tail .. bytes:sub(#fitting + 1)):sub(-LAST_BYTES)
  end
  self.room = self.overflow > 0 and 0 or self.room - #fitting
  if fitting ~= "" then self:append { text = printable(fitting) } end
end

---@private
---@param line string?
function Transcript:show_progress(line)
  if line == self.progress then return end
  local is_update = self.place ~= nil
  self.progress, self.place = line, self.place or ("lunawarp-%x"):format(math.random(0))
  local display = line and displays.progress(line) or displays.NOTHING
  self.reply { display = display, place = self.place, is_update = is_update }
end

---Any further progress is shown below it.
---@private
---@param reply lunawarp.notebook.Reply
function Transcript:append(reply)
  self:show_progress(nil)
  self.place = nil
  self.reply(reply)
end

---@private
function Transcript:write_tail()
  local tail = self.tail
  if self.overflow > #tail then
    tail = tail:match "\n(.+)" or tail
    self:append { text = ("\n[%s bytes of output are left out here]\n"):format(show.count(self.overflow - #tail)) }
  end
  if tail ~= "" then self:append { text = printable(tail) } end
  self.tail, self.overflow = "", 0
end

---@private
---@param bytes string without ERASE
function Transcript:take(bytes)
  if not self.erasable then return self:write(bytes) end
  self.erasable = self.erasable .. bytes
  if self.erasable:find "\n" or #self.erasable > LONGEST_PROGRESS then
    self:write(self.erasable)
    self.erasable = nil
  end
end

---@param bytes string
---@return integer length of its end, if that may be the start of a character or of ERASE
local function undecided_length(bytes)
  for length = #ERASE - 1, 1, -1 do
    if bytes:sub(-length) == ERASE:sub(1, length) then return length end
  end
  local last = bytes:sub(-3):match "[\xC2-\xF4][\x80-\xBF]*$"
  return last and not utf8.len(last) and #last or 0
end

---@param bytes string
function Transcript:add(bytes)
  bytes = self.undecided .. bytes
  local decided = #bytes - undecided_length(bytes)
  self.undecided = bytes:sub(decided + 1)
  local position = 1
  while true do
    local first, last = bytes:find(ERASE, position, true)
    self:take(bytes:sub(position, first and first - 1 or decided))
    if not last then break end
    self.erasable, position = "", last + 1
  end
  if self.erasable and self.erasable ~= "" then
    self:show_progress(self.erasable)
  elseif self.overflow > 0 then
    self:show_progress(("too much output, so only its end will follow (%d MiB)"):format(self.overflow // MEBIBYTE + 1))
  else
    self:show_progress(nil)
  end
end

---@param display lunawarp.notebook.Display
function Transcript:display(display)
  self.display_count = self.display_count + 1
  if self.display_count > MOST_DISPLAYS then return end
  self:write_tail()
  self:append { display = display }
end

---@param is_stopped boolean a line of progress may then be left
function Transcript:finish(is_stopped)
  self:write((not is_stopped and self.erasable or "") .. self.undecided)
  self:show_progress(nil)
  self:write_tail()
  if self.display_count > MOST_DISPLAYS then
    self.reply { text = ("[only the first %d pictures and tables are shown]\n"):format(MOST_DISPLAYS) }
  end
end

return Transcript
