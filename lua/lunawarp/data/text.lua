-- What the text formats share: how numbers are spelled, and how a file is quoted in a message.
local errors = require "lunawarp.util.errors"
local native = require "lunawarp.native"
local unicode = require "lunawarp.util.unicode"

local text = {}

local SPECIAL = { nan = math.abs(0 / 0), inf = math.huge, infinity = math.huge }
local LARGEST = { int64 = "9223372036854775807", ["int64-"] = "9223372036854775808", uint64 = "18446744073709551615" }
local LONGEST_QUOTED = 40
local TYPESET = { ["\u{2212}"] = "-", ["\u{A0}"] = " ", ["\u{202F}"] = " ", ["\u{FEFF}"] = "" }

---Refuses binary data, and drops the Ctrl-Z with which old editors end a file.
---@param bytes string
---@return string
function text.decode(bytes)
  -- The decoder knows UTF-16 by its byte order mark, which databases and .NET may leave out.
  local mark = bytes:find "^%Z%z" and "\xFF\xFE" or bytes:find "^%z%Z" and "\xFE\xFF"
  local content = bytes -- decoding takes as much memory again, and most tables need none
  if mark or bytes:find "[\128-\255]" then content = native.decode_text(mark and mark .. bytes or bytes) end
  if content:find("\0", 1, true) then errors.raise "it holds binary data, but this format is text" end
  return content:sub(-1) == "\26" and content:sub(1, -2) or content
end

---With the minus signs and spaces of a keyboard, for those of typesetting.
---@param part string
---@return string
function text.plain(part)
  return (part:gsub("[\xC2-\xF4][\x80-\xBF]+", TYPESET))
end

---@param word string with a decimal point, if any
---@return number?
---@return string? word for `exact_64`
function text.number(word)
  local number = tonumber(word)
  if number then
    if word:find "[xX]" then return nil end
    if number == 0 and word:find "^%-" then return -0.0 end
    return number, word
  end
  local sign, name = word:lower():match "^([-+]?)(%a+)$"
  if not SPECIAL[name] then return nil end
  return (sign == "-" and -1 or 1) * SPECIAL[name]
end

---Lua reads digits as a float if they pass 2^63 or have a point or an exponent, which loses the last of them.
---@param number number
---@param word string? both as `number` gives them
---@param scalar "int64"|"uint64"
---@return number? exact with the bits of a uint64 in an integer; nil if it does not fit
function text.exact_64(number, word, scalar)
  if scalar == "uint64" and number < 0 then return nil end
  local size = math.abs(number)
  if math.type(number) == "integer" or not (size >= 2 ^ 53 and size <= 2 ^ 64) then return number end
  local sign, before, after, exponent = (word or ""):match "^%s*([-+]?)(%d*)%.?(%d*)[eE]?([-+]?%d*)"
  local point = #before + (tonumber(exponent) or 0)
  local written = before .. after .. ("0"):rep(point)
  if written:find("[1-9]", point + 1) then return nil end
  local digits = written:sub(1, point):match "[1-9].*"
  local most = LARGEST[scalar .. (sign == "-" and "-" or "")]
  if #digits > #most or #digits == #most and digits > most then return nil end
  local whole = tonumber(digits:sub(1, -2)) * 10 + tonumber(digits:sub(-1))
  return sign == "-" and -whole or whole
end

---Part of a file, for a message: short, valid UTF-8, and on one line.
---@param word string
---@return string
function text.quoted(word)
  local line = unicode.valid(word:sub(1, 8 * LONGEST_QUOTED)):gsub("%c", " ")
  return "'" .. unicode.shorten(line, LONGEST_QUOTED, "...") .. "'"
end

return text
