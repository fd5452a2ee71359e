-- An input's first byte is the size of each read, and the rest is what a cell prints.
local Transcript = require "lunawarp.notebook.transcript"

local function text_of(printed, read_size)
  local pieces = {}
  local transcript = Transcript.new(function(reply)
    pieces[#pieces + 1] = reply.text
    for _, shown in pairs(reply.display or { reply.text }) do
      assert(utf8.len(shown), "a reply is not UTF-8")
    end
  end)
  for first = 1, #printed, read_size do
    transcript:add(printed:sub(first, first + read_size - 1))
  end
  transcript:finish(false)
  return table.concat(pieces)
end

return function(input)
  local printed, read_size = input:sub(2), (input:byte() or 0) % 32 + 1
  local whole, in_pieces = text_of(printed, #input + 1), text_of(printed, read_size)
  if utf8.len(printed) then assert(whole == in_pieces, ("%q became %q"):format(whole, in_pieces)) end
end
