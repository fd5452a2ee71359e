-- An input is a line such as "csv type=int skip=1", and then a file. It must be refused with a clear message, or give
-- a buffer that can be saved in that format and read back the same.
local gpu = require "lunawarp"
local native = require "lunawarp.native"

gpu.use "sim"
require("lunawarp.data.arrays").MOST_BYTES = 1 << 16

local FORMATS = { npy = "exact", csv = "text", tsv = "text", raw = "text", png = "image", ppm = "image", pgm = "image" }
local LUA_OWN_ERRORS = { "%.lua:%d+:", "bad argument", "attempt to", "not enough memory", "out of .*memory" }

local saved
function native.replace_file(_, bytes) saved = bytes end

local function crc32(bytes)
  local sum = 0xffffffff
  for position = 1, #bytes do
    sum = sum ~ bytes:byte(position)
    for _ = 1, 8 do
      sum = sum >> 1 ~ 0xedb88320 & -(sum & 1)
    end
  end
  return sum ~ 0xffffffff
end

-- Otherwise libpng would refuse every changed header.
local function with_right_checksum(png)
  return #png < 33 and png or png:sub(1, 29) .. (">I4"):pack(crc32(png:sub(13, 29))) .. png:sub(34)
end

local function check_message(message, input)
  local reason = message:match "^[^\n]-data%.lua:%d+: cannot %a+ [^:]+: (.+)$"
  assert(reason, "the message has no line and format in front: " .. message)
  for _, pattern in ipairs(LUA_OWN_ERRORS) do
    assert(not reason:find(pattern) or input:find(pattern), "the message is not ours: " .. message)
  end
  assert(#reason < 300, "the message is too long: " .. message)
  assert(not reason:find "%c", "the message has control characters: " .. message)
  assert(utf8.len(reason), "the message is not UTF-8: " .. message)
end

local function numbers_of(buffer)
  local scalar, lanes = native.describe_type(buffer.type)
  return table.concat(native.number_texts(buffer:as(scalar, #buffer * lanes)), " "):gsub("%-nan", "nan")
end

local function check_round_trip(buffer, format, input)
  local ok, message = pcall(buffer.save, buffer, "fuzz." .. format)
  if not ok then return check_message(message, input) end
  if #buffer == 0 and FORMATS[format] == "text" then return end
  local again <close> = gpu.decode(saved, format, { type = buffer.type, memory = "host" })
  local before, after = numbers_of(buffer), numbers_of(again)
  local is_rounded = FORMATS[format] == "image" and select(4, native.describe_type(buffer.type))
  assert(#again == #buffer and (is_rounded or before == after), ("saved %s, but read %s"):format(before, after))
end

return function(input)
  local format, settings, bytes = input:match "^(%l+)([^\n]*)\n(.*)$"
  if not FORMATS[format] then return end
  local options = { memory = "host" }
  for name, value in settings:gmatch " (%l+)=([!-~]+)" do
    if name == "type" and pcall(native.describe_type, value) then options.type = value end
    if (name == "decimal" or name == "delimiter") and #value == 1 then options[name] = value end
    if name == "skip" then options.skip = tonumber(value) end
  end
  local ok, result = pcall(gpu.decode, format == "png" and with_right_checksum(bytes) or bytes, format, options)
  if not ok then return check_message(result, input) end
  local buffer <close> = result
  check_round_trip(buffer, format, input)
end
