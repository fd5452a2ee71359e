local lfs = require "lfs"
local native = require "lunawarp.native"
local support = require "tests.support"

local COMPILE = "require 'lunawarp'.compile '__global__ void k() {}'"
local SHOW = "local toolkit = require 'lunawarp.native'.toolkit(); io.write(toolkit.version, ' ', toolkit.nvrtc)"

--- A toolkit of which only the files' names are real.
local function mock_toolkit(version, include, library)
  local root = support.scratch()
  support.write(("%s/%s/cuda.h"):format(root, include), ("#define CUDA_VERSION %d\n"):format(version))
  support.write(("%s/%s/libnvrtc.so.%d"):format(root, library, version // 1000), "")
  return root
end

local function run(code, env, device)
  return support.lunawarp({ "--device", device or "sim", "-e", code }, { env = env })
end

describe("the toolkit #quick", function()
  it("is found in each layout", function()
    local target = lfs.attributes "/lib/ld-linux-aarch64.so.1" and "targets/sbsa-linux" or "targets/x86_64-linux"
    local layouts = { { "include", "lib64" }, { "include", "lib" }, { target .. "/include", target .. "/lib" } }
    for _, layout in ipairs(layouts) do
      local root = mock_toolkit(12040, layout[1], layout[2])
      support.contains(run(SHOW, { LUNAWARP_TOOLKIT = root }).stdout, "12.4 ", layout[2] .. "/libnvrtc.so.12")
    end
  end)

  it("is taken from CUDA_HOME only if one is there", function()
    local root = mock_toolkit(12010, "include", "lib")
    support.contains(run(SHOW, { LUNAWARP_TOOLKIT = "", CUDA_HOME = root }).stdout, "12.1 ")
    assert.equal(0, run(COMPILE, { LUNAWARP_TOOLKIT = "", CUDA_HOME = support.scratch() }).status)
  end)

  it("is not sought elsewhere when LUNAWARP_TOOLKIT is wrong", function()
    local cases = {
      [support.scratch() .. "/gone"] = "does not exist",
      [support.scratch()] = "has no include/cuda.h",
      [mock_toolkit(11080, "include", "lib")] = "is CUDA 11.8",
    }
    for root, problem in pairs(cases) do
      support.contains(run(COMPILE, { LUNAWARP_TOOLKIT = root }).stderr, "no CUDA toolkit", root, problem)
    end
  end)

  it("says which version a target needs", function()
    local env = { LUNAWARP_TOOLKIT = mock_toolkit(12040, "include", "lib") }
    support.contains(run(COMPILE, env, "sim:rtx5090").stderr, "CUDA 12.4", "sm_120", "CUDA 12.8 or later")
  end)

  it("is blamed, and not the source, when NVRTC lacks its builtins", function()
    local root = mock_toolkit(12040, "include", "lib")
    local source = support.write(root .. "/nvrtc.c", [[
      #include <string.h>
      static const char text[] = "nvrtc: error: failed to open libnvrtc-builtins.so.12.4.";
      int nvrtcCreateProgram(const void **program) { *program = text; return 0; }
      int nvrtcVersion(int *major, int *minor) { *major = 12, *minor = 4; return 0; }
      int nvrtcCompileProgram(void) { return 7; }
      int nvrtcGetProgramLogSize(void *program, size_t *size) { *size = sizeof text; return 0; }
      int nvrtcGetProgramLog(void *program, char *log) { strcpy(log, text); return 0; }
      #define FAILS(name) int nvrtc##name(void) { return 4; }
      FAILS(DestroyProgram) FAILS(GetLoweredName) FAILS(GetErrorString) FAILS(AddNameExpression)
      FAILS(GetPTXSize) FAILS(GetPTX) FAILS(GetCUBINSize) FAILS(GetCUBIN)
    ]])
    assert.equal(0, support.run { "cc", "-shared", "-fPIC", "-o", root .. "/lib/libnvrtc.so.12", source }.status)
    support.contains(run(COMPILE, { LUNAWARP_TOOLKIT = root }).stderr, "reinstall the toolkit", "failed to open")
  end)

  it("is not needed for the kernels that the build compiled", function()
    local compiled = native.resources .. "/compiled/add.sm_90.module"
    if not lfs.attributes(compiled) then return pending "built without sm_90" end
    assert.equal(0, run("require 'lunawarp'.builtin 'add'", { LUNAWARP_TOOLKIT = support.scratch() }).status)
  end)
end)
