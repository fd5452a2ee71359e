-- The nvcc of `lunawarp exec`. NVIDIA's does the compiling, where the files lie and with the project's own flags, so
-- that headers, macros and dependency files come out as they would. This one takes a command apart into steps, has each
-- compile for the device, and puts a record into every CUDA object; see objects.lua.
local errors = require "lunawarp.util.errors"
local exit_status = require "lunawarp.cli.exit_status"
local folders = require "lunawarp.lab.exercise.folders"
local lfs = require "lfs"
local native = require "lunawarp.native"
local nvcc_words = require "lunawarp.host.exec.nvcc_words"
local objects = require "lunawarp.host.exec.objects"
local paths = require "lunawarp.util.paths"
local toolkit_folder = require "lunawarp.host.exec.toolkit_folder"

local nvcc = {}

-- Groups of options, by their short names.
local TARGETS = "arch code gencode dlto lto gen-opt-lto"
local STEPS = "c dc dw dlink link lib run"
local WITHOUT_OBJECTS = "E M MM cuda ptx cubin fatbin optix-ir ltoir dryrun clean V h fdevice-syntax-only"
local PLACES = "o odir keep keep-dir save-temps"
local FOR_SOURCE = "x rdc MD MMD MP MF MT"
local FOR_TYPES = "std expt-relaxed-constexpr extended-lambda expt-extended-lambda isystem"

local STOPPED = {} -- raised once a step has failed, and has said why

---@class lunawarp.exec.Run
---@field words lunawarp.exec.Words
---@field device string its spec
---@field architecture integer
---@field toolkit string the folder that stands for the toolkit
---@field target string the option that chooses the architecture
---@field scratch string
---@field status integer?

