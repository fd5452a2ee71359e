-- The choice of a toolkit, among stand-ins for the installers and for what they would ask the machine.
local lfs = require "lfs"
local native = require "lunawarp.native"
local support = require "tests.support"

local contains = support.contains

local STAND_INS = {
  -- PREFIX VERSION: only the files' names are real. Its nvcc fails if $BROKEN names its version.
  ["make-toolkit"] = [[
    mkdir -p "$1/bin" "$1/include" "$1/lib" && cd "$1"
    echo "#define CUDA_VERSION ${2%.*}0${2#*.}0" >include/cuda.h
    touch include/cublas_v2.h include/curand.h "lib/libnvrtc.so.${2%.*}" "lib/libnvrtc-builtins.so.$2" bin/nvdisasm
    echo "#!/bin/sh
      test \$1 != --version || exec echo 'Cuda compilation tools, release $2, V'
      case \$BROKEN in *$2*) echo 'math.h(7): error: a clash'; exit 1 ;; esac" >bin/nvcc
    chmod +x bin/nvcc]],
  python3 = [[
    while [ $# -gt 0 ] && [ "$1" != --target ]; do shift; done
    [ $# -gt 0 ] || exit 0
    [ -z "$OFFLINE" ] || { echo "no network"; exit 1; }
    [ $# -gt 3 ] || { mkdir -p "$2/nvidia/cu13/bin" && exec touch "$2/nvidia/cu13/bin/nvdisasm"; }
    version=${3#*==} && make-toolkit "$2/nvidia/cu13" "${version%.*}"]],
  micromamba = [[make-toolkit "$5" 12.9]],
  ["g++"] = [[echo "${GCC:-12}"]],
  nvcc = "", -- hides the machine's own
  getconf = [[echo "glibc ${GLIBC:-2.36}"]],
  ["nvidia-smi"] = [[echo "$GPU"]],
}

describe("lunawarp install-toolkit #quick", function()
  local home, wheels, env

  local function run(...) return support.lunawarp({ ... }, { env = env }) end

  --- What it says on a machine of that kind.
  local function install(machine)
    for name, value in pairs(machine) do env[name] = value end
    local result = run "install-toolkit"
    return result.stderr, result.status
  end

  before_each(function()
    home = support.scratch()
    for name, body in pairs(STAND_INS) do
      native.set_mode(support.write(home .. "/bin/" .. name, "#!/bin/sh\n" .. body .. "\n"), "755")
    end
    wheels = home .. "/lunawarp/toolkit/nvidia/cu13"
    env = {
      XDG_DATA_HOME = home, LUNAWARP_TOOLKIT = wheels, NVCC_CCBIN = "", PATH = home .. "/bin:" .. os.getenv "PATH",
    }
  end)

  it("installs one whole or not at all, and only once", function()
    local said, status = install { OFFLINE = "1" }
    assert.same({ 1 }, { status, (lfs.attributes(wheels)) })
    contains(said, "no network")
    contains(install { OFFLINE = "", GPU = "580.65.06, 7.5" }, "CUDA 13.0 in", "will be used")
    contains(run("info").stdout, "CUDA 13.0 in " .. native.real_path(wheels))
    assert.equal(0, select(2, install { OFFLINE = "1" }))
  end)

  for name, machine in pairs { glibc = { GLIBC = "2.43" }, gcc = { GCC = "16" } } do
    it("goes straight to a later toolkit for a new " .. name, function()
      local said = install(machine)
      contains(said, "CUDA 13.4 in", "will be used")
      assert.is_nil(said:find "13%.0")
    end)
  end

  it("replaces one that cannot build a program, and fails if none can", function()
    contains(install { BROKEN = "13.0" }, "error: a clash", "CUDA 13.4 in", "will be used")
    local said, status = install { BROKEN = "13.0 13.4" }
    assert.equal(1, status)
    contains(said, "NVCC_CCBIN")
    assert.is_nil(said:find "installing")
  end)

  for name, change in pairs {
    ["lacks cuBLAS"] = "rm include/cublas_v2.h",
    ["has a later NVRTC"] = "mv lib/libnvrtc-builtins.so.13.0 lib/libnvrtc-builtins.so.13.2",
    ["has a later runtime"] = "echo '#define CUDA_VERSION 13020' >include/cuda.h",
  } do
    it("passes over a set of wheels that " .. name .. ", as the doctor advises", function()
      local packages = home .. "/site-packages/nvidia/cu13"
      local script = '"$0" "$1" 13.0 && cd "$1" && ' .. change
      assert.equal(0, support.run({ "/bin/sh", "-c", script, home .. "/bin/make-toolkit", packages }).status)
      contains(install { LUNAWARP_TOOLKIT = packages }, "some are missing or of another", "CUDA 13.0 is installed")
      contains(run("doctor").stdout, "FAILED   toolkit", "wheels there are missing")
    end)
  end

  for name, gpu in pairs { driver = "550.54.14, 8.6", GPU = "580.65.06, 6.1" } do
    it("takes CUDA 12 for an old " .. name, function()
      contains(install { GPU = gpu }, "CUDA 12.9 is installed", "export LUNAWARP_TOOLKIT=", "toolkit12")
    end)
  end

  it("takes the CUDA 12 on PATH for an old driver, and downloads none", function()
    assert.equal(0, support.run({ home .. "/bin/make-toolkit", home .. "/cuda", "12.5" }).status)
    local said = install { GPU = "550.54.14, 7.5", PATH = home .. "/cuda/bin:" .. env.PATH }
    contains(said, "CUDA 12.5 is installed", "export LUNAWARP_TOOLKIT=", "must be built with it")
    assert.is_nil(said:find "installing CUDA")
  end)

  it("gives up the GPU where CUDA 12 does not suit the system", function()
    contains(install { GPU = "550.54.14, 8.6", BROKEN = "12.9" }, "without the GPU", "CUDA 13.0 in", "will be used")
    assert.is_nil((lfs.attributes(home .. "/lunawarp/toolkit12")))
  end)

  it("adds nvdisasm to a toolkit that lacks only that", function()
    env.LUNAWARP_TOOLKIT = home .. "/cuda"
    assert.equal(0, support.run({ home .. "/bin/make-toolkit", home .. "/cuda", "13.0" }).status)
    os.remove(home .. "/cuda/bin/nvdisasm")
    contains(run("info").stdout, "lacks nvdisasm")
    assert.same({ 0 }, { run("install-toolkit").status, (lfs.attributes(home .. "/lunawarp/toolkit")) })
    contains(run("info", "--json").stdout, "/lunawarp/nvdisasm/nvidia/cu13/bin/nvdisasm")
  end)
end)
