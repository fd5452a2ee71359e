-- lunawarp doctor: tries what a user will need, and says what to do about each thing that fails. Each trial is a
-- lunawarp of its own without the cache, so that neither a crash nor an old success hides anything.
local devices = require "lunawarp.gpu.devices"
local exit_status = require "lunawarp.cli.exit_status"
local native = require "lunawarp.native"
local own_source = require "lunawarp.util.own_source"
local toolkit_folder = require "lunawarp.host.exec.toolkit_folder"

local doctor = {}

local TIME_LIMIT_SECONDS = 300
local SHOWN_LINES = 8
local ANSWER = "42\n"

local KERNEL = [=[
local answer = gpu.kernel "__global__ void answer(int *out) { *out = 42; }"
local out = gpu.zeros("int", 1)
answer(1, 1)(out)
print(out[0])]=]

-- <cmath> is where a toolkit and a newer C library clash.
local PROGRAM = [[
#include <cmath>
#include <iostream>
__global__ void answer(int *out) { *out = 42; }
int main() {
    int *out = nullptr, result = 0;
    cudaMalloc(&out, sizeof result);
    answer<<<1, 1>>>(out);
    cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
    cudaError_t status = cudaGetLastError();
    if (status != cudaSuccess) std::cerr << cudaGetErrorString(status) << "\n";
    cudaFree(out);
    std::cout << result << "\n";
}
]]

local INSTALL = "Run `lunawarp install-toolkit`, which needs no root."

---@class lunawarp.doctor.Verdict
---@field state "ok"|"FAILED"|"skipped"
---@field text string
---@field remedy? string

---@param text string
---@return lunawarp.doctor.Verdict
local function skipped(text) return { state = "skipped", text = text } end

---@param text string
---@param remedy string?
---@return lunawarp.doctor.Verdict
local function failed(text, remedy) return { state = "FAILED", text = text, remedy = remedy } end

---@param words string[] lunawarp's arguments, with which it should print the answer
---@param success string
---@param remedy string
---@return lunawarp.doctor.Verdict
local function try(words, success, remedy)
  local result = native.run {
    native.executable, name = "the trial", time_limit = TIME_LIMIT_SECONDS, environment = { LUNAWARP_CACHE = "off" },
    table.unpack(words),
  }
  if result.exit_code == 0 and result.stdout == ANSWER then return { state = "ok", text = success } end
  local problem = result.message or result.stderr:gsub("^lunawarp: ", "")
  if result.signal and not result.message then
    problem = ("the trial was ended by signal %d\n%s"):format(result.signal, problem)
  elseif not problem:find "%S" then
    problem = "the trial gave a wrong result"
  end
  return failed(problem, remedy)
end

---@return lunawarp.doctor.Verdict
local function check_toolkit()
  local toolkit, why_none = native.toolkit()
  if not toolkit then return failed(why_none) end
  local text = ("CUDA %s in %s"):format(toolkit.version, toolkit.root)
  local script = own_source.path "scripts/lib/toolkit.sh"
  if native.run { "/bin/bash", "-c", '. "$1" && is_whole "$2"', "bash", script, toolkit.root }.exit_code ~= 0 then
    return failed(text .. "\nSome of NVIDIA's wheels there are missing, or of another version than the rest.", INSTALL)
  end
  if toolkit.nvdisasm then return { state = "ok", text = text } end
  return failed(text .. " lacks nvdisasm, which predictions need", INSTALL)
end

---@param path string
---@return lunawarp.doctor.Verdict
local function check_program(path)
  local remedy = "Run `lunawarp install-toolkit`, which installs g++ and a toolkit that suits this system. " ..
    "NVCC_CCBIN names another host compiler."
  local verdict = try({ "--device", "sim", path }, "built, and ran on the simulator", remedy)
  if verdict.state ~= "ok" or toolkit_folder.find_program "readelf" then return verdict end
  return failed("readelf is missing, so findings in host code have no lines", "Install binutils.")
end

