// Runs the targets that are written in Lua. A hook tells libFuzzer which lines run.
#include "fuzz.h"

#include "base/files.h"
#include "bind/native.h"

#include <lauxlib.h>
#include <lualib.h>

// libFuzzer counts these as it does the edges of compiled code.
__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t steps[1 << 14];

static void count_step(lua_State *L, lua_Debug *position) {
    static unsigned previous;
    (void)L;
    unsigned line = (unsigned)position->currentline;
    uint8_t *count = &steps[(previous * 331 + line) % sizeof steps];
    *count += *count < UINT8_MAX;
    previous = line;
}

static void call(lua_State *L, int arguments, int results) {
    if (lua_pcall(L, arguments, results, 0) != LUA_OK) property_broken("%s", lua_tostring(L, -1));
}

// The function that the script returns stays on the stack.
static lua_State *start_lua(const char *name) {
    lua_State *L = luaL_newstate();
    REQUIRE(L && resource_folder());
    luaL_openlibs(L);
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "path");
    lua_pushfstring(L, "%s/lua/?.lua;%s/lua/?/init.lua;%s/targets/?.lua;%s", resource_folder(), resource_folder(),
                    FUZZ_FOLDER, lua_tostring(L, -1));
    lua_setfield(L, -3, "path");
    luaL_requiref(L, "lunawarp.native", luaopen_lunawarp_native, false);
    REQUIRE(luaL_loadfile(L, lua_pushfstring(L, "%s/targets/%s.lua", FUZZ_FOLDER, name)) == LUA_OK);
    call(L, 0, 1);
    lua_sethook(L, count_step, LUA_MASKLINE, 0);
    return L;
}

void run_in_lua(lua_State **state, const char *name, const char *input, size_t length) {
    if (!*state) *state = start_lua(name);
    lua_State *L = *state;
    lua_pushvalue(L, -1);
    lua_pushlstring(L, input, length);
    call(L, 1, 0);
}