---@param ... string|string[]
---@return string[]
local function joined(...)
  local words = {}
  for _, part in ipairs { ... } do
    part = type(part) == "table" and part or { part }
    table.move(part, 1, #part, #words + 1, words)
  end
  return words
end

---@param run lunawarp.exec.Run
---@param name string
---@param flags string[]?
---@return table request as for native.compile
local function request_for(run, name, flags)
  return { inputs = { { name = name } }, flags = joined(run.target, flags or {}) }
end

---A project names its author's GPU, which need not be ours.
---@param words lunawarp.exec.Words
---@param architecture integer
---@return string
local function choose_target(words, architecture)
  local request = { inputs = { { name = "nvcc" } }, flags = words:select("arch gencode", true) }
  local ok, code = errors.catch(native.choose_code, architecture, request)
  if not ok and code.cause ~= "unsupported" then errors.raise("%s", code.message) end
  request.flags = {}
  return "--generate-code=" .. (ok and code or native.choose_code(architecture, request))
end

---@param purpose "nvcc"|"with_stand_in"
---@return string[]
local function portable_flags(purpose)
  local flags = {}
  for flag in native.portable_flags[purpose]:gmatch "[^\n]+" do
    flags[#flags + 1] = flag
  end
  return flags
end

---@param run lunawarp.exec.Run
---@param words string[]
---@return lunawarp.ProcessResult
local function run_nvidias(run, words)
  local command = joined(paths.absolute(native.toolkit().nvcc), "--Wno-deprecated-gpu-targets", portable_flags "nvcc",
    words) --[[@as table]]
  command.environment = { PATH = toolkit_folder.path_without_ours(), COMPILER_PATH = run.toolkit .. "/linker" }
  local result = native.run(command)
  if result.stderr:find "Failed to preprocess host compiler properties" then
    result.stderr = result.stderr .. "lunawarp: nvcc cannot run its host compiler; `lunawarp doctor` tells what to do\n"
  end
  -- Build systems learn from --verbose where the toolkit and its libraries are.
  local libraries = result.stderr:match "#%$ LIBRARIES= *([^\n]*[^\n ])"
  if libraries then
    local ours = ('"-L%s/lib64"'):format(run.toolkit):gsub("%%", "%%%%")
    result.stderr = result.stderr:gsub(libraries:gsub("%p", "%%%0"), ours)
      :gsub("(#%$ TOP=)[^\n]*", function(start) return start .. run.toolkit end)
  end
  return result
end

---Shows what a step has printed, and stops if it failed.
---@param run lunawarp.exec.Run
---@param result lunawarp.ProcessResult
local function conclude(run, result)
  io.stdout:write(result.stdout)
  io.stdout:flush()
  io.stderr:write(result.stderr)
  if result.exit_code == 0 then return end
  run.status = result.exit_code or exit_status.FAILURE
  error(STOPPED)
end

---@param run lunawarp.exec.Run
---@param words string[] start with the name of a program
---@param folder string?
local function run_tool(run, words, folder)
  local command = joined("/usr/bin/env", words) --[[@as table]]
  command.folder, command.environment = folder, { PATH = toolkit_folder.path_without_ours() }
  conclude(run, native.run(command))
end

---@param run lunawarp.exec.Run
---@param path string
---@return "cu"|"host"|nil
local function language_of(run, path)
  local named = run.words:value "x"
  if path:find "%.[oa]$" or path:find "%.so[.%d]*$" or path:find "%.obj$" then return nil end
  if named == "cu" or not named and path:find "%.cu$" then return "cu" end
  return (named or paths.is_source(path)) and "host" or nil
end

---@param path string
---@return string
local function object_name(path)
  return path:match "[^/]*$":gsub("%.[^.]*$", "") .. ".o"
end

---@param run lunawarp.exec.Run
---@param default string
---@return string
local function output_path(run, default)
  local path, folder = run.words:value "o" or default, run.words:value "odir"
  return folder and not path:find "^/" and folder .. "/" .. path or path
end

---@param folder string
---@param extension string
---@return string contents empty if nvcc has kept no such file
local function kept(folder, extension)
  for name in lfs.dir(folder) do
    if name:sub(-#extension) == extension then return folders.read(folder .. "/" .. name) end
  end
  return ""
end

---Those that can go to lunawarp's own runs of the compilers.
---@param words string[]
---@return string[]
local function plain(words)
  return table.concat(words):find "[^%w_+=,.:/ -]" and {} or words
end

---@param root string?
---@param path string
---@return string
local function named_from(root, path)
  if not root or not paths.exists(path) then return path end
  path = paths.absolute(path)
  if path == root then return "." end
  return path:sub(1, #root + 1) == root .. "/" and path:sub(#root + 2) or path
end

---@param run lunawarp.exec.Run
---@param source string
---@param folder string with what nvcc has kept
---@param log string
---@param is_relocatable boolean
---@return string module
local function describe(run, source, folder, log, is_relocatable)
  local words, here = run.words, lfs.currentdir()
  local root = os.getenv "LUNAWARP_SOURCE_ROOT" -- a lab's folder, which findings are not to name
  source = named_from(root, source)
  local request = request_for(run, source,
    joined(plain(words:select(FOR_TYPES, true)), words:select("D", true), "-rdc=" .. tostring(is_relocatable)))
  request.include = joined(words:values "I", toolkit_folder.OWN_HEADERS)
  for position, path in ipairs(request.include) do
    request.include[position] = named_from(root, path)
  end
  local _ <close> = paths.enter(root or here)
  local function attempt()
    return native.describe_object(run.architecture, request, here, kept(folder, ".ptx"), log,
      is_relocatable and "" or kept(folder, ".cubin"))
  end
  local ok, module = errors.catch(attempt)
  if ok then return module end
  -- A library of headers may be more than a module can hold, and nvcc takes macros that we do not.
  request = request_for(run, source)
  return attempt()
end

---@param run lunawarp.exec.Run
---@param module string
---@param unit string
---@return string
local function record_of(run, module, unit)
  return objects.encode {
    module = module,
    unit = unit,
    assembler_flags = table.concat(plain(run.words:select("maxrregcount fmad Xptxas", true)), " "),
    device = run.device,
    architecture = run.architecture,
  }
end

---As for a whole program: lines are always known, and variables unless they are among the many types of Thrust and CUB.
---@param run lunawarp.exec.Run
---@param source string
---@return string
local function host_flags(run, source)
  local text = paths.read(source) or ""
  local lacks_variables = text:find "<thrust/" or text:find "<cub/"
    or table.concat(run.words:select("Xcompiler", true)):find "sanitize" or (run.words:value "ccbin" or ""):find "clang"
  return "--compiler-options=-fno-lto," .. (lacks_variables and "-g1" or "-g,-fstack-reuse=named_vars")
end

---@param run lunawarp.exec.Run
---@param source string
---@param result lunawarp.ProcessResult
local function tidy_log(run, source, result)
  if result.exit_code ~= 0 then
    local message, replaces_log = native.explain_log(run.architecture, request_for(run, source), result.stderr, false)
    if replaces_log then result.stderr = message .. "\n" end
  end
  local wants_resources = run.words:last "res-usage" or table.concat(run.words:values "Xptxas", " "):find "%-v"
  if not wants_resources then
    result.stderr = result.stderr:gsub("ptxas info[^\n]*\n", ""):gsub(" *%d+ bytes stack frame[^\n]*\n", "")
  end
end

---@param run lunawarp.exec.Run
---@param folder string
local function keep_if_asked(run, folder)
  if not run.words:last "keep save-temps" then return end
  folders.write_tree(run.words:value "keep-dir" or ".", folders.read_tree(folder))
end

---@param run lunawarp.exec.Run
---@param source string
---@param object string
local function compile(run, source, object)
  local words = run.words
  local folder <close> = folders.temporary()
  local is_relocatable = words:last "dc" ~= nil or words:value "rdc" == "true" and not words:last "dw"
  local result = run_nvidias(run, joined(
    words:select(("input rdc run-args lineinfo %s %s %s"):format(TARGETS, STEPS, PLACES), false),
    run.target, words:last "G" and {} or "--generate-line-info", host_flags(run, source), "--ptxas-options=--verbose",
    language_of(run, source) == "cu" and portable_flags "with_stand_in" or {},
    "-I", toolkit_folder.OWN_HEADERS, "--keep", "--keep-dir", folder.path,
    is_relocatable and "--device-c" or "--compile", source, "-o", object))
  local log = result.stderr
  tidy_log(run, source, result)
  keep_if_asked(run, folder.path)
  conclude(run, result)
  if language_of(run, source) ~= "cu" or lfs.attributes(object, "mode") ~= "file" then return end

  local is_done = false -- make must not take an object without its record for up to date
  local _ <close> = setmetatable({}, { __close = function() return is_done or os.remove(object) end })
  local unit = is_relocatable and kept(folder.path, ".module_id"):match "%S+" or ""
  local record = folder.path .. "/record"
  native.replace_file(record, record_of(run, describe(run, source, folder.path, log, is_relocatable), unit))
  run_tool(run, joined("objcopy", objects.objcopy_words(record, is_relocatable), "--", object))
  is_done = true
end

---The objects and archives of a link, those of -l included.
---@param words lunawarp.exec.Words
---@return string[]
local function linked_files(words)
  local files = {}
  for _, word in ipairs(joined(words:select("input", true), words:values "Xlinker")) do
    if not word:find "%.so[.%d]*$" and folders.is_file(word) then files[#files + 1] = word end
  end
  local searched = words:values "L"
  for folder in (os.getenv "LIBRARY_PATH" or ""):gmatch "[^:]+" do
    searched[#searched + 1] = folder
  end
  for _, name in ipairs(words:values "l") do
    for _, folder in ipairs(searched) do
      local path = ("%s/%s"):format(folder, name:match "^:(.*)" or ("lib%s.a"):format(name))
      if folders.is_file(path) then
        files[#files + 1] = path
        break
      end
    end
  end
  return files
end

---@param run lunawarp.exec.Run
---@param object string
---@param is_required boolean made even if nothing is relocatable
---@return boolean made
local function link_device_code(run, object, is_required)
  local units, modules, inputs, flags, seen = {}, {}, {}, {}, {}
  for _, path in ipairs(linked_files(run.words)) do
    for _, record in ipairs(objects.records(folders.read(path))) do
      if record.unit:find "^[%w_]+$" and not seen[record.unit] then
        seen[record.unit], flags[1] = true, record.assembler_flags ~= "" and record.assembler_flags or flags[1]
        units[#units + 1], modules[#modules + 1], inputs[#inputs + 1] = record.unit, record.module, { name = path }
      end
    end
  end
  if not units[1] and not is_required then return false end
  if units[1] then
    local module = native.link_objects(run.architecture, { inputs = inputs, flags = flags }, modules)
    native.replace_file(run.scratch .. "/record", record_of(run, module, ""))
  end
  native.replace_file(run.scratch .. "/link.c", objects.device_link_source(units, "record"))
  run_tool(run, { "gcc", "-c", "-fPIC", "link.c" }, run.scratch)
  native.replace_file(object, folders.read(run.scratch .. "/link.o"))
  return true
end

---@param run lunawarp.exec.Run
local function link(run)
  local words, device_object = run.words, run.scratch .. "/device-link.o"
  local is_library = words:last "lib" ~= nil
  local has_device_link = not is_library and not words:last "nodlink" and link_device_code(run, device_object, false)
  conclude(run, run_nvidias(run, joined("-L", run.toolkit .. "/lib64", has_device_link and device_object or {},
    words:select(("nodlink keep keep-dir save-temps %s %s"):format(TARGETS, FOR_SOURCE), false), run.target,
    is_library and {} or "--no-device-link")))
end

---@param run lunawarp.exec.Run
local function build(run)
  local words = run.words
  local inputs = words:select("input", true)
  local stops_at_objects = words:last "c dc dw"
  local is_refused = stops_at_objects and inputs[2] and words:last "o" -- NVIDIA's says why
  if not inputs[1] or is_refused or words:last(WITHOUT_OBJECTS) then
    local keeps_target = words:last "ptx cubin fatbin" and words:last(TARGETS) and words:value "arch" ~= "native"
    local result = keeps_target and run_nvidias(run, joined(words:select("", false), "-I", toolkit_folder.OWN_HEADERS))
    if not result or result.stderr:find "Unsupported gpu architecture" then
      result = run_nvidias(run, joined(words:select(TARGETS, false), run.target, "-I", toolkit_folder.OWN_HEADERS))
    end
    return conclude(run, result)
  end

  for position, item in ipairs(words) do
    local path = item.name == "input" and item.value
    if path and not paths.exists(path) then
      return conclude(run, run_nvidias(run, joined(words:select(TARGETS, false), run.target)))
    elseif path and language_of(run, path) and stops_at_objects then
      compile(run, path, output_path(run, object_name(path)))
    elseif path and language_of(run, path) then
      local folder = run.scratch .. "/" .. position
      native.make_folder(folder)
      item.words = { folder .. "/" .. object_name(path) }
      compile(run, path, item.words[1])
    end
  end
  if words:last "dlink" then
    link_device_code(run, output_path(run, "a_dlink.o"), true)
  elseif not stops_at_objects then
    link(run)
  end
end

---@param toolkit string the folder that stands for the toolkit
---@param given string[] nvcc's arguments
---@return integer status
function nvcc.run(toolkit, given)
  local scratch <close> = folders.temporary()
  local words = nvcc_words.read(joined(given, toolkit_folder.added_flags()))
  local architecture, device = toolkit_folder.target()
  ---@type lunawarp.exec.Run
  local run = {
    words = words,
    device = device,
    architecture = architecture,
    toolkit = toolkit,
    target = choose_target(words, architecture),
    scratch = scratch.path,
  }
  local ok, problem = pcall(build, run)
  if not ok and problem ~= STOPPED then error(problem, 0) end
  return run.status or exit_status.SUCCESS
end

return nvcc
