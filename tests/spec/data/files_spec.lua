local gpu = require "lunawarp"
local support = require "tests.support"

local FILES = "tests/data/files/"

local function described(buffer)
  return { buffer.type, buffer.shape, buffer:totable() }
end

local function counting(count, step)
  local values = {}
  for position = 1, count do
    values[position] = (position - 1) * (step or 1)
  end
  return values
end

local function saved(buffer, extension)
  local path = support.scratch() .. "/saved." .. extension
  buffer:save(path)
  return path
end

describe(".npy #quick", function()
  it("reads what NumPy writes, in both byte orders and Fortran order", function()
    assert.same({ "int", { 2, 3, 4 }, counting(24) }, described(gpu.read(FILES .. "little-i4.npy")))
    assert.same({ "double", { 2, 3, 4 }, counting(24) }, described(gpu.read(FILES .. "big-fortran-f8.npy")))
    assert.same({ "half", { 2, 3, 4 }, counting(24) }, described(gpu.read(FILES .. "big-f2.npy")))
    assert.same({ "bool", { 1 }, { true } }, described(gpu.read(FILES .. "scalar-bool.npy")))
    assert.same({ 1, -1 }, gpu.read(FILES .. "version2-u8.npy"):totable())
  end)

  it("writes the bytes that NumPy does", function()
    local buffer = gpu.from("int", counting(24)):as("int", { 2, 3, 4 })
    assert.equal(support.read(FILES .. "little-i4.npy"), support.read(saved(buffer, "npy")))
  end)

  it("converts to a type that holds the values", function()
    assert.same({ "float", { 2, 3, 4 }, counting(24) },
      described(gpu.read(FILES .. "little-i4.npy", { type = "float" })))
    assert.same({ 20, 21, 22, 23 }, gpu.read(FILES .. "little-i4.npy", { type = "int4" }):get(1, 2))
    assert.equal(2 ^ 64, gpu.read(FILES .. "version2-u8.npy", { type = "double" })[1])
    support.fails(function() gpu.read(FILES .. "version2-u8.npy", { type = "int64" }) end, "element 1", "does not fit")
    support.fails(function() gpu.read(FILES .. "little-i4.npy", { type = "int3" }) end, "2x3x4", "int3")
  end)

  it("refuses what it cannot hold, and every file that is cut short", function()
    support.fails(function() gpu.read(FILES .. "complex.npy") end, "complex.npy", "'<c8'")
    local bytes = support.read(FILES .. "little-i4.npy")
    for length = 0, #bytes - 1, 7 do
      support.fails(function() gpu.decode(bytes:sub(1, length), "npy") end, "npy")
    end
    support.fails(function() gpu.decode(bytes:gsub("%(2, 3, 4%), }   ", "(9999999999,),}"), "npy") end, "cut short")
    local deep = bytes:gsub("%(2, 3, 4%), }" .. (" "):rep(9), "(1,1,1,1,1,1,1,1,1)}")
    support.fails(function() gpu.decode(deep, "npy") end, "9 dimensions")
  end)
end)

