-- A refusal is fine, but not an error of Lua's own.
return function(message)
  for _, pattern in ipairs { "lua/lunawarp/[%w_/]+%.lua:%d+:", "bad argument #", "^attempt to" } do
    assert(not message:find(pattern), message)
  end
end
