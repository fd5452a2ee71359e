// A pseudo-terminal for children to print to, and reading it, or any descriptor, without waiting.
#pragma once

#include "bind/support.h"

void bind_open_terminal(lua_State *L);
