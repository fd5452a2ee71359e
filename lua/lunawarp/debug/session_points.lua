-- A session's methods for breakpoints and watches: setting them, and turning them into the engine's traps.
local elements = require "lunawarp.debug.elements"
local errors = require "lunawarp.util.errors"
local expressions = require "lunawarp.debug.expressions"
local threads = require "lunawarp.debug.threads"

---A breakpoint or a watch. `lunawarp debug` keeps them from one launch to the next.
---@class lunawarp.debug.Point
---@field number integer
---@field file? string
---@field line? integer
---@field name? string of a function, in place of those, until a launch calls it
---@field block? any as the user gave it, and so is `thread`
---@field thread? any
---@field when? string|fun(d: lunawarp.Debugger): any
---@field is_verified? boolean an editor has been told that its line has code
---@field element? lunawarp.debug.Element of a watch

---@class lunawarp.debug.Points
---@field count integer how many there have been
---@field [integer] lunawarp.debug.Point

---@class lunawarp.debug.Session
local Session = {}

local WARP_SIZE = threads.WARP_SIZE

---@param point table
---@return integer number
function Session:add_point(point)
  self.points.count = self.points.count + 1
  point.number = self.points.count
  table.insert(self.points, point)
  return point.number
end

---@param place integer|string a line, "file:line", or a function's name
---@return string file
---@return integer line
function Session:read_place(place)
  errors.check_type(place, "number or string", "the place")
  local file, line = tostring(place):match "^(.*):(%-?%d+)$"
  line = math.tointeger(tonumber(line or place))
  if line then return file or self.file or self.code.launch.functions[1].body.call.source.file, line end
  if type(place) == "number" then errors.raise("a line is a whole number, but this is %s", place) end
  local found, why_none = self.code:find_place(place --[[@as string]])
  if not found then errors.raise("%s", why_none) end
  ---@cast found -nil
  return found.source.file, found.line
end

---@param file string
---@param line integer
---@return string? problem nil if the line has code
function Session:why_no_code(file, line)
  local found = self.code:resolve(file, line)
  if found.instructions[1] then return nil end
  local kernel, names = self.code.launch.kernel, {}
  if found.nearest then
    return ("line %d of %s has no code in %s; the nearest that has is %d"):format(line, file, kernel, found.nearest)
  end
  for _, call in ipairs(self.code.calls) do
    names[file:find "/" and call.source.file or call.source.file:match "[^/]*$"] = true
  end
  return ("%s has no code from a file '%s'%s"):format(kernel, file, errors.hint(file, errors.names_of(names)))
end

function Session:break_at(place, options)
  local ANY = "number or table or userdata"
  options = errors.check_options(options, { block = ANY, thread = ANY, when = "function or string" })
  local file, line = self:read_place(place)
  local problem = self:why_no_code(file, line)
  if problem then errors.raise("%s", problem) end
  if options.block then threads.number(options.block, self.code.launch.grid, "block") end
  if options.thread then threads.number(options.thread, self.code.launch.block, "thread") end
  if type(options.when) == "string" then self:parse(options.when --[[@as string]]) end
  return self:add_point {
    file = file, line = line, block = options.block, thread = options.thread, when = options.when,
  }
end

---@param what lunawarp.Buffer|string
---@param index integer?
---@return lunawarp.debug.Element
function Session:element(what, index)
  if type(what) == "string" then return elements.of_expression(self:scope(), what, self:parse(what)) end
  if not errors.is_a(what, "Buffer") then
    errors.raise('name an element by a buffer and an index, or by an expression such as "tile[3]"')
  end
  local element = elements.of_buffer(self.engine, what, index)
  if not element then errors.raise "this buffer is not in the memory of the launch's device" end
  return element --[[@as lunawarp.debug.Element]]
end

function Session:watch(what, index)
  return self:add_point { element = self:element(what, index) }
end

---@param number integer?
function Session:delete(number)
  local count = #self.points
  for position = count, 1, -1 do
    if not number or self.points[position].number == number then table.remove(self.points, position) end
  end
  if number and #self.points == count then errors.raise("there is no breakpoint or watch number %s", number) end
end

---@private
---@param point lunawarp.debug.Point
---@return { block: integer?, thread: integer? }? threads nil if this launch has none of them
function Session:threads_of(point)
  if point.element then return { block = point.element.block } end
  local launch = self.code.launch
  local block = point.block and threads.find(point.block, launch.grid, "block")
  local thread = point.thread and threads.find(point.thread, launch.block, "thread")
  if point.block and not block or point.thread and not thread then return nil end
  return self.is_chosen and not (block or thread or point.when) and self.who or { block = block, thread = thread }
end

---Gives a breakpoint that waits for a function its line, if this launch calls that.
---@private
---@param point lunawarp.debug.Point
---@return boolean has_line
function Session:settle(point)
  local place = not point.line and self.code:find_place(assert(point.name))
  if place then point.file, point.line = place.source.file, place.line end
  return point.line ~= nil
end

---@private
---@param only lunawarp.debug.Thread? the one thread that may spring them
---@return lunawarp.debug.Trap[]
function Session:point_traps(only)
  local traps = {}
  for _, point in ipairs(self.points) do
    local who, element = self:threads_of(point), point.element
    if who and only then
      local includes = (who.block or only.block) == only.block and (who.thread or only.thread) == only.thread
      who = includes and only or nil
    end
    if who and element then
      traps[#traps + 1] = { kind = "write", address = element.address, bytes = element.bytes, point = point, who = who }
    elseif who and self:settle(point) then
      for _, index in ipairs(self.code:resolve(point.file, point.line).instructions) do
        traps[#traps + 1] = { kind = "instruction", instruction = index, point = point, who = who }
      end
    end
  end
  for _, trap in ipairs(traps) do
    trap.block, trap.thread = trap.who.block, trap.who.thread
  end
  return traps
end

---@private
---@param point lunawarp.debug.Point
---@param who lunawarp.debug.Thread
---@return boolean
function Session:holds(point, who)
  local when = point.when
  if not when then return true end
  self.point = point
  self:look_at(who)
  local holds
  if type(when) == "string" then
    holds = expressions.holds(self:scope(), self:parse(when))
  else
    holds = when(self.facade)
  end
  self.point = nil
  return holds and true or false
end

---The first trap that has been sprung and whose condition holds, and for which thread: the focus, if it can be.
---@private
---@param traps lunawarp.debug.Trap[]
---@param stop lunawarp.debug.Stop
---@return lunawarp.debug.Trap? trap
---@return lunawarp.debug.Thread? who
function Session:sprung_trap(traps, stop)
  if stop.sprung ~= self.engine:now() then return nil end
  local focus, first = self.who, stop.warp * WARP_SIZE
  local own_lane = focus.block == stop.block and focus.thread // WARP_SIZE == stop.warp and focus.thread - first
  for _, trap in ipairs(traps) do
    for turn = -1, trap.lanes == 0 and -2 or WARP_SIZE - 1 do
      local lane = turn < 0 and own_lane or turn >= 0 and turn ~= own_lane and turn
      local who = lane and trap.lanes >> lane & 1 == 1 and { block = stop.block, thread = first + lane }
      if who and (not trap.point or self:holds(trap.point, who)) then
        self.who = focus
        return trap, who
      end
    end
  end
  self.who = focus
end

return Session
