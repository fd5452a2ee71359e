-- Host buffers of plain numbers, which the data formats make and take.
local errors = require "lunawarp.util.errors"
local native = require "lunawarp.native"
local text = require "lunawarp.data.text"

local arrays = {}

---The most that a compressed file may unpack to.
arrays.MOST_BYTES = 1 << 30

local ON_HOST = { memory = "host" }
local MOST_SPAN = 1 << 61

---No length of a file bounds the other sizes of an array that has a size of 0.
---@param type string
---@param shape integer[]
local function check_empty(type, shape)
  local span = select(3, native.describe_type(type)) + 0.0
  for _, size in ipairs(shape) do
    span = span * math.max(size, 1)
  end
  if span > MOST_SPAN then errors.raise("its header gives an impossible shape, %s", table.concat(shape, "x")) end
end

---@class lunawarp.ByteLayout
---@field type string
---@field shape integer[]
---@field is_big_endian? boolean
---@field is_column_major? boolean

---@param bytes string
---@param position integer where the numbers start
---@param layout lunawarp.ByteLayout
---@return lunawarp.Buffer
function arrays.from_bytes(bytes, position, layout)
  local needed = select(3, native.describe_type(layout.type)) + 0.0
  for _, size in ipairs(layout.shape) do
    needed = needed * size
  end
  if needed == 0 then check_empty(layout.type, layout.shape) end
  if needed > #bytes - position + 1 then
    errors.raise("it is cut short: %s values take %.0f bytes, but %d follow the header",
      table.concat(layout.shape, "x"), needed, math.max(0, #bytes - position + 1))
  end
  local numbers = native.buffer(layout.type, layout.shape, ON_HOST)
  native.rearrange(numbers, bytes, position, layout.is_big_endian, layout.is_column_major)
  return numbers
end

---Gathers numbers that are read from text. A Lua list takes 16 bytes for each, so they are packed every so often.
---The buffer has room for the most that the text could hold, and takes memory only as it is filled.
---@class lunawarp.Collector
---@field private scalar string
---@field private values number[] those not yet packed
---@field private lines integer[] where each of them stands, for the message if it does not fit the type
---@field private packed lunawarp.Buffer
---@field private count integer how many that holds
local Collector = {}
Collector.__index = Collector

local WIDE_INTEGERS = { ["long long"] = "int64", ["unsigned long long"] = "uint64" }
local PIECE_VALUES, COLLECTION_KIB = 1 << 12, 4096

---@param type string
---@param text_bytes integer
---@return lunawarp.Collector
function arrays.collector(type, text_bytes)
  local scalar = native.describe_type(type)
  local packed = native.buffer(scalar, text_bytes // 2 + 1, ON_HOST) -- a digit and a separator each
  return setmetatable({ scalar = scalar, values = {}, lines = {}, packed = packed, count = 0 }, Collector)
end

---@private
function Collector:pack()
  local ok, piece = pcall(native.from, self.scalar, self.values, ON_HOST)
  if not ok then
    local position, problem = tostring(piece):match "list%[(%d+)%]: (.*)"
    if not position then error(piece, 0) end
    errors.raise("line %d: %s", self.lines[tonumber(position)], (problem:gsub("; round it.*", "")))
  end
  self.packed:view(self.count, #piece):copy_from(piece)
  self.count, self.values = self.count + #piece, {}
  piece:free()
  -- Left alone, the collector would let the rows' garbage grow as large as the file's text.
  if self.count > PIECE_VALUES then collectgarbage("step", COLLECTION_KIB) end
end

---@param value number
---@param line integer
---@param word? string as `text.number` gives it
function Collector:add(value, line, word)
  local wide = WIDE_INTEGERS[self.scalar]
  if wide then
    local exact = text.exact_64(value, word, wide)
    if not exact then errors.raise("line %d: %s does not fit %s", line, text.quoted(word or tostring(value)), wide) end
    value = exact --[[@as number]]
  end
  local count = #self.values + 1
  self.values[count], self.lines[count] = value, line
  if count == PIECE_VALUES then self:pack() end
end

---@param shape integer[] of as many values as were added
---@return lunawarp.Buffer
function Collector:finish(shape)
  if self.values[1] then self:pack() end
  if self.count == 0 then check_empty(self.scalar, shape) end
  return self.packed:view(0, self.count):as(self.scalar, shape)
end

---@param numbers lunawarp.Buffer
---@param type string
---@param scale number?
---@param saturate boolean? round and clip what an integer type cannot hold, where otherwise that is an error
---@return lunawarp.Buffer
function arrays.converted(numbers, type, scale, saturate)
  if native.describe_type(type) == numbers.type and (scale or 1) == 1 then return numbers end
  local converted = native.buffer(type, numbers.shape, ON_HOST)
  native.convert(converted, numbers, scale or 1, saturate)
  return converted
end

local CONVERT_OPTIONS = { scale = "number", saturate = "boolean", memory = "string", name = "string" }

---buf:convert
---@param buffer lunawarp.Buffer
---@param element lunawarp.Type
---@param options? lunawarp.ConvertOptions
---@return lunawarp.Buffer
function arrays.convert(buffer, element, options)
  errors.check_receiver(buffer, "Buffer", 'buf:convert "half"')
  errors.check_type(element, "string", "the type")
  options = errors.check_options(options, CONVERT_OPTIONS)
  if type(buffer.type) ~= "string" or buffer.type == "pointer" or element == "pointer" then
    errors.raise "only numbers and vectors can be converted; buf:as reads the same bytes as another type"
  elseif select(2, native.describe_type(buffer.type)) ~= select(2, native.describe_type(element)) then
    errors.raise("%s and %s hold different counts of numbers; use buf:as first", buffer.type, element)
  elseif native.is_unwritten(buffer) then
    errors.raise "this buffer is uninitialised, so it has no values to convert; fill it first"
  end
  return require("lunawarp.gpu.devices").with(buffer.device, function()
    local numbers <close> = buffer:clone(ON_HOST)
    local converted <close> = native.buffer(element, buffer.shape, ON_HOST)
    local fits, problem = pcall(native.convert, converted, numbers, options.scale or 1, options.saturate)
    if not fits then
      local cause = problem:match "element %d+: [^;]*" or error(problem, 0)
      errors.raise("%s; {saturate = true} takes the nearest value", cause)
    end
    return converted:clone { memory = options.memory or buffer.memory, name = options.name }
  end)
end

---One line for each row, with the digits that give each number back exactly. Sizes past the second join the columns.
---@param numbers lunawarp.Buffer
---@param separator string
---@return string
function arrays.lines(numbers, separator)
  if #numbers == 0 then return "" end
  local texts, rows, lines = native.number_texts(numbers), numbers.shape[1], {}
  local width = #texts // rows
  for row = 0, rows - 1 do
    lines[row + 1] = table.concat(texts, separator, row * width + 1, (row + 1) * width) .. "\n"
  end
  return table.concat(lines)
end

return arrays
