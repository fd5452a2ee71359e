#include "fuzz.h"

#include "model/predict.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// SplitMix64.
uint64_t roll(Dice *dice, uint64_t sides) {
    uint64_t bits = dice->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % sides;
}

uint64_t roll_edge(Dice *dice) {
    static const unsigned widths[] = {5, 7, 8, 10, 15, 16, 20, 24, 31, 31, 32, 32, 40, 62, 63, 63};
    if (roll(dice, 2)) return roll(dice, 20) - 2;
    return (UINT64_C(1) << widths[roll(dice, LENGTH_OF(widths))]) + roll(dice, 3) - 1;
}

void append_any(Text *text, const char *words, Dice *dice) {
    size_t count = 1;
    for (const char *at = words; *at; at++)
        count += *at == ' ';
    for (uint64_t skipped = roll(dice, count); skipped > 0; skipped--)
        words += strcspn(words, " ") + 1;
    text_append_bytes(text, words, strcspn(words, " "));
}

const FuzzTarget *target_named(const char *name) {
    static const FuzzTarget *const targets[] = {
        &ptx_target,         &native_target,   &module_target,    &source_target,  &remote_target,
        &printf_target,      &data_target,     &dwarf_target,     &adapter_target, &listing_target,
        &adjustments_target, &notebook_target, &transcript_target};
    for (size_t i = 0; i < LENGTH_OF(targets); i++)
        if (strcmp(targets[i]->name, name) == 0) return targets[i];
    fprintf(stderr, "there is no fuzz target '%s'\n", name);
    exit(2);
}

void target_run(const FuzzTarget *target, const void *input, size_t length) {
    char *copy = calloc(1, length + 1);
    REQUIRE(copy);
    if (length > 0) memcpy(copy, input, length);
    target->run(copy, length);
    free(copy);
}

void text_splice(Text *text, size_t start, size_t removed, const void *added, size_t added_length) {
    Text result = {0};
    text_append_bytes(&result, text_string(text), start);
    text_append_bytes(&result, added, added_length);
    text_append_bytes(&result, text_string(text) + start + removed, text->length - start - removed);
    text_free(text);
    *text = result;
}

void insert_any(Text *text, const char *const *words, size_t count, Dice *dice) {
    const char *word = words[roll(dice, count)];
    size_t start = roll(dice, text->length + 1);
    size_t removed = roll(dice, 2) ? 0 : roll(dice, 4);
    text_splice(text, start, removed <= text->length - start ? removed : 0, word, strlen(word));
}

void overwrite_number(Text *text, size_t start, size_t length, Dice *dice) {
    size_t width = (size_t)1 << roll(dice, 4);
    if (width > length) return;
    size_t offset = roll(dice, length - width + 1);
    char *place = text->bytes + start + (roll(dice, 2) ? offset / width * width : offset);
    uint64_t number = 0;
    memcpy(&number, place, width);
    number = roll(dice, 2) ? number + roll(dice, 17) - 8 : roll_edge(dice);
    memcpy(place, &number, width);
}

void change_number(Text *input, uint64_t number, Dice *dice) {
    size_t start = roll(dice, input->length + 1);
    while (start < input->length && !(isdigit((unsigned char)input->bytes[start]) && start > 0 &&
                                      !isalnum((unsigned char)input->bytes[start - 1])))
        start++;
    size_t end = start;
    while (end < input->length && isdigit((unsigned char)input->bytes[end]))
        end++;
    Text digits = {0};
    text_format(&digits, "%" PRId64, (int64_t)number);
    text_splice(input, start, end - start, digits.bytes, digits.length);
    text_free(&digits);
}

void discard_output(void *user, const char *bytes, size_t length) {
    (void)user;
    (void)bytes;
    (void)length;
}

const Observation small_observation = {.checks = CHECKS_ALL, .threads = 1, .instruction_limit = 1000};

Timeline *small_simulator(void) {
    static const DeviceProperties properties = {.name = "fuzz",
                                                .major = 9,
                                                .multiProcessorCount = 2,
                                                .warpSize = 32,
                                                .maxThreadsPerBlock = 1024,
                                                .maxThreadsDim = {1024, 1024, 64},
                                                .maxGridSize = {INT32_MAX, UINT16_MAX, UINT16_MAX},
                                                .regsPerBlock = 64 << 10,
                                                .regsPerMultiprocessor = 64 << 10,
                                                .sharedMemPerMultiprocessor = 64 << 10,
                                                .cooperativeLaunch = 1,
                                                .maxThreadsPerMultiProcessor = 2048,
                                                .maxBlocksPerMultiProcessor = 32,
                                                .sharedMemPerBlock = 48 << 10,
                                                .sharedMemPerBlockOptin = 64 << 10,
                                                .totalConstMem = 64 << 10,
                                                .totalGlobalMem = 4 << 20};
    Error error;
    Device *device = model_device_open(&properties, &error);
    Timeline *timeline = device ? timeline_open(device, &error) : NULL;
    REQUIRE(timeline);
    device = timeline_device(timeline);
    device->ops->set_observation(device, &small_observation);
    device->ops->set_output(device, (OutputSink){.write = discard_output});
    return timeline;
}

void property_broken(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("property broken: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}
