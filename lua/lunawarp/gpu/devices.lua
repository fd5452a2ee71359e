-- Which devices there are, how users name them, and which one is current.
local errors = require "lunawarp.util.errors"
local native = require "lunawarp.native"
local settings = require "lunawarp.util.settings"
local show = require "lunawarp.util.show"

local devices = {}

local DEFAULT_PROFILE = "h200"
local OLDEST_ARCHITECTURE = 50 -- of CUDA 12

local native_use = os.getenv "LUNAWARP_NATIVE" or ""
if native_use ~= "" then
  local is_known, problem = pcall(native.observation, { native = native_use })
  if not is_known then error("LUNAWARP_NATIVE: " .. errors.without_location(problem --[[@as string]]), 0) end
end

---Each device is opened once, so that its objects work again when a script comes back to it.
---@type table<string, lunawarp.Device>
local opened = {}

---A report predicts a GPU's launches as they are made, where the GPU's parameters can no longer be looked up.
---@param device lunawarp.Device
---@return lunawarp.Device
local function ready_for_report(device)
  if settings.report then native.performance(device) end
  return device
end

---@param device lunawarp.Device
---@return lunawarp.Device
local function keep(device)
  opened[device.spec] = device
  native.limit_memory(device, settings.memory_limit or 0)
  return device
end

---A program of NVIDIA's runtime fails in silence on such a GPU, unless it checks its calls. A driver takes the machine
---code of any toolkit of its own major version.
---@param device lunawarp.Device a GPU
---@return string? reason its first line is the cause, and its second the remedy
local function why_toolkit_misfits(device)
  local toolkit, driver = native.toolkit(), native.driver_version()
  if not toolkit then return nil end -- compiling says so, and machine code needs none
  if tonumber(driver:match "%d+") < tonumber(toolkit.version:match "%d+") then
    return ("the NVIDIA driver, for CUDA %s, is too old for the toolkit, CUDA %s\n" ..
      "  Update the driver, or run `lunawarp install-toolkit` for a toolkit that suits it.")
      :format(driver, toolkit.version)
  end
  local architecture = device.major * 10 + device.minor
  if native.toolkit_has_target(architecture) then return nil end
  local remedy = "Run `lunawarp install-toolkit` for a toolkit that suits it."
  if architecture < OLDEST_ARCHITECTURE then remedy = "No toolkit that lunawarp supports can." end
  return ("CUDA %s cannot compile for the %s, which is sm_%d\n  %s")
    :format(toolkit.version, device.name, architecture, remedy)
end

---@param ordinal integer
---@return lunawarp.Device?
---@return string? reason why it cannot be used
local function try_gpu(ordinal)
  local spec = "cuda:" .. ordinal
  if opened[spec] then return opened[spec] end
  local count, why_none = native.gpu_count()
  if count == 0 then return nil, why_none end
  if ordinal >= count then return nil, ("this machine has %s, counted from 0"):format(show.counted(count, "GPU")) end
  local device = native.open_gpu(ordinal)
  local misfit = why_toolkit_misfits(device)
  if not misfit then return keep(ready_for_report(device)) end
  native.close_device(device)
  return nil, misfit
end

---@param ordinal integer
---@return lunawarp.Device
local function open_gpu(ordinal)
  local device, reason = try_gpu(ordinal)
  if not device then
    errors.raise("cannot use cuda:%d: %s\n  The simulator needs no GPU: run with --device sim.", ordinal, reason)
  end
  return device --[[@as lunawarp.Device]]
end

---@param profile string
---@param is_unshared boolean? makes a new one, which nothing else is given
---@return lunawarp.Device
local function open_simulator(profile, is_unshared)
  local paths = require "lunawarp.util.paths"
  profile = profile:lower():find "%.json$" and paths.absolute(paths.resolve(profile)) or profile:lower()
  local spec = "sim:" .. profile
  if opened[spec] and not is_unshared then return opened[spec] end
  local profile_files = require "lunawarp.gpu.profile_files"
  local properties, performance = profile_files.read(profile)
  local ok, device = pcall(function()
    local simulator = native.open_simulator(spec, properties)
    profile_files.set_performance(simulator, performance)
    return simulator
  end)
  if not ok then errors.raise("the profile %s is not valid: %s", profile, errors.without_location(device)) end
  if settings.on_simulator then settings.on_simulator(device) end
  return is_unshared and device or keep(device)
end

