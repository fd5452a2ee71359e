local gpu = require "lunawarp"
local json = require "dkjson"
local support = require "tests.support"

local ON_SIMULATOR = { LUNAWARP_DEVICE = "sim" }

local function lunawarp(words, stdin)
  return support.lunawarp(words, { env = ON_SIMULATOR, stdin = stdin })
end

local function script(text)
  return support.write(support.scratch() .. "/script.lua", text)
end

describe("the command line #quick", function()
  it("skips a byte order mark and a #! line on standard input", function()
    local result = lunawarp({ "-" }, "\239\187\191#!/usr/bin/env lunawarp\nerror 'here'")
    support.contains(result.stderr, "stdin:2: here")
  end)

  it("prints its version and its help", function()
    assert.same({ status = 0, stdout = "lunawarp " .. gpu.version .. "\n", stderr = "" }, lunawarp { "--version" })
    support.contains(lunawarp({ "--help" }).stdout, "Usage:", "--device SPEC", "info")
  end)

  it("gives a script everything after its name", function()
    local path = script "print(arg[0]:match '[^/]*$', #arg, ...)"
    assert.equal("script.lua\t3\t--help\tinfo\t\n", lunawarp({ "--threads", "1", path, "--help", "info", "" }).stdout)
    assert.equal("script.lua\t1\t-e\n", lunawarp({ "run", "--debug", path, "-e" }).stdout)
  end)

  it("runs code from -e and from standard input", function()
    assert.equal("dim3(2, 1, 1)\n3\n", lunawarp({ "-e", "print(gpu.dim3(2))", "-e", "--\nprint(3)" }).stdout)
    assert.equal("x\n", lunawarp({ "-", "x" }, "print(...)").stdout)
  end)

  it("points to the help of the command that was misused", function()
    support.contains(lunawarp({ "--nonsense" }).stderr, "Try 'lunawarp --help'")
    support.contains(lunawarp({ "grade" }).stderr, "Try 'lunawarp grade --help'")
    support.contains(lunawarp({ "lab", "new" }).stderr, "Try 'lunawarp lab new --help'")
  end)

  it("takes a missing file for wrong usage, in every command", function()
    local folder = support.scratch()
    local missing = folder .. "/missing"
    for _, words in ipairs {
      { missing }, { "occupancy", missing }, { "grade", missing, folder }, { "merge", missing },
      { "lab", "check", missing }, { "lab", "check", folder, missing }, { "lab", "verify", folder, missing },
      { "lab", "package", missing, "--for", "students", "--out", folder .. "/out" },
    } do
      local result = lunawarp(words)
      assert.equal(2, result.status, result.stderr)
      support.contains(result.stderr, missing)
    end
  end)

  it("tells Ctrl-C from an error that only ends in the same word", function()
    assert.equal(1, lunawarp({ "-e", "error 'the download was interrupted'" }).status)
    local waits = "io.popen 'kill -INT $PPID' repeat until os.clock() > 10"
    assert.equal(130, lunawarp({ "-e", waits }).status)
  end)

  it("stops at one Ctrl-C inside coroutines", function()
    local waits = "local function wait() io.popen 'kill -INT $PPID' repeat until os.clock() > 10 end "
    for _, call in ipairs {
      "coroutine.wrap(wait)()",
      "coroutine.resume(coroutine.create(wait))",
      "coroutine.wrap(function() pcall(coroutine.wrap(error)) coroutine.resume(coroutine.create(wait)) end)()",
    } do
      local result = lunawarp { "-e", waits .. call .. " print 'went on'" }
      assert.same({ 130, "" }, { result.status, result.stdout }, call)
    end
  end)

  it("leaves coroutines as Lua has them", function()
    local closed
    local step = coroutine.wrap(function(first)
      local _ <close> = setmetatable({}, { __close = function() closed = true end })
      error(coroutine.yield(first, nil, 3), 0)
    end)
    assert.same({ n = 3, 1, nil, 3 }, table.pack(step(1)))
    support.fails(function() step "why" end, ": why")
    assert.is_true(closed)
    support.fails(function() step() end, "cannot resume dead coroutine")
  end)

  it("lets a script require what lies beside it", function()
    local path = script "print((require 'helper'))"
    support.write(path:gsub("script", "helper"), "return 'helped'")
    assert.equal("helped\n", lunawarp({ path }).stdout)
  end)

  it("exits with 1 when the script fails, and says where", function()
    local result = lunawarp { script "local function f()\n  assert(false, 'wrong')\nend\nf()" }
    assert.equal(1, result.status)
    support.contains(result.stderr, "script.lua:2: wrong", "called from", "script.lua:4")
    assert.equal(1, lunawarp({ script "x = = 1" }).status)
    assert.equal(7, lunawarp({ "-e", "os.exit(7)" }).status)
  end)

  it("exits with 3 for a bug in its own Lua, and not for the same bug in a script", function()
    assert.equal(3, lunawarp({ "-e", "require('lunawarp.util.paths').folder(nil)" }).status)
    assert.equal(1, lunawarp({ "-e", "local path path:match '/'" }).status)
  end)

  it("exits with 2 on wrong usage", function()
    local cases = {
      { { "--devcie", "sim" }, "--device" },
      { { "--device", "gpu", "-e", "" }, "unknown device 'gpu'" },
      { { "--device" }, "--device" },
      { { "--checks", "none", "-e", "" }, "memory, all" },
      { { "--threads", "0", "-e", "" }, "at least 1" },
      { { "inof" }, "did you mean the command 'info'" },
      { { "missing.lua" }, "no such file" },
      { { "run" }, "needs a FILE" },
    }
    for _, case in ipairs(cases) do
      local result = lunawarp(case[1])
      assert.equal(2, result.status, case[2])
      support.contains(result.stderr, case[2])
    end
  end)

  it("prefers --device to LUNAWARP_DEVICE", function()
    assert.equal("sim:t4\n", lunawarp({ "--device=sim:t4", "-e", "print(gpu.device().spec)" }).stdout)
  end)

  it("falls back to the simulator with one line, unless a GPU was asked for", function()
    local no_gpu = { env = { LUNAWARP_DEVICE = "", CUDA_VISIBLE_DEVICES = "" } }
    local result = support.lunawarp({ "-e", "gpu.zeros('int', 1) print(gpu.device().kind)" }, no_gpu)
    assert.equal("sim\n", result.stdout)
    assert.matches("^[^\n]*simulator[^\n]*\n$", result.stderr)
    result = support.lunawarp({ "--device", "cuda", "-e", "print(1)" }, no_gpu)
    assert.same({ 1, "" }, { result.status, result.stdout })
    support.contains(result.stderr, "--device sim")
  end)

  it("passes --checks and --debug on", function()
    local path = script [[
      local gpu = require "lunawarp"
      local race = gpu.kernel "__global__ void race(int *x) { *x = threadIdx.x; }"
      print(race.module.ptx:find ", debug" ~= nil, (pcall(race(1, 64), gpu.buffer("int", 1))))]]
    assert.equal("false\tfalse\n", lunawarp({ path }).stdout)
    assert.equal("true\ttrue\n", lunawarp({ "--debug", "--checks", "memory", path }).stdout)
  end)

  it("shows the devices and the toolkit, and writes them as a profile", function()
    support.contains(lunawarp({ "info" }).stdout, "simulated NVIDIA H200", "toolkit", "maxThreadsPerBlock")
    local text = support.lunawarp({ "info", "--json" }).stdout
    assert.equal(gpu.device().name, json.decode(text).properties.name)
    local path = support.write(support.scratch() .. "/mine.json", text)
    local imitation = require("lunawarp.gpu.devices").find("sim:" .. path)
    assert.equal(gpu.device().totalGlobalMem, imitation.totalGlobalMem)
  end)

  local UNTIL_PROGRESS = support.is_emulated and "10" or "2.5"

  it("shows a long simulation's progress on a terminal, with an estimate and a hint", function()
    local path = script [[
      local gpu = require "lunawarp"
      local busy = gpu.kernel "__global__ void busy(volatile int *x) { for (int i = 0; i < 999; i++) *x = 1; }"
      busy(1e6, 32)(gpu.zeros("int", 1))]]
    local command = ("'%s' --time-limit %s '%s'"):format(require("lunawarp.native").executable, UNTIL_PROGRESS, path)
    local on_terminal = { env = { LUNAWARP_DEVICE = "sim", TERM = "xterm" } }
    local screen = support.run({ "script", "--quiet", "--command", command, "/dev/null" }, on_terminal).stdout
    assert.matches("simulating busy: %d+%%, %d+ %a+ left %(try %-%-checks sampled", screen)
  end)

  it("says on any stderr that a simulation will take minutes, with the choices", function()
    local path = script [[
      local gpu = require "lunawarp"
      local busy = gpu.kernel "__global__ void busy(volatile int *x) { for (int i = 0; i < 999; i++) *x = 1; }"
      busy(2e9, 32)(gpu.zeros("int", 1))]]
    local result = support.lunawarp { "--device", "sim", "--time-limit", UNTIL_PROGRESS, path }
    support.contains(result.stderr, "launch of busy will take about", "--checks sampled: ", "--checks memory: ")
    assert.equal("", result.stdout)
  end)

  it("runs the tour", function()
    local result = support.lunawarp { "scripts/examples/tour.lua" }
    assert.equal(0, result.status, result.stderr)
    assert.equal(2, select(2, support.contains(result.stdout, gpu.device().name):gsub("verified", "")))
  end)
end)

