-- gpu.compile, gpu.load and gpu.kernel: what users give, as a request for the compiler.
local errors = require "lunawarp.util.errors"
local inline_source = require "lunawarp.gpu.inline_source"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"
local settings = require "lunawarp.util.settings"

local modules = { has_compiled = false }

---For the debugger, which may have to compile one of them again.
---@type table<lunawarp.Module, true>
modules.alive = setmetatable({}, { __mode = "k" })

local OPTION_TYPES = {
  defines = "table",
  include = "string or table",
  flags = "string or table",
  names = "string or table",
  debug = "boolean",
  compiler = "string",
  sandbox = "boolean",
  accept_shortfall = "boolean",
  time_limit = "number",
}

---A new list of the strings, or of the lone string.
---@param value string|string[]|nil
---@param what string
---@return string[]
local function list_of(value, what)
  if type(value) ~= "table" then return { value } end
  local list = {}
  for key, item in pairs(value) do
    if math.type(key) ~= "integer" then errors.raise("%s must be a list, but has the key '%s'", what, tostring(key)) end
    errors.check_type(item, "string", "each of " .. what)
    list[key] = item
  end
  for key in pairs(list) do
    if key ~= 1 and not list[key - 1] then errors.raise("%s must be a list, but has nothing at [%d]", what, key - 1) end
  end
  return list
end

---Sorted, so that the same defines find the same entry in the cache.
---@param defines table?
---@return string[]
local function define_list(defines)
  local list = {}
  for name, value in pairs(defines or {}) do
    if math.type(name) == "integer" then
      errors.check_type(value, "string", "a define without a name")
      list[#list + 1] = value
    elseif type(name) ~= "string" or not name:find "^[%a_][%w_]*%f[^%w_]" then
      errors.raise("'%s' cannot be the name of a macro", tostring(name))
    elseif type(value) == "boolean" then
      list[#list + 1] = value and name or nil
    else
      errors.check_type(value, "string or number or boolean", "the value of " .. name)
      local is_exact = math.type(value) ~= "float" or tonumber(tostring(value)) == value
      list[#list + 1] = ("%s=%s"):format(name, is_exact and value or ("%.17g"):format(value))
    end
  end
  table.sort(list)
  return list
end

---@param flags string|string[]|nil
---@return string[]
local function flag_list(flags)
  if type(flags) ~= "string" then return list_of(flags, "flags") end
  local list = {}
  for flag in flags:gmatch "%S+" do
    list[#list + 1] = flag
  end
  return list
end

---@param options lunawarp.CompileOptions?
---@return lunawarp.CompileOptions
function modules.check_options(options)
  return errors.check_options(options, OPTION_TYPES)
end

---@alias lunawarp.SourceInput { name: string, text: string?, first_line: integer? } a file, unless it has a text

---What native.compile takes.
---@param inputs lunawarp.SourceInput[]
---@param options lunawarp.CompileOptions?
---@return table
function modules.request(inputs, options)
  options = modules.check_options(options)
  local include = list_of(options.include, "include")
  for position, folder in ipairs(include) do
    include[position] = paths.resolve(folder)
  end
  if inputs[1] and inputs[1].text and not options.sandbox then
    local beside = paths.search_folders()
    table.move(beside, 1, #beside, #include + 1, include)
  end
  include[#include + 1] = native.resources .. "/kernels/include"
  local is_debug = options.debug
  if is_debug == nil or settings.is_debugged then is_debug = settings.debug end
  return {
    inputs = inputs,
    defines = define_list(options.defines),
    include = include,
    flags = flag_list(options.flags),
    names = list_of(options.names, "names"),
    debug = is_debug,
    compiler = options.compiler,
    sandbox = options.sandbox,
    accept_shortfall = options.accept_shortfall or settings.accept_shortfall,
    time_limit = options.time_limit,
  }
end

local told = {}

---A log may begin with a note of ours, which is shown once.
---@param request table
---@return lunawarp.Module
local function compile(request)
  local module = native.compile(request)
  modules.alive[module], modules.has_compiled = true, true
  local note = module.log:match "^note: [^\n]*\n"
  if note and not told[note] then
    told[note] = true
    io.stderr:write("lunawarp: ", note)
  end
  return module
end

---@param source string CUDA source, or PTX
---@param options lunawarp.CompileOptions?
---@return lunawarp.Module
function modules.compile(source, options)
  errors.check_type(source, "string", "the source")
  if source:find "^[^\n{};]+%.cu$" or source:find "^[^\n{};]+%.ptx$" then
    errors.raise("'%s' looks like a file's name, but source is expected here; gpu.load reads files", source)
  end
  local name, first_line = inline_source.locate(source)
  return compile(modules.request({ { name = name, text = source, first_line = first_line } }, options))
end

---@param files string|string[] a .cu, .ptx or .cubin file, or several source files
---@param options lunawarp.CompileOptions?
---@return lunawarp.Module
function modules.load(files, options)
  errors.check_type(files, "string or table", "the path")
  local inputs = {}
  for position, path in ipairs(list_of(files, "the paths")) do
    if path:find "\n" then errors.raise "this looks like source, but gpu.load takes a path; use gpu.compile" end
    inputs[position] = { name = paths.resolve(path) }
  end
  return compile(modules.request(inputs, options))
end

---@param source string
---@param options lunawarp.CompileOptions?
---@return lunawarp.Kernel
function modules.kernel(source, options)
  local module = modules.compile(source, options)
  local names = module:kernels()
  if #names == 0 then
    errors.raise 'the source has no kernel; mark it __global__, and for a template give {names = {"f<float>"}}'
  elseif #names > 1 then
    errors.raise("gpu.kernel needs source with one kernel, but this has %d (%s); use gpu.compile(source):kernel(name)",
      #names, table.concat(names, ", "))
  end
  return module:kernel(names[1])
end

return modules