describe("a table of text #quick", function()
  local TABLE = { "float", { 2, 2 }, { 1.5, -2, 3000, 0.25 } }
  local spellings = {
    plain = "1.5,-2\n3000,0.25\n",
    ["a BOM and CRLF"] = "\u{FEFF}1.5,-2\r\n3e3,.25",
    ["titles, a header and blank rows"] = 'Results; run 2,\n\n"x, in m",y\n1.5, -2,\n,,\n3000,"0.25"\n\n',
    ["semicolons and decimal commas"] = "sep=;\na;b\n1,5;\u{2212}2\n3.000;0,25\n",
    ["quoted decimal commas"] = '"1,5",-2\n3000,"0,25"\n',
    ["grouped thousands"] = '1.5,-2\n"3,000",0.25\n',
    ["tabs, and a margin"] = "\tx\ty\n\t1,5\t-2\n\t3 000\t0,25\n",
    ["blanks and comments"] = "# from numpy.savetxt\n  1.5   -2\n3000 0.25\n",
    ["UTF-16"] = "\255\254" .. ("1.5\t-2\r\n3000\t0.25\r\n"):gsub(".", "%0\0"),
  }
  for name, content in pairs(spellings) do
    it("reads every digit of a 64-bit integer from text", function()
    for format, header in pairs { csv = "", raw = "1\n" } do
      local function read(word, type) return gpu.decode(header .. word .. "\n", format, { type = type })[0] end
      assert.equal(-1, read("18446744073709551615", "uint64"))
      assert.equal(math.mininteger + 1, read("9223372036854775809", "uint64"))
      assert.equal(math.mininteger, read("-9223372036854775808", "int64"))
      assert.equal((1 << 53) + 1, read("9007199254740993.0", "int64"))
      for _, word in ipairs { "9.007199254740993E+15", ".09007199254740993e17", "90071992547409930e-1" } do
        assert.equal((1 << 53) + 1, read(word, "int64"))
      end
      assert.equal(1000000000000000000, read("1e18", "uint64"))
      for word, type in pairs { ["18446744073709551616"] = "uint64", ["-1"] = "uint64",
        ["9007199254740993.5"] = "int64",
        ["9223372036854775808"] = "int64", ["-9223372036854775809"] = "int64" } do
        support.fails(function() read(word, type) end, word, "does not fit " .. type)
      end
    end
  end)

  it("is read with " .. name, function() assert.same(TABLE, described(gpu.decode(content, "csv"))) end)
  end

  it("is one-dimensional if it has one column, and keeps large integers exact", function()
    assert.same({ "long long", { 2 }, { math.maxinteger, 1 } },
      described(gpu.decode("id\n9223372036854775807\n1\n", "csv", { type = "int64" })))
  end)

  it("names the line of what is ragged, ambiguous or no number", function()
    local function refused(content, options, ...)
      support.fails(function() gpu.decode(content, "csv", options) end, ...)
    end
    refused("1,2\n\n3,4,5\n", nil, "ragged", "line 3 has 3", "line 1 has 2")
    refused("1,5\n2\n", nil, "ragged", "decimal")
    refused("1;2\n1.234;5\n", nil, "line 2", "'1.234'", "decimal")
    refused("1,5;2\n2.5;3\n", nil, "line 2, column 1", "'2.5'")
    refused("1,2x\n3,4\n", nil, "line 1, column 2", "'2x'")
    refused("1,,3\n4,5,6\n", nil, "line 1, column 2", "empty")
    refused("1,2\nTotal,2\n", nil, "line 2", "'Total'")
    refused("a\n1\n1.5\n", { type = "int" }, "line 3", "whole number")
    refused("x\n#DIV/0!\n2\n", nil, "line 2", "'#DIV/0!'")
    refused("NA,NA\n1,2\n", nil, "line 1", "'NA'")
    refused("1\n2\n3\233\n", nil, "line 3", "is not a number")
    refused("a,b\n", nil, "no row of numbers")
  end)

  -- Each is refused with the line and the option, and with that option gives these values.
  local ambiguous = {
    { "0,1,2\n5.5,6.5,7.5\n", "line 1", { skip = 1 }, { 5.5, 6.5, 7.5 } },
    { "0,1,2\n17,4,8\n", "line 1", { skip = 0 }, { 0, 1, 2, 17, 4, 8 } },
    { ",0,1\n0,5.5,6.5\n", "index=False", { skip = 1 }, { 0, 5.5, 6.5 } },
    { ",a,b\n0,5.5,6.5\n", "index=False", { skip = 1 }, { 0, 5.5, 6.5 } },
    { "Wert\r\n1,5\r\n2,25\r\n", "line 2", { delimiter = ";" }, { 1.5, 2.25 } },
    { "1,5\n2,0625\n", "line 1", { delimiter = "," }, { 1, 5, 2, 625 } },
    { "n\n1,234\n5,678\n", "line 2", { delimiter = ";", decimal = "." }, { 1234, 5678 } },
    { "1 234\n5 678\n", "line 1", { delimiter = " " }, { 1, 234, 5, 678 } },
    { "value\n1.5\n\n3.5\n", "line 3", { skip_empty = true }, { 1.5, 3.5 } },
    { 'value\n1.5\n""\n3.5\n', "line 3", { skip_empty = true }, { 1.5, 3.5 } },
    { "1,2\n,\n5,6\n", "line 2", { skip_empty = true }, { 1, 2, 5, 6 } },
    { "1.5 mm\n2.5\n", "'1.5 mm'", { skip = 1 }, { 2.5 } },
    { "O.5\n2\n", "'O.5'", { skip = 1 }, { 2 } },
    { "0x10\n2\n", "'0x10'", { skip = 1 }, { 2 } },
    { "x\n-\n2\n", "line 2", { skip = 2 }, { 2 } },
    { "a,b\n1,2,3\n", "line 1", { skip = 1 }, { 1, 2, 3 } },
  }
  it("names the option that decides, where it can be read in two ways", function()
    for _, case in ipairs(ambiguous) do
      local content, place, options, values = table.unpack(case)
      local message = support.fails(function() gpu.decode(content, "csv") end, place)
      for name, value in pairs(options) do
        support.contains(message, ("{%s = %q}"):format(name, value))
      end
      assert.same(values, gpu.decode(content, "csv", options):totable())
    end
  end)

  it("loses no row that has a spreadsheet's error, or a word for a missing value", function()
    for _, word in ipairs {
      "####", "#N/D", "#NV", "#ÜBERLAUF!", "#ДЕЛ/0!", "#Н/Д", "#¡DIV/0!", "#NOM ?", "None", "Err:502",
    } do
      for _, content in ipairs { "1;2\n%s;4\n5;6\n", "%s;4\n5;6\n", "%s\n2\n", "x\n1\n%s\n" } do
        support.fails(function() gpu.decode(content:format(word), "csv") end, word, "is not a number")
      end
    end
    support.fails(function() gpu.decode("True,False,1\n0,1,2\n", "csv") end, "line 1", "'True'")
  end)

  it("is not doubted for looking a little like those", function()
    for content, values in pairs {
      ["0,1,2\n3,4,5\n"] = { 0, 1, 2, 3, 4, 5 },
      ["0,1\n1,0\n"] = { 0, 1, 1, 0 },
      ["a,b\n1,5\n2,25\n"] = { 1, 5, 2, 25 },
      ["true,guess\n1,2\n"] = { 1, 2 },
      ["2024 results\n\n1,2\n\n3,4\n,\n"] = { 1, 2, 3, 4 },
      ['########\n# a "note, too\n1.5,2\n## Part 2\n#TODO check\n#3,4\n####\n5,6\n'] = { 1.5, 2, 5, 6 },
      ["x\n\n1\n2\n\n\n"] = { 1, 2 },
      ["1\u{A0}234\r\n5\u{202F}678\r\n"] = { 1234, 5678 },
    } do
      assert.same(values, gpu.decode(content, "csv"):totable(), content)
    end
  end)

  it("is read back as it was saved, when its first row counts the columns, and when it is long", function()
    local path = support.scratch() .. "/table.csv"
    local long = gpu.buffer("int", { 20000, 2 }):fill(function(row, column) return 2 * row + (column or 0) end)
    for _, buffer in ipairs { gpu.from("float", { 0, 1, 2, 5.5, 6.5, 7.5 }):as("float", { 2, 3 }), long } do
      buffer:save(path)
      assert.same(described(buffer), described(gpu.read(path, { type = buffer.type })))
    end
    support.fails(function() gpu.decode(("1\n"):rep(20000) .. "0.5\n", "csv", { type = "int" }) end, "line 20001")
  end)

  it("takes what it cannot work out as options", function()
    assert.same({ 1234, 5 }, gpu.decode("1.234;5\n", "csv", { decimal = "," }):totable())
    assert.same({ 1.5, 2 }, gpu.decode("1,5\n2\n", "csv", { delimiter = ";" }):totable())
    assert.same({ 5, 6 }, gpu.decode("0,1\n5,6\n", "csv", { skip = 1 }):totable())
  end)
end)

