-- One launch in the debugger: the thread in focus, and the ways to move.
--
-- Every move is a set of traps for the engine, and a choice among those that are sprung. Forwards the engine stops at
-- each, and backwards lunawarp.debug.travel finds the latest. Findings are not traps: the engine notes the moment of
-- each when it first runs there, and moves simply end at the next such moment.
local Code = require "lunawarp.debug.code"
local Scope = require "lunawarp.debug.scope"
local errors = require "lunawarp.util.errors"
local expressions = require "lunawarp.debug.expressions"
local overview = require "lunawarp.debug.overview"
local threads = require "lunawarp.debug.threads"
local travel = require "lunawarp.debug.travel"
local values = require "lunawarp.debug.values"

---@class lunawarp.debug.Session: lunawarp.Debugger
---@field engine lunawarp.DebugEngine
---@field code lunawarp.debug.Code
---@field points lunawarp.debug.Points
---@field who lunawarp.debug.Thread the focus
---@field level integer the frame that names are looked up in
---@field is_chosen boolean the user has chosen the focus, so breakpoints for any thread are for that one
---@field met lunawarp.debug.MetFinding[]
---@field race? { met: lunawarp.debug.MetFinding, side: table }
---@field on_wait? fun(): boolean is called now and then during a long move; true stops it
---@field has_new_points boolean `on_wait` has changed them
---@field title? string
---@field facade? lunawarp.Debugger what a script has of it
---@field point? lunawarp.debug.Point the one that has stopped it
---@field private parsed table<string, lunawarp.debug.Expression>
---@field private writes table<lunawarp.Write, integer> their moments
---@field private is_moving boolean
local Session = {}
for _, part in ipairs { "findings", "points" } do
  for name, method in pairs(require("lunawarp.debug.session_" .. part)) do
    Session[name] = method
  end
end

local WARP_SIZE, END = threads.WARP_SIZE, travel.END
local PATIENCE = 1000000 -- warp instructions between two calls of `on_wait`

local metatable = { __index = Session, __tostring = overview.stop }

---It stands before anything has run.
---@param engine lunawarp.DebugEngine
---@param nvcc_ptx? fun(ptx: string): string?
---@param points lunawarp.debug.Points?
---@return lunawarp.debug.Session
function Session.new(engine, nvcc_ptx, points)
  local code = Code.new(engine, nvcc_ptx)
  if not code.launch.functions[1].body.call.start then
    engine:close()
    errors.raise("cannot debug %s: it has no lines of CUDA source; load its .cu file", code.launch.kernel)
  end
  return setmetatable({
    engine = engine, code = code, points = points or { count = 0 }, who = { block = 0, thread = 0 }, level = 0,
    is_chosen = false, is_moving = false, has_new_points = false,
    met = {}, parsed = {}, writes = setmetatable({}, { __mode = "k" }),
    findings = {}, reason = "start", block = 0, thread = 0,
  }, metatable)
end

function Session:close()
  self.engine:close()
end

---@param text string
---@return lunawarp.debug.Expression
function Session:parse(text)
  if not self.parsed[text] then
    local expression = expressions.parse(text, function(name) return self.code:find_type(name) end)
    self.parsed[text] = expression
  end
  return self.parsed[text]
end

---@return lunawarp.debug.Scope
function Session:scope()
  return Scope.new(self.code, self.who, self.level)
end

---@param who lunawarp.debug.Thread
---@param level integer?
function Session:look_at(who, level)
  self.who, self.level, self.block, self.thread = who, level or 0, who.block, who.thread
  local frame = self:scope().frame
  self.line, self.file = frame and frame.line, frame and frame.source.file
end

---Carries out a move, which returns its reason. Ctrl-C, or an error in a condition, leaves it where it has come to.
---@private
---@param work fun(): string
---@return self
function Session:moving(work)
  if self.is_moving then errors.raise "a breakpoint's condition may look at the run, but not move it" end
  local chosen = self.who
  self.is_moving, self.finding, self.point, self.race, self.level = true, nil, nil, nil, 0
  local ok, outcome = pcall(work)
  self.is_moving, self.reason = false, ok and outcome or "interrupted"
  if self.reason == "interrupted" and not (self.engine:thread(self.who).state == "running" or self.point) then
    self.who = self.engine:running_thread() or self.who
    -- Blocks that hurry cannot be stopped in, so it may stand after the last one before them.
    local last_line = { kind = "line", block = self.who.block, thread = self.who.thread }
    if self.engine:thread(self.who).state == "exited" then
      travel.search_back(self.engine, { last_line }, { block = self.who.block })
    end
  end
  self.is_chosen = self.is_chosen and chosen.block == self.who.block and chosen.thread == self.who.thread
    and self.engine:thread(self.who)[1] ~= nil
  self:look_at(self.who)
  if not ok then error(outcome, 0) end
  return self
end

-- ---- Forwards

local TRAP_REASONS = { instruction = "breakpoint", write = "watch", line = "step", caller = "step", exit = "exit" }

