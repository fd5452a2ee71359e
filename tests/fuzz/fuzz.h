// What fuzz targets are, and what they share.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "device/timeline/timeline.h"

// Seeded random numbers.
typedef struct {
    uint64_t state;
} Dice;

// From 0 to `sides` - 1.
uint64_t roll(Dice *dice, uint64_t sides);
// A small number, or one at the edge of some width.
uint64_t roll_edge(Dice *dice);
// Appends one of `words`, which spaces separate.
void append_any(Text *text, const char *words, Dice *dice);

typedef struct {
    const char *name;
    // Returns unless the input shows a fault. A NUL byte follows the input.
    void (*run)(const char *input, size_t length);
    // Changes an input in a way that knows its format, which changes of single bytes seldom find. May be NULL.
    void (*mutate)(Text *input, Dice *dice);
} FuzzTarget;

extern const FuzzTarget ptx_target, native_target, module_target, source_target, remote_target, printf_target,
    data_target, dwarf_target, adapter_target, listing_target, adjustments_target, notebook_target, transcript_target;

// Exits if there is none.
const FuzzTarget *target_named(const char *name);
// Runs a copy of the input that has no room to spare, so that ASan sees a read past its end.
void target_run(const FuzzTarget *target, const void *input, size_t length);

// Replaces `removed` bytes at `start`. `added` does not point into the text.
void text_splice(Text *text, size_t start, size_t removed, const void *added, size_t added_length);

// Inserts one of the words somewhere, and perhaps removes a few bytes there.
void insert_any(Text *text, const char *const *words, size_t count, Dice *dice);
// Changes a little-endian number somewhere among these bytes, a little or to an edge.
void overwrite_number(Text *text, size_t start, size_t length, Dice *dice);
// Replaces a decimal number somewhere in the text.
void change_number(Text *input, uint64_t number, Dice *dice);

// Gives the input to the function that targets/NAME.lua returns. `state` starts as NULL, and is kept.
struct lua_State;
void run_in_lua(struct lua_State **state, const char *name, const char *input, size_t length);

// For an OutputSink.
void discard_output(void *user, const char *bytes, size_t length);

// A simulator with little memory. It starts with `small_observation`: one thread, and a low limit on instructions.
extern const Observation small_observation;
Timeline *small_simulator(void);

// A property that must hold for every input.
#define REQUIRE(condition) ((condition) ? (void)0 : property_broken("%s:%d: %s", __FILE__, __LINE__, #condition))
_Noreturn void property_broken(const char *format, ...) PRINTF_LIKE(1);
