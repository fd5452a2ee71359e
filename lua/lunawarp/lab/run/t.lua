-- The `t` that an exercise's `run` is given. lua/library/lab.lua describes each method.
local Stop = require "lunawarp.lab.run.stop"
local comparing = require "lunawarp.lab.run.comparing"
local counting = require "lunawarp.lab.run.counting"
local definition = require "lunawarp.lab.exercise.definition"
local errors = require "lunawarp.util.errors"
local native = require "lunawarp.native"
local seeds = require "lunawarp.lab.exercise.seeds"
local values = require "lunawarp.lab.exercise.values"

---@class lunawarp.lab.Methods: lunawarp.lab.T
local T = {}

---@class lunawarp.lab.Part
---@field name string
---@field fraction number
---@field passed boolean
---@field credit? lunawarp.lab.Credit what it returned from t:scale
---@field stop? lunawarp.lab.Stop the check that it failed
---@field needs? string the part whose failure kept it from running

---@class lunawarp.lab.Metric
---@field name string
---@field value number
---@field unit? string
---@field order "asc"|"desc" asc ranks the lowest first

local ROUNDING = 1e-6

---@type table<lunawarp.lab.T, lunawarp.lab.Trial>
local trials = setmetatable({}, { __mode = "k" })

---@param t lunawarp.lab.T
---@return lunawarp.lab.Trial
local function trial_of(t)
  return trials[t] or errors.raise "call the methods of t with a colon, as in t:input(...)" --[[@as lunawarp.lab.Trial]]
end

---@param cause string
---@param message string
---@param hint string?
local function fail_check(cause, message, hint)
  local stop = Stop.new("failed", cause, hint and message .. "\n" .. hint or message)
  stop.is_check = true
  error(stop)
end

---@param trial lunawarp.lab.Trial
---@return integer
local function input_seed(trial)
  if trial.is_in_reference then
    errors.raise "make inputs before t:reference, and not within it: its function runs only for the solution"
  end
  return trial:seed_for(trial:next_key "input")
end

---A buffer that the submission must leave unchanged.
---@param type lunawarp.Type
---@param shape lunawarp.Shape?
---@param options lunawarp.lab.InputOptions?
---@return lunawarp.Buffer
function T:input(type, shape, options)
  local trial = trial_of(self)
  return trial.buffers:input("input", input_seed(trial), type, shape, options)
end

---A buffer that the submission reads and may change.
---@param type lunawarp.Type
---@param shape lunawarp.Shape?
---@param options lunawarp.lab.InputOptions?
---@return lunawarp.Buffer
function T:inout(type, shape, options)
  local trial = trial_of(self)
  return trial.buffers:input("inout", input_seed(trial), type, shape, options)
end

---A buffer for results, which starts poisoned unless `fill` is given.
---@param type lunawarp.Type
---@param shape lunawarp.Shape
---@param options lunawarp.lab.OutputOptions?
---@return lunawarp.Buffer
function T:output(type, shape, options)
  return trial_of(self).buffers:output(type, shape, options)
end

---The expected values as a buffer in the host's memory, where no kernel can find them.
---@param got lunawarp.Buffer
---@param want any
---@return lunawarp.Buffer
local function as_buffer(got, want)
  if values.class_of(want) == "Buffer" then
    return want.type == "byte" and want.bytes == got.bytes and want:as(got.type, got.shape) or want
  elseif type(want) == "table" or type(want) == "string" then
    return native.from(got.type, want, { memory = "host" })
  end
  return native.buffer(got.type, got.shape, { memory = "host" }):fill(want)
end

