-- gpu.read, gpu.decode and buf:save. Each format turns bytes into a host buffer of plain numbers, and back; types,
-- vectors and the scale of images are dealt with here.
local arrays = require "lunawarp.data.arrays"
local errors = require "lunawarp.util.errors"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"

local data = {}

---@class lunawarp.DataFormat
---@field decode fun(bytes: string, options: lunawarp.ReadOptions, format: string): lunawarp.Buffer, integer? and white
---@field encode fun(numbers: lunawarp.Buffer, format: string): string
---@field is_image? boolean

local MODULES = {
  npy = "npy", csv = "delimited", tsv = "delimited", raw = "raw", dat = "raw",
  png = "png", ppm = "netpbm", pgm = "netpbm",
}
-- Text is slow to parse.
local MOST_FILE_BYTES = { npy = 8 << 30, png = 1 << 30, netpbm = 1 << 30, delimited = 256 << 20, raw = 256 << 20 }
local MOST_TEXT_VALUES = 1 << 26
local FORMAT_NAMES = { "npy", "csv", "tsv", "png", "ppm", "pgm", "raw", "dat" }
local OPTION_TYPES = {
  type = "string", memory = "string", name = "string", delimiter = "string", decimal = "string", skip = "number",
  skip_empty = "boolean",
}
local LARGE_FILE = 1 << 20
local WHITE_8, WHITE_16 = 255, 65535

---@param name string
---@return lunawarp.DataFormat
local function format_named(name)
  if not MODULES[name] then errors.raise("unknown data format '%s'%s", name, errors.hint(name, FORMAT_NAMES)) end
  return (require("lunawarp.data." .. MODULES[name]))
end

---@param path string
---@return string
local function extension_of(path)
  local extension = path:match "%.([^./]+)$"
  if not extension then
    errors.raise("'%s' has no extension to tell its format: %s", path, table.concat(FORMAT_NAMES, ", "))
  end
  return extension:lower()
end

---@param label string
---@param work function
---@param ... any
---@return any
local function naming(label, work, ...)
  local ok, outcome = pcall(work, ...)
  if not ok then errors.raise("%s: %s", label, errors.without_location(tostring(outcome))) end
  return outcome
end

---@param pixels lunawarp.Buffer
---@param white integer
---@param scalar string
---@return lunawarp.Buffer
local function image_as(pixels, white, scalar)
  local _, _, _, is_float = native.describe_type(scalar)
  local new_white = is_float and 1 or scalar == "unsigned short" and white > WHITE_8 and WHITE_16 or WHITE_8
  return arrays.converted(pixels, scalar, new_white / white, new_white ~= white)
end

---The last size of the shape makes the vectors.
---@param numbers lunawarp.Buffer
---@param type string
---@param lanes integer
---@return lunawarp.Buffer
local function as_vectors(numbers, type, lanes)
  local shape = numbers.shape
  if shape[#shape] ~= lanes and (#shape > 1 or shape[1] % lanes ~= 0) then
    errors.raise("its shape, %s, does not end in the %d of %s", table.concat(shape, "x"), lanes, type)
  end
  shape[#shape] = #shape == 1 and shape[1] // lanes or nil
  return numbers:as(type, shape)
end

---@param file { bytes: string? } they are taken out, so that they and the copy on the device are not held together
---@param format string
---@param options lunawarp.ReadOptions
---@return lunawarp.Buffer
local function decode(file, format, options)
  local is_large = #file.bytes > LARGE_FILE
  local numbers, white = format_named(format).decode(file.bytes, options, format)
  file.bytes = nil
  if is_large then collectgarbage() end
  local scalar, lanes = native.describe_type(options.type or white and "uint8" or numbers.type)
  numbers = white and image_as(numbers, white, scalar) or arrays.converted(numbers, scalar)
  if lanes > 1 then numbers = as_vectors(numbers, options.type --[[@as string]], lanes) end
  return numbers:clone { memory = options.memory or "device", name = options.name }
end

---@param bytes string
---@param format string "npy", "csv", "tsv", "png", "ppm", "pgm", "raw" or "dat"
---@param options lunawarp.ReadOptions?
---@return lunawarp.Buffer
function data.decode(bytes, format, options)
  errors.check_type(bytes, "string", "the bytes")
  errors.check_type(format, "string", "the format")
  format = format:lower():gsub("^%.", "")
  format_named(format)
  return naming(("cannot decode the %s data"):format(format), decode, { bytes = bytes }, format,
    errors.check_options(options, OPTION_TYPES))
end

---@param path string
---@param options lunawarp.ReadOptions?
---@return lunawarp.Buffer
function data.read(path, options)
  options = errors.check_options(options, OPTION_TYPES)
  path = paths.resolve(path)
  local format = extension_of(path)
  format_named(format)
  local file = {}
  local problem
  file.bytes, problem = paths.read(path, MOST_FILE_BYTES[MODULES[format]])
  if not file.bytes then errors.raise("cannot read %s", problem) end
  return naming("cannot read " .. path, decode, file, format, options)
end

---Floats from 0 to 1, and integers from 0 to 255, become bytes; what lies outside is clipped. uint16 stays.
---@param numbers lunawarp.Buffer
---@return lunawarp.Buffer pixels {rows, cols, channels}
local function as_pixels(numbers)
  local shape = numbers.shape
  if #shape < 2 or #shape > 3 or #numbers == 0 then
    errors.raise("an image needs the shape {rows, cols} or {rows, cols, channels}, but this has %s; see buf:as",
      table.concat(shape, "x"))
  end
  local scalar, _, _, is_float = native.describe_type(numbers.type)
  local type = scalar == "unsigned short" and scalar or "uint8"
  local pixels = arrays.converted(numbers, type, is_float and WHITE_8 or 1, true)
  return pixels:as(type, { shape[1], shape[2], shape[3] or 1 })
end

---@param buffer lunawarp.Buffer
---@param format string
---@return string
function data.encode(buffer, format)
  local scalar, lanes = native.describe_type(buffer.type)
  local shape = buffer.shape
  shape[#shape + 1] = lanes > 1 and lanes or nil
  local codec = format_named(format)
  if format ~= "npy" and not codec.is_image and #buffer * lanes > MOST_TEXT_VALUES then
    errors.raise("%d values are more than the limit of %d for text; use .npy", #buffer * lanes, MOST_TEXT_VALUES)
  end
  local numbers = buffer:as(scalar, shape):clone { memory = "host" }
  return codec.encode(codec.is_image and as_pixels(numbers) or numbers, format)
end

---Writes all of the file, or nothing.
---@param buffer lunawarp.Buffer
---@param path string relative to the working directory
function data.save(buffer, path)
  if native.describe(buffer) ~= "a lunawarp.Buffer" then
    errors.raise "this method needs a Buffer; call it with a colon, as in buf:save(path)"
  end
  errors.check_type(path, "string", "the path")
  native.replace_file(path, naming("cannot save " .. path, data.encode, buffer, extension_of(path)))
end

return data
