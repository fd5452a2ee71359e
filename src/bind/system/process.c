#include "bind/system/process.h"

#include "base/clock.h"
#include "bind/class.h"
#include "bind/system/process_request.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 * 1024 };

// Owns all that a Lua error could otherwise leak.
typedef struct {
    Process *process; // NULL once finished
    int channel;      // our end of the child's descriptor 3, or -1
    ProcessResult result;
} Child;

static const Class process_class;

const char *const bind_limit_names[] = {
    [PROCESS_LIMIT_TIME] = "time", [PROCESS_LIMIT_OUTPUT] = "output",   [PROCESS_LIMIT_MEMORY] = "memory",
    [PROCESS_LIMIT_FILE] = "file", [PROCESS_LIMIT_SCRATCH] = "scratch", [PROCESS_LIMIT_PROCESSES] = "processes",
};

static void close_channel(Child *child) {
    if (child->channel >= 0) close(child->channel);
    child->channel = -1;
}

static Child *check_running(lua_State *L) {
    Child *child = class_check(L, 1, &process_class, NULL);
    if (!child->process) bind_raise(L, "this process has finished");
    return child;
}

Process *bind_child(lua_State *L, int index, int *channel) {
    const Child *child = class_check(L, index, &process_class, "the child");
    if (!child->process || child->channel < 0) bind_raise(L, "the child must be running, with 'channel = true'");
    *channel = child->channel;
    return child->process;
}

// True when the channel is ready; false when the child has ended or the time is up.
static bool await_channel(lua_State *L, Child *child, short events, double seconds) {
    if (child->channel < 0) bind_raise(L, "this process was started without 'channel = true'");
    ProcessEvent event = process_wait(child->process, child->channel, events, seconds);
    if (event == PROCESS_INTERRUPTED)
        bind_raise_error(L, &(Error){.kind = ERROR_INTERRUPTED, .message = "interrupted"});
    return event == PROCESS_READY;
}

// child:receive([seconds]) -> some bytes; or nil, and "closed" or "timeout"
static int child_receive(lua_State *L) {
    Child *child = check_running(L);
    double seconds = lua_isnoneornil(L, 2) ? -1 : bind_number(L, 2, "the time to wait");
    bool ready = await_channel(L, child, POLLIN, seconds);
    char chunk[CHUNK_SIZE];
    ssize_t count = ready ? recv(child->channel, chunk, sizeof chunk, MSG_DONTWAIT) : 0;
    if (count > 0) {
        lua_pushlstring(L, chunk, (size_t)count);
        return 1;
    }
    lua_pushnil(L);
    lua_pushstring(L, ready ? "closed" : "timeout");
    return 2;
}

static Child *child_at(lua_State *L, size_t index) {
    lua_rawgeti(L, 1, (lua_Integer)index + 1);
    Child *child = class_check(L, -1, &process_class, "each child");
    if (!child->process) bind_raise(L, "this process has finished");
    lua_pop(L, 1);
    return child;
}

// native.wait_any(children, seconds, descriptor...): sleeps until a child may have something to receive or may have
// ended, a descriptor can be read, or a signal comes.
static int native_wait_any(lua_State *L) {
    enum { PER_CHILD = PROCESS_POLL_COUNT + 1 };
    luaL_checktype(L, 1, LUA_TTABLE);
    int milliseconds = (int)(bind_number(L, 2, "the time to wait") * MILLISECONDS_PER_SECOND);
    size_t count = lua_rawlen(L, 1);
    size_t descriptors = (size_t)lua_gettop(L) - 2, total = count * PER_CHILD + descriptors;
    struct pollfd *set = lua_newuserdatauv(L, total * sizeof *set, 0);
    for (size_t i = 0; i < descriptors; i++)
        set[count * PER_CHILD + i] =
            (struct pollfd){.fd = (int)bind_size(L, 3 + (int)i, "a descriptor"), .events = POLLIN};
    for (size_t i = 0; i < count; i++) {
        const Child *child = child_at(L, i);
        set[i * PER_CHILD] = (struct pollfd){.fd = child->channel, .events = POLLIN};
        process_poll_set(child->process, &set[i * PER_CHILD + 1]);
    }
    poll(set, total, milliseconds);
    return 0;
}

// child:send(bytes) -> whether all were taken before the child closed its end
static int child_send(lua_State *L) {
    Child *child = check_running(L);
    size_t length, done = 0;
    if (lua_type(L, 2) != LUA_TSTRING) bind_raise_type(L, 2, "what is sent", "a string");
    const char *bytes = lua_tolstring(L, 2, &length);
    while (done < length && await_channel(L, child, POLLOUT, -1)) {
        ssize_t count = send(child->channel, bytes + done, length - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN) break;
        if (count > 0) done += (size_t)count;
    }
    lua_pushboolean(L, done == length);
    return 1;
}