---@param trial lunawarp.lab.Trial
---@param got lunawarp.Buffer
---@param want lunawarp.Buffer
---@param tolerance lunawarp.Tolerance
---@return string? difference
local function compare_buffers(trial, got, want, tolerance)
  local same, difference = native.compare(got, want, tolerance)
  if same then return nil end
  local given, name = trial.buffers:find(got), trial.buffers:name_of(got)
  if assert(difference):find "^the sizes differ" then
    if given then errors.raise("the expected result does not fit %s: %s", name, difference) end
    return ("%s: %s"):format(name, difference)
  end
  local inputs = {}
  for _, other in ipairs(trial.buffers.list) do
    if other.role == "input" and other.initial then inputs[trial.buffers:name_of(other.buffer)] = other.initial end
  end
  return require("lunawarp.lab.run.diagnosis").of_output {
    name = name,
    got = got:clone { memory = "host" },
    want = want,
    marks = native.mark_wrong(got, want, tolerance),
    given = given,
    inputs = inputs,
    launches = trial.launches,
  }
end

---Checks a buffer, or any value that the submission returned.
---@param got any
---@param want any for a buffer: another, a list, a function of the index, or one value for every element
---@param tolerance lunawarp.Tolerance|lunawarp.Precision|nil
---@param name string? what to call a value that is no buffer
function T:expect(got, want, tolerance, name)
  local trial = trial_of(self)
  tolerance = native.plain_tolerance(tolerance)
  if want == nil then errors.raise "t:expect needs the expected result, but was given nil" end
  if rawequal(got, want) and type(got) == "userdata" and values.class_of(got) == "Buffer" then
    errors.raise "t:expect was given the same buffer twice, so it could never fail"
  end
  trial:settle()
  local is_buffer, difference = values.class_of(got) == "Buffer", nil
  if is_buffer then want = as_buffer(got, want) end
  local lone -- the expected value, if the result is a single float, as a sum's is
  if is_buffer and got.type == "float" and #want == 1 then
    lone = want[0]
  elseif math.type(got) == "float" then
    lone = want
  end
  if math.type(lone) == "float" and not next(tolerance) then
    tolerance = comparing.for_cancellation(trial.buffers.list, lone) or tolerance
  end
  if is_buffer then
    difference = compare_buffers(trial, got, want, tolerance)
  elseif type(want) == "function" then
    errors.raise("a function of the index describes a buffer, but the result is %s", native.describe(got))
  else
    difference = comparing.values(got, want, tolerance, name or "the result")
  end
  if trial.on_expect then trial.on_expect(trial, got, want, tolerance) end
  if difference then fail_check("a result is wrong", difference) end
  local given = is_buffer and trial.buffers:find(got)
  if given then given.expected = { want = want, tolerance = tolerance } end
end

---@param text string
---@param lines string[]|string
---@param options? { any_order: boolean? }
function T:expect_lines(text, lines, options)
  trial_of(self):settle()
  errors.check_type(text, "string or nil", "the text")
  errors.check_type(lines, "table or string", "the expected lines")
  for _, line in ipairs(definition.list(lines)) do
    errors.check_type(line, "string or number", "each of the expected lines")
  end
  local difference =
    comparing.lines(text or "", lines, errors.check_options(options, { any_order = "boolean" }).any_order)
  if difference then fail_check("what it printed is wrong", difference) end
end

---@param ok any
---@param message string? tells the learner what is wanted
function T:require(ok, message)
  trial_of(self):settle()
  if not ok then fail_check("a requirement is not met", tostring(message or "a requirement is not met")) end
end

---@param text any
function T:note(text)
  trial_of(self):note(tostring(text))
end

---@param trial lunawarp.lab.Trial
---@param work fun(solution: lunawarp.Module): any
---@return string
local function run_reference(trial, work)
  trial:settle()
  local _ <close> = trial.buffers:preserve()
  local _ <close> = setmetatable({}, { __close = function() trial.is_in_reference = false end })
  trial.is_in_reference = true
  local results = table.pack(work(trial:open_module "reference"))
  if results[1] == nil then errors.raise "the function of t:reference must return the expected result" end
  trial:settle()
  return (values.encode(results))
end

