-- busted's output handler in a worker. It tells the parent of each spec as it starts and ends, a line for each, and
-- prints failures at once, so that a crash loses nothing. It also keeps the worker to its slice of the file.
local native = require "lunawarp.native"
local pretty = require "pl.pretty"
local support = require "tests.support"

local function send(event, detail)
  native.send_to_parent(("%s %s\n"):format(event, ((detail or ""):gsub("\n", " "))))
end

return function(options)
  local busted = require "busted"
  local handler = require "busted.outputHandlers.base"()

  local function listen(channel, listener)
    busted.subscribe(channel, function(...)
      listener(...)
      return nil, true
    end)
  end

  local function name_of(element)
    local trace, name = element.trace, handler.getFullName(element)
    if not (trace and trace.short_src and trace.currentline) then return name end
    return ("%s:%d: %s"):format(trace.short_src, trace.currentline, name)
  end

  local function show(...)
    print(...)
    io.flush()
  end

  local has_failed, has_excused = false, false
  local function fail(element, parent, message, trace)
    if type(message) ~= "string" then message = pretty.write(message) end
    if support.is_emulated and message:find("cannot confine code fully", 1, true) then
      show(("skipped %s: the emulator has neither seccomp nor Landlock"):format(name_of(element)))
      has_excused = true
      return send "skipped"
    end
    has_failed = true
    show(("FAILED %s\n%s"):format(name_of(element), message))
    if parent and parent.randomseed then show("Random seed: " .. parent.randomseed) end
    if options.verbose and trace and trace.traceback then show(trace.traceback) end
    send "failed"
  end

  local slice, slices, count = tonumber(options.arguments[1]), tonumber(options.arguments[2]), 0
  for _, descriptor in ipairs { "it", "pending" } do
    busted.subscribe({ "register", descriptor }, function()
      count = count + 1
      -- Each round of the deal starts one slice further on, or heavy specs at every other place would fall together.
      return nil, (count + count // slices) % slices + 1 == slice
    end, { priority = 1 })
  end

  local reason -- for which the current spec is skipped
  listen({ "test", "start" }, function(element)
    reason = nil
    send("started", name_of(element))
  end)
  listen({ "pending" }, function(_, _, message) reason = message end)
  listen({ "test", "end" }, function(element, _, status)
    if status == "success" then send "passed" end
    if status == "pending" then
      if not options.suppressPending then show("skipped " .. name_of(element) .. (reason and ": " .. reason or "")) end
      send "skipped"
    end
    send "ended"
  end)
  listen({ "failure" }, fail)
  listen({ "error" }, fail)
  listen({ "exit" }, function()
    send "finished"
    if has_excused and not has_failed then os.exit(true, true) end -- busted has counted those as failures
  end)
  send("scratch", support.scratch_root())
  return handler
end
