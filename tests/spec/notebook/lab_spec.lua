-- A lab as a notebook: making it, and reading it back.
local Exercise = require "lunawarp.lab.exercise"
local base64 = require "lunawarp.util.base64"
local belongings = require "lunawarp.lab.exercise.belongings"
local course = require "lunawarp.lab.exercise.course"
local files = require "lunawarp.notebook.files"
local fixture = require "tests.spec.lab.fixture"
local ipynb = require "lunawarp.notebook.ipynb"
local json = require "dkjson"
local notebook = require "lunawarp.lab.author.notebook"
local paths = require "lunawarp.util.paths"
local staging = require "lunawarp.lab.run.staging"
local support = require "tests.support"

local contains, is = support.contains, fixture.is

local SCRATCH = {
  "%%cuda\n" .. fixture.add "oops" .. "\nint main() {}",
  "%%lua\nk = gpu.kernel [[__global__ void add() {}]]",
  "print(1)",
}

--- As a student leaves it: with these files in its cells, experiments at both ends, and saved in Colab's way.
local function solved(text, answer)
  local cells = json.decode(text).cells
  for _, cell in ipairs(cells) do
    cell.source, cell.metadata, cell.id = table.concat(cell.source), { id = cell.id }, nil
    local name = cell.source:match "^%%%%source (%S+)"
    if answer[name] then cell.source = ("%%%%source %s\n%s"):format(name, answer[name]) end
  end
  for _, source in ipairs(SCRATCH) do
    table.insert(cells, 1, { cell_type = "code", source = source })
    table.insert(cells, { cell_type = "code", source = source })
  end
  return json.encode { nbformat = 4, nbformat_minor = 0, metadata = { colab = {} }, cells = cells }
end

local function package(folder, ...)
  local path = support.scratch() .. "/lab.ipynb"
  local made = support.lunawarp { "lab", "package", folder, "--for", "students", "--out", path, ... }
  assert(made.status == 0, made.stderr)
  return support.read(path), path
end

