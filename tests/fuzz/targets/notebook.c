// Notebooks that are handed in, and what a cell prints. The targets themselves are notebook.lua and transcript.lua.
#include "fuzz.h"

static void run_notebook(const char *input, size_t length) {
    static struct lua_State *state;
    run_in_lua(&state, "notebook", input, length);
}

static void mutate_notebook(Text *input, Dice *dice) {
    // clang-format off
    static const char *const words[] = {
        "%%source ", "%%writefile -a ", "%%cuda -n ", "%%lab ", "%%lua", "#@title", "#!", "answer.cu", "starter.cu", "../",
        "__global__ void add", "\\n", "\\r\\n", "\\\"", "'", " # ", " -- ", "\\u0000", "\\ud800", "\",\"", "\",1,\"", "\",null,\"",
        "{\"cell_type\":\"code\",\"source\":\"%%source answer.cu\\nint x;\"},", "\xef\xbb\xbf"};
    // clang-format on
    insert_any(input, words, LENGTH_OF(words), dice);
}

static void run_transcript(const char *input, size_t length) {
    static struct lua_State *state;
    run_in_lua(&state, "transcript", input, length);
}

static void mutate_transcript(Text *input, Dice *dice) {
    static const char *const words[] = {"\r\33[K", "\r\33",        "\n",       "\r",  "50%",
                                        "<b>",     "\xe2\x82\xac", "\xf0\x9f", "\x80"};
    insert_any(input, words, LENGTH_OF(words), dice);
}

const FuzzTarget notebook_target = {"notebook", run_notebook, mutate_notebook};
const FuzzTarget transcript_target = {"transcript", run_transcript, mutate_transcript};
