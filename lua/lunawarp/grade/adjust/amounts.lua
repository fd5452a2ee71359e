-- Points and lengths of time, as an instructor writes them.
local times = require "lunawarp.grade.adjust.times"

local amounts = {}

local LARGEST = 1e6 -- more is an id or a time in the wrong column, and its products could wrap around

---@class lunawarp.grade.Amount
---@field value number
---@field is_percent boolean

---A comma may stand for the decimal point, except where it may as well group thousands.
---@param text string
---@return number? number
---@return string unit what follows it, in lower case
local function split(text)
  local digits, unit = text:gsub("\u{2212}", "-"):lower():match "^([+-]?[%d.,]+)%s*(.*)$"
  if not digits or digits:find "^[+-]?[1-9]%d?%d?,%d%d%d$" then return nil, "" end
  local exponent = unit:match "^e[+-]?%d%d?$"
  local number = tonumber(digits:gsub(",", ".") .. (exponent or ""))
  if not number or number > LARGEST or number < -LARGEST then return nil, "" end
  return number, exponent and "" or unit
end

---@param text string "4.5", "4,5" or "10%"
---@return lunawarp.grade.Amount?
function amounts.points(text)
  local value, unit = split(text)
  if not value or not (unit == "" or unit == "%" or unit:find "^points?$" or unit:find "^pts?$") then return nil end
  return { value = value, is_percent = unit == "%" }
end

---@param amount lunawarp.grade.Amount
---@param whole number what a percentage is of
---@return number points
function amounts.of(amount, whole)
  return amount.is_percent and amount.value * whole / 100 or amount.value
end

---@param text string "2 days" or "36h"
---@param bare_unit? integer the seconds that a number without a unit counts
---@return number? seconds
function amounts.duration(text, bare_unit)
  local value, unit = split(text)
  if not value or value < 0 then return nil end
  local seconds = unit == "" and bare_unit or times.unit(unit)
  return seconds and value * seconds
end

return amounts
