local native = require "lunawarp.native"
local support = require "tests.support"

local contains = support.contains
local CAN_CONFINE = not native.protections().shortfalls[1]

local function doctor(env)
  env.LD_LIBRARY_PATH = support.mock_libraries
  return support.lunawarp({ "doctor" }, { env = env })
end

--- A script in a folder that a confined child's own user may enter.
local function host_compiler(body)
  local folder = support.scratch()
  native.set_mode(folder, "755")
  native.set_mode(support.write(folder .. "/my-g++", "#!/bin/sh\n" .. body .. "\n"), "755")
  return folder
end

describe("lunawarp doctor", function()
  it("passes a machine that has no GPU", function()
    local result = doctor { MOCK_CUDA_GPUS = 0 }
    contains(result.stdout, "ok       kernel", "ok       program", "skipped  GPU")
    assert.equal(CAN_CONFINE, result.stdout:find "ok +confinement" ~= nil, result.stdout)
    assert.equal(CAN_CONFINE and native.toolkit().nvdisasm and 0 or 1, result.status)
  end)

  it("names each failure with its remedy, and goes on", function()
    local result = doctor { NVCC_CCBIN = host_compiler "exit 1" .. "/my-g++", MOCK_CUDA_MAJOR = 3, MOCK_CUDA_GPUS = 2,
      LUNAWARP_WITHOUT = "seccomp" }
    assert.equal(1, result.status)
    contains(result.stdout, "ok       kernel", "FAILED   program", "NVCC_CCBIN names", "FAILED   GPU 0", "sm_30",
      "FAILED   confinement", "--accept-shortfall")
    assert.matches("FAILED +GPU 1 +the trial gave a wrong result", result.stdout) -- the mock runs no code
  end)

  it("tries nothing that needs a toolkit where there is none", function()
    local result = doctor { LUNAWARP_TOOLKIT = support.scratch(), MOCK_CUDA_VERSION = 11040 }
    assert.equal(1, result.status)
    contains(result.stdout, "FAILED   toolkit", "has no include/cuda.h", "skipped  program", "FAILED   GPU", "too old")
  end)
end)

describe("NVCC_CCBIN", function()
  if not CAN_CONFINE then return pending "holds in confinement (this machine cannot confine)" end

  it("holds in confinement, and opens nothing beside the compiler", function()
    local folder = host_compiler [[
      test -e "${0%/*}/secret" && cat "${0%/*}/secret" 2>/dev/null >&2 && exit 1
      exec g++ -DCHOSEN=7 "$@"]]
    support.write(folder .. "/secret", "the answers")
    local program = support.write(support.scratch() .. "/chosen.cu", "int main() { return CHOSEN; }\n")
    local env = { NVCC_CCBIN = "my-g++", PATH = folder .. ":" .. os.getenv "PATH" }
    local result = support.lunawarp({ "--device", "sim", "--sandbox", program }, { env = env })
    assert.equal(7, result.status, result.stderr)
  end)

  it("may be conda's, which gets its C library but not the rest of its environment", function()
    local folder = host_compiler [[
      cat "${0%/*}/../share/secret" 2>/dev/null >&2 && exit 1
      exec /usr/bin/g++ -I"${0%/*}/../x86_64-conda-linux-gnu/sysroot" "$@"]]
    local compiler = folder .. "/bin/x86_64-conda-linux-gnu-g++"
    native.set_mode(support.write(compiler, support.read(folder .. "/my-g++")), "755")
    support.write(folder .. "/x86_64-conda-linux-gnu/sysroot/chosen.h", "#define CHOSEN 7\n")
    support.write(folder .. "/share/secret", "the answers")
    local program = support.write(support.scratch() .. "/conda.cu",
      "#include <chosen.h>\nint main() { return CHOSEN; }\n")
    local result = support.lunawarp({ "--device", "sim", "--sandbox", program }, { env = { NVCC_CCBIN = compiler } })
    assert.equal(7, result.status, result.stderr)
  end)
end)
