-- What the specs share.
local gpu = require "lunawarp"
local lfs = require "lfs"
local luassert = require "luassert"
local native = require "lunawarp.native"

local support = {}

--- The device that the suite was started on.
support.device = gpu.device()
support.on_gpu = support.device.kind == "cuda"
--- Under qemu-user, as scripts/test-arm runs the suite.
support.is_emulated = os.getenv "LUNAWARP_EMULATED" ~= nil

--- The LD_LIBRARY_PATH under which a child finds the mock driver, and still all that this process finds.
support.mock_libraries = table.concat({
  native.executable:match "^(.*)/" .. "/mock_driver", os.getenv "LD_LIBRARY_PATH",
}, ":")

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

--- Writes a file, making its folders, and returns its path.
function support.write(path, contents)
  for boundary in path:gmatch ".()/" do
    lfs.mkdir(path:sub(1, boundary - 1))
  end
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(contents))
  return path
end

--- The rows of a tab-separated file with a header line, as tables. Numbers become numbers.
function support.read_tsv(path)
  local rows, header = {}, nil
  for line in io.lines(path) do
    local row, column = {}, 0
    for cell in (line .. "\t"):gmatch "(.-)\t" do
      column = column + 1
      row[header and header[column] or column] = header and tonumber(cell) or cell
    end
    if header then rows[#rows + 1] = row else header = row end
  end
  return rows
end

--- "4,1,1" as {4, 1, 1}.
function support.dimensions(text)
  local x, y, z = text:match "^(%d+),(%d+),(%d+)$"
  return { tonumber(x), tonumber(y), tonumber(z) }
end

--- The `out` and `in` that the kernels of tests/data/reference take.
function support.reference_buffers()
  local COUNT = 65536
  local input = gpu.buffer("int", COUNT):fill(function(i) return ((i * 2654435761 & 0xffffffff) >> 16) % 17 - 8 end)
  return gpu.zeros("int", COUNT), input
end

local function quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

--- Removes a folder, whatever permissions a spec has left in it.
function support.remove(folder)
  if lfs.attributes(folder) then os.execute(("chmod -R u+rwx %s; rm -rf %s"):format(quote(folder), quote(folder))) end
end

local scratch_root, scratch_count = nil, 0
support.cleaner = setmetatable({}, {
  __gc = function()
    if scratch_root then support.remove(scratch_root) end
  end,
})

--- This process's own folder, which is removed when it ends.
function support.scratch_root()
  if not scratch_root then
    scratch_root = os.tmpname()
    os.remove(scratch_root)
    assert(lfs.mkdir(scratch_root))
  end
  return scratch_root
end

--- A new, empty folder in that one.
function support.scratch()
  scratch_count = scratch_count + 1
  local folder = support.scratch_root() .. "/" .. scratch_count
  assert(lfs.mkdir(folder))
  return folder
end

--- Runs a program and returns {status, stdout, stderr}. Options: env (a table), folder, stdin (a string).
function support.run(words, options)
  options = options or {}
  local files = support.scratch()
  local command = { "cd", quote(options.folder or "."), "&& exec env" }
  -- Left to choose for itself, a child would say on stderr that it found no GPU.
  if not os.getenv "LUNAWARP_DEVICE" then command[#command + 1] = quote("LUNAWARP_DEVICE=" .. support.device.spec) end
  for name, value in pairs(options.env or {}) do
    command[#command + 1] = quote(name .. "=" .. value)
  end
  for _, word in ipairs(words) do
    command[#command + 1] = quote(word)
  end
  local stdin = support.write(files .. "/in", options.stdin or "")
  command[#command + 1] = ("<%s >%s 2>%s"):format(quote(stdin), quote(files .. "/out"), quote(files .. "/err"))
  local _, how, code = os.execute(table.concat(command, " "))
  local status = how == "signal" and 128 + code or code
  return { status = status, stdout = support.read(files .. "/out"), stderr = support.read(files .. "/err") }
end

--- Runs lunawarp itself, as `run` does.
function support.lunawarp(words, options)
  return support.run({ native.executable, table.unpack(words) }, options)
end

--- Asserts that the text contains each of the parts, literally.
function support.contains(text, ...)
  for _, part in ipairs { ... } do
    luassert(text:find(part, 1, true), ("expected to find %q in:\n%s"):format(part, text))
  end
  return text
end

--- Asserts that the function raises an error that starts with a line of the calling spec and contains each of the
--- parts, literally. Returns the message.
function support.fails(work, ...)
  local ok, message = pcall(work)
  luassert(not ok, "expected an error")
  luassert(message:find "^[^\n:]*_spec%.lua:%d+: ", "the error does not start with the spec's line: " .. message)
  return support.contains(message, ...)
end

--- Calls the function with another device current.
function support.on(spec, work, ...)
  local devices = require "lunawarp.gpu.devices"
  return devices.with(devices.find(spec), work, ...)
end

return support