---@private
---@param trap lunawarp.debug.Trap
---@param who lunawarp.debug.Thread
---@return string reason
function Session:show_trap(trap, who)
  self.who, self.point = who, trap.point
  return TRAP_REASONS[trap.kind]
end

---@private
---@param traps lunawarp.debug.Trap[]
---@param is_stepping boolean? the findings of other threads do not stop it
---@return string reason
function Session:advance(traps, is_stepping)
  local engine = self.engine
  while engine:now() < END do
    local course = { stops_at_findings = true, patience = self.on_wait and PATIENCE }
    for _, met in ipairs(self.met) do
      if met.is_real and met.moment > engine:now() then course.moment = math.min(course.moment or END, met.moment) end
    end
    local stop = engine:move(traps, course)
    local met, side = self:finding_here()
    if met and (not is_stepping or engine:thread(self.who).state == "running" or self:is_focus(side)) then
      local focus = self.who
      self:show_finding(met, side --[[@as table]])
      self.who = is_stepping and focus or self.who
      return "finding"
    end
    local trap, sprung_by = self:sprung_trap(traps, stop)
    if trap then return self:show_trap(trap, sprung_by --[[@as lunawarp.debug.Thread]]) end
    if self.on_wait and self.on_wait() then return "interrupted" end
    if self.has_new_points and not is_stepping then return "new points" end
  end
  return "end"
end

---Puts the thread before its first line, without stopping for anything on the way.
---@private
---@param who lunawarp.debug.Thread
function Session:go_to_start_of(who)
  local engine, first = self.engine, self.code.launch.functions[1].body.call.start.index
  local start = engine:before_block(who.block)
  if engine:now() > start then travel.seek(engine, start) end
  self.who = who
  engine:move({ { kind = "instruction", instruction = first, block = who.block, thread = who.thread } }, {})
  self:collect_findings()
end

function Session:restart()
  return self:moving(function()
    self:go_to_start_of { block = 0, thread = 0 }
    return "start"
  end)
end

---To before the first line, so that a breakpoint there can stop it.
---@return self
function Session:rewind()
  return self:moving(function()
    travel.seek(self.engine, 0)
    return "start"
  end)
end

---@return self
function Session:go_to_end()
  return self:moving(function()
    travel.seek(self.engine, END)
    self:collect_findings()
    return "end"
  end)
end

