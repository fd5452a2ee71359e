-- This build, installed and then moved, made read-only, and reached through a link.
local lfs = require "lfs"
local native = require "lunawarp.native"
local support = require "tests.support"

local build = native.executable:match "^(.*)/"
local is_sanitized = support.read "/proc/self/maps":find "lib[at]san" ~= nil

local function succeeds(words, options)
  local run = support.run(words, options)
  assert.equal(0, run.status, run.stdout .. run.stderr)
  return run.stdout
end

local function has(program)
  return support.run({ "sh", "-c", 'command -v "$1"', "sh", program }).status == 0
end

describe("an installed tree", function()
  if not has "cmake" or not support.read(build .. "/cmake_install.cmake"):find(lfs.currentdir(), 1, true) then
    return pending "this build cannot be installed from here"
  end
  local prefix, resources, program, work

  local function lunawarp(...) return succeeds({ program, ... }, { folder = work }) end

  setup(function()
    local root = support.scratch()
    prefix, program, work = root .. "/the trée", root .. "/link", support.scratch()
    resources = prefix .. "/share/lunawarp"
    -- As a component, so that the list of what the developer has installed is not written over.
    succeeds { "cmake", "--install", build, "--prefix", root .. "/first", "--component", "Unspecified" }
    assert(os.rename(root .. "/first", prefix))
    succeeds { "chmod", "-R", "a-w", prefix }
    assert(lfs.link(prefix .. "/bin/lunawarp", program, true))
  end)

  it("holds all that the build folder has, and no links", function()
    assert.equal("", succeeds { "find", prefix, "-type", "l" })
    for name in lfs.dir(native.resources) do
      if name:find "^%w" then succeeds { "diff", "-rq", native.resources .. "/" .. name, resources .. "/" .. name } end
    end
    support.contains(lunawarp "info", native.real_path(resources))
  end)

  it("runs a script, a whole program and a lab", function()
    support.contains(lunawarp(resources .. "/examples/tour.lua"), "verified")
    support.write(work .. "/hello.cu", [[
      #include <cstdio>
      __global__ void hello() { printf("from the device\n"); }
      int main() { hello<<<1, 1>>>(); return cudaDeviceSynchronize(); }]])
    assert.equal("from the device\n", lunawarp "hello.cu")
    lunawarp("lab", "start", "vector-add", "mine")
    lunawarp("lab", "check", "mine", resources .. "/labs/03-vector-add/private/solution.cu")
  end)

  it("lets confined code compile, but not read the labs' solutions", function()
    if native.protections().shortfalls[1] then return pending "this machine cannot confine code fully" end
    local code = "gpu.kernel '__global__ void k() {}'(1, 1)(); print(io.open(%q) ~= nil, io.open(%q) ~= nil)"
    assert.equal("true\tfalse\n", lunawarp("--sandbox", "-e",
      code:format(resources .. "/kernels/add.cu", resources .. "/labs/03-vector-add/private/solution.cu")))
  end)

  it("makes the same package for Gradescope as a checkout does", function()
    local function contents(maker)
      local path, files = support.scratch() .. "/out.zip", {}
      succeeds { maker, "lab", "package", "scripts/labs/03-vector-add", "--for", "gradescope", "--out", path }
      local zip <close> = assert(native.open_zip(path))
      for _, item in ipairs(require("lunawarp.grade.intake.listing").zip(zip)) do
        files[item.name] = native.digest(assert(zip:read(item.position, math.maxinteger)))
      end
      return files
    end
    assert.same(contents(native.executable), contents(program))
  end)

  it("has a man page with every option that --help shows", function()
    local page = support.read(prefix .. "/share/man/man1/lunawarp.1"):gsub("\\%-", "-")
    for _, help in ipairs { lunawarp "--help", lunawarp("grade", "--help"), lunawarp("lab", "check", "--help") } do
      assert.matches("\n +%-%-%w", help)
      for option in help:gmatch "\n +(%-%-[%w-]+)" do
        support.contains(page, "\\fB" .. option .. "\\fR")
      end
    end
  end)

  it("completes commands, options and files in bash", function()
    local folder = support.scratch()
    support.write(folder .. "/labyrinth.lua", "")
    local function complete(...)
      local code = '. "$1"; shift; COMP_WORDS=(lunawarp "$@") COMP_CWORD=$#; _lunawarp; echo "${COMPREPLY[*]}"'
      local script = prefix .. "/share/bash-completion/completions/lunawarp"
      return succeeds({ "bash", "-c", code, "bash", script, ... }, { folder = folder })
    end
    assert.equal("lab labyrinth.lua\n", complete "la")
    assert.equal("--watch\n", complete("lab", "check", "--w"))
    assert.equal("canvas moodle\n", complete("grade", "--from", ""))
    assert.equal("--sandbox\n", complete "--sandb")
  end)

  it("gives stock Lua a module that lasts through busted's insulation, and whose children work", function()
    if is_sanitized then return pending "stock Lua cannot load a module that was built with a sanitizer" end
    local folder = support.scratch()
    support.write(folder .. "/spec/a_spec.lua", [[
      require "lunawarp.assertions"
      local gpu = require "lunawarp"
      it("launches", function()
        assert.kept = gpu.zeros("int", 4)
        local count = gpu.kernel "__global__ void count(int *out) { out[threadIdx.x] = threadIdx.x; }"(1, 4)
        assert.no_findings(count:check(assert.kept))
        count(assert.kept)
      end)]])
    support.write(folder .. "/spec/b_spec.lua", [[
      local gpu = require "lunawarp"
      it("meets the same device", function() assert.buffers_close(assert.kept, gpu.from("int", { 0, 1, 2, 3 })) end)
      it("starts children", function()
        local devices = require "lunawarp.gpu.devices"
        assert.same({ 7 }, devices.with(devices.isolated(gpu.device()), gpu.from, "int", { 7 }):totable())
      end)]])
    local manual = support.read "docs/learn/testing-kernels.md":match "```lua\n(.-)```"
    support.write(folder .. "/spec/manual_spec.lua", manual)
    support.write(folder .. "/run.lua", 'require "busted.runner" { standalone = false }')
    local options = { folder = folder, env = { LUA_CPATH_5_4 = prefix .. "/lib/lua/5.4/?.so;" .. package.cpath } }
    support.contains(succeeds({ "lua5.4", "run.lua", "--output=plainTerminal" }, options), "6 successes / 0 failures")
  end)
end)

describe("the wheel's pyproject.toml #quick", function()
  local project = support.read "scripts/packaging/python/pyproject.toml"

  it("has this version", function() assert.equal(native.version, project:match '\nversion = "(.-)"') end)

  it("depends on the wheels that install-toolkit chooses", function()
    for version, relation in pairs { ["13.0"] = "<", ["13.4"] = ">=" } do
      local pins = {}
      for pin in project:gmatch('"(%S+); python_version ' .. relation) do pins[#pins + 1] = pin end
      local code = ". scripts/lib/toolkit.sh && echo ${wheels_of[$0]}"
      assert.equal(succeeds { "bash", "-c", code, version }, table.concat(pins, " ") .. "\n")
    end
  end)
end)

describe("the rockspec #quick", function()
  it("has this version", function()
    local rockspec = {}
    assert(loadfile(("scripts/packaging/lunawarp-%s-1.rockspec"):format(native.version), "t", rockspec))()
    assert.equal(native.version .. "-1", rockspec.version)
  end)
end)
