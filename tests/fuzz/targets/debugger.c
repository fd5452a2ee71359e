// The debugger's two readers, whose targets are dwarf.lua and adapter.lua.
#include "fuzz.h"

static void run_dwarf(const char *input, size_t length) {
    static struct lua_State *state;
    run_in_lua(&state, "dwarf", input, length);
}

static void run_adapter(const char *input, size_t length) {
    static struct lua_State *state;
    run_in_lua(&state, "adapter", input, length);
}

static void mutate_dwarf(Text *input, Dice *dice) {
    static const uint64_t ranges[] = {4, 64, 256, 1024};
    change_number(input, roll(dice, 8) > 0 ? roll(dice, ranges[roll(dice, LENGTH_OF(ranges))]) : roll_edge(dice), dice);
}

static void mutate_adapter(Text *input, Dice *dice) {
    // clang-format off
    static const char *const words[] = {
        "*", "&", "[", "]", "(", ")", ".", "->", "@", "-", "/", "%", "<<", ">>", "?", ":", "::", "&&", ",", " ", "0", "1.5",
        "1e99", "t", "out", "cell", "cells", "pair", "(char)", "(void *)", "(double)", "thread", "block", " if ", "/x",
        "null", "true", "{}", "[]", "\"\"", "\\u0000", "\xff", "\r\n", "Content-Length: "};
    // clang-format on
    if (roll(dice, 3) == 0)
        change_number(input, roll_edge(dice), dice);
    else
        insert_any(input, words, LENGTH_OF(words), dice);
}

const FuzzTarget dwarf_target = {"dwarf", run_dwarf, mutate_dwarf};
const FuzzTarget adapter_target = {"adapter", run_adapter, mutate_adapter};
