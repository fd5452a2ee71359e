-- Base64, as in RFC 4648.
local base64 = {}

local ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

local digits, values = {}, {}
for value = 0, 63 do
  digits[value] = ALPHABET:sub(value + 1, value + 1)
  values[digits[value]] = value
end

---@param bytes string
---@return string
function base64.encode(bytes)
  local missing = -#bytes % 3
  local text = (bytes .. ("\0"):rep(missing)):gsub("...", function(three)
    local bits = (">I3"):unpack(three)
    return digits[bits >> 18] .. digits[bits >> 12 & 63] .. digits[bits >> 6 & 63] .. digits[bits & 63]
  end)
  return text:sub(1, #text - missing) .. ("="):rep(missing)
end

---@param text string spaces and line ends in it do not matter
---@return string? bytes nil if it is not Base64
function base64.decode(text)
  local body, padding = text:gsub("%s", ""):match "^([%w+/]*)(=?=?)$"
  if not body or (#body + #padding) % 4 ~= 0 then return nil end
  local bytes = (body .. ("A"):rep(#padding)):gsub("(.)(.)(.)(.)", function(a, b, c, d)
    return (">I3"):pack(values[a] << 18 | values[b] << 12 | values[c] << 6 | values[d])
  end)
  return bytes:sub(1, #bytes - #padding)
end

return base64
