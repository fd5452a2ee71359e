-- A session's methods for findings: which the engine has met, and whose thread each is.
local Scope = require "lunawarp.debug.scope"
local inspect = require "lunawarp.gpu.inspect"
local threads = require "lunawarp.debug.threads"
local travel = require "lunawarp.debug.travel"

---@class lunawarp.debug.Session
local Session = {}

---A value that a thread reads too early is unwritten only by chance, and then the race is the finding. That shows only
---when the other thread has written it.
---@private
---@param finding lunawarp.Finding
---@return boolean
function Session:is_confirmed(finding)
  if finding.kind ~= "uninitialized" then return true end
  local now = self.engine:now()
  if not self.engine:report() then
    travel.seek(self.engine, travel.END)
    travel.seek(self.engine, now)
  end
  for _, reported in ipairs(assert(self.engine:report()).findings) do
    local is_same_place = reported.line == finding.line and reported.file == finding.file
    if is_same_place and reported.kind == finding.kind then return true end
  end
  return false
end

---Takes over those that the engine has met since.
---@private
function Session:collect_findings()
  for position = #self.met + 1, math.maxinteger do
    local met = self.engine:finding(position)
    if not met then return end
    met.is_real = self:is_confirmed(met.finding)
    self.met[position] = met
    if met.is_real then table.insert(self.findings, inspect.finding(met.finding)) end
  end
end

---@private
---@param site { block: lunawarp.dim3, thread: lunawarp.dim3 }
---@return lunawarp.debug.Thread
function Session:thread_at(site)
  local launch = self.code.launch
  return {
    block = threads.find(site.block, launch.grid, "block") or 0,
    thread = threads.find(site.thread, launch.block, "thread") or 0,
  }
end

---@private
---@param site { block: lunawarp.dim3, thread: lunawarp.dim3, line: integer }
---@return boolean
function Session:is_running_at(site)
  local view = self.engine:thread(self:thread_at(site))
  return view.state == "running" and (Scope.frames(self.code, view)[1] or {}).line == site.line
end

---@private
---@param site table?
---@return boolean
function Session:is_focus(site)
  local who = self:thread_at(assert(site))
  return who.block == self.who.block and who.thread == self.who.thread
end

---The finding that has just happened, and its thread: for a race, the one that came second.
---@private
---@return lunawarp.debug.MetFinding? met
---@return table? side
function Session:finding_here()
  self:collect_findings()
  for _, met in ipairs(self.met) do
    if met.is_real and met.moment == self.engine:now() then
      local finding = met.finding
      local is_other = finding.other and not self:is_running_at(finding) and self:is_running_at(finding.other)
      return met, is_other and finding.other or finding
    end
  end
end

---@private
---@param met lunawarp.debug.MetFinding
---@param side table
---@return "finding"
function Session:show_finding(met, side)
  self.who, self.finding = self:thread_at(side), met.finding
  self.race = met.finding.other and { met = met, side = side } or nil
  return "finding"
end

return Session
