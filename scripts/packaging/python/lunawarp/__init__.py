"""lunawarp, a Lua-scriptable GPU sandbox. Every `lunawarp` command imports this file, so it must import little."""