describe("a lab's notebook", function()
  it("gives back the answer of every lab of the course, and holds nothing private", function()
    for _, name in ipairs(course.names()) do
      local exercise = Exercise.load(course.FOLDER .. "/" .. name, { public = true })
      local text = notebook.make(belongings.read(exercise, false, function() end), name)
      local answer = staging.own_files(exercise, exercise:solution())
      local own = staging.own_files(exercise, { ["a.ipynb"] = solved(text, answer) })
      assert.same({ [exercise.submission[1]] = "\n" .. answer[exercise.submission[1]] }, own, name)
      for relative in pairs(ipynb.lab_of(text)) do
        fixture.lacks(relative, "private")
      end
    end
  end)

  it("is started, checked with nothing beside it, and never written over", function()
    local options = { folder = support.scratch() }
    contains(support.lunawarp({ "lab", "start", "--notebook", "2" }, options).stdout, "Open 02-device-query.ipynb")
    local path = options.folder .. "/02-device-query.ipynb"
    assert.equal(1, support.lunawarp({ "lab", "check", path }, options).status)
    local solution = support.read(course.FOLDER .. "/02-device-query/private/solution.lua")
    support.write(path, solved(support.read(path), { ["starter.lua"] = solution }))
    contains(support.lunawarp({ "lab", "start", "--notebook", "2" }, options).stderr, "already exists")
    assert.equal(0, support.lunawarp({ "lab", "check", path }, options).status)
    contains(support.lunawarp({ "--sandbox", "lab", "check", path }, options).stderr, "would not be confined")
  end)

  it("has a cell for each file of a project, whose build the experiments stay out of", function()
    local folder = fixture.folder('t:require(t.module:main().exit_code == 3, "status")',
      'submission = { "main.c", "src/part.c", "Makefile" }, build = { command = "make", program = "app" }', {
        ["main.c"] = '#include "src/part.h"\n#include <cuda_runtime.h>\nint main() { return part() + cudaFree(0); }',
        ["src/part.h"] = "int part(void);",
        Makefile = "app:\n\tnvcc $(wildcard *.c *.cu src/*.c) -o app",
      })
    local text = package(folder)
    contains(text, "%%source main.c", "%%source src/part.c", "%%source Makefile", "%%source src/part.h")
    local handed_in = { ["a.ipynb"] = solved(text, { ["src/part.c"] = "int part(void) { return 3; }" }) }
    local exercise = Exercise.load(folder)
    is(fixture.grade(exercise, handed_in), "passed")
    handed_in["0.ipynb"], handed_in["main.c"] = text, exercise:read "main.c"
    contains(staging.own_files(exercise, handed_in)["src/part.c"], "return 3")
    handed_in["0.ipynb"] = solved(text, { ["src/part.c"] = "int part(void) { return 4; }" })
    is(fixture.grade(exercise, handed_in), "compile-error", "both 0.ipynb and a.ipynb have src/part.c")
  end)

  describe("of an instructor's exercise #quick", function()
    local exercise, text, path
    setup(function()
      exercise = fixture.exercise(fixture.LAUNCH .. fixture.EXPECT, 'submission = "add.cu"', {
        ["README.md"] = "# Sums\r\n![a](data/a.png)\r\n```sh\r\necho 1 2 | lunawarp a.cu # b\r\nlunawarp info\r\n```",
        ["data/a.png"] = "picture",
        ["starter.cu"] = fixture.add "",
        ["private/solution.cu"] = fixture.RIGHT .. " // SECRET",
        ["private/cases.lua"] = 'return { { name = "SECRET", n = 7 } }',
        ["marks.csv"] = "SECRET",
      })
      text, path = package(exercise.folder, "--install", "lunawarp.whl")
    end)
    local function grade(handed_in) return fixture.grade(exercise, handed_in) end
    local function lab_request() return { words = { "sums" }, body = text:match '%%%%lab exercise\\n","(.-)"' } end

    it("has the task with its pictures and commands, and only the students' package", function()
      contains(text, "data:image/png;base64,cGljdHVyZQ==", [[%lunawarp a.cu <<< \"1 2\" # b]], "%lunawarp info",
        [[SOURCE = \"lunawarp.whl\"]])
      fixture.lacks(text, "SECRET")
      for _, contents in pairs(ipynb.lab_of(text)) do
        fixture.lacks(contents, "SECRET")
      end
    end)

    it("unpacks again without undoing the answer", function()
      local _ <close> = paths.enter(support.scratch())
      local request = lab_request()
      local folder = files.open_lab(request)
      support.write(folder .. "/starter.cu", "mine")
      os.remove(folder .. "/exercise.lua")
      local _ <close> = paths.enter(folder)
      assert.equal(folder, files.open_lab(request))
      assert.equal("mine", support.read "starter.cu")
      contains(files.not_from_cells(), "starter.cu may differ from what you will hand in")
      files.write_source({ words = { "./starter.cu" }, body = "mine" }, 2)
      files.open_lab(request)
      support.write("experiment.cu", "")
      assert.equal("", files.not_from_cells())
      support.write("helper.cuh", "")
      contains(files.not_from_cells(), "helper.cuh may differ")
      contains(support.read "exercise.lua", "lab.exercise")
      request.body = request.body:sub(1, 400)
      assert.error_matches(function() files.open_lab(request) end, "damaged")
    end)

    local function enter_lab()
      local _ <close> = paths.enter(support.scratch())
      return files.open_lab(lab_request())
    end
    local function save(name, body) return files.write_source({ words = { name }, body = body }, 1) end

    it("loses nothing that was written in another tab", function()
      local _ <close> = paths.enter(enter_lab())
      fixture.lacks(save("starter.cu", "first") .. save("starter.cu", "second"), "kept")
      for number = 1, 2 do
        support.write("starter.cu", "edit " .. number)
        contains(save("starter.cu", "second"), ("is kept as starter.cu.%d.bak"):format(number))
      end
      support.write("starter.cu", "edit 3")
      support.write(".package", "an earlier one")
      local _, notes = files.open_lab(lab_request())
      contains(notes, "starter.cu.3.bak")
      for number = 1, 3 do
        assert.equal("edit " .. number, support.read(("starter.cu.%d.bak"):format(number)))
      end
    end)

    it("tells of each file that the answer includes, and that the hand-in may lack", function()
      local _ <close> = paths.enter(enter_lab())
      save("starter.cu", '#include "kernel.cu"')
      support.write("kernel.cu", '#include "table.txt"')
      support.write("table.txt", "1")
      contains(files.not_from_cells(), "kernel.cu may differ", "table.txt may differ")
      save("kernel.cu", "")
      assert.equal("lunawarp: kernel.cu is handed in only while its %%source cell is in the notebook\n",
        files.not_from_cells())
    end)

    it("takes ~ for the home folder", function()
      local home = support.scratch()
      files.write_source({ words = { "~/a.cu" }, body = "mine", environment = { HOME = home } }, 1)
      assert.equal("mine", support.read(home .. "/a.cu"))
    end)

    it("is told from the notebooks of other labs, and not from an earlier version of itself", function()
      local function version(name, starter)
        local carried = ipynb.lab_of(text)
        carried["starter.cu"] = starter
        return notebook.make(carried, name)
      end
      local right = solved(text, { ["starter.cu"] = fixture.RIGHT })
      local other = version("products", "__global__ void multiply() {}")
      for _, beside in ipairs { { "a.ipynb", other }, { "c.ipynb", solved(other, { ["starter.cu"] = "more" }) } } do
        contains(staging.own_files(exercise, { ["b.ipynb"] = right, [beside[1]] = beside[2] })["add.cu"], fixture.RIGHT)
      end
      local earlier = solved(version("exercise", "// earlier"), { ["starter.cu"] = fixture.add "c[0] = 1;" })
      contains(staging.own_files(exercise, { ["a.ipynb"] = text, ["b.ipynb"] = earlier })["add.cu"], "c[0] = 1;")
      is(grade { ["a.ipynb"] = right, ["b.ipynb"] = earlier }, "compile-error", "both a.ipynb and b.ipynb")
    end)

    it("is graded by its cell's lines, whatever lies beside it", function()
      local right = solved(text, { ["starter.cu"] = fixture.RIGHT })
      is(grade { ["a.ipynb"] = right, ["try.cu"] = "?", ["exercise.files/add.cu"] = "?" }, "passed")
      is(grade { ["a.ipynb"] = right:gsub("%%%%source", "#@title Mine\\n%0") }, "passed")
      local as_program = text:gsub("%%%%source starter.cu", "%%%%cuda")
        :gsub("threadIdx.x;", "%0 if (i < n) c[i] = a[i] + b[i];")
      is(grade { ["a.ipynb"] = as_program }, "passed")
      support.write(path, solved(text, { ["starter.cu"] = "\noops" }))
      contains(support.lunawarp { "lab", "check", exercise.folder, path }.stdout, "add.cu:3")
    end)

    it("is told what is wrong with it, and nothing is guessed", function()
      local right = solved(text, { ["starter.cu"] = fixture.RIGHT })
      is(grade { ["a.ipynb"] = right:sub(1, -20) }, "compile-error", "a.ipynb is not a whole notebook")
      is(grade { ["a.ipynb"] = right:gsub("%%%%source", "") }, "compile-error", "start that cell with %%source add.cu")
      local other = solved(text, { ["starter.cu"] = fixture.add "c[0] = 1;" })
      is(grade { ["a.ipynb"] = right, ["b.ipynb"] = other }, "compile-error", "both a.ipynb and b.ipynb")
      is(grade { ["a.ipynb"] = other, ["add.cu"] = fixture.RIGHT }, "compile-error", "both a.ipynb and add.cu")
      is(grade { ["a.ipynb"] = right:sub(1, -20), ["b.ipynb"] = text }, "compile-error", "a.ipynb is not a whole")
      is(grade { ["a.py"] = "# coding: utf-8\n# %%source starter.cu\n" }, "compile-error", "exported as Python")
      is(grade { ["a.html"] = "<!DOCTYPE html>" }, "compile-error", "a.html is a web page")
    end)

    it("is not outdone by the starter, and outdoes no file of the student's with that", function()
      local right, starter = solved(text, { ["starter.cu"] = fixture.RIGHT }), fixture.add ""
      for _, beside in ipairs { { "a.ipynb", text }, { "c.ipynb", text }, { "add.cu", starter:gsub("\n", "\r\n") } } do
        contains(staging.own_files(exercise, { ["b.ipynb"] = right, [beside[1]] = beside[2] })["add.cu"], fixture.RIGHT)
      end
      for _, name in ipairs { "add.cu", "mine.cu" } do
        local own = staging.own_files(exercise, { ["a.ipynb"] = text, [name] = fixture.RIGHT })
        assert.equal(fixture.RIGHT, own["add.cu"])
      end
    end)

    it("has, of several cells for one file, the one that was last run", function()
      local function cell(source, time)
        local output = time and { text = { ("Saved starter.cu at 2030-01-0%d 12:00:00 UTC\n"):format(time) } }
        return { cell_type = "code", source = source, outputs = { output } }
      end
      local function answer(...)
        local handed_in = { ["a.ipynb"] = json.encode { cells = { cell "%%lab exercise", ... } } }
        return staging.own_files(exercise, handed_in)["add.cu"]
      end
      local SOURCE = "%%source starter.cu\n"
      assert.equal("\nnew", answer(cell(SOURCE .. "new", 2), cell(SOURCE .. "old", 1), cell(SOURCE .. "never run")))
      assert.equal("\nlower", answer(cell(SOURCE .. "upper", 1), cell(SOURCE .. "lower", 1)))
      assert.equal("\nlower", answer(cell(SOURCE .. "upper"), cell(SOURCE .. "lower")))
      assert.equal("\nmine", answer(cell(SOURCE .. "mine"), cell(SOURCE .. fixture.add "", 1)))
      assert.equal("\nmine", answer(cell(SOURCE .. "mine", 1), cell "%%writefile starter.cu\ndraft"))
      assert.equal("\nmine", answer(cell(SOURCE .. fixture.add "", 1), cell "%%writefile starter.cu\nmine"))
      for _, elsewhere in ipairs { "../starter.cu", "/tmp/starter.cu", "~/starter.cu" } do
        local copy = cell("%%source " .. elsewhere .. "\ncopy", 2)
        assert.equal("\nmine", answer(cell(SOURCE .. "mine", 1), copy))
        assert.equal("\nmine", answer(copy, cell(SOURCE .. "mine", 1)))
        assert.equal("\ncopy", answer(cell(SOURCE .. fixture.add "", 1), copy))
      end
      assert.equal("\nnew", answer(cell(SOURCE .. "old", 1), cell("%%source ../exercise.files/starter.cu\nnew", 2)))
      assert.equal("\nmine", answer(cell(SOURCE .. "mine"), cell "%%writefile backup/starter.cu\nold"))
      assert.equal("\n\nmine", answer(cell("// Student 123\n" .. SOURCE .. "mine")))
    end)

    it("is found in a zip, whatever archive lies beside it", function()
      local zip = support.scratch() .. "/a.zip"
      require("lunawarp.util.zip").write(zip, { ["lab/a.ipynb"] = text, ["lab/photos.tar.gz"] = "" })
      assert.equal(text, require("lunawarp.grade.intake.unpacking").read({ origin = zip }, { "add.cu" })["a.ipynb"])
    end)
  end)
end)

describe("base64 #quick", function()
  it("gives the examples of RFC 4648, and refuses what is cut or stray", function()
    for bytes, text in pairs { [""] = "", f = "Zg==", fo = "Zm8=", foo = "Zm9v", foobar = "Zm9vYmFy" } do
      assert.same({ text, bytes }, { base64.encode(bytes), base64.decode(text .. "\r\n") })
    end
    assert.is_nil(base64.decode "Zm9")
    assert.is_nil(base64.decode "Zm9!")
  end)
end)
