-- An input is the DWARF sections for the kernel of debugged.lua, in PTX. With them, the debugger steps through it and
-- shows all that it can.
local Session = require "lunawarp.debug.session"
local debugged = require "debugged"
local require_clear = require "require_clear"

local engine = debugged.engine()

local function try(...)
  local ok, outcome = pcall(...)
  if not ok then require_clear(outcome) end
  return ok and outcome
end

return function(input)
  local misled = setmetatable({ close = function() end }, {
    __index = function(_, name)
      return function(_, ...) return engine[name](engine, ...) end
    end,
  })
  function misled.describe()
    local launch = engine:describe()
    launch.ptx = input
    return launch
  end
  local session = try(Session.new, misled)
  if not session then return end
  try(session.focus, session:restart(), { thread = 2 })
  for _, move in ipairs { "next", "next", "next", "step", "step", "finish", "next", "back", "continue" } do
    try(session[move], session)
    try(session.locals, session)
    try(session.stack, session)
  end
  for _, expression in ipairs { "table", "(Side)1", "*out", "RIGHT + absent" } do
    try(session.value, session, expression)
  end
end
