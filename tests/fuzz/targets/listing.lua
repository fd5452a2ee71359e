-- An input is the listing of a kernel of listed.cu. It must be refused clearly, or give a time within its own range.
local gpu = require "lunawarp"
local require_clear = require "require_clear"

gpu.use "sim:h100"

local ptx = gpu.load("listed.cu").ptx
local data = gpu.zeros("float", 128)

return function(input)
  local module = gpu.compile(ptx) -- a kernel's machine code is read only once
  local launch = module:kernel(input:find(".text.calls:", 1, true) and "calls" or "tile")(3, 64)
  local ok, prediction = pcall(launch.predict, launch, data, 5)
  if not ok then return require_clear(prediction) end
  assert(0 < prediction.low and prediction.low <= prediction.time, "the time is below its range")
  assert(prediction.time <= prediction.high and prediction.high < math.huge, "the time is above its range")
end
