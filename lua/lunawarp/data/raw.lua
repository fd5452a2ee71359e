-- libwb's text .raw and .dat: a line with `N` or `rows cols`, and then the values.
local arrays = require "lunawarp.data.arrays"
local errors = require "lunawarp.util.errors"
local text = require "lunawarp.data.text"

local raw = {}

---@param line string
---@param number integer
---@return integer[]
local function read_shape(line, number)
  local rows, columns = line:match "^%s*(%d+)%s+(%d+)%s*$"
  rows = rows or line:match "^%s*(%d+)%s*$"
  if not math.tointeger(tonumber(rows)) or columns and not math.tointeger(tonumber(columns)) then
    errors.raise("line %d must be a count or `rows cols`, but is %s", number, text.quoted(line))
  end
  return { tonumber(rows), tonumber(columns) }
end

---@param bytes string
---@param options lunawarp.ReadOptions
---@return lunawarp.Buffer
function raw.decode(bytes, options)
  local content = text.decode(bytes)
  local values, count, number, shape = arrays.collector(options.type or "float", #content), 0, 0, nil
  for line in content:gmatch "([^\r\n]*)\r?\r?\n?" do
    number = number + 1
    line = text.plain(line)
    if shape then
      for word in line:gmatch "%S+" do
        local value = text.number(word) or errors.raise("line %d: %s is not a number", number, text.quoted(word))
        values:add(value --[[@as number]], number, word)
        count = count + 1
      end
    elseif line:find "%S" then
      shape = read_shape(line, number)
    end
  end
  if not shape then errors.raise "it is empty" end
  ---@cast shape integer[]
  if count ~= (shape[1] + 0.0) * (shape[2] or 1) then
    errors.raise("its first line promises %s values, but %d follow", table.concat(shape, "x"), count)
  end
  return values:finish(shape)
end

---@param numbers lunawarp.Buffer
---@return string
function raw.encode(numbers)
  local rows = numbers.shape[1]
  local header = #numbers.shape == 1 and rows or ("%d %d"):format(rows, rows > 0 and #numbers // rows or 0)
  return header .. "\n" .. arrays.lines(numbers, " ")
end

return raw
