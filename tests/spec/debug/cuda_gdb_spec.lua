-- The debugger beside cuda-gdb on a GPU, as scripts/record-cuda-gdb.lua has recorded it: the same stops, the same calls
-- and the same values.
local cases = require "tests.spec.debug.cases"
local gpu = require "lunawarp"

-- cuda-gdb had no value to show. An address means nothing on another device.
local INCOMPARABLE = { "^<optimized out>", "^<error reading", "^Cannot access", "^No symbol", "^0x" }

--- The numbers and words of a value as text, without members' names, characters and a reference's address.
local function leaves(text)
  text = text:gsub("^@0x%x+: ", ""):gsub("[%a_][%w_]* = ", ""):gsub(" '.-'", "")
  local list = {}
  for leaf in text:gmatch "[^%s{},]+" do
    list[#list + 1] = leaf
  end
  return list
end

--- cuda-gdb gives a float 9 digits and a double 17, and we give the fewest that tell it.
local function is_same(ours, theirs)
  if ours == theirs then return true end
  local a, b = tonumber(ours), tonumber(theirs)
  if not (a and b and theirs:find "[.e]") then return false end
  return a == b or #theirs:gsub("e.*", ""):gsub("%D", ""):gsub("^0+", "") <= 9 and ("f"):pack(a) == ("f"):pack(b)
end

--- Whether there was anything to compare. What has never been written is whatever the GPU had there.
local function compare(d, row)
  local theirs = row.value
  for _, pattern in ipairs(INCOMPARABLE) do
    if theirs:find(pattern) then return false end
  end
  local value = d:value(row.name)
  if row.kind == "local" and value == "unwritten" then return false end
  local ours = math.type(value) == "float" and ("%.17g"):format(value) or tostring(value)
  -- Only the text knows enumerators' names, and integers past 2^63.
  local is_local = row.name:find "^[%a_][%w_]*$" and d:locals()[row.name] ~= nil
  if is_local then ours = ("\n" .. tostring(d:locals())):match("\n" .. row.name .. " = ([^\n]*)") end
  local a, b = leaves(ours), leaves(theirs)
  for position = 1, math.max(#a, #b) do
    assert(a[position] == "?" or a[position] and b[position] and is_same(a[position], b[position]),
      ("%s at line %d is %s, and in cuda-gdb %s"):format(row.name, d.line, ours, theirs))
  end
  return true
end

local recorded = { nvrtc = {}, nvcc = {} }
for line in io.lines(cases.RECORDING) do
  local compiler, kernel, kind, name, value = line:match "^(.-)\t(.-)\t%d+\t(.-)\t(.-)\t(.*)$"
  local by_kernel = recorded[compiler]
  if by_kernel then
    by_kernel[kernel] = by_kernel[kernel] or {}
    table.insert(by_kernel[kernel], { kind = kind, name = name, value = value })
  end
end

for compiler, by_kernel in pairs(recorded) do
  describe("built by " .. compiler .. ",", function()
    local module
    for _, launch in ipairs(cases.launches) do
      it(launch.kernel .. " shows what cuda-gdb does", function()
        module = module or gpu.load(cases.FILE, { debug = true, compiler = compiler, names = cases.INSTANCES })
        local d <close>, compared = cases.debug(module, launch), 0
        for _, row in ipairs(by_kernel[launch.kernel]) do
          if row.kind == "stack" then
            local lines = {}
            for position, frame in ipairs(d:continue():stack()) do
              lines[position] = frame.line
            end
            assert.equal(row.value, table.concat(lines, " < "))
          elseif row.kind == "end" then
            assert.equal("end", d:continue().reason)
          elseif compare(d, row) then
            compared = compared + 1
          end
        end
        assert.is_true(compared >= 5)
      end)
    end
  end)
end
