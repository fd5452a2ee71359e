-- The programs that these specs share, each loaded once.
local gpu = require "lunawarp"
local support = require "tests.support"

local fixture = {}

function fixture.path(name)
  return "tests/spec/program/programs/" .. name
end

local loaded = {}

--- Loading a `__managed__` variable takes managed memory, which is tried on the simulator only. So programs declare
--- theirs where SIMULATED is defined.
function fixture.module(name, options)
  local key = name .. (options and options.sandbox and " confined" or "")
  local all = { defines = { SIMULATED = not support.on_gpu or nil } }
  for option, value in pairs(options or {}) do
    all[option] = value
  end
  loaded[key] = loaded[key] or gpu.load(fixture.path(name), all)
  return loaded[key]
end

--- The number of the line that ends in the comment `// marker`.
function fixture.line(name, marker)
  local number = 0
  for line in io.lines(fixture.path(name)) do
    number = number + 1
    if line:match "// ([%w_]+)$" == marker then return number end
  end
  error("no line is marked " .. marker)
end

--- "path:line" for that line.
function fixture.place(name, marker)
  return ("%s:%d"):format(fixture.path(name), fixture.line(name, marker))
end

--- Declares a test that needs the simulator.
function fixture.simulated(it, pending)
  return support.on_gpu and pending or it
end

return fixture
