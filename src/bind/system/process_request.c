#include "bind/system/process_request.h"

#include <math.h>

static const char *const request_options[] = {
    "environment", "folder",       "name",         "input",   "inherit_stdio",   "own_session", "channel",
    "time_limit",  "output_limit", "memory_limit", "confine", "processor_limit", "terminal",    NULL};
static const char *const confine_options[] = {"readable",         "scratch",       "scratch_limit",
                                              "file_limit",       "process_limit", "shared_memory",
                                              "accept_shortfall", "without",       NULL};

static const char *string_option(lua_State *L, int table, const char *name) {
    return bind_option(L, table, name) ? bind_string(L, -1, name) : NULL;
}

static bool flag_option(lua_State *L, int table, const char *name) {
    return bind_option(L, table, name) && bind_boolean(L, -1, name);
}

static bool table_option(lua_State *L, int table, const char *name) {
    if (!bind_option(L, table, name)) return false;
    if (!lua_istable(L, -1)) bind_raise_type(L, -1, name, "a table");
    return true;
}

// 0 if absent.
static double limit_option(lua_State *L, int table, const char *name) {
    if (!bind_option(L, table, name)) return 0;
    double limit = bind_number(L, -1, name);
    if (limit <= 0) bind_raise(L, "%s must be more than 0, but is %g", name, limit);
    return limit;
}

static uint64_t count_option(lua_State *L, int table, const char *name) {
    return limit_option(L, table, name) > 0 ? bind_size(L, -1, name) : 0;
}

// Numbers pass too, as on a command line.
static const char *check_word(lua_State *L, const char *what) {
    return lua_type(L, -1) == LUA_TNUMBER ? lua_tostring(L, -1) : bind_string(L, -1, what);
}

static const char *const *word_list(lua_State *L, int list, const char *what) {
    list = lua_absindex(L, list);
    size_t count = lua_rawlen(L, list);
    const char **words = lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
    lua_newtable(L); // keeps them alive
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        words[i] = check_word(L, what);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    words[count] = NULL;
    return words;
}

static const char *const *environment_option(lua_State *L, int table) {
    if (!table_option(L, table, "environment")) return NULL;
    int variables = lua_gettop(L), list = variables + 1;
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, variables); lua_pop(L, 1)) {
        const char *name = bind_string(L, -2, "a variable's name");
        lua_pushfstring(L, "%s=%s", name, check_word(L, name));
        lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1);
    }
    return word_list(L, list, "a variable");
}

unsigned bind_protection_set(lua_State *L, int list) {
    if (!lua_istable(L, list)) bind_raise_type(L, list, "the protections", "a list");
    unsigned set = 0;
    for (lua_Integer i = 1; lua_rawgeti(L, list, i) != LUA_TNIL; i++) {
        set |= 1U << bind_choice(L, -1, "protection", protection_names);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return set;
}

static void read_confinement(lua_State *L, int table, Confinement *confinement) {
    bind_options(L, table, confine_options);
    if (table_option(L, table, "readable")) confinement->readable = word_list(L, -1, "a readable path");
    confinement->scratch = string_option(L, table, "scratch");
    confinement->scratch_limit = count_option(L, table, "scratch_limit");
    confinement->file_limit = count_option(L, table, "file_limit");
    uint64_t process_limit = count_option(L, table, "process_limit");
    confinement->process_limit = process_limit < UINT32_MAX ? (uint32_t)process_limit : UINT32_MAX;
    confinement->shared_memory = flag_option(L, table, "shared_memory");
    confinement->accept_shortfall = flag_option(L, table, "accept_shortfall");
    if (bind_option(L, table, "without")) confinement->without = bind_protection_set(L, lua_gettop(L));
}

// Keys beyond the list, as after a nil in it, are refused with the unknown names.
static void check_keys(lua_State *L, int table) {
    lua_Integer count = (lua_Integer)lua_rawlen(L, table);
    lua_newtable(L);
    int options = lua_gettop(L);
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        if (lua_isinteger(L, -2) && lua_tointeger(L, -2) >= 1 && lua_tointeger(L, -2) <= count) continue;
        lua_pushvalue(L, -2);
        lua_pushboolean(L, true);
        lua_rawset(L, options);
    }
    bind_options(L, options, request_options);
}

void bind_process_request(lua_State *L, int table, ProcessRequest *request, Confinement *confinement) {
    if (!lua_istable(L, table) || lua_rawlen(L, table) == 0)
        bind_raise_type(L, table, "the command", "a list that begins with the path of a program");
    check_keys(L, table);
    request->arguments = word_list(L, table, "an argument");
    request->environment = environment_option(L, table);
    request->folder = string_option(L, table, "folder");
    request->name = string_option(L, table, "name");
    if (bind_option(L, table, "input")) {
        if (lua_type(L, -1) != LUA_TSTRING) bind_raise_type(L, -1, "input", "a string");
        request->input = lua_tolstring(L, -1, &request->input_length);
    }
    request->inherit_stdio = flag_option(L, table, "inherit_stdio");
    request->terminal = (int)count_option(L, table, "terminal");
    request->own_session = flag_option(L, table, "own_session");
    request->time_limit = limit_option(L, table, "time_limit");
    double processor_limit = ceil(limit_option(L, table, "processor_limit"));
    request->processor_limit = processor_limit < INT32_MAX ? (uint32_t)processor_limit : INT32_MAX;
    request->output_limit = count_option(L, table, "output_limit");
    request->memory_limit = count_option(L, table, "memory_limit");
    if (!table_option(L, table, "confine")) return;
    read_confinement(L, lua_gettop(L), confinement);
    request->confinement = confinement;
}
