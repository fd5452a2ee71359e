// The instructor's sheet of adjustments. The reader is Lua, and so is the target itself: adjustments.lua.
#include "fuzz.h"

static void run(const char *input, size_t length) {
    static struct lua_State *state;
    run_in_lua(&state, "adjustments", input, length);
}

static void mutate(Text *input, Dice *dice) {
    // clang-format off
    static const char *const words[] = {
        ",", ";", "\t", "\n", "\r\n", "\"", "'", "#", ".", "-", "+", "%", "/", ":", " ", "1e400", "nan", "0x1", ",5", "h",
        " days", "min", " pm", "Z", "+02:00", "T", "24:00", "Feb", "Monday", "/hour", ",grace=", ",max=", "late",
        "extension", "override", "penalty", "report", "case: small", "1234", "\xc2\xa0", "\xef\xbb\xbf", "\xe9"};
    // clang-format on
    if (roll(dice, 2))
        change_number(input, roll_edge(dice), dice);
    else
        insert_any(input, words, LENGTH_OF(words), dice);
}

const FuzzTarget adjustments_target = {"adjustments", run, mutate};
