#include "bind/system/system.h"

#include "base/clock.h"
#include "base/files.h"
#include "compile/compile.h"
#include "compile/processor.h"
#include "device/cuda/cuda.h"
#include "sim/sim.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

static int read_clock(lua_State *L) {
    lua_pushnumber(L, clock_seconds());
    return 1;
}

// Ends the process without waiting for any device.
static int exit_now(lua_State *L) {
    int status = (int)bind_size(L, 1, "the status");
    fflush(NULL);
    _exit(status);
}

static int is_terminal(lua_State *L) {
    lua_pushboolean(L, isatty((int)bind_size(L, 1, "the descriptor")));
    return 1;
}

// The toolkit, or nil and why there is none.
static int describe_toolkit(lua_State *L) {
    Error error;
    const Toolkit *toolkit = toolkit_find(&error);
    if (!toolkit) {
        lua_pushnil(L);
        lua_pushstring(L, error.message);
        return 2;
    }
    lua_newtable(L);
    bind_set_string(L, "root", toolkit->root);
    bind_set_string(L, "include", toolkit->include_folder);
    bind_set_string(L, "nvcc", toolkit->nvcc_path);
    bind_set_string(L, "nvrtc", toolkit->nvrtc_path);
    bind_set_string(L, "nvdisasm", toolkit->nvdisasm_path);
    lua_pushfstring(L, "%d.%d", toolkit->major, toolkit->minor);
    lua_setfield(L, -2, "version");
    return 1;
}

// Whether there is a toolkit that can compile for an architecture, such as 61.
static int toolkit_has_target(lua_State *L) {
    uint32_t architecture = (uint32_t)bind_size(L, 1, "the architecture");
    Error error;
    const Toolkit *toolkit = toolkit_find(&error);
    lua_pushboolean(L, toolkit && toolkit_check_target(toolkit, architecture, &error));
    return 1;
}

static int cache_folder(lua_State *L) {
    lua_pushstring(L, compile_cache_folder());
    return 1;
}

static int driver_version(lua_State *L) {
    int version = cuda_driver_version();
    if (version == 0) return 0;
    lua_pushfstring(L, "%d.%d", version / 1000, version % 1000 / 10);
    return 1;
}

static int sim_coverage(lua_State *L) {
    Text table = {0};
    sim_describe_coverage(&table);
    bind_push_text(L, &table);
    return 1;
}

static int real_path(lua_State *L) {
    const char *path = bind_string(L, 1, "the path");
    char real[PATH_MAX];
    if (!realpath(path, real)) bind_raise(L, "cannot find '%s': %s", path, strerror(errno));
    lua_pushstring(L, real);
    return 1;
}

static int make_scratch(lua_State *L) {
    Text path = {0};
    Error error;
    bool made = folder_make_scratch(&path, &error);
    if (!made) text_free(&path);
    bind_check(L, made, &error);
    bind_push_text(L, &path);
    return 1;
}

static int make_folder(lua_State *L) {
    Error error;
    bind_check(L, folder_make(bind_string(L, 1, "the path"), &error), &error);
    return 0;
}

static int remove_folder(lua_State *L) {
    folder_remove(bind_string(L, 1, "the path"));
    return 0;
}

// 32 hexadecimal digits. It tells files apart, but is no guard against someone who looks for a collision.
static int digest(lua_State *L) {
    size_t length = 0;
    const char *bytes = luaL_checklstring(L, 1, &length);
    XXH128_hash_t hash = XXH3_128bits(bytes, length);
    ShortText text;
    snprintf(text.chars, sizeof text.chars, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    lua_pushstring(L, text.chars);
    return 1;
}

// A signal ends it early.
static int sleep_seconds(lua_State *L) {
    poll(NULL, 0, (int)(fmin(fmax(bind_number(L, 1, "the seconds"), 0) * MILLISECONDS_PER_SECOND, INT_MAX)));
    return 0;
}

void bind_open_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"clock", read_clock},
        {"exit_now", exit_now},
        {"is_terminal", is_terminal},
        {"toolkit", describe_toolkit},
        {"toolkit_has_target", toolkit_has_target},
        {"cache_folder", cache_folder},
        {"driver_version", driver_version},
        {"sim_coverage", sim_coverage},
        {"real_path", real_path},
        {"make_scratch", make_scratch},
        {"make_folder", make_folder},
        {"remove_folder", remove_folder},
        {"digest", digest},
        {"sleep", sleep_seconds},
        {0},
    };
    luaL_setfuncs(L, functions, 0);
    bind_set_string(L, "executable", own_program());
    bind_set_string(L, "resources", resource_folder());
    bind_set_string(L, "version", LUNAWARP_VERSION);
    lua_newtable(L);
    bind_set_string(L, "nvcc", portable_flags.nvcc);
    bind_set_string(L, "host_compiler", portable_flags.host_compiler);
    bind_set_string(L, "with_stand_in", portable_flags.with_stand_in);
    lua_setfield(L, -2, "portable_flags");
}