describe("libwb's files #quick", function()
  it("hold vectors and matrices as text", function()
    assert.same({ "float", { 3 }, { 1, 2.5, 3 } }, described(gpu.decode("3\r\n1\r\n2.5\r\n3", "raw")))
    assert.same({ "int", { 2, 1 }, { 1, 2 } }, described(gpu.decode("2 1\n1\n2\n", "dat", { type = "int" })))
    support.fails(function() gpu.decode("3\n1 2\n", "raw") end, "promises 3", "2 follow")
    support.fails(function() gpu.decode("2\n1\nx\n", "raw") end, "line 3", "'x'")
  end)

  it("hold images of any number of channels", function()
    assert.same({ "unsigned char", { 1, 2, 2 }, { 1, 2, 3, 4 } },
      described(gpu.decode("S6\n#Created via wbPPM Export\n2 1 2\n255\n\1\2\3\4", "ppm")))
  end)
end)

describe("an image #quick", function()
  it("is bytes by default, and 0 to 1 as floats", function()
    assert.same({ "unsigned char", { 2, 3, 3 }, counting(18, 15) }, described(gpu.read(FILES .. "rgb.png")))
    assert.same(counting(18, 15), gpu.read(FILES .. "palette.png"):totable())
    assert(gpu.compare(gpu.read(FILES .. "rgb.png", { type = "float" }), counting(18, 15 / 255)))
    assert.same({ 225, 240, 255 }, gpu.read(FILES .. "rgb.png", { type = "uchar3" }):get(1, 2))
  end)

  it("is scaled from other depths", function()
    assert.same({ 0, 1, 255 }, gpu.read(FILES .. "grey16.png"):totable())
    assert.same({ 0, 257, 65535 }, gpu.read(FILES .. "grey16.png", { type = "uint16" }):totable())
    assert.same({ 0, 85, 255 }, gpu.decode("P2 # plain\n3 1\n# white:\n3\n0 1\n3\n", "pgm"):totable())
  end)

  it("may start with bytes that look like spaces", function()
    assert.same({ 10, 32 }, gpu.decode("P5 2 1 255\n\n ", "pgm"):totable())
    assert.same({ 10, 32 }, gpu.decode("P5 2 1 255\r\n\n ", "pgm"):totable())
    assert.same({ 10, 32 }, gpu.decode("P5 2 1 255# note\n\n ", "pgm"):totable())
    assert.same({ 10, 32 }, gpu.decode("P5 2 1 255# note\n\n\n ", "pgm"):totable())
    support.fails(function() gpu.decode("P5 2 1 255abc", "pgm") end, "no space between")
  end)

  it("is saved from floats, rounded and clipped", function()
    local path = saved(gpu.from("float", { { -1, 0.5, 2, 0 / 0 } }), "png")
    assert.same({ "unsigned char", { 1, 4, 1 }, { 0, 128, 255, 0 } }, described(gpu.read(path)))
  end)

  it("is refused when damaged, or of the wrong shape", function()
    support.fails(function() gpu.decode(support.read(FILES .. "rgb.png"):sub(1, 50), "png") end, "cut short")
    support.fails(function() gpu.decode("P6 100000 100000 255\n", "ppm") end, "cut short")
    support.fails(function() gpu.decode("P2 2 1 3\n3 4\n", "pgm") end, "sample 2 is 4", "largest is 3")
    support.fails(function() gpu.decode("P5 2 1 4095\n\15\255\16\0", "pgm") end, "sample 2 is 4096")
    support.fails(function() saved(gpu.zeros("uint8", 12), "png") end, "{rows, cols}")
    support.fails(function() saved(gpu.zeros("uchar3", { 1, 1 }), "pgm") end, "one channel")
  end)
end)

