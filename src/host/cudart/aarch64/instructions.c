// What counts as a use follows x86_64/instructions.c, so that a program draws the same findings from both.
#include "host/cudart/processor.h"

#include "base/array.h"
#include "host/cudart/aarch64/encoding.h"

bool passes_arguments(unsigned host_register) {
    return host_register % FIRST_VECTOR_REGISTER < 8;
}

static uint8_t register_at(Word word, unsigned lowest, bool is_vector) {
    unsigned number = field(word, lowest, 5);
    if (is_vector) return (uint8_t)(FIRST_VECTOR_REGISTER + number);
    return number == STACK_OR_ZERO ? NOWHERE : (uint8_t)number;
}

// ---- Between registers

// A result that only some bits of the operands decide counts as written: it is SETS.
typedef enum { UNKNOWN, SETS, COPIES, COMPUTES } Effect;

// The registers that an instruction names, by the manual's letters. D is written, and the others are read.
enum {
    D = 1,
    N = 2,
    M = 4,
    A = 8,
    T = 16,
    TO_VECTOR = 32,
    FROM_VECTOR = 64,
    VECTOR = TO_VECTOR | FROM_VECTOR,
};

// The first row that matches counts.
static const struct Opcode {
    Word mask, value;
    Effect effect;
    uint8_t operands;
    uint8_t bytes; // that it copies
} opcodes[] = {
    // `!flag` is `eor #1`, and `x % 2` is `and #1`.
    {0xbffffc00, 0x12000000, COMPUTES, D | N, 0},
    {0xbffffc00, 0x92400000, COMPUTES, D | N, 0},
    {0xfffffc00, 0x72000000, COMPUTES, D | N, 0},         // tst #1
    {0xfffffc00, 0x12001c00, COPIES, D | N, 1},           // and #0xff
    {0xfffffc00, 0x12003c00, COPIES, D | N, 2},           // and #0xffff
    {0x3fbffc00, 0x13001c00, COPIES, D | N, 1},           // sxtb, uxtb
    {0x3fbffc00, 0x13003c00, COPIES, D | N, 2},           // sxth, uxth
    {0xfffffc00, 0x93407c00, COPIES, D | N, 4},           // sxtw
    {0xfffffc00, 0x531f7800, COMPUTES, D | N, 0},         // lsl #1, which is how 2 * x is added up
    {0xfffffc00, 0xd37ff800, COMPUTES, D | N, 0},         // the same, in 64 bits
    {0x1f800000, 0x11000000, COMPUTES, D | N, 0},         // add, sub, cmp with a constant
    {0x1c000000, 0x10000000, SETS, D, 0},                 // adrp, mov, masks, shifts and bit fields
    {0xffe0ffe0, 0x2a0003e0, COPIES, D | M, 4},           // mov
    {0xffe0ffe0, 0xaa0003e0, COPIES, D | M, 8},           // mov
    {0x1f000000, 0x0a000000, SETS, D, 0},                 // and, orr, eor
    {0x1f000000, 0x0b000000, COMPUTES, D | N | M, 0},     // add, sub, cmp
    {0x1fe00000, 0x1a800000, SETS, D, 0},                 // csel, cset
    {0x7fe0f800, 0x1ac00800, COMPUTES, D | N | M, 0},     // udiv, sdiv
    {0x7fe0f000, 0x1ac02000, SETS, D, 0},                 // shifts
    {0x1f000000, 0x1b000000, COMPUTES, D | N | M | A, 0}, // mul, madd

    {0x7e000000, 0x34000000, COMPUTES, T, 0}, // cbz
    {0xfef80000, 0x36000000, COMPUTES, T, 0}, // tbz of a flag
    {0x7ef80000, 0x36f80000, COMPUTES, T, 0}, // tbz of a sign
    {0xff9ffc1f, 0xd61f0000, SETS, 0, 0},     // br, blr, ret
    {0xfffff01f, 0xd503201f, SETS, 0, 0},     // nop, bti, paciasp

    {0xfffffc00, 0x1e204000, COPIES, D | N | VECTOR, 4},           // fmov
    {0xfffffc00, 0x1e604000, COPIES, D | N | VECTOR, 8},           // fmov
    {0xfffffc00, 0x1e260000, COPIES, D | N | FROM_VECTOR, 4},      // fmov
    {0xfffffc00, 0x9e660000, COPIES, D | N | FROM_VECTOR, 8},      // fmov
    {0xfffffc00, 0x1e270000, COPIES, D | N | TO_VECTOR, 4},        // fmov
    {0xfffffc00, 0x9e670000, COPIES, D | N | TO_VECTOR, 8},        // fmov
    {0x7f3efc00, 0x1e220000, COMPUTES, D | N | TO_VECTOR, 0},      // from an integer
    {0x7f22fc00, 0x1e200000, COMPUTES, D | N | FROM_VECTOR, 0},    // to one
    {0xff3ffc00, 0x1e20c000, SETS, D | VECTOR, 0},                 // fabs
    {0xff3ffc00, 0x1e214000, SETS, D | VECTOR, 0},                 // fneg
    {0xff207c00, 0x1e204000, COMPUTES, D | N | VECTOR, 0},         // fsqrt, fcvt, frint
    {0xff20fc08, 0x1e202008, COMPUTES, N | VECTOR, 0},             // fcmp with zero
    {0xff20fc08, 0x1e202000, COMPUTES, N | M | VECTOR, 0},         // fcmp
    {0xff201c00, 0x1e201000, SETS, D | VECTOR, 0},                 // fmov of a constant
    {0xff200c00, 0x1e200800, COMPUTES, D | N | M | VECTOR, 0},     // fadd, fsub, fmul, fdiv, fmax, fmin
    {0xff200c00, 0x1e200c00, SETS, D | VECTOR, 0},                 // fcsel
    {0xff000000, 0x1f000000, COMPUTES, D | N | M | A | VECTOR, 0}, // fmadd
    {0x5e000000, 0x1e000000, UNKNOWN, 0, 0},                       // fccmp and the rest

    // Where bit 28 is free, a row is for whole vectors and for single elements.
    {0x9f20fc00, 0x0e201c00, SETS, D | VECTOR, 0},             // and, orr, eor, bsl
    {0x8f20e400, 0x0e204400, SETS, D | VECTOR, 0},             // shifts
    {0x8f200400, 0x0e200400, COMPUTES, D | N | M | VECTOR, 0}, // add, mul, fadd, fabd, comparisons
    {0x8f200c00, 0x0e200000, COMPUTES, D | N | M | VECTOR, 0}, // those that widen
    {0x8f3fec00, 0x0e208800, COMPUTES, D | N | VECTOR, 0},     // comparisons with zero
    {0x8f3f8c00, 0x0e218800, COMPUTES, D | N | VECTOR, 0},     // to and from integers, fsqrt
    {0x8f3fec00, 0x0e216800, COMPUTES, D | N | VECTOR, 0},     // between floats
    {0x8f000400, 0x0f000000, COMPUTES, D | N | VECTOR, 0},     // products with one element
    {0x8f3e0c00, 0x0e300800, COMPUTES, D | N | VECTOR, 0},     // sums across a vector
    {0x8f000400, 0x0f000400, SETS, D | VECTOR, 0},             // movi, shifts
    {0xbfe0ec00, 0x0e002c00, SETS, D, 0},                      // smov, umov
    {0x8fe08400, 0x0e000400, SETS, D | VECTOR, 0},             // dup, ins
    {0x9f208400, 0x0e000000, SETS, D | VECTOR, 0},             // zip, uzp, ext, tbl
};