---@param ordinal integer
---@param program string? its path, if programs can be built
---@return lunawarp.doctor.Verdict
local function check_gpu(ordinal, program)
  local reason = devices.why_unusable(ordinal)
  if reason then return failed(reason, "Until then, the simulator does the work.") end
  local spec = "cuda:" .. ordinal
  local remedy = "See what nvidia-smi says: the GPU may be full or reserved. Until then, run with --device sim."
  local name = devices.find(spec).name
  local verdict = try({ "--device", spec, "-e", KERNEL }, "a kernel ran on the " .. name, remedy)
  if verdict.state ~= "ok" or not program then return verdict end
  return try({ "--device", spec, program }, "a kernel and a program ran on the " .. name, remedy)
end

---A machine with no driver, or no GPU, is in order. One whose driver does not start is not.
---@param why_none string
---@return lunawarp.doctor.Verdict
local function check_without_gpu(why_none)
  if why_none:find "^no NVIDIA driver" or why_none:find "sees no GPU" then
    return skipped(why_none .. "\nThe simulator needs none.")
  end
  return failed(why_none, "Until then, the simulator does the work.")
end

---@param program string? its path, if programs can be built
---@return lunawarp.doctor.Verdict
local function check_confinement(program)
  local shortfalls = native.protections().shortfalls
  if shortfalls[1] then
    return failed(table.concat(shortfalls, "; "), "Only --sandbox and grading need it. Use a Linux with " ..
      "Landlock and seccomp, or add --accept-shortfall for code that you trust.")
  end
  local remedy = "Confined code must be able to read lunawarp, the toolkit and the host compiler. Keep them in " ..
    "folders that all may read, such as /opt."
  if program then
    return try({ "--device", "sim", "--sandbox", program }, "a program was built and run confined", remedy)
  end
  return try({ "--device", "sim", "--sandbox", "-e", "print(42)" }, "a script ran confined", remedy)
end

---@param name string
---@param verdict lunawarp.doctor.Verdict
local function print_verdict(name, verdict)
  local lines = {}
  for line in verdict.text:gmatch "%S[^\n]*" do
    if #lines < SHOWN_LINES then lines[#lines + 1] = line end
  end
  lines[#lines + 1] = verdict.remedy
  local heading = ("%-8s %-12s "):format(verdict.state, name)
  print(heading .. table.concat(lines, "\n" .. (" "):rep(#heading)))
  io.stdout:flush()
end

---@param parser table
function doctor.configure(parser)
  parser:usage "Usage: lunawarp doctor"
  parser:epilog "The status is 1 if anything failed. To have no GPU is no failure."
end

---@return integer status
function doctor.run()
  local status = exit_status.SUCCESS
  ---@param name string
  ---@param verdict lunawarp.doctor.Verdict
  ---@return boolean is_ok
  local function report(name, verdict)
    print_verdict(name, verdict)
    if verdict.state == "FAILED" then status = exit_status.FAILURE end
    return verdict.state == "ok"
  end

  local folder = native.make_scratch()
  local _ <close> = setmetatable({}, { __close = function() native.remove_folder(folder) end })
  ---@type string?
  local program
  report("toolkit", check_toolkit())
  if native.toolkit() then
    report("kernel", try({ "--device", "sim", "-e", KERNEL }, "compiled, and ran on the simulator", INSTALL))
    local path = folder .. "/doctor.cu"
    local file = assert(io.open(path, "w"))
    assert(file:write(PROGRAM))
    assert(file:close())
    if report("program", check_program(path)) then program = path end
  else
    report("kernel", skipped "it needs a toolkit")
    report("program", skipped "it needs a toolkit")
  end

  local count, why_none = native.gpu_count()
  if count == 0 then report("GPU", check_without_gpu(why_none)) end
  for ordinal = 0, count - 1 do
    report("GPU " .. ordinal, native.toolkit() and check_gpu(ordinal, program) or skipped "it needs a toolkit")
  end
  report("confinement", check_confinement(program))
  return status
end

return doctor
