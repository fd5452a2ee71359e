-- The server behind a notebook's cells, spoken to as the IPython extension does. tests/notebooks has a real kernel.
local Lines = require "lunawarp.notebook.lines"
local Transcript = require "lunawarp.notebook.transcript"
local base64 = require "lunawarp.util.base64"
local gpu = require "lunawarp"
local native = require "lunawarp.native"
local support = require "tests.support"

local contains = support.contains

describe("a notebook", function()
  local server, replies, folder, count

  --- Presses stop once the text has `stop_at`. Returns {text, displays, failure}; in the text a display is "@".
  local function run(cell, stop_at, environment)
    local kind, line, body = cell:match "^%s*%%%%?(%a+)([^\n]*)\n?(.*)"
    local words, shown = {}, { text = "", displays = {} }
    for word in line:gmatch "%S+" do
      words[#words + 1] = word
    end
    count = count + 1
    server:send(Lines.encode { kind = kind, words = words, body = body, cell = cell, number = count, folder = folder,
      environment = environment or { LUNAWARP_DEVICE = "sim" } })
    while true do
      for reply in replies.next, replies do
        shown.failure = reply.done and reply.done.failure
        if reply.done then return shown end
        if reply.display and not reply.place then table.insert(shown.displays, reply.display) end
        if not reply.place then shown.text = shown.text .. (reply.text or "@") end
      end
      if stop_at and shown.text:find(stop_at, 1, true) then
        server:send(Lines.encode { kind = "stop" })
        stop_at = nil
      end
      replies:add(assert(server:receive(120)))
    end
  end

  before_each(function()
    server = native.start { "/bin/sh", "-c", 'exec "$0" --notebook-server <&3 >&3', native.executable, channel = true }
    replies, folder, count = Lines.new(), support.scratch(), 0
  end)
  after_each(function() assert.same({ exit_code = 0, stdout = "", stderr = "" }, server:finish()) end)

  it("keeps top-level locals, and shows the value that a cell ends in #quick", function()
    local first = run [==[%%lua
local type, text = "float", [[
local kept]]
local later
do
local inner = 1
end
later = 5
local function twice(x) return 2 * x end
twice(later)
  + 1 -- the end]==]
    assert.same({ text = "11\n", displays = {} }, first)
    assert.equal("float\tlocal kept\t10\tnil\n", run "%%lua\ntype, text, twice(later), inner".text)
    assert.equal("{1, a = 2}\n", run "%%lua\nx = 1\n{ x, a = 2 }".text)
    assert.equal("", run "%%lua\nx = tostring\n'a'\ntwice(1);".text)
    assert.same({ text = "", displays = {} }, run "%%lua\n \n")
    run "%%lua\nlocal a <const> = 1; local b = 2 local c <close> = nil for i = 1, 2 do local d = i end -- a local e"
    assert.equal("1\t2\tnil\n", run "%%lua\na, b, d".text)
  end)

  it("gives the cell's own lines in errors", function()
    assert.equal("cell[1]:3: unexpected symbol near '='", run "%%lua\n\nx = = 1".failure)
    run "\n%%lua\nfunction fail() error 'no' end"
    assert.equal("cell[2]:3: no\n  called from cell[3]:2", run "%%lua\nfail()".failure)
    run "%%lua\nk = gpu.kernel [[\n__global__ void k(int *p) { p[1] = 0; }]]"
    contains(run '%%lua\nk(1, 1)(gpu.zeros("int", 1))'.failure, "cell[5]:2:", "cell[4]:3: out-of-bounds write")
    contains(run "\n%%cuda\nint main() {\n  oops;\n}".failure, "cell.cu:4: error")
    run "%%source in/a.cuh\n\nint x = oops;"
    contains(run "%%lua\ngpu.compile '#include \"in/a.cuh\"'".failure, "a.cuh:3: error")
  end)

  it("runs a program with options, arguments and input, and fails as it does", function()
    support.write(folder .. "/in.txt", "4")
    local shown = run [[%%cuda -D BASE=3 --report < in.txt -- a.cu
      #include <cstdio>
      int main(int, char **words) { puts(words[1]); fputs("é\n", stderr); puts("z"); return BASE + getchar() - '0'; }]]
    assert.same({ "a.cu\né\nz\n", "exit status 7" }, { shown.text, shown.failure })
    shown = run "%%cuda --devce sim\nint main() {}"
    contains(shown.text, "Did you mean '--device'?")
    assert.equal("exit status 2", shown.failure)
    assert.equal("one\n\n", run "%lunawarp -e print(io.read'a') <<< one".text)
    assert.equal("two\n", run "%%lunawarp -e print(io.read'a')\ntwo".text)
  end)

  it("takes nothing on its line for an argument that was meant otherwise #quick", function()
    contains(run "%%source in.csv\n1,2".text, "Saved in.csv at 20")
    assert.equal("1,2\t<b>\n", run "%lunawarp -e print(io.read(),'<b>') <in.csv".text)
    contains(run "%%cuda other.cu --report\nint main() {}".text, "put '--report' before 'other.cu'")
    for _, sign in ipairs { "> out.txt", ">out.txt", "2>&1", "| sort" } do
      contains(run("%%cuda -- 3 " .. sign .. "\nint main() {}").failure, "needs a shell")
    end
  end)

  it("hears a stop that comes with the cell", function()
    local request = { kind = "lua", words = {}, body = "while true do end", cell = "", number = 1, folder = folder,
      environment = {} }
    server:send(Lines.encode(request) .. Lines.encode { kind = "stop" })
    local reply
    repeat
      reply = replies:next()
      if not reply then replies:add(assert(server:receive(30))) end
    until reply and reply.done
    assert.truthy(reply.done.failure)
  end)

  it("keeps an option for one cell, and the device for good", function()
    assert.equal("memory\tb\n", run "%%lua --checks memory --device sim:t4 -- a b\ngpu.checks(), arg[2]".text)
    assert.equal("all\tsim:t4\n", run "%%lua\ngpu.checks(), gpu.device().spec".text)
    contains(run "%%lua --time-limit 0.2\nwhile true do end".failure, "time limit")
    assert.equal("1\n", run "%%lua\n1".text)
  end)

  it("outlives os.exit, and has nothing to read", function()
    assert.equal("exit status 3", run "%%lua\nkept = io.read() or 1\nos.exit(3)".failure)
    assert.same({ text = "1\n", displays = {} }, run "%%lua\nprint(kept) os.exit() print(2)")
  end)

  it("shows tables and pictures in their place, with users' text as text", function()
    local shown = run [[%%lua
      io.write "a"
      display(gpu.chart { "<b>", "n" }:add("<script>", 1):add("&", 4))
      io.stderr:write "b"
      picture = gpu.from("uint8", { 1, 2, 3, 4 }):as("uint8", { 2, 2 })
      picture:save "shown.png"
      display "shown.png"
      picture:save "other.pgm"
      io.write "c"]]
    assert.equal("a@b@c", shown.text:match "^a@b@c")
    assert.equal(3, #shown.displays)
    contains(shown.displays[1]["text/html"], "&lt;b&gt;", "&lt;script&gt;", "width:25.0%")
    local pixels = gpu.decode(base64.decode(shown.displays[3]["image/png"]), "png")
    assert.same({ 1, 2, 3, 4 }, pixels:as("uint8", 4):totable())
    assert.equal(0, #run "%%lua\nx = 1".displays)
    contains(run '%%lua\ndisplay(gpu.zeros("int", 3))'.failure, "cell[3]:2: an image needs the shape")
    contains(run '%%lua\n("<i>   b"):rep(20) .. "\\n"'.displays[1]["text/html"], "white-space:pre", "&lt;i&gt;")
  end)

  it("reports just the cell's launches, of kernels and buffers from earlier cells too", function()
    run '%%lua\nb = gpu.zeros("int", 32)\nk = gpu.kernel "__global__ void mark(int *p) { p[threadIdx.x] = 1; }"'
    for _, line in ipairs { "--report", "--report kept.html" } do
      local page = run("%%lua " .. line .. "\nk(1, 32)(b)").displays[1]["text/html"]
      contains(page, '<iframe sandbox="allow-scripts"', "&quot;kernel&quot;:&quot;mark&quot;", "launches&quot;:1")
      assert.equal(2, select(2, page:gsub("<", "")))
    end
    contains(support.read(folder .. "/kept.html"), '"kernel":"mark"')
  end)

  it("keeps the Lua state at a stop where it can, and otherwise says so", function()
    contains(run('%%lua\nkept = 1 print "go" while true do end', "go").failure, "cell[1]:2: interrupted")
    assert.truthy(run('%%lua\nos.execute "echo go; exec sleep 600"', "go").failure)
    assert.equal("1\n", run "%%lua\nkept".text)
    local stubborn = '%%lua\nwhile true do pcall(function() print "go" while true do end end) end'
    contains(run(stubborn, "go").failure, "stopped", "The Lua state is lost")
    assert.equal("nil\n", run "%%lua\nkept".text)
    contains(run '%%lua\nos.execute "kill -9 $PPID"'.failure, "signal 9", "The Lua state is lost")
  end)

  it("starts a new Lua state after a fault on a GPU, and reports on one", function()
    local mocked = { LUNAWARP_DEVICE = "cuda", LD_LIBRARY_PATH = support.mock_libraries }
    local shown = run('%%lua\ngpu.kernel "__global__ void faulty() {}" (1, 1)()', nil, mocked)
    contains(shown.failure, "illegal", "The Lua state is lost")
    assert.same({ text = "0\n", displays = {} }, run('%%lua\ngpu.zeros("int", 1)[0]', nil, mocked))
    run '%%lua\nb = gpu.zeros("int", 1)\nk = gpu.kernel "__global__ void mark(int *p) { *p = 1; }"'
    for _ = 1, 2 do
      contains(run "%%lua --report\nk(1, 1)(b)".displays[1]["text/html"], "&quot;kernel&quot;:&quot;mark&quot;")
    end
  end)
end)

describe("a cell's transcript #quick", function()
  local function transcribe(...)
    local text, progress = "", {}
    local transcript = Transcript.new(function(reply)
      text = text .. (reply.text or "")
      progress[#progress + 1] = reply.place and reply.display["text/plain"]
    end)
    for _, bytes in ipairs { ... } do
      transcript:add(bytes)
    end
    transcript:finish(false)
    return text, progress
  end

  it("is text, however the bytes are cut and whatever they are", function()
    assert.equal("漢\u{2400}\u{FFFD}\27[1m\r", (transcribe("\xE6", "\xBC", "\xA2\0\xFF\27[1m\r")))
  end)

  it("tells progress from what stays", function()
    local text, progress = transcribe("a\n\r\27", "[K10%", "\r\27[K20%", "\r\27[Knote\n", "\r\27[Kend")
    assert.equal("a\nnote\nend", text)
    assert.same({ "10%", "20%", "", "end", "" }, progress)
  end)

  it("keeps both ends of a flood", function()
    local text = transcribe("first\n", ("é line\n"):rep(200000), "last\n")
    local head, left_out, tail = text:match "^(first\n.*)\n%[([%d,]+) bytes of output are left out here%]\n(.*last\n)$"
    assert.equal(11 + 8 * 200000, #head + tonumber((left_out:gsub(",", ""))) + #tail)
    assert.is_true(#text < 300000 and utf8.len(text) ~= nil)
  end)
end)