// child:kill([signal])
static int child_kill(lua_State *L) {
    Child *child = check_running(L);
    lua_Integer signal = lua_isnoneornil(L, 2) ? SIGKILL : bind_integer(L, 2, "the signal");
    if (signal < 1 || signal >= NSIG) bind_raise(L, "there is no signal %lld", signal);
    process_signal(child->process, (int)signal);
    return 0;
}

// child:interrupt(): Ctrl-C for a child with a session of its own, which reaches its whole group as a terminal's does.
static int child_interrupt(lua_State *L) {
    kill(-process_id(check_running(L)->process), SIGINT);
    return 0;
}

static void set_text(lua_State *L, const char *name, Text *text) {
    bind_push_text(L, text);
    lua_setfield(L, -2, name);
}

// child:finish() -> {exit_code or signal, stdout, stderr}, with `limit` and `message` if a limit stopped it
static int child_finish(lua_State *L) {
    Child *child = check_running(L);
    ProcessResult *result = &child->result;
    Error error;
    close_channel(child);
    bool ok = process_finish(child->process, result, &error);
    child->process = NULL;
    bind_check(L, ok || error.kind == ERROR_LIMIT, &error);

    lua_newtable(L);
    lua_pushinteger(L, result->signal ? result->signal : result->exit_code);
    lua_setfield(L, -2, result->signal ? "signal" : "exit_code");
    set_text(L, "stdout", &result->out);
    set_text(L, "stderr", &result->err);
    if (ok) return 1;
    lua_pushstring(L, bind_limit_names[result->limit]);
    lua_setfield(L, -2, "limit");
    lua_pushstring(L, error.message);
    lua_setfield(L, -2, "message");
    return 1;
}

static int child_close(lua_State *L) {
    Child *child = class_check(L, 1, &process_class, NULL);
    process_discard(child->process);
    child->process = NULL;
    close_channel(child);
    process_result_free(&child->result);
    return 0;
}

static int child_tostring(lua_State *L) {
    Child *child = class_check(L, 1, &process_class, NULL);
    lua_pushstring(L, child->process ? "process (started)" : "process (finished)");
    return 1;
}

// native.start{path, argument..., option = value} -> a child
static int native_start(lua_State *L) {
    ProcessRequest request = {0};
    Confinement confinement = {0};
    bind_process_request(L, 1, &request, &confinement);
    bool wants_channel = bind_option(L, 1, "channel") && bind_boolean(L, -1, "channel");
    Child *child = class_new(L, &process_class, sizeof *child);
    child->channel = -1;

    int ends[2];
    if (wants_channel) {
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
            bind_raise(L, "cannot make a channel: %s", strerror(errno));
        child->channel = ends[0];
        request.descriptors = &ends[1];
        request.descriptor_count = 1;
    }
    Error error;
    if (request.inherit_stdio) fflush(NULL);
    child->process = process_start(&request, &error);
    if (wants_channel) close(ends[1]);
    bind_check(L, child->process != NULL, &error);
    return 1;
}

// native.run{...} is native.start{...}:finish()
static int native_run(lua_State *L) {
    native_start(L);
    lua_replace(L, 1);
    lua_settop(L, 1);
    return child_finish(L);
}

static void set_flag(lua_State *L, const char *name, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, name);
}

// native.protections([without]) -> {landlock = version or false, seccomp, own_user, mounts, nested, shortfalls = {...}}
static int native_protections(lua_State *L) {
    Protections protections = protections_find(lua_isnoneornil(L, 1) ? 0 : bind_protection_set(L, 1));
    lua_newtable(L);
    if (protections.landlock)
        lua_pushinteger(L, protections.landlock);
    else
        lua_pushboolean(L, false);
    lua_setfield(L, -2, "landlock");
    set_flag(L, "seccomp", protections.seccomp);
    set_flag(L, "own_user", protections.own_user);
    set_flag(L, "mounts", protections.mounts);
    set_flag(L, "nested", protections.nested);
    lua_newtable(L);
    for (int i = 0; i < protections.shortfall_count; i++) {
        lua_pushstring(L, protections.shortfalls[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "shortfalls");
    return 1;
}

static const Class process_class = {
    .name = "lunawarp.Process",
    .metamethods =
        (const luaL_Reg[]){{"__gc", child_close}, {"__close", child_close}, {"__tostring", child_tostring}, {0}},
    .methods = (const luaL_Reg[]){{"send", child_send},
                                  {"receive", child_receive},
                                  {"kill", child_kill},
                                  {"interrupt", child_interrupt},
                                  {"finish", child_finish},
                                  {0}},
};

void bind_open_process(lua_State *L) {
    static const luaL_Reg functions[] = {{"run", native_run},
                                         {"start", native_start},
                                         {"wait_any", native_wait_any},
                                         {"protections", native_protections},
                                         {0}};
    class_register(L, &process_class);
    luaL_setfuncs(L, functions, 0);
}
