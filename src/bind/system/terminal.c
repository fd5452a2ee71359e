#include "bind/system/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

// What is printed arrives unchanged.
static bool set_up(int screen, unsigned short columns) {
    enum { ROWS = 24 };
    struct termios modes;
    if (tcgetattr(screen, &modes) != 0) return false;
    cfmakeraw(&modes);
    const struct winsize size = {.ws_row = ROWS, .ws_col = columns};
    return tcsetattr(screen, TCSANOW, &modes) == 0 && ioctl(screen, TIOCSWINSZ, &size) == 0;
}

// open_terminal(columns) -> the descriptor to read, and the one to print to. Both stay open until we end.
static int open_terminal(lua_State *L) {
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    unsigned short columns = (unsigned short)bind_size(L, 1, "the width");
    ShortText name;
    int reader = posix_openpt(flags);
    bool is_named = reader >= 0 && unlockpt(reader) == 0 && ptsname_r(reader, name.chars, sizeof name.chars) == 0;
    int screen = is_named ? open(name.chars, flags) : -1;
    if (screen < 0 || !set_up(screen, columns)) {
        int reason = errno;
        if (screen >= 0) close(screen);
        if (reader >= 0) close(reader);
        bind_raise(L, "cannot open a pseudo-terminal: %s", strerror(reason));
    }
    lua_pushinteger(L, reader);
    lua_pushinteger(L, screen);
    return 2;
}

// read_waiting(descriptor) -> some of the bytes that wait there, which may be none; nil at its end
static int read_waiting(lua_State *L) {
    char chunk[1 << 16];
    struct pollfd wanted = {.fd = (int)bind_size(L, 1, "the descriptor"), .events = POLLIN};
    ssize_t count = 0;
    if (poll(&wanted, 1, 0) > 0) {
        count = read(wanted.fd, chunk, sizeof chunk);
        if (count <= 0) return 0;
    }
    lua_pushlstring(L, chunk, (size_t)count);
    return 1;
}

void bind_open_terminal(lua_State *L) {
    luaL_setfuncs(L, (const luaL_Reg[]){{"open_terminal", open_terminal}, {"read_waiting", read_waiting}, {0}}, 0);
}