static HostInstruction between_registers(Word word, struct Opcode opcode) {
    static const struct { uint8_t operand, lowest_bit; } sources[] = {{N, 5}, {M, 16}, {A, 10}, {T, 0}};
    HostInstruction found = {.is_known = opcode.effect != UNKNOWN,
                             .computes = opcode.effect == COMPUTES,
                             .to = opcode.operands & D ? register_at(word, 0, opcode.operands & TO_VECTOR) : NOWHERE,
                             .from = NOWHERE,
                             .branches = is_conditional_jump(word),
                             .bytes = opcode.bytes};
    for (size_t i = 0; i < LENGTH_OF(sources); i++) {
        if (!(opcode.operands & sources[i].operand)) continue;
        uint8_t source = register_at(word, sources[i].lowest_bit, opcode.operands & FROM_VECTOR);
        if (found.from == NOWHERE)
            found.from = source;
        else if (source != NOWHERE)
            found.also_reads |= UINT64_C(1) << source;
    }
    return found;
}

// ---- Memory

static uintptr_t base_of(const ucontext_t *context, Word word) {
    unsigned number = field(word, 5, 5);
    return number == STACK_OR_ZERO ? context->uc_mcontext.sp : context->uc_mcontext.regs[number];
}

// The processor ignores the top byte of an address, and Linux reports a fault without it.
static uintptr_t untagged(uintptr_t address) {
    return address << 8 >> 8;
}

