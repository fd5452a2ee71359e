-- An input is what an editor sends while the kernel of debugged.lua stands still. Unless it starts with a header of its
-- own, each line is a request's command and arguments.
local Adapter = require "lunawarp.debug.adapter"
local Session = require "lunawarp.debug.session"
local debugged = require "debugged"
local require_clear = require "require_clear"
local json = require "dkjson"

local engine = debugged.engine()

local function framed(input)
  if input:find "^Content" then return input end
  local seq = 0
  return (input:gsub("(%S*)([^\n]*)\n?", function(command, arguments)
    seq = seq + 1
    local text = ('{"type":"request","seq":%d,"command":"%s","arguments":%s}'):format(seq, command, arguments)
    return ("Content-Length: %d\r\n\r\n%s"):format(#text, text)
  end))
end

return function(input)
  local bytes, position, is_waiting = framed(input), 1, false
  local streams = { input = {}, output = { flush = function() end } }
  function streams.input.read(_, count)
    position = position + count
    is_waiting = is_waiting or count > 1
    return position - count <= #bytes and bytes:sub(position - count, position - 1) or nil
  end
  function streams.output.write(_, message)
    local length, text = message:match "^Content%-Length: (%d+)\r\n\r\n(.*)$"
    assert(tonumber(length) == #text and utf8.len(text), message)
    local reply = assert(json.decode(text))
    require_clear(reply.message or reply.body and reply.body.output or "")
    if reply.type == "response" then
      assert(is_waiting, "a request is answered twice")
      is_waiting = false
    end
  end
  function streams.has_input() return false end
  function streams.printed() return "" end
  function streams.enter() return true end

  local adapter = Adapter.new(streams)
  local session = Session.new(engine, nil, adapter.points)
  adapter:enter(session)
  while adapter.wish ~= "quit" do
    adapter:interact(session:restart())
  end
  adapter:finish(0)
end
