-- Messages as lines of JSON, which arrive in pieces of any size.
local json = require "dkjson"

---@class lunawarp.notebook.Lines
---@field private whole string[]
---@field private pieces string[] of the next line
local Lines = {}
Lines.__index = Lines

---@param message table
---@return string
function Lines.encode(message)
  return json.encode(message) .. "\n"
end

---@return lunawarp.notebook.Lines
function Lines.new()
  return setmetatable({ whole = {}, pieces = {} }, Lines)
end

---@param bytes string
function Lines:add(bytes)
  for piece, ending in bytes:gmatch "([^\n]*)(\n?)" do
    self.pieces[#self.pieces + 1] = piece
    if ending ~= "" then self.whole[#self.whole + 1], self.pieces = table.concat(self.pieces), {} end
  end
end

---Lines that are no message are passed over.
---@return table?
function Lines:next()
  while self.whole[1] do
    local message = json.decode(table.remove(self.whole, 1))
    if type(message) == "table" then return message end
  end
end

return Lines
