// Starts Lua, and hands the command line to lunawarp.cli.
#include "base/files.h"
#include "base/standard_streams.h"
#include "bind/native.h"
#include "bind/support.h"
#include "cli/line_editor.h"
#include "cli/progress_line.h"
#include "cli/signals.h"

#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_OWN_FAILURE = 3 };

static void preload(lua_State *L, const char *name, lua_CFunction open) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, open);
    lua_setfield(L, -2, name);
    lua_pop(L, 1);
}

// Our own modules come first. Last comes where a parent or the rock's launcher says that the libraries are.
static void extend_search_path(lua_State *L, const char *field, const char *first, const char *variable) {
    const char *last = getenv(variable);
    lua_getglobal(L, "package");
    lua_getfield(L, -1, field);
    lua_pushfstring(L, "%s%s%s%s", first, lua_tostring(L, -1), last ? ";" : "", last ? last : "");
    lua_setfield(L, -3, field);
    lua_pop(L, 2);
}

static void add_own_modules(lua_State *L) {
    const char *folder = resource_folder();
    if (!folder) luaL_error(L, "cannot find the folder share/lunawarp that belongs beside this program");
    const char *own_path = lua_pushfstring(L, "%s/lua/?.lua;%s/lua/?/init.lua;", folder, folder);
    const char *own_cpath = "";
    const char *bundled = lua_pushfstring(L, "%s/" BUNDLED_FOLDER, folder);
    if (access(bundled, F_OK) == 0) {
        own_path = lua_pushfstring(L, "%s%s/?.lua;", own_path, bundled);
        own_cpath = lua_pushfstring(L, "%s/?.so;", bundled);
    }
    extend_search_path(L, "path", own_path, "LUNAWARP_LUA_PATH");
    extend_search_path(L, "cpath", own_cpath, "LUNAWARP_LUA_CPATH");
    preload(L, "lunawarp.native", luaopen_lunawarp_native);
    preload(L, "lunawarp.line_editor", luaopen_lunawarp_line_editor);
}

static int run_command_line(lua_State *L) {
    char **words = lua_touserdata(L, 1);
    luaL_openlibs(L);
    signals_follow_coroutines(L);
    add_own_modules(L);
    bind_push_from_module(L, "lunawarp.cli", "main");
    lua_newtable(L);
    for (int i = 0; words[i]; i++) {
        lua_pushstring(L, words[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

int main(int count, char **words) {
    (void)count;
    standard_streams_guard();
    lua_State *L = luaL_newstate();
    if (!L) {
        fputs("lunawarp: out of host memory\n", stderr);
        return EXIT_OWN_FAILURE;
    }
    signals_interrupt_lua(L);
    progress_line_enable();
    lua_pushcfunction(L, run_command_line);
    lua_pushlightuserdata(L, (void *)words);
    int status = EXIT_OWN_FAILURE;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        status = (int)lua_tointeger(L, -1);
    else
        fprintf(stderr, "lunawarp: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "failed");
    signals_interrupt_lua(NULL);
    lua_close(L);
    return status;
}