function Session:continue()
  return self:moving(function()
    while true do
      local traps, who = self:point_traps(), self.who
      traps[#traps + 1] = self.is_chosen and { kind = "exit", block = who.block, thread = who.thread } or nil
      self.has_new_points = false
      local reason = self:advance(traps)
      if reason == "exit" then self.is_chosen = false elseif reason ~= "new points" then return reason end
    end
  end)
end

---@private
---@param kind "line"|"caller"
---@param enters_calls boolean?
---@return lunawarp.debug.Trap
function Session:step_trap(kind, enters_calls)
  local frame = self:scope().frame
  if kind == "caller" and (not frame or frame.depth == 0) then
    errors.raise "the thread is in no function but the kernel itself, so there is none to step out of"
  end
  local depth = frame and frame.depth or 0
  return { kind = kind, depth = not enters_calls and depth or nil, block = self.who.block, thread = self.who.thread }
end

---@private
---@param own lunawarp.debug.Trap
---@return self
function Session:step_forward(own)
  local who, view = self.who, self.engine:thread(self.who)
  if not view[1] then return self:continue() end
  return self:moving(function()
    -- A thread that waits for its turn before a line is shown at that line already.
    local next_up = self.code.instructions[view[#view]]
    if next_up.is_prologue then next_up = next_up.block.call.start or next_up end
    if view.state ~= "running" and view.state ~= "barrier" and view.state ~= "meeting" and next_up.is_start then
      local arrival = { kind = "instruction", instruction = next_up.index, block = who.block, thread = who.thread }
      local reason = self:advance({ arrival }, true)
      if reason ~= "breakpoint" then return reason end
    end
    local traps = self:point_traps(who)
    traps[#traps + 1] = own
    traps[#traps + 1] = { kind = "exit", block = who.block, thread = who.thread }
    return self:advance(traps, true)
  end)
end

function Session:step()
  return self:step_forward(self:step_trap("line", true))
end

function Session:next()
  return self:step_forward(self:step_trap "line")
end

function Session:finish()
  return self:step_forward(self:step_trap "caller")
end

-- ---- Backwards

---@private
---@param own lunawarp.debug.Trap
---@return self
function Session:step_back(own)
  return self:moving(function()
    local now = self.engine:now()
    if travel.search_back(self.engine, { own }, { block = self.who.block }) then return "step" end
    travel.seek(self.engine, now)
    return "start"
  end)
end

function Session:back()
  return self:step_back(self:step_trap("line", true))
end

function Session:reverse_next()
  return self:step_back(self:step_trap "line")
end

function Session:reverse_finish()
  return self:step_back(self:step_trap "caller")
end

function Session:reverse_continue()
  return self:moving(function()
    local engine, traps, since, has_conditions = self.engine, self:point_traps(), 0, false
    self:collect_findings()
    for _, met in ipairs(self.met) do
      if met.is_real and met.moment < engine:now() then since = math.max(since, met.moment) end
    end
    for _, trap in ipairs(traps) do
      has_conditions = has_conditions or trap.point.when ~= nil
    end
    local function accept(stop) return self:sprung_trap(traps, stop) ~= nil end
    local search = { since = since, accept = has_conditions and accept or nil }
    local stop = traps[1] and travel.search_back(engine, traps, search)
    local trap, who
    if stop then trap, who = self:sprung_trap(traps, stop) end
    if trap then return self:show_trap(trap, who --[[@as lunawarp.debug.Thread]]) end
    if since > 0 then
      travel.seek(engine, since)
      local met, side = self:finding_here()
      return self:show_finding(assert(met), assert(side))
    end
    self:go_to_start_of(self.is_chosen and self.who or { block = 0, thread = 0 })
    return "start"
  end)
end

---@param stop lunawarp.debug.Stop
---@param lanes integer
---@return lunawarp.debug.Thread who of several lanes that write one element, the last has its way
local function last_lane(stop, lanes)
  local lane = WARP_SIZE - 1
  while lanes >> lane == 0 do
    lane = lane - 1
  end
  return { block = stop.block, thread = stop.warp * WARP_SIZE + lane }
end

---@private
---@param element lunawarp.debug.Element
---@param stop lunawarp.debug.Stop the present one
---@param who lunawarp.debug.Thread
---@return lunawarp.Write
function Session:describe_write(element, stop, who)
  local frame = Scope.new(self.code, who).frame or { source = {} }
  local value, shown = element.read(self.engine)
  local write = { block = who.block, thread = who.thread, value = value, line = frame.line, file = frame.source.file }
  local text = ("%s = %s was written by %s, at %s:%s"):format(element.label, shown, overview.thread(self.code, who),
    write.file, write.line)
  self.writes[write] = stop.sprung
  return setmetatable(write, { __tostring = function() return text end })
end

function Session:writer(what, index)
  local element = self:element(what, index)
  local engine, now = self.engine, self.engine:now()
  local trap = { kind = "write", address = element.address, bytes = element.bytes, block = element.block }
  local just_after = now % 2 == 1 and now < END and now + 1 or now
  local ok, outcome = pcall(function()
    local stop = travel.search_back(engine, { trap }, { before = just_after, block = element.block })
    local write = stop and self:describe_write(element, stop, last_lane(stop, trap.lanes))
    travel.seek(engine, now)
    return write
  end)
  if not ok then self:moving(function() error(outcome, 0) end) end
  if outcome then return outcome end
  local when = now == END and "in this launch" or "so far"
  return nil, ("no thread has written %s %s; it is %s"):format(element.label, when, select(2, element.read(engine)))
end

function Session:go_to(write)
  if not self.writes[write] then errors.raise "go_to takes what this debugger's `writer` has returned" end
  return self:moving(function()
    travel.seek(self.engine, self.writes[write])
    self.who = { block = write.block, thread = write.thread }
    return "write"
  end)
end

function Session:other_side()
  local race = self.race
  if not race then errors.raise "the debugger does not stand at a race" end
  ---@cast race -nil
  local met = race.met
  local side = race.side == met.finding and met.finding.other or met.finding --[[@as table]]
  return self:moving(function()
    local who = self:thread_at(side)
    local trap = { address = met.address, bytes = met.bytes, block = who.block, thread = who.thread }
    trap.kind = side.access == "write" and "write" or "access"
    local function accept() return (Scope.new(self.code, who).frame or {}).line == side.line end
    local search = { before = met.moment + 1, block = who.block, accept = accept }
    if not travel.search_back(self.engine, { trap }, search) then travel.seek(self.engine, met.moment) end
    return self:show_finding(met, side)
  end)
end

-- ---- Looking

function Session:focus(options)
  if options == nil then
    self.is_chosen = false
    return self
  end
  local ANY, launch = "number or table or userdata", self.code.launch
  errors.check_options(options, { block = ANY, thread = ANY })
  local who = {
    block = threads.number(options.block or self.who.block, launch.grid, "block"),
    thread = threads.number(options.thread or self.who.thread, launch.block, "thread"),
  }
  if self.engine:thread(who).state == "absent" then
    self:moving(function()
      self:go_to_start_of(who)
      return "start"
    end)
  end
  self.is_chosen = self.engine:thread(who)[1] ~= nil
  self:look_at(who)
  return self
end

function Session:frame(level)
  local count = #Scope.frames(self.code, self.engine:thread(self.who))
  if math.type(level) ~= "integer" or level < 0 or level >= count then
    errors.raise("there is no frame %s: the thread has %d, counted from the innermost 0", tostring(level), count)
  end
  self:look_at(self.who, level)
  return self
end

function Session:value(text)
  local scope = self:scope()
  return values.for_lua(scope, scope:evaluate(self:parse(text)))
end

function Session:lanes(text)
  return overview.lanes(self, text)
end

function Session:locals()
  return overview.locals(self:scope())
end

function Session:stack()
  return overview.stack(self)
end

function Session:warps()
  return overview.warps(self)
end

return Session
