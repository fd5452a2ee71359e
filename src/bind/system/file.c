#include "bind/system/file.h"

#include "base/encoding.h"
#include "base/files.h"
#include "base/replacement.h"
#include "bind/class.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const Class replacement_class;

// read_file(path, most_bytes) -> its contents, or nil and what is wrong with it
static int read_file(lua_State *L) {
    const char *path = bind_string(L, 1, "the path");
    uint64_t limit = bind_size(L, 2, "the limit");
    Text contents = {0};
    Error error;
    if (file_read(path, limit, &contents, &error)) {
        bind_push_text(L, &contents);
        return 1;
    }
    text_free(&contents);
    if (error.kind == ERROR_INTERRUPTED || error.kind == ERROR_OUT_OF_MEMORY) bind_raise_error(L, &error);
    lua_pushnil(L);
    lua_pushstring(L, error.message);
    return 2;
}

// decode_text(bytes) -> UTF-8, and the encoding that they were in
static int decode_text(lua_State *L) {
    size_t length = 0;
    const char *bytes = luaL_checklstring(L, 1, &length);
    Text text = {0};
    ShortText encoding;
    Error error;
    bool ok = text_decode(bytes, length, &text, &encoding, &error);
    if (ok && (text.length != length || memcmp(text_string(&text), bytes, length) != 0)) {
        bind_push_text(L, &text);
    } else {
        text_free(&text); // a large file is not held twice
        lua_pushvalue(L, 1);
    }
    bind_check(L, ok, &error);
    lua_pushstring(L, encoding.chars);
    return 2;
}

// encode_text(text, encoding) -> bytes, or nil if that encoding cannot hold the text
static int encode_text(lua_State *L) {
    size_t length = 0;
    const char *text = luaL_checklstring(L, 1, &length);
    const char *encoding = bind_string(L, 2, "the encoding");
    Text bytes = {0};
    Error error;
    if (text_encode(text, length, encoding, &bytes, &error)) {
        bind_push_text(L, &bytes);
        return 1;
    }
    if (error.kind != ERROR_INVALID) bind_raise_error(L, &error);
    lua_pushnil(L);
    return 1;
}

// replace_file(path, bytes), all or nothing.
static int replace_file(lua_State *L) {
    const char *path = bind_string(L, 1, "the path");
    size_t length = 0;
    const char *bytes = luaL_checklstring(L, 2, &length);
    Error error;
    bind_check(L, file_save(path, bytes, length, &error), &error);
    return 0;
}

// begin_file(path): the same, a piece at a time.
static int begin_file(lua_State *L) {
    const char *path = bind_string(L, 1, "the path");
    Replacement *replacement = class_new(L, &replacement_class, sizeof *replacement);
    Error error;
    bind_check(L, replacement_begin(replacement, path, &error), &error);
    return 1;
}

static Replacement *check_replacement(lua_State *L) {
    Replacement *replacement = class_check(L, 1, &replacement_class, NULL);
    if (!replacement->is_open) bind_raise(L, "this file is closed");
    return replacement;
}

static int write_piece(lua_State *L) {
    Replacement *replacement = check_replacement(L);
    size_t length = 0;
    const char *bytes = luaL_checklstring(L, 2, &length);
    Error error;
    bind_check(L, replacement_write(replacement, bytes, length, &error), &error);
    return 0;
}

static int commit(lua_State *L) {
    Replacement *replacement = check_replacement(L);
    Error error;
    bind_check(L, replacement_sync(replacement, &error) && replacement_commit(replacement, &error), &error);
    return 0;
}

static int end_replacement(lua_State *L) {
    replacement_end(class_check(L, 1, &replacement_class, NULL));
    return 0;
}

static const Class replacement_class = {
    .name = "lunawarp.Replacement",
    .metamethods = (const luaL_Reg[]){{"__gc", end_replacement}, {"__close", end_replacement}, {0}},
    .methods = (const luaL_Reg[]){{"write", write_piece}, {"commit", commit}, {0}},
};

static int close_file(lua_State *L) {
    luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

// open_locked(path, is_private) -> a file to read and append to, or nil while another process has it. Where the file
// system has no locks, as on some clusters, it goes without.
static int open_locked(lua_State *L) {
    const char *path = bind_string(L, 1, "the path");
    mode_t mode = lua_toboolean(L, 2) ? 0600 : 0666;
    luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
    *stream = (luaL_Stream){0};
    luaL_setmetatable(L, LUA_FILEHANDLE);
    int descriptor = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, mode);
    stream->f = descriptor < 0 ? NULL : fdopen(descriptor, "a+");
    if (!stream->f) {
        int reason = errno;
        if (descriptor >= 0) close(descriptor);
        bind_raise(L, "cannot write '%s': %s", path, strerror(reason));
    }
    stream->closef = close_file;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) lua_pushnil(L);
    return 1;
}

static FILE *check_file(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    if (!stream->closef) bind_raise(L, "this file is closed");
    return stream->f;
}

// append_file(file, path, bytes), all or nothing. Seek before reading the file again.
static int append_file(lua_State *L) {
    FILE *file = check_file(L);
    const char *path = bind_string(L, 2, "the path");
    size_t length = 0;
    const char *bytes = luaL_checklstring(L, 3, &length);
    Error error;
    fflush(file); // drops what was read ahead
    bind_check(L, file_append(fileno(file), path, bytes, length, &error), &error);
    return 0;
}

// sync_file(file): what was written survives a loss of power. Answers as file:flush does.
static int sync_file(lua_State *L) {
    FILE *file = check_file(L);
    return luaL_fileresult(L, fflush(file) == 0 && (fdatasync(fileno(file)) == 0 || errno == EINVAL), NULL);
}

// truncate_file(file, length)
static int truncate_file(lua_State *L) {
    FILE *file = check_file(L);
    off_t length = (off_t)bind_size(L, 2, "the length");
    return luaL_fileresult(L, fflush(file) == 0 && ftruncate(fileno(file), length) == 0, NULL);
}

// set_mode(path, "755")
static int set_mode(lua_State *L) {
    enum { OCTAL = 8 };
    const char *path = bind_string(L, 1, "the path");
    mode_t mode = (mode_t)strtol(bind_string(L, 2, "the mode"), NULL, OCTAL);
    if (chmod(path, mode) != 0) bind_raise(L, "cannot change the mode of '%s': %s", path, strerror(errno));
    return 0;
}

// changed_at(path) -> when the file was last written or replaced, in nanoseconds; nil if there is none
static int changed_at(lua_State *L) {
    const lua_Integer nanoseconds_per_second = 1000000000;
    struct stat status;
    if (stat(bind_string(L, 1, "the path"), &status) != 0) return 0;
    lua_pushinteger(L, status.st_ctim.tv_sec * nanoseconds_per_second + status.st_ctim.tv_nsec);
    return 1;
}

void bind_open_file(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"read_file", read_file},     {"replace_file", replace_file}, {"begin_file", begin_file},
        {"open_locked", open_locked}, {"append_file", append_file},   {"changed_at", changed_at},
        {"set_mode", set_mode},       {"sync_file", sync_file},       {"truncate_file", truncate_file},
        {"decode_text", decode_text}, {"encode_text", encode_text},   {0},
    };
    class_register(L, &replacement_class);
    luaL_setfuncs(L, functions, 0);
}