---An expected result from the instructor's solution. `work` runs only while the solution itself is tried, so the
---solution never shares a device with a submission, and the students' package can do without it.
---@param work fun(solution: lunawarp.Module): any
---@return any ...
function T:reference(work)
  local trial = trial_of(self)
  errors.check_type(work, "function", "the argument of t:reference")
  if trial.is_in_reference then errors.raise "t:reference cannot be used within t:reference" end
  local key = trial:next_key "reference"
  if not trial.references then trial:fail(Stop.new("needs-solution", "", "")) end
  if trial.is_solution then trial.references[key] = run_reference(trial, work) end
  if not trial.references[key] then trial:fail(Stop.new("no-reference", "", "")) end
  -- Random numbers that `work` drew must not change those that follow.
  math.randomseed(trial:seed_for(key))
  local results = values.decode(trial.references[key])
  return table.unpack(results, 1, results.n)
end

---The counters of all the submission's launches so far.
---@param file string? only what ran on the lines of this file, such as a support header
---@return lunawarp.Counters
function T:counters(file)
  local trial = trial_of(self)
  errors.check_type(file, "string or nil", "the file's name")
  return counting.sum(trial, file)
end

---Leaves the launches so far out of the counters and their bounds.
function T:reset_counters()
  local trial = trial_of(self)
  trial.uncounted = #trial.launches
end

---@param counter string
---@param most number
---@param hint string? added to the message
function T:at_most(counter, most, hint)
  local excess = counting.check(trial_of(self), counter, "at most", most)
  if excess then fail_check(("too many %s"):format(counter), excess, hint) end
end

---@param counter string
---@param least number
---@param hint string?
function T:at_least(counter, least, hint)
  local lack = counting.check(trial_of(self), counter, "at least", least)
  if lack then fail_check(("too few %s"):format(counter), lack, hint) end
end

---@param trial lunawarp.lab.Trial
---@param name string
---@param fraction number
local function check_part(trial, name, fraction)
  errors.check_type(name, "string", "the part's name")
  errors.check_type(fraction, "number", ("the fraction of the part '%s'"):format(name))
  if trial.part then
    errors.raise("the part '%s' is within the part '%s', but parts do not nest", name, trial.part.name)
  end
  local total = fraction
  for _, earlier in ipairs(trial.parts) do
    if earlier.name == name then errors.raise("two parts are named '%s'", name) end
    total = total + earlier.fraction
  end
  if fraction < 0 or fraction ~= fraction or total > 1 + ROUNDING then
    errors.raise("with %g for '%s', the parts' fractions come to %g; each is 0 or more, and they add up to 1", fraction,
      name, total)
  end
end

---@param trial lunawarp.lab.Trial
---@param needs string|string[]|nil by default, all the earlier parts
---@return string? name of a needed part that failed
local function failed_need(trial, needs)
  local by_name, names, failed = {}, {}, nil
  for position, part in ipairs(trial.parts) do
    by_name[part.name], names[position] = part, part.name
  end
  for _, name in ipairs(needs and definition.list(needs) or names) do
    if not by_name[name] then
      errors.raise("needs names '%s', but no earlier part has that name%s", name,
        names[1] and errors.hint(name, names) or "")
    end
    if not failed and not by_name[name].passed then failed = name end
  end
  return failed
end

