// Every instruction is one word.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

typedef uint32_t Word;

enum { LINK_REGISTER = 30, STACK_OR_ZERO = 31 };

static inline Word word_at(uintptr_t place) {
    return *(const Word *)place;
}

static inline bool matches(Word word, Word mask, Word value) {
    return (word & mask) == value;
}

static inline unsigned field(Word word, unsigned lowest, unsigned bits) {
    return word >> lowest & ((1U << bits) - 1);
}

static inline int64_t signed_field(Word word, unsigned lowest, unsigned bits) {
    return (int32_t)(word << (32 - lowest - bits)) >> (32 - bits);
}

// Of a general register, where number 31 means zero.
static inline uint64_t register_value(const ucontext_t *context, unsigned number) {
    return number == STACK_OR_ZERO ? 0 : context->uc_mcontext.regs[number];
}

// b, bl.
static inline bool is_direct_jump(Word word) {
    return matches(word, 0x7c000000, 0x14000000);
}

static inline uintptr_t jump_target(const ucontext_t *context, Word word) {
    return context->uc_mcontext.pc + (uint64_t)signed_field(word, 0, 26) * sizeof(Word);
}

// cbz, tbz, b.eq and their kin.
static inline bool is_conditional_jump(Word word) {
    return matches(word, 0x7c000000, 0x34000000) || matches(word, 0xff000000, 0x54000000);
}

// One of the three instructions that copy or fill a range of memory between them.
static inline bool is_copy_or_fill(Word word) {
    return matches(word, 0x3b200c00, 0x19000400);
}
