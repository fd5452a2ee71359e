#include "base/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *pool_span(Pool *pool, const char *start, const char *end) {
    const char *copy = arena_copy(&pool->arena, start, (size_t)(end - start));
    if (!copy) pool->failed = true;
    return copy ? copy : "";
}

const char *pool_format(Pool *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = NULL;
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    Text text = length < 0 ? (Text){.failed = true} : (Text){.bytes = string, .length = (size_t)length};
    return pool_take(pool, &text);
}

const char *pool_take(Pool *pool, Text *text) {
    if (text->failed) pool->failed = true;
    const char *string = pool_span(pool, text_string(text), text_string(text) + text->length);
    text_free(text);
    return string;
}

const char *pool_replace(Pool *pool, const char *string, const char *old, const char *replacement) {
    const char *found = *old ? strstr(string, old) : NULL;
    if (!found) return string;
    Text text = {0};
    for (; found; found = strstr(string, old)) {
        text_append_bytes(&text, string, (size_t)(found - string));
        text_append(&text, replacement);
        string = found + strlen(old);
    }
    text_append(&text, string);
    return pool_take(pool, &text);
}

const char *pool_next_line(Pool *pool, const char **text) {
    const char *start = *text;
    if (!*start) return NULL;
    const char *end = strchrnul(start, '\n');
    *text = *end ? end + 1 : end;
    return pool_span(pool, start, end);
}

// A list's capacity is its count rounded up to a power of two.
bool pool_make_room(Pool *pool, void *items, size_t count, size_t size) {
    if ((count & (count - 1)) != 0) return true;
    void *larger = arena_allocate(&pool->arena, count ? 2 * count : 1, size);
    if (!larger) {
        pool->failed = true;
        return false;
    }
    void *old = NULL;
    memcpy((void *)&old, items, sizeof old);
    if (count > 0) memcpy(larger, old, count * size);
    memcpy(items, (void *)&larger, sizeof larger);
    return true;
}

size_t strings_index(const Strings *strings, const char *string) {
    size_t index = 0;
    while (index < strings->count && strcmp(strings->items[index], string) != 0)
        index++;
    return index;
}

void strings_add_lines(Pool *pool, Strings *strings, const char *text) {
    for (const char *line; (line = pool_next_line(pool, &text));)
        list_add(pool, strings, line);
}

bool strings_contain(const Strings *strings, const char *string) {
    return strings_index(strings, string) < strings->count;
}

bool starts_with_any(const char *string, const char *const *prefixes) {
    while (*prefixes && !starts_with(string, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

bool is_any_of(const char *string, const char *const *choices) {
    while (*choices && strcmp(string, *choices) != 0)
        choices++;
    return *choices != NULL;
}