---@return lunawarp.Device
local function open_automatic()
  if opened.auto then return opened.auto end
  local count = native.gpu_count()
  for ordinal = 0, count - 1 do
    local device = try_gpu(ordinal)
    if device then
      opened.auto = device
      return device
    end
  end
  opened.auto = open_simulator(DEFAULT_PROFILE)
  local reason = devices.why_unusable(0) --[[@as string]]
  local note = "no GPU (%s), so using the simulator; --device sim hides this note"
  if count > 0 then note = "%s, so using the simulator; `lunawarp doctor` says what to do" end
  note = "lunawarp: " .. note:format(reason:match(count > 0 and "^[^\n]*" or "^[^\n;:(]*[^\n;:( ]")) .. "\n"
  if settings.notebook then settings.notebook.say_once(note) else io.stderr:write(note) end
  return opened.auto
end

---@param ordinal integer
---@return string? reason nil if that GPU is there, and the toolkit suits it and its driver
function devices.why_unusable(ordinal)
  return (select(2, try_gpu(ordinal)))
end

---Whether the string has the form of a device's spec; if not, the message that says so.
---@param spec string
---@return boolean
---@return string? problem
function devices.is_spec(spec)
  if spec == "auto" or spec == "cuda" or spec == "sim" or spec:find "^cuda:%d%d?%d?$" or spec:find "^sim:." then
    return true
  end
  local hint = errors.hint(spec, { "auto", "cuda", "cuda:N", "sim", "sim:PROFILE" })
  for _, profile in ipairs(require("lunawarp.gpu.profile_files").names()) do
    if profile == spec:lower() then hint = ("; did you mean 'sim:%s'?"):format(profile) end
  end
  return false, ("unknown device '%s'%s"):format(spec, hint)
end

---The device that a spec names, without making it current.
---@param spec string|lunawarp.Device
---@return lunawarp.Device
function devices.find(spec)
  if errors.is_a(spec, "Device") then
    return spec --[[@as lunawarp.Device]]
  end
  errors.check_type(spec, "string", "the device")
  ---@cast spec string
  local valid, problem = devices.is_spec(spec)
  if not valid then errors.raise("%s", problem) end
  if spec == "auto" then return open_automatic() end
  if spec:find "^cuda" then return open_gpu(tonumber(spec:match "%d+" or 0) --[[@as integer]]) end
  return open_simulator(spec:match ":(.*)" or DEFAULT_PROFILE)
end

---@param spec string|lunawarp.Device
---@return lunawarp.Device
function devices.use(spec)
  local device = devices.find(spec)
  native.select_device(device)
  return device
end

---@return lunawarp.Device
function devices.current()
  local chosen = os.getenv "LUNAWARP_DEVICE"
  return native.selected_device() or devices.use(chosen ~= "" and chosen or "auto")
end

---In a child of lunawarp.host.sandbox: makes the device that its parent chose current, and the answer to "auto".
---@param choice string "own:SPEC" to open it here, or "parent:SPEC" to use the parent's
function devices.adopt(choice)
  local holder, spec = choice:match "^(%a+):(.*)$"
  opened.auto = devices.use(holder == "parent" and keep(native.parent_device(spec)) or spec)
end

---Those that are open already, for a report that starts only now.
---@return lunawarp.Device[]
function devices.open_for_report()
  local list = {}
  for _, device in pairs(opened) do
    list[#list + 1] = device.kind == "cuda" and ready_for_report(device) or device
  end
  return list
end

---All GPUs that can be used, then the simulator.
---@return lunawarp.Device[]
function devices.all()
  local all = {}
  for ordinal = 0, native.gpu_count() - 1 do
    all[#all + 1] = try_gpu(ordinal)
  end
  local selected = native.selected_device()
  if not all[1] and selected and selected.kind == "cuda" then all[1] = selected end -- held by our parent
  all[#all + 1] = selected and selected.kind == "sim" and selected or open_simulator(DEFAULT_PROFILE)
  return all
end

---Another device like this one, held by a child process. A fault or an endless kernel there costs only that child:
---`native.limit_waits` bounds each wait, `native.is_lost` tells, and after `native.close_device` a new one can be had.
---@param device lunawarp.Device|{ spec: string }
---@return lunawarp.Device
function devices.isolated(device)
  local serve = 'require("lunawarp.native").serve_parent(gpu.device())'
  return ready_for_report(native.spawn_device(device.spec, native.executable, "--device", device.spec, "-e", serve))
end

---A new device with memory of its own, to be given back with `native.close_device`. A GPU is held by a child process.
---@param spec string "cuda:N", "sim" or "sim:PROFILE"
---@return lunawarp.Device
function devices.unshared(spec)
  if spec:find "^cuda" then return devices.isolated { spec = spec } end
  return open_simulator(spec:match ":(.*)" or DEFAULT_PROFILE, true)
end

---Calls a function with `device` current, and then puts back the one that was.
---@param device lunawarp.Device
---@param work function
---@param ... any
---@return any ...
function devices.with(device, work, ...)
  local before = devices.current()
  local _ <close> = setmetatable({}, { __close = function() native.select_device(before) end })
  native.select_device(device)
  return work(...)
end

return devices
