local gpu = require "lunawarp"
local native = require "lunawarp.native"
local support = require "tests.support"

-- Every flood here ends by itself, should its guard fail.
local function sandboxed(text, ...)
  local path = support.write(support.scratch() .. "/script.lua", 'local gpu = require "lunawarp"\n' .. text)
  local words = { "--sandbox", ... }
  words[#words + 1] = path
  return support.lunawarp(words, { env = { SECRET = "hidden" } })
end

local function stopped(result, ...)
  assert.equal(1, result.status, result.stderr)
  assert.is_nil(result.stdout:find "finished")
  support.contains(result.stderr, ...)
end

describe("--sandbox", function()
  local it = native.protections().shortfalls[1] and pending or it

  it("runs a script with its kernels, files, arguments, input and exit status", function()
    local folder = support.scratch()
    support.write(folder .. "/k.cu", '__global__ void twice(int *x) { *x *= 2; printf("kernel\\n"); }')
    local script = support.write(folder .. "/main.lua", [[
      local gpu = require "lunawarp"
      local x = gpu.from("int", { tonumber(io.read "l") })
      local twice = gpu.load("k.cu"):kernel "twice"(1, 1)
      twice(x)
      print(x[0], #twice:check(x), gpu.device().kind, ...)
      local floats = gpu.from("float", { 1 }, { memory = "pinned" })
      require("lunawarp.kernels").add(floats, floats, floats)
      os.exit(floats[0] == 2 and 5 or 6)]])
    local result = support.lunawarp({ "--sandbox", script, "--word" }, { stdin = "21\n" })
    assert.same({ 5, ("kernel\n42\t0\t%s\t--word\n"):format(gpu.device().kind) }, { result.status, result.stdout },
      result.stderr)
    assert.equal("read\n", support.lunawarp({ "--sandbox", support.write(folder .. "/read.lua",
      'assert(io.open "k.cu") print "read"') }, { folder = folder }).stdout)
  end)

  it("hides other files and the environment, and lets it write only its scratch folder", function()
    local outside = support.write(support.scratch() .. "/secret.h", "#error hidden")
    local result = sandboxed(([[
      print(io.open(%q) ~= nil, io.open(arg[0], "a") ~= nil, os.getenv "SECRET")
      print(io.open(os.getenv "TMPDIR" .. "/mine", "w") ~= nil)
      for _, compiler in ipairs { "nvrtc", "nvcc" } do
        print(select(2, pcall(gpu.compile, '#include %q', { compiler = compiler })))
      end]]):format(outside, outside))
    support.contains(result.stdout, "false\tfalse\tnil\ntrue\n", "secret.h")
    assert.is_nil(result.stdout:find "hidden")
  end)

  local endless = {
    ["under pcall"] = "while os.clock() < 20 do pcall(function() while os.clock() < 20 do end end) end",
    ["in __gc"] = "setmetatable({}, { __gc = function() while os.clock() < 20 do end end }) collectgarbage()",
    ["in a pattern"] = 'string.find(("a"):rep(200), "a-a-a-a-b")',
    ["in a kernel"] = ("gpu.kernel(%q)(1, 1)(gpu.zeros('int', 1)) gpu.synchronize()"):format(
      support.read "tests/data/slow.cu"),
  }
  for place, code in pairs(endless) do
    it("stops an endless loop " .. place, function()
      stopped(sandboxed(code .. "\nprint 'finished'",
        "--time-limit", support.on_gpu and "2" or "1", "--instruction-limit", "100000000000"), "time limit")
    end)
  end

  it("stops a flood of host memory", function()
    stopped(sandboxed([[
      local kept = {}
      for i = 1, 100 do kept[i] = ("x"):rep(10 << 20) end
      while os.clock() < 5 do end
      print "finished"]], "--memory-limit", "200M"), "memory limit", "200 MiB")
  end)

  it("refuses device memory past the limit, but not what the collector can give back", function()
    local result = sandboxed([[
      for _ = 1, 10 do gpu.buffer("byte", 600 << 20) end
      print "collected"
      local kept = gpu.buffer("byte", 600 << 20)
      gpu.buffer("byte", #kept)
      print "finished"]], "--memory-limit", "1G")
    stopped(result, "memory limit of 1 GiB", "script.lua:5")
    assert.equal("collected\n", result.stdout)
  end)

  it("counts the steps of a GPU's graphs as memory, for as long as the graphs are kept", function()
    local script = support.write(support.scratch() .. "/script.lua", [[
      local gpu = require "lunawarp"
      local buffer = gpu.buffer("int", 1)
      local function capture(steps)
        gpu.graph(function(stream) for _ = 1, steps do buffer:fill(1, stream) end end)
      end
      for _ = 1, 4 do
        capture(40000)
        collectgarbage()
      end
      print "collected"
      capture(200000)
      print "finished"]])
    local result = support.lunawarp({ "--sandbox", "--memory-limit", "200M", script },
      { env = { LUNAWARP_DEVICE = "cuda", LD_LIBRARY_PATH = support.mock_libraries } })
    stopped(result, "memory limit of 200 MiB")
    assert.equal("collected\n", result.stdout)
  end)

  it("stops a flood of output", function()
    local result = sandboxed('for _ = 1, 1e5 do print(("x"):rep(99)) end print "finished"', "--output-limit", "64K")
    stopped(result, "output", "64 KiB")
    assert.is_true(#result.stdout <= 64 << 10)
  end)

  it("refuses where protections fall short, unless that is accepted", function()
    local weakened = { env = { LUNAWARP_WITHOUT = "new-landlock", LUNAWARP_DEVICE = "sim" } }
    local refused = support.lunawarp({ "--sandbox", "-e", "print 'finished'" }, weakened)
    stopped(refused, "--accept-shortfall")
    assert.equal("ran\n", support.lunawarp({ "--sandbox", "--accept-shortfall", "-e", "print 'ran'" }, weakened).stdout)
    support.contains(support.lunawarp({ "info" }, weakened).stdout, "falls short")
  end)
end)

describe("limits without the sandbox", function()
  it("hold, and leave the script its files and environment", function()
    local code = "print(os.getenv 'SECRET', io.open 'LICENSE' ~= nil) io.stdout:flush() while os.clock() < 20 do end"
    local options = { env = { SECRET = "mine", LUNAWARP_DEVICE = "sim" } }
    local result = support.lunawarp({ "--time-limit", "1", "-e", code }, options)
    stopped(result, "time limit")
    assert.equal("mine\ttrue\n", result.stdout)
  end)

  it("must make sense", function()
    assert.equal(2, support.lunawarp({ "--memory-limit", "lots", "-e", "" }).status)
    assert.equal(2, support.lunawarp({ "--time-limit", "-1", "-e", "" }).status)
    assert.equal(2, support.lunawarp({ "--sandbox" }).status)
  end)
end)
