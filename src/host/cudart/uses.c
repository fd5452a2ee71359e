// Follows an unwritten value that the host has loaded, one instruction at a time, to see what becomes of it. Computing
// with it, comparing it or passing it to a library's function is a use. Storing it is a copy, and then its new place is
// watched, as the `v` of `for (int v : array)` must be. At an instruction that is not understood, it is let go.
//
// Only the program's own code is judged: the C library copies and scans in strides that are wider than the data.
#include "host/cudart/watch.h"

#include "host/cudart/next.h"
#include "host/cudart/processor.h"

#include <string.h>

enum { MOST_STEPS_FOR_A_VALUE = 48 };

// The unwritten low bytes of a register.
typedef struct {
    uint64_t offset, bytes; // none if it is written
    uint8_t source;
} Carried;

static Carried registers[REGISTER_COUNT];
static unsigned steps_left;

void uses_forget(void) {
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        registers[i].bytes = 0;
}

bool uses_are_pending(void) {
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (registers[i].bytes > 0) return true;
    return false;
}

static Carried carried_by(const HostInstruction *instruction, uint8_t operand) {
    if (operand != IN_MEMORY) return operand < REGISTER_COUNT ? registers[operand] : (Carried){0};
    const Span *span = span_at(instruction->address);
    if (!span) return (Carried){0};
    return (Carried){.offset = span->offset + (instruction->address - span->start),
                     .bytes = span->end - instruction->address,
                     .source = span->source};
}

static void report_if_unwritten(Carried value, uintptr_t place) {
    if (value.bytes == 0) return;
    uses_forget();
    watch_report(value.source, value.offset, place);
}

// What other registers still have of it is left over, and no argument.
static void store(Carried value, uintptr_t address) {
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (registers[i].source == value.source && registers[i].offset == value.offset) registers[i].bytes = 0;
    watch_copy((Span){.start = address, .end = address + value.bytes, .offset = value.offset, .source = value.source});
}

static void follow(const HostInstruction *instruction, Carried value, uintptr_t place) {
    if (instruction->computes) {
        for (uint64_t left = instruction->also_reads; value.bytes == 0 && left; left &= left - 1)
            value = registers[__builtin_ctzll(left)];
        report_if_unwritten(value, place);
        value.bytes = 0;
    }
    if (value.bytes > instruction->bytes) value.bytes = instruction->bytes;
    if (instruction->to < REGISTER_COUNT) registers[instruction->to] = value;
    if (value.bytes > 0 && instruction->to == IN_MEMORY) store(value, instruction->address);
    if (value.bytes > 0 && instruction->from == IN_MEMORY) steps_left = MOST_STEPS_FOR_A_VALUE;
}

static void apply(const HostInstruction *instruction, Carried value, bool is_followed, uintptr_t place) {
    if (instruction->to == IN_MEMORY) spans_forget(instruction->address, instruction->bytes);
    if (is_followed) follow(instruction, value, place);
    // Arithmetic may write its operand in memory, and a library's is not judged.
    if (instruction->computes && instruction->from == IN_MEMORY) spans_forget(instruction->address, instruction->bytes);
}

static HostInstruction second_of_pair(HostInstruction pair) {
    *(pair.to == IN_MEMORY ? &pair.from : &pair.to) = pair.partner;
    pair.address += pair.bytes;
    return pair;
}

bool uses_examine(const ucontext_t *context, bool may_follow) {
    uintptr_t place = place_of_context(context);
    HostInstruction instruction = host_instruction(context);
    bool is_programs = is_programs_code(place);
    for (unsigned i = 0; (!is_programs || instruction.calls_library) && i < REGISTER_COUNT; i++)
        if (passes_arguments(i)) report_if_unwritten(registers[i], place);
    if (!instruction.is_known || !is_programs || !may_follow || steps_left == 0)
        uses_forget();
    else
        steps_left--;
    if (!instruction.is_known) return false;

    bool is_followed = is_programs && (may_follow || instruction.computes);
    Carried value = carried_by(&instruction, instruction.from);
    HostInstruction second = second_of_pair(instruction);
    Carried second_value = instruction.is_pair ? carried_by(&second, second.from) : (Carried){0};
    apply(&instruction, value, is_followed, place);
    if (instruction.is_pair) apply(&second, second_value, is_followed, place);
    // What an optimiser loads ahead of a branch may be meant for the other side.
    if (instruction.branches) uses_forget();
    return !instruction.branches;
}

// The comparison uses the first unwritten byte of `watched` if all before it are equal.
static void judge_comparison(const void *watched, const void *other, size_t bytes) {
    uintptr_t start = (uintptr_t)watched;
    const Span *span = span_from(start);
    if (!span || span->start >= start + bytes || bytes == 0 || watch_is_paused()) return;
    uintptr_t first = span->start > start ? span->start : start;
    if (NEXT(memcmp)(watched, other, first - start) != 0) return;
    // This code is a library's, so the trap that the read makes only brings the spans of managed memory up to date.
    (void)*(const volatile char *)pointer_to(first);
    span = span_at(first);
    if (span) watch_report(span->source, span->offset + (first - span->start), 0);
}

// This is also what compares two vectors of integers.
int memcmp(const void *s1, const void *s2, size_t n) {
    if (spans_count() > 0) {
        judge_comparison(s1, s2, n);
        judge_comparison(s2, s1, n);
    }
    return NEXT(memcmp)(s1, s2, n);
}
