-- The scripts run on a copy of themselves, among stand-ins for every tool that they could install or build with.
local native = require "lunawarp.native"
local fixture = require "tests.spec.process.fixture"

local stand_ins = {
  -- A file in $STATE/missing makes a probe fail, until the package or rock of that name is installed.
  ["pkg-config"] = [[test ! -e "$STATE/missing/$2-dev"]],
  ["lua5.4"] = [[test ! -e "$STATE/missing/$2"]],
  ["apt-get"] = [[
    echo "apt-get $*" >>"$STATE/log"
    test ! -e "$STATE/offline" || { echo "no network"; exit 100; }
    for word; do rm -f -- "$STATE/missing/$word"; done]],
  luarocks = [[echo "luarocks $*" >>"$STATE/log"; rm "$STATE/missing/$4"]],
  sudo = [[case $1 in -*) ;; *) exec "$@" ;; esac]],
  cmake = [[
    test "$2" != -P || { echo "-- $(cat "$STATE/toolkit" || echo "$STATE")"; exit 0; }
    for word; do case $word in -DLUNAWARP_TOOLKIT=*) echo "${word#*=}" >"$STATE/toolkit" ;; esac; done
    test "$1" = --build || exit 0
    echo build >>"$STATE/log"
    echo "chatter from the build"
    test ! -e "$STATE/broken" || { echo "main.c:1: error: broken"; exit 1; }
    cp "$STATE/program" "$2/lunawarp"]],
  cc = "", ["g++"] = "", ninja = "", make = "", git = "", nvcc = "", ["nvidia-smi"] = "",
}

describe("scripts/run #quick", function()
  local state, tree

  local function mark(name) fixture.file(state .. "/" .. name, "") end
  local function log() return fixture.contents(state .. "/log") end
  local function edit_source() fixture.shell([[touch -d '1 hour ago' "$1/build/built.stamp"]], tree) end

  local function run(script, ...)
    mark "log"
    local environment = {
      STATE = state, PATH = state .. "/bin:/usr/bin:/bin", CC = "cc", LUNAWARP_BUILD = "", LUNAWARP_CMAKE_OPTIONS = "",
      XDG_DATA_HOME = state,
    }
    return native.run { tree .. "/scripts/" .. script, folder = state, environment = environment, input = "typed", ... }
  end

  before_each(function()
    state = fixture.folder()
    tree = state .. "/the trée"
    fixture.shell([[
      mkdir -p "$1/bin" "$1/missing" "$2/scripts" "$2/src" "$2/kernels" "$2/tests/mock_driver"
      cp -r scripts/run scripts/test scripts/lib scripts/cmake "$2/scripts"
      touch "$2/CMakeLists.txt" "$2/tests/CMakeLists.txt"]], state, tree)
    for name, body in pairs(stand_ins) do
      fixture.file(state .. "/bin/" .. name, "#!/bin/sh\n" .. body .. "\n", "755")
    end
    fixture.file(state .. "/program", [[#!/bin/sh
      test "$1" != --version || exit 0
      printf '%s|' "$(pwd -P)" "$(cat)" "$@"; exit 7]], "755")
  end)

  it("builds once, and leaves the folder, stdio and status to the program", function()
    local first = run("run", "a b", "")
    assert.same({ 7, state .. "|typed|a b||", "build\n" }, { first.exit_code, first.stdout, log() })
    local second = run "run"
    assert.equal(("%s|typed|%s/scripts/examples/tour.lua|"):format(state, tree), second.stdout)
    assert.same({ "", "" }, { second.stderr, log() })
    edit_source()
    run "run"
    assert.equal("build\n", log())
  end)

  it("builds with the installed toolkit where the one that is found fails, and tries them only once", function()
    local wheels = state .. "/lunawarp/toolkit/nvidia/cu13"
    fixture.shell([[
      mkdir -p "$1/bin" "$1/include" "$1/lib" && cd "$1" && echo "#define CUDA_VERSION 13000" >include/cuda.h
      touch include/cublas_v2.h include/curand.h lib/libnvrtc-builtins.so.13.0]], wheels)
    fixture.file(wheels .. "/bin/nvcc", [[#!/bin/sh
      test "$1" != --version || exec echo "release 13.0, V13.0.88"
      echo tried >>"$STATE/log"]], "755")
    fixture.file(state .. "/bin/nvcc", "#!/bin/sh\necho 'error: rsqrt'; exit 1\n", "755")
    assert.matches("cannot build a program here.*error: rsqrt", run("run").stderr)
    assert.same({ "tried\nbuild\n", wheels .. "\n" }, { log(), fixture.contents(state .. "/toolkit") })
    edit_source()
    run "run"
    assert.equal("build\n", log())
  end)

  it("installs only what is missing, and says what", function()
    mark "missing/libedit-dev"
    local result = run "run"
    assert.equal(7, result.exit_code)
    assert.matches("installing with apt: libedit%-dev\n", result.stderr)
    assert.matches("install .*recommends libedit%-dev\nbuild\n$", log())
  end)

  it("turns to LuaRocks where a package is not for Lua 5.4", function()
    mark "missing/argparse"
    assert.equal(7, run("run").exit_code)
    assert.matches("lua%-argparse\nluarocks %-%-lua%-version 5.4 install argparse\nbuild\n$", log())
  end)

  it("uses a finished build where it cannot install, and says so", function()
    run "run"
    edit_source()
    mark "missing/libedit-dev"
    mark "offline"
    local result = run("test", "--list")
    assert.equal(tree .. "|typed|tests/run.lua|--list|", result.stdout)
    assert.matches("no network.*cannot build here.*as it is", result.stderr)

    os.remove(tree .. "/build/lunawarp")
    assert.equal(3, run("run").exit_code)
  end)

  it("never hides a compile error behind an old build", function()
    run "run"
    edit_source()
    mark "broken"
    for _ = 1, 2 do
      local result = run "run"
      assert.same({ 3, "" }, { result.exit_code, result.stdout })
      assert.matches("error: broken", result.stderr)
    end
  end)
end)

describe("the check on layers #quick", function()
  local function check(layer, header)
    local folder = fixture.folder()
    local result = native.run { "/bin/sh", "-c", [[
      rules=$PWD/scripts/lib/layers.awk && cd "$1" && mkdir -p "src/$2" && echo "#include $3" >"src/$2/a.c"
      awk -f "$rules" "src/$2/a.c"]], "sh", folder, layer, header }
    assert.equal(result.stdout == "" and 0 or 1, result.exit_code)
    return result.stdout
  end

  it("passes includes that point down", function()
    assert.equal("", check("core", '"device/device.h"'))
    assert.equal("", check("base", "<sys/stat.h>"))
    assert.equal("", check("bind", "<lua.h>"))
  end)

  it("names those that do not", function()
    assert.matches("src/base/a.c:1: base may not include core/buffer.h", check("base", '"core/buffer.h"'))
    assert.matches("not through '..'", check("base", '"../core/buffer.h"'))
    assert.matches("not through", check("base", '"./core/buffer.h"'))
    assert.matches("only bind and cli", check("core", "<lua5.4/lauxlib.h>"))
    assert.matches("add the layer 'new'", check("new", "<stdio.h>"))
  end)
end)
