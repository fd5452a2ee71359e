-- The folder that a project's build takes for the CUDA toolkit. It has lunawarp's nvcc, the real headers, and linker
-- scripts under the names of NVIDIA's libraries, which lead to the stand-ins. It also has the host's compilers and
-- linker, with our libraries first on their path, since Makefiles name /usr/local/cuda/lib64 outright.
--
-- CMake remembers these paths, so the folder lives in the cache, and its programs need nothing from the environment.
local errors = require "lunawarp.util.errors"
local json = require "dkjson"
local lfs = require "lfs"
local native = require "lunawarp.native"
local paths = require "lunawarp.util.paths"

local toolkit_folder = {}

toolkit_folder.OWN_HEADERS = native.resources .. "/kernels/include"

local NAME_PREFIX, NAME_DIGITS = "lunawarp-cuda-", 12
local SANITIZERS = { "-fsanitize=address", "-fsanitize=undefined", "-fno-sanitize-recover=all" }

local STAND_IN = native.resources .. "/liblunawarp-cudart.so"

---All of these lead to the stand-in. linker.lua sees to the functions that it lacks.
local LIBRARIES = {
  "cudart", "cublas", "cublasLt", "curand", "cuda", "cudadevrt", "culibos", "cufft", "cufftw", "cusparse", "cusolver",
  "cudnn", "nccl", "nvrtc", "nvJitLink", "nvidia-ml", "nvToolsExt", "cupti",
}

local START = '#!/bin/bash\nbin=$(dirname "$(readlink -f "$0")")\nPATH=${PATH//"$bin:"/}\n'

-- Makefiles often name /usr/local/cuda/bin/nvcc outright. So make has its shell read each recipe through this script,
-- which puts ours in the place of any nvcc that is named by its path.
local RECIPE = [[
case $1 in */bin/nvcc*)
  set -- "$(printf %s "$1" | sed -E "s#(^|[[:space:]\"'=;&|(])/[^[:space:]\"']*/bin/nvcc\b#\1${0%/*}/bin/nvcc#g")"
esac
exec /proc/self/exe -c "$1" sh
]]

