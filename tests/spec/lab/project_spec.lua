-- Exercises that are built by a command of their own.
local fixture = require "tests.spec.lab.fixture"
local native = require "lunawarp.native"
local support = require "tests.support"

local grade, is = fixture.grade, fixture.is

local RUN = [[
  local run = t.module:main { args = { case.n } }
  t:require(run.stdout == "14", "It printed " .. run.stdout)
]]

local MAIN = [[
#include <cstdio>
#include <cstdlib>
void fill(int *, int);
int main(int, char **words) {
    int *d_out, out;
    cudaMalloc(&d_out, 4 * sizeof out);
    fill(d_out, atoi(words[1]));
    cudaMemcpy(&out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    cudaFree(d_out);
    printf("%d", out);
}]]

local FILL = [[
__global__ void work(int *out) { out[threadIdx.x] = 7 * SCALE; }
void fill(int *out, int n) { work<<<1, n>>>(out); }]]

local function exercise(build, name, file)
  return fixture.exercise(RUN, ([[
    cases = { { name = "fits", n = 4 }, { name = "overruns", n = 5 } }, compile = { defines = { SCALE = 2 } },
    submission = "main.cu", support = %q, build = %s]]):format(name, build), { [name] = file })
end

local function by_make(recipe)
  return exercise('{ command = "make -s", program = "app" }', "Makefile", "app: ; " .. recipe)
end

describe("an exercise with a build", function()
  local shortfall = native.protections().shortfalls[1]
  local confined = shortfall and pending or it

  confined("has CMake build the student's files, confined, and names them as the student does", function()
    local cmake = exercise('{ command = "cmake -B build && cmake --build build", program = "build/app" }',
      "CMakeLists.txt", [[
        cmake_minimum_required(VERSION 3.18)
        project(app LANGUAGES CUDA)
        file(GLOB sources *.cu parts/*.cu)
        add_executable(app ${sources})]])
    local result = grade(cmake, { ["main.cu"] = MAIN, ["parts/fill.cu"] = FILL }, { confined = true })
    is(result.cases[1], "passed")
    local message = is(result.cases[2], "failed", "parts/fill.cu:1: out-of-bounds write", "out[threadIdx.x]").message
    fixture.lacks(message, "/parts/")
  end)

  confined("gives the same mark whatever compilers the shell names, and behind a launcher of CMake's", function()
    local folder = fixture.folder('t:require(t.module:main().exit_code == 3, "status")', [[
      submission = "app.c", support = "Makefile", build = { command = "cmake -E true && make", program = "app" }]],
      { Makefile = "app: app.o ; $(CXX) $^ -o $@ -lcudart" })
    local tools = support.scratch()
    local answer = support.write(tools .. "/app.c",
      "#include <cuda_runtime.h>\nint main(void) { return 3 + cudaFree(0); }")
    support.write(tools .. "/launcher", ('PATH=%q; exec cmake "$@"'):format(os.getenv "PATH"))
    native.set_mode(support.write(tools .. "/cmake", ("#!/bin/sh\n. %q/launcher"):format(tools)), "755")
    local env = { PATH = tools .. ":" .. os.getenv "PATH", CC = "/absent/cc", CXX = "/absent/c++", CFLAGS = "-absent" }
    support.contains(support.lunawarp({ "lab", "check", folder, answer }, { env = env }).stdout, "Score: 1/1")
    support.lunawarp({ "grade", folder, answer, "--out", tools .. "/grades.json" }, { env = env })
    assert.equal(1, require("dkjson").decode(support.read(tools .. "/grades.json")).submissions[1].score)
  end)

  confined("keeps the build from other files", function()
    local secret = support.write(support.scratch() .. "/secret", "the answer")
    local result = grade(by_make(("cat %s >&2; false"):format(secret)), MAIN, { confined = true })
    fixture.lacks(is(result, "compile-error", "secret").message, "the answer")
  end)

  it("gives a compile error for a build that fails, or that makes no program", function()
    is(grade(by_make "nvcc main.cu -o app", "int main() { return nothing; }"), "compile-error",
      "main.cu:1: error", "nothing", "`make -s` failed")
    is(grade(by_make "true", { ["main.cu"] = MAIN, app = support.read(native.executable) }), "compile-error",
      "made no program named app")
  end)

  it("shows both ends of a long log", function()
    local result = grade(by_make "seq -f 'step %g.' 100 >&2; false", MAIN)
    fixture.lacks(is(result, "compile-error", "step 1.", "lines left out", "step 100.").message, "step 50.")
  end)

  it("takes a student's own Makefile, however it was saved", function()
    local own = fixture.exercise('t:require(t.module:main().exit_code == 3, "status")',
      'submission = { "main.c", "Makefile" }, forbid = "thrust", build = { command = "make", program = "app" }')
    local makefile = "# include all\r\napp: main.c\r\n\tnvcc main.c -o app\r\n"
    local main = "#include <cuda_runtime.h>\nint main(void) { return 3 + cudaFree(0); }"
    is(grade(own, { ["main.c"] = "\xff\xfe" .. main:gsub(".", "%0\0"), Makefile = "\u{feff}" .. makefile }), "passed")
  end)

  it("lets no file of the student's take the place of the instructor's", function()
    local judged = fixture.exercise('t:require(t.module:main().exit_code == 3, "status")', [[
      submission = "answer.c", support = { "Makefile", "main.cpp" }, build = { command = "make", program = "app" }]], {
      Makefile = "-include *.d\napp: main.o answer.o ; g++ $^ -o $@ -lcudart",
      ["main.cpp"] = [[
        #include <cuda_runtime.h>
        extern "C" int answer();
        int main() { return answer() + cudaFree(0); }]],
    })
    local answer = {
      'int answer(void) { return\n#include "three.txt"\n; }',
      "#if 0", '#include "GNUmakefile"', '#include "answer.d"', '#include "answer.o"', "#endif",
    }
    is(grade(judged, {
      ["answer.c"] = table.concat(answer, "\n"),
      ["three.txt"] = "3",
      ["main.c"] = "#error the student's main",
      GNUmakefile = "$(error the student's makefile)",
      ["answer.d"] = "$(error the student's dependencies)",
      ["answer.o"] = "no object",
    }), "passed")
  end)

  it("takes the other recipes of students who write their own", function()
    local own = fixture.exercise('t:require(t.module:main().exit_code == 3, "status")',
      'submission = { "main.c", "Makefile" }, build = { command = "make", program = "app" }')
    is(grade(own, {
      ["main.c"] = "#include <cuda_runtime.h>\nint main(void) { return STATUS + cudaFree(0); }",
      -- A missing command that the build can do without is no fault of the machine's.
      Makefile = ".SHELLFLAGS = -c\ninclude rules/app.mk\nARCH := $(shell no-such-smi; true)",
      ["rules/app.mk"] = "app: ; gcc -DSTATUS=3 main.c -o app -lcudart",
    }), "passed")
  end)

  it("blames the machine for a command that is not installed", function()
    is(grade(exercise('{ command = "no-such-make", program = "app" }', "Makefile", ""), MAIN), "error", "no-such-make")
  end)

  it("must name its command and its program", function()
    assert.error_matches(function() exercise('{ command = "make" }', "Makefile", "") end, "build needs a command and")
    assert.error_matches(function() exercise('{ command = "make", program = "../a" }', "Makefile", "") end, "within")
  end)
end)