static HostInstruction transfer(bool loads, uint8_t named, uintptr_t address, uint64_t bytes) {
    return (HostInstruction){.is_known = true,
                             .to = loads ? named : IN_MEMORY,
                             .from = loads ? IN_MEMORY : named,
                             .address = untagged(address),
                             .bytes = bytes};
}

static uint64_t index_of(const ucontext_t *context, Word word, unsigned scale) {
    enum { UNSIGNED_WORD = 2, SIGNED_WORD = 6 };
    uint64_t index = register_value(context, field(word, 16, 5));
    if (field(word, 13, 3) == UNSIGNED_WORD) index = (uint32_t)index;
    if (field(word, 13, 3) == SIGNED_WORD) index = (uint64_t)(int32_t)index;
    return field(word, 12, 1) ? index << scale : index;
}

// ldr, str and their kin.
static HostInstruction read_single(const ucontext_t *context, Word word) {
    enum { AFTERWARDS = 1, BY_REGISTER = 2 };
    bool is_vector = field(word, 26, 1);
    unsigned operation = field(word, 22, 2);
    unsigned scale = is_vector && operation >= 2 ? 4 : field(word, 30, 2);
    if (!is_vector && scale == 3 && operation >= 2) return (HostInstruction){0}; // a prefetch
    unsigned indexing = field(word, 10, 2);
    uintptr_t address = base_of(context, word);
    if (field(word, 24, 1))
        address += (uint64_t)field(word, 10, 12) << scale;
    else if (!field(word, 21, 1))
        address += indexing == AFTERWARDS ? 0 : (uint64_t)signed_field(word, 12, 9);
    else if (indexing == BY_REGISTER)
        address += index_of(context, word, scale);
    else
        return (HostInstruction){0}; // an atomic
    bool loads = is_vector ? operation & 1 : operation != 0;
    return transfer(loads, register_at(word, 0, is_vector), address, 1U << scale);
}

// ldp, stp.
static HostInstruction read_pair(const ucontext_t *context, Word word) {
    enum { AFTERWARDS = 1 };
    bool is_vector = field(word, 26, 1);
    bool loads = field(word, 22, 1);
    unsigned size = field(word, 30, 2);
    if (!is_vector && size == 1 && !loads) return (HostInstruction){0}; // it sets a tag
    uint64_t bytes = 4U << (is_vector ? size : size / 2);
    uint64_t offset = field(word, 23, 2) == AFTERWARDS ? 0 : (uint64_t)signed_field(word, 15, 7) * bytes;
    HostInstruction found = transfer(loads, register_at(word, 0, is_vector), base_of(context, word) + offset, bytes);
    found.is_pair = true;
    found.partner = register_at(word, 10, is_vector);
    return found;
}