describe("the REPL #quick", function()
  it("prints values, keeps locals, continues lines, and goes on after errors", function()
    local result = lunawarp({}, table.concat({
      "local a = gpu.from('int', {1, 2})", "a, a.shape", "a[2]", "x = = 1", "for i = 0, 1 do", "print(a[i])", "end",
    }, "\n"))
    assert.same({ 0, "buffer int[2] in device memory: 1, 2\t{2}\n1\n2\n" }, { result.status, result.stdout })
    support.contains(result.stderr, "index 2 is out of range", "unexpected symbol")
  end)

  it("places a syntax error in the entry, and continues an unfinished expression", function()
    local result = lunawarp({}, "x = = 1\n1 +\n2\nfor")
    assert.equal("3\n", result.stdout)
    assert.equal("lunawarp: stdin:1: unexpected symbol near '='\nlunawarp: stdin:1: <name> expected near <eof>\n",
      result.stderr)
  end)

  it("has help on the API, its functions and its objects", function()
    local result = lunawarp({}, table.concat({
      "help", "help(gpu.random)", "help 'buf.fill'", "help(gpu.zeros('int', 1))", "help 'gpu.randm'", "help(1)",
      "help 'fp8'",
    }, "\n"))
    support.contains(result.stdout, "Ctrl-D leaves", "gpu.random(type, shape, options?) -> Buffer", "stddev?: number",
      "Sets each element", "buf:totable() -> any[]", '"fp8" is mentioned in the help on:\n  Type, Precision')
    support.contains(result.stderr, "did you mean 'gpu.random'?", "there is no help on this number")
  end)

  it("stops a simulated kernel on Ctrl-C, and goes on", function()
    local result = support.lunawarp({ "--instruction-limit", "20000000000" }, { env = ON_SIMULATOR, stdin = [[
      spin = gpu.kernel "__global__ void spin(volatile int *x) { for (int i = 0; *x == 0; i++) x[1] = i; }"
      x = gpu.zeros("int", 2)
      signaller = io.popen "sleep 0.3; kill -INT $PPID" spin(1, 1)(x)
      print "went on"
    ]] })
    assert.same({ 0, "went on\n" }, { result.status, result.stdout })
    support.contains(result.stderr, "interrupted")
  end)

  it("completes globals, fields and methods", function()
    local complete = require("lunawarp.cli.completion").complete
    local globals = { gpu = gpu, buffer = gpu.zeros("int", 1) }
    assert.equal("fer", (complete("print(buf", globals)))
    assert.equal("hronize", (complete("gpu.sync", globals)))
    assert.equal("ape", (complete("buffer.sh", globals)))
    assert.equal("", (complete("buffer:sh", globals)))
    assert.equal("arpSize", (complete("'' .. buffer.device.w", globals)))
    assert.same({ "", "tobytes  totable" }, { complete("buffer:to", globals) })
    assert.equal("", (complete("nothing.here", globals)))
  end)
end)

describe("a fault on a GPU", function()
  local FAULTY = [[
    local module = gpu.compile "__global__ void fine() {} __global__ void wild(int *x) { x[1ll << 40] = 1; }"
    local x = gpu.zeros("int", 1)
    gpu.synchronize()
    module:kernel "fine"(1, 1)()
    module:kernel "wild"(1, 1)(x)
  ]]

  it("is reported even if the script ends without waiting", function()
    if not support.on_gpu then pending "needs a GPU" end
    for _, ending in ipairs { "", "os.exit(0)", "x:free()" } do
      local result = support.lunawarp { "-e", FAULTY .. ending }
      assert.equal(1, result.status)
      support.contains(result.stderr, "illegal address", "fine, wild", "context is lost", "--device sim")
    end
  end)

  it("leaves the simulator usable", function()
    if not support.on_gpu then pending "needs a GPU" end
    local result = support.lunawarp { "-e", FAULTY .. [[
      assert(not pcall(gpu.synchronize))
      print(select(2, pcall(gpu.zeros, "int", 1)))
      gpu.use "sim"
      print(gpu.from("int", {5})[0])]] }
    assert.equal(0, result.status, result.stderr)
    support.contains(result.stdout, "lost earlier", "\n5\n")
  end)
end)