describe("saving and reading again #quick", function()
  it("gives the same bits", function()
    local floats = gpu.random("float", { 5, 7 }, { min = -1e6, max = 1e6 })
    floats[0], floats[1], floats[2], floats[3] = -0.0, math.huge, 2 ^ -149, 1.234
    for _, extension in ipairs { "npy", "csv", "tsv", "raw", "dat" } do
      local again = gpu.read(saved(floats, extension))
      assert.same({ floats.shape, floats:tobytes() }, { again.shape, again:tobytes() }, extension)
    end
    for _, type in ipairs { "uchar2", "uchar3", "uchar4", "ushort3" } do
      local image = gpu.random(type, { 4, 5 }, { max = type == "ushort3" and 65535 or nil })
      for _, extension in ipairs { "png", "ppm" } do
        assert.same(described(image), described(gpu.read(saved(image, extension), { type = type })))
      end
    end
  end)

  it("keeps the old file when saving fails, and names an unknown format", function()
    local path = support.write(support.scratch() .. "/old.png", "old")
    support.fails(function() gpu.zeros("float", 3):save(path) end, "old.png")
    assert.equal("old", support.read(path))
    support.fails(function() saved(gpu.zeros("float", 3), "cvs") end, "did you mean 'csv'")
    support.fails(function() saved(gpu.zeros(gpu.struct { { "a", "int" } }, 3), "npy") end, "hold numbers")
  end)
end)