// dc zva, with which memset clears a cache line.
static HostInstruction read_clearing(const ucontext_t *context, Word word) {
    uint64_t description = 0;
    __asm__("mrs %0, dczid_el0" : "=r"(description));
    uint64_t bytes = sizeof(Word) << field((Word)description, 0, 4);
    return transfer(false, NOWHERE, register_value(context, field(word, 0, 5)) / bytes * bytes, bytes);
}

// What is left to write lies on one side of the destination register, and processors differ on which.
static HostInstruction read_copy_or_fill(const ucontext_t *context, Word word) {
    int64_t count = (int64_t)register_value(context, field(word, 5, 5));
    uint64_t bytes = count < 0 ? -(uint64_t)count : (uint64_t)count;
    return transfer(false, NOWHERE, register_value(context, field(word, 0, 5)) - bytes, 2 * bytes);
}

// b and bl. A use as an argument must be seen here: the stack cannot be unwound from inside the dynamic linker.
static HostInstruction read_jump(const ucontext_t *context, Word word) {
    const Word landing_pad = 0xd503245f;
    uintptr_t target = jump_target(context, word);
    Word first = word_at(word_at(target) == landing_pad ? target + sizeof(Word) : target);
    bool is_linkers_stub = matches(first, 0x9f00001f, 0x90000010); // adrp x16
    return (HostInstruction){.is_known = true, .calls_library = is_linkers_stub, .to = NOWHERE, .from = NOWHERE};
}

HostInstruction host_instruction(const ucontext_t *context) {
    Word word = word_at(context->uc_mcontext.pc);
    if (matches(word, 0x3a000000, 0x38000000)) return read_single(context, word);
    if (matches(word, 0x3a000000, 0x28000000)) return read_pair(context, word);
    if (matches(word, 0xffffffe0, 0xd50b7420)) return read_clearing(context, word);
    if (is_direct_jump(word)) return read_jump(context, word);
    if (is_copy_or_fill(word)) return read_copy_or_fill(context, word);
    if (matches(word, 0xbf400000, 0x0c000000)) // st1 to st4, of up to four registers
        return transfer(false, NOWHERE, base_of(context, word), 4 * (8U << field(word, 30, 1)));
    if (matches(word, 0xbfe0fc00, 0x0ea01c00) && field(word, 5, 5) == field(word, 16, 5)) // mov
        return between_registers(word, (struct Opcode){.effect = COPIES, .operands = D | N | VECTOR, .bytes = 16});
    for (size_t i = 0; i < LENGTH_OF(opcodes); i++)
        if (matches(word, opcodes[i].mask, opcodes[i].value)) return between_registers(word, opcodes[i]);
    return (HostInstruction){0};
}

static uint64_t distance(uintptr_t a, uintptr_t b) {
    return a < b ? b - a : a - b;
}

// Linux tells this too, but emulators do not.
bool fault_is_write(const ucontext_t *context, uintptr_t address) {
    if (address == context->uc_mcontext.pc) return false;
    Word word = word_at(context->uc_mcontext.pc);
    bool is_copy = is_copy_or_fill(word) && field(word, 22, 2) != 3;
    if (is_copy)
        return distance(address, register_value(context, field(word, 0, 5))) <
               distance(address, register_value(context, field(word, 16, 5)));
    if (matches(word, 0x3b200c00, 0x38200000)) return field(word, 12, 4) != 0xc; // an atomic, but for ldapr
    if (matches(word, 0x3fa00000, 0x08a00000) || matches(word, 0xbfa00000, 0x08200000)) return true; // cas, casp
    if (matches(word, 0x3a000000, 0x08000000)) return !field(word, 22, 1);                           // stlr, stxr, st1
    if (matches(word, 0x3fe00c00, 0x19000000) || matches(word, 0xfe000000, 0xe4000000)) return true; // stlur, SVE's
    return host_instruction(context).to == IN_MEMORY;
}
