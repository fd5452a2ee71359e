// Memory for taking text apart, such as that of one compilation. Running out is remembered and checked at the end, so
// that each piece need not be checked: a string is then "".
#pragma once

#include "base/arena.h"
#include "base/text.h"

// Starts as {0}.
typedef struct {
    Arena arena;
    bool failed;
} Pool;

const char *pool_span(Pool *pool, const char *start, const char *end);
const char *pool_format(Pool *pool, const char *format, ...) PRINTF_LIKE(2);
// Frees `text`.
const char *pool_take(Pool *pool, Text *text);
const char *pool_replace(Pool *pool, const char *string, const char *old, const char *replacement);
// The next line of `*text` without its line end, or NULL after the last.
const char *pool_next_line(Pool *pool, const char **text);

// A list in a pool, which needs no freeing. Starts as {0}.
#define LIST(Element)   \
    struct {            \
        Element *items; \
        size_t count;   \
    }

// Does nothing once memory runs out. May move the items.
#define list_add(pool, list, ...)                                                                    \
    (pool_make_room(pool, (void *)&(list)->items, (list)->count, sizeof(__typeof__(*(list)->items))) \
         ? (void)((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++)                     \
         : (void)0)

// `items` is the address of the pointer to the elements.
bool pool_make_room(Pool *pool, void *items, size_t count, size_t size);

typedef LIST(const char *) Strings;

// `strings->count` if it is absent.
size_t strings_index(const Strings *strings, const char *string);
void strings_add_lines(Pool *pool, Strings *strings, const char *text);
bool strings_contain(const Strings *strings, const char *string);
// Whether `string` starts with, or is, one of a list that ends in NULL.
bool starts_with_any(const char *string, const char *const *prefixes);
bool is_any_of(const char *string, const char *const *choices);