---Partial credit: `fraction` of the case's points, if no check within `work` fails.
---@param name string
---@param fraction number
---@param work fun(): any
---@param options? { needs: string|string[]|nil, hint: string? } may also come before `work`
---@return boolean passed
function T:part(name, fraction, work, options)
  local trial = trial_of(self)
  if type(work) == "table" and type(options) == "function" then
    return self:part(name, fraction, options --[[@as function]], work --[[@as table]])
  end
  check_part(trial, name, fraction)
  errors.check_type(work, "function", ("the body of the part '%s'"):format(name))
  options = errors.check_options(options, { needs = "string or table", hint = "string" })
  local part = { name = name, fraction = fraction, passed = false, needs = failed_need(trial, options.needs) }
  trial.parts[#trial.parts + 1] = part
  if part.needs then return false end

  trial.part = part
  local _ <close> = seeds.fix(tostring(trial:seed_for("part " .. name)))
  local ok, problem = pcall(work)
  trial.part = nil
  if ok and part.credit and not rawequal(problem, part.credit) then
    errors.raise("the part '%s' calls t:scale, but does not return its result", name)
  end
  if ok and part.credit and options.hint then part.credit.message = part.credit.message .. "\n" .. options.hint end
  if Stop.is(problem) and problem.status == "needs-counters" then
    trial:note(("the rest of '%s' was not checked, since a GPU has no counters"):format(name))
  elseif not ok and not (Stop.is(problem) and problem.is_check) then
    error(problem, 0)
  elseif not ok then
    part.stop = problem
    problem.message = problem.message .. (options.hint and "\n" .. options.hint or "")
  end
  part.passed = not part.stop
  return part.passed
end

---@param value any
---@return boolean
local function is_prediction(value)
  return type(value) == "table" and rawget(value, "bound") ~= nil
end

---Credit in proportion, for a part to return: all of it at `full` and beyond, and none at `zero` and beyond.
---@param value number|lunawarp.Prediction
---@param ends { full: number, zero: number }
---@return lunawarp.lab.Credit
function T:scale(value, ends)
  local part = trial_of(self).part or errors.raise "t:scale gives a part its credit, so call it within t:part"
  ends = errors.check_options(ends, { full = "number", zero = "number" })
  local full, zero = ends.full, ends.zero
  if not (full and zero and full ~= zero and math.abs(full - zero) < math.huge) then
    errors.raise "t:scale needs two different, finite ends, as in { full = 0.4, zero = 1.0 }"
  end
  local unit, reason = "", ""
  if is_prediction(value) then
    local prediction = value --[[@as lunawarp.Prediction]]
    value, unit, reason = prediction.time, " ms", "\n" .. prediction.reason
  end
  errors.check_type(value, "number", "the value to scale")
  local STEPS = 1000 -- so that the last digits of a value change no mark
  local share = value == value and math.max(0, math.min(1, (value - zero) / (full - zero))) or 0
  share = math.floor(share * STEPS + 0.5) / STEPS
  local message = ("%.4g%s earns %g%% of this part, where %.4g%s earns all and %.4g%s nothing%s"):format(value, unit,
    100 * share, full, unit, zero, unit, reason)
  local credit = { share = share, message = message }
  part.credit = credit
  return credit
end

---As launch:predict, but for the simulator's GPU even where the case runs on a real one, and in the usual order of
---threads.
---@param launch lunawarp.Launch
---@param ... any the kernel's arguments, and optionally a table of options after them
---@return lunawarp.Prediction
function T:predict(launch, ...)
  local trial = trial_of(self)
  local is_launch, grid = pcall(function() return launch.grid end)
  if not is_launch or not grid then
    errors.raise 't:predict takes a launch and its arguments: t:predict(t.module:kernel "add" (grid, block), c, a, b)'
  end
  local arguments, given = require("lunawarp.gpu.timing").split_options(launch, ...)
  local options = { device = trial.session.is_gpu and "sim" or nil }
  for name, value in pairs(given or {}) do
    options[name] = value
  end
  if options.device and not (type(options.device) == "string" and options.device:find "^sim") then
    errors.raise 'the device of t:predict is a profile, such as "sim:t4", so that no machine changes the mark'
  end
  arguments[arguments.n + 1] = options
  local before = native.observation { schedule = 0 }
  local _ <close> = setmetatable({}, { __close = function() native.observation(before) end })
  return launch:predict(table.unpack(arguments, 1, arguments.n + 1))
end

---A figure for a leaderboard, which counts only if no check of the case fails.
---@param name string
---@param value number|lunawarp.Prediction|lunawarp.Timing a timing gives its median, and nothing on the simulator
---@param options? { unit: string?, order: "asc"|"desc"|nil }
function T:metric(name, value, options)
  local trial = trial_of(self)
  errors.check_type(name, "string", "the metric's name")
  options = errors.check_options(options, { unit = "string", order = "string" })
  local unit, order = options.unit, options.order or "asc"
  if order ~= "asc" and order ~= "desc" then
    errors.raise("order is 'asc', for the lowest first, or 'desc', but not '%s'", order)
  end
  if is_prediction(value) then value, unit = value.time, unit or "ms" end
  if type(value) == "table" and value.simulated then return end
  if type(value) == "table" and value.median then value, unit = value.median, unit or "ms" end
  errors.check_type(value, "number", ("the metric '%s'"):format(name))
  ---@cast value number
  if value ~= value or math.abs(value) == math.huge then
    return trial:note(("the metric '%s' is left out, since it is not finite"):format(name))
  end
  trial.metrics[#trial.metrics + 1] = { name = name, value = value, unit = unit, order = order }
end

---What the first timed run shows that the last one must do too: meet an earlier t:expect, or at least write an output.
---Results may rightly differ from run to run, so the two are not compared with each other.
---@param trial lunawarp.lab.Trial
---@return fun() check_last_run
local function watch_results(trial)
  local duties = {}
  for _, given in ipairs(trial.buffers:results()) do
    local expected = given.expected
    if expected and not pcall(expected.want.view, expected.want, 0, 0) then expected = nil end
    if expected and not native.compare(given.buffer, expected.want, expected.tolerance) then expected = nil end
    if expected or given.buffer:tobytes() ~= given.initial:tobytes() then
      duties[#duties + 1] = { given = given, expected = expected }
    end
  end
  return function()
    trial:settle()
    for _, duty in ipairs(duties) do
      local buffer, difference = duty.given.buffer, nil
      if duty.expected then
        difference = compare_buffers(trial, buffer, duty.expected.want, duty.expected.tolerance)
      elseif buffer:tobytes() == duty.given.initial:tobytes() then
        difference = trial.buffers:name_of(buffer) .. " was not written"
      end
      if difference then
        trial:fail(Stop.new("failed", "it is right only at first", "the last timed run went wrong: " .. difference))
      end
    end
  end
end

---Times the submission's work. Outputs and inouts are put back before each run, so that a check afterwards sees what
---the last run did by itself. On a GPU, host code is timed from its first launch to the end of its last.
---@param work fun()
---@param options lunawarp.TimeOptions?
---@return lunawarp.Timing
function T:time(work, options)
  local timing, trial = require "lunawarp.gpu.timing", trial_of(self)
  errors.check_type(work, "function", "the work to time")
  options = timing.check_options(options)
  local timed, processes = {}, trial.processes
  for name, value in pairs(options) do
    timed[name] = value
  end
  function timed.setup()
    trial.buffers:reset()
    if options.setup then options.setup() end
    trial.buffers:remember() -- now, and not while the clock runs
  end
  timed.setup()
  work()
  trial:settle()
  local check_last_run = watch_results(trial)
  local result
  if trial.processes == processes or not trial.session.is_gpu then
    trial.is_timing = true
    local _ <close> = setmetatable({}, { __close = function() trial.is_timing = false end })
    result = timing.time(work, timed)
  else
    result = timing.collect(function()
      timed.setup()
      return native.launch_log_time(trial.session.device, work)
    end, timed)
  end
  check_last_run()
  return result
end

---@param trial lunawarp.lab.Trial
---@return lunawarp.lab.T
return function(trial)
  local module = trial:open_module "submission"
  local t = setmetatable({ module = module }, {
    __index = function(_, name)
      trial.has_seen_launches = trial.has_seen_launches or name == "launches"
      if name == "launches" or T[name] then return T[name] or trial.launches end
      local names = { "launches", "module", table.unpack(errors.names_of(T)) }
      errors.raise("t has no field '%s'%s", tostring(name), errors.hint(name, names))
    end,
  })
  trials[t] = trial
  return t
end