-- The headers that a project names outright may be of another version than the stand-in.
local COMPILER = START .. [[
shopt -s extglob
set -- "${@/%\/usr\/local\/cuda?(-+([0-9.]))\/include?(\/)/"${bin%/*}/include"}"
]]

local LD = [[
set -- "-L${bin%/*}/lib64" "$@"
{ log=$(ld "$@" 2>&1 >&3); } 3>&1 && { printf %s "${log:+$log$'\n'}" >&2; exit 0; }
]]

-- make splits that variable at spaces.
local MAKE = [[
make=$(type -P make)
PATH=$bin:$PATH
case $bin in *[!A-Za-z0-9_./-]*) exec "$make" "$@" ;; esac
exec env .SHELLFLAGS="${bin%/*}/recipe" MAKE="$bin/make" "$make" "$@"
]]

---@param word string
---@return string
local function quoted(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---PATH, without any folder that is one of these.
---@return string
function toolkit_folder.path_without_ours()
  local kept = {}
  for folder in (os.getenv "PATH" or "/usr/bin:/bin"):gmatch "[^:]+" do
    if not folder:find(NAME_PREFIX, 1, true) then kept[#kept + 1] = folder end
  end
  return table.concat(kept, ":")
end

---@param name string
---@return string? path without links
function toolkit_folder.find_program(name)
  for folder in toolkit_folder.path_without_ours():gmatch "[^:]+" do
    if lfs.attributes(folder .. "/" .. name, "mode") == "file" then return paths.absolute(folder .. "/" .. name) end
  end
end

---@param device lunawarp.Device
---@return string
local function target_text(device)
  return ("%d%d %s"):format(device.major, device.minor, device.spec)
end

---The end of a script, which has lunawarp play a tool's part.
---@param device lunawarp.Device
---@param tool "nvcc"|"ld"
---@return string
local function hand_over(device, tool)
  local lines = { ("export LUNAWARP_TARGET=${LUNAWARP_TARGET:-%s}"):format(quoted(target_text(device))) }
  local variables = {
    LUNAWARP_TOOLKIT = native.toolkit().root,
    LUNAWARP_LUA_PATH = os.getenv "LUNAWARP_LUA_PATH",
    LUNAWARP_LUA_CPATH = os.getenv "LUNAWARP_LUA_CPATH",
  }
  for _, name in ipairs(errors.names_of(variables)) do
    lines[#lines + 1] = ("export %s=%s"):format(name, quoted(variables[name]))
  end
  lines[#lines + 1] = ('exec %s exec --as-%s="${bin%%/*}" -- "$@"\n'):format(quoted(native.executable), tool)
  return table.concat(lines, "\n")
end

---@param device lunawarp.Device
---@return table<string, string> scripts by their paths in the folder
local function programs(device)
  local scripts = {
    ["bin/nvcc"] = COMPILER .. hand_over(device, "nvcc"),
    ["bin/__nvcc_device_query"] = ("#!/bin/sh\nprintf %d%d\n"):format(device.major, device.minor),
    ["bin/ld"] = START .. LD .. hand_over(device, "ld"),
    ["bin/make"] = toolkit_folder.find_program "make" and START .. MAKE,
    recipe = RECIPE,
  }
  scripts["bin/gmake"] = scripts["bin/make"]
  local headers = native.toolkit().include == "/usr/include" and ""
    or '-isystem "${bin%/*}/include" -isystem "${bin%/*}/include/cccl" '
  local portable = native.portable_flags.host_compiler:gsub("\n", " ")
  for _, name in ipairs { "cc", "c++", "gcc", "g++", "clang", "clang++" } do
    local real = toolkit_folder.find_program(name)
    -- Findings in host code need its lines and variables.
    local debugging = (name .. (real or "")):find "clang" and "-gline-tables-only -Qunused-arguments"
      or "-g -fstack-reuse=named_vars"
    scripts["bin/" .. name] = real
      and ('%sexec %s %s %s%s"-B${bin%%/*}/linker" "-L${bin%%/*}/lib64" $LUNAWARP_HOST_FLAGS "$@"\n')
        :format(COMPILER, name, debugging, portable, headers)
  end
  return scripts
end

---@param files table<string, string>
---@param version string the toolkit's
local function add_libraries(files, version)
  -- The layout of cudaDeviceProp, among much else, changes with the major version.
  if not (paths.read(STAND_IN) or ""):find("lunawarp's runtime for CUDA " .. version:match "%d+", 1, true) then
    errors.raise("host code cannot be built with CUDA %s, since lunawarp was built with another major version; set " ..
      "LUNAWARP_TOOLKIT to a toolkit of that version", version)
  end
  for _, name in ipairs(LIBRARIES) do
    for _, ending in ipairs { ".so", ".a", "_static.a" } do
      files["lib64/lib" .. name .. ending] = ('INPUT("%s")\n'):format(STAND_IN)
    end
  end
end

---@param folder string
---@param files table<string, string>
---@param links table<string, string>
local function lay_out(folder, files, links)
  for _, name in ipairs { "", "/bin", "/lib64", "/linker" } do
    native.make_folder(folder .. name)
    native.set_mode(folder .. name, "755")
  end
  for name, contents in pairs(files) do
    native.replace_file(folder .. "/" .. name, contents)
    native.set_mode(folder .. "/" .. name, name:find "^bin/" and "755" or "644")
  end
  for name, target in pairs(links) do
    assert(lfs.link(target, folder .. "/" .. name, true))
  end
end

---Makes it, unless it is there. Its name follows from what it holds.
---@param parent string
---@param device lunawarp.Device
---@return string path
function toolkit_folder.make(parent, device)
  local toolkit, problem = native.toolkit()
  if not toolkit then errors.raise("%s", problem) end
  if not toolkit.nvcc then errors.raise("the CUDA toolkit in %s lacks nvcc; install it", toolkit.root) end
  local files = programs(device)
  add_libraries(files, toolkit.version)
  local links = {
    include = toolkit.include,
    nvvm = toolkit.root .. "/nvvm",
    lib = "lib64",
    ["lib64/stubs"] = ".",
    ["linker/ld"] = "../bin/ld", -- alone in a folder, in which compilers look for their parts
  }
  if not paths.exists(links.nvvm) then links.nvvm = nil end
  files["version.txt"] = ("CUDA Version %s\n"):format(toolkit.version)

  local contents = { toolkit.include }
  for _, name in ipairs(errors.names_of(files)) do
    contents[#contents + 1] = name .. "\0" .. files[name]
  end
  native.make_folder(parent)
  local digest = native.digest(table.concat(contents)):sub(1, NAME_DIGITS)
  local folder = ("%s/%s%s"):format(paths.absolute(parent), NAME_PREFIX, digest)
  if paths.exists(folder .. "/bin/nvcc") then return folder end
  local draft = ("%s.%x"):format(folder, math.random(0))
  local _ <close> = setmetatable({}, { __close = function() native.remove_folder(draft) end })
  lay_out(draft, files, links)
  if not paths.exists(folder .. "/bin/nvcc") then native.remove_folder(folder) end -- what a cleaner has left of it
  os.rename(draft, folder) -- another process may have been quicker
  return folder
end

---@class lunawarp.exec.Extras what is added to every compilation
---@field flags string[] for nvcc
---@field sanitize boolean?
---@field device lunawarp.Device? to compile for, whichever folder's nvcc the build has remembered

---The variables by which builds find a toolkit.
---@param folder string
---@param extras lunawarp.exec.Extras
---@return table<string, string>
function toolkit_folder.environment(folder, extras)
  local flags = { table.unpack(extras.flags) }
  if extras.sanitize then flags[#flags + 1] = "--compiler-options=" .. table.concat(SANITIZERS, ",") end
  local environment = {
    PATH = folder .. "/bin:" .. toolkit_folder.path_without_ours(),
    CUDACXX = folder .. "/bin/nvcc",
    LUNAWARP_TOOLKIT = native.toolkit().root, -- lunawarp itself must go on finding the real one
    LUNAWARP_TARGET = extras.device and target_text(extras.device),
    LUNAWARP_NVCC_FLAGS = json.encode(flags) --[[@as string]],
    LUNAWARP_HOST_FLAGS = extras.sanitize and table.concat(SANITIZERS, " ") or "",
  }
  for _, name in ipairs { "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_INSTALL_PATH", "CUDAToolkit_ROOT" } do
    environment[name] = folder
  end
  return environment
end

---In nvcc: what to compile for. The device is not opened, which confined code could not do.
---@return integer architecture
---@return string spec
function toolkit_folder.target()
  local architecture, spec = (os.getenv "LUNAWARP_TARGET" or ""):match "^(%d+) (.*)$"
  return math.tointeger(architecture) or errors.raise "this nvcc must be run through its script" --[[@as integer]], spec
end

---In nvcc: the flags that `environment` was given.
---@return string[]
function toolkit_folder.added_flags()
  return json.decode(os.getenv "LUNAWARP_NVCC_FLAGS" or "") --[[@as string[]?]] or {}
end

return toolkit_folder
