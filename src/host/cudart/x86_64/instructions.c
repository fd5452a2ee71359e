#include "host/cudart/processor.h"

#include "base/array.h"

#include <string.h>

// NOLINTBEGIN(readability-magic-numbers): they are the instruction set's

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9 };

bool passes_arguments(unsigned host_register) {
    if (host_register >= FIRST_VECTOR_REGISTER) return host_register < FIRST_VECTOR_REGISTER + 8;
    return (1U << RDI | 1U << RSI | 1U << RDX | 1U << RCX | 1U << R8 | 1U << R9) >> host_register & 1;
}

// What an opcode does with the two operands of its ModRM byte: `reg`, a register, and `rm`, a register or memory.
typedef enum { LOADS, STORES, SETS_RM, SETS_REG, COMBINES, CONVERTS, TESTS_RM } Form;

enum {
    BYTE = 1,
    HALF = 2,
    VECTOR_REG = 4,
    VECTOR_RM = 8,
    VECTOR = VECTOR_REG | VECTOR_RM,
    IMMEDIATE_BYTE = 16,
    IMMEDIATE_WORD = 32,
    TWO_BYTES = 0x100, // an opcode that follows 0x0f
};

// A result that only some bits of the operands decide counts as written: it is SETS_RM or SETS_REG.
static const struct Opcode {
    uint16_t first, last;
    Form form;
    uint8_t flags;
    uint8_t extensions; // if not 0, `reg` extends the opcode, and bit n is set if it may be n
} opcodes[] = {
    {0x01, 0x01, COMBINES, 0, 0},                            // add
    {0x03, 0x03, COMBINES, 0, 0},                            // add
    {0x09, 0x09, SETS_RM, 0, 0},                             // or
    {0x21, 0x21, SETS_RM, 0, 0},                             // and
    {0x29, 0x29, COMBINES, 0, 0},                            // sub
    {0x2b, 0x2b, COMBINES, 0, 0},                            // sub
    {0x31, 0x31, SETS_RM, 0, 0},                             // xor
    {0x38, 0x38, COMBINES, BYTE, 0},                         // cmp
    {0x39, 0x39, COMBINES, 0, 0},                            // cmp
    {0x3a, 0x3a, COMBINES, BYTE, 0},                         // cmp
    {0x3b, 0x3b, COMBINES, 0, 0},                            // cmp
    {0x63, 0x63, LOADS, 0, 0},                               // movsxd
    {0x69, 0x69, CONVERTS, IMMEDIATE_WORD, 0},               // imul
    {0x6b, 0x6b, CONVERTS, IMMEDIATE_BYTE, 0},               // imul
    {0x80, 0x80, TESTS_RM, BYTE | IMMEDIATE_BYTE, 0xa1},     // add, sub, cmp
    {0x81, 0x81, TESTS_RM, IMMEDIATE_WORD, 0xa1},            // add, sub, cmp
    {0x83, 0x83, TESTS_RM, IMMEDIATE_BYTE, 0xa1},            // add, sub, cmp
    {0x84, 0x84, COMBINES, BYTE, 0},                         // test
    {0x85, 0x85, COMBINES, 0, 0},                            // test
    {0x88, 0x88, STORES, BYTE, 0},                           // mov
    {0x89, 0x89, STORES, 0, 0},                              // mov
    {0x8a, 0x8a, LOADS, BYTE, 0},                            // mov
    {0x8b, 0x8b, LOADS, 0, 0},                               // mov
    {0x8d, 0x8d, SETS_REG, 0, 0},                            // lea
    {0xc1, 0xc1, SETS_RM, IMMEDIATE_BYTE, 0xff},             // shifts
    {0xc6, 0xc6, SETS_RM, BYTE | IMMEDIATE_BYTE, 0x01},      // mov
    {0xc7, 0xc7, SETS_RM, IMMEDIATE_WORD, 0x01},             // mov
    {0xf7, 0xf7, TESTS_RM, 0, 0xf8},                         // neg, mul, div
    {0x110, 0x110, LOADS, VECTOR, 0},                        // movss, movsd, movups
    {0x111, 0x111, STORES, VECTOR, 0},                       // movss, movsd, movups
    {0x114, 0x115, SETS_REG, VECTOR, 0},                     // unpck
    {0x128, 0x128, LOADS, VECTOR, 0},                        // movaps
    {0x129, 0x129, STORES, VECTOR, 0},                       // movaps
    {0x12a, 0x12a, CONVERTS, VECTOR_REG, 0},                 // from an integer
    {0x12c, 0x12d, CONVERTS, VECTOR_RM, 0},                  // to one
    {0x12e, 0x12f, COMBINES, VECTOR, 0},                     // comiss
    {0x140, 0x14f, SETS_REG, 0, 0},                          // cmov
    {0x151, 0x151, CONVERTS, VECTOR, 0},                     // sqrt
    {0x154, 0x157, SETS_REG, VECTOR, 0},                     // andps, orps, xorps
    {0x158, 0x159, COMBINES, VECTOR, 0},                     // add, mul
    {0x15a, 0x15b, CONVERTS, VECTOR, 0},                     // between floats
    {0x15c, 0x15f, COMBINES, VECTOR, 0},                     // sub, min, div, max
    {0x160, 0x163, SETS_REG, VECTOR, 0},                     // punpck
    {0x164, 0x166, COMBINES, VECTOR, 0},                     // pcmpgt
    {0x167, 0x16d, SETS_REG, VECTOR, 0},                     // pack, punpck
    {0x16e, 0x16e, LOADS, VECTOR_REG, 0},                    // movd
    {0x16f, 0x16f, LOADS, VECTOR, 0},                        // movdqu
    {0x170, 0x170, SETS_REG, VECTOR | IMMEDIATE_BYTE, 0},    // pshufd
    {0x171, 0x172, TESTS_RM, VECTOR | IMMEDIATE_BYTE, 0x10}, // psra
    {0x174, 0x176, COMBINES, VECTOR, 0},                     // pcmpeq
    {0x17e, 0x17e, STORES, VECTOR_REG, 0},                   // movd
    {0x17f, 0x17f, STORES, VECTOR, 0},                       // movdqu
    {0x190, 0x19f, SETS_RM, BYTE, 0xff},                     // set
    {0x1af, 0x1af, COMBINES, 0, 0},                          // imul
    {0x1b6, 0x1b6, LOADS, BYTE, 0},                          // movzx
    {0x1b7, 0x1b7, LOADS, HALF, 0},                          // movzx
    {0x1be, 0x1be, LOADS, BYTE, 0},                          // movsx
    {0x1bf, 0x1bf, LOADS, HALF, 0},                          // movsx
    {0x1c2, 0x1c2, COMBINES, VECTOR | IMMEDIATE_BYTE, 0},    // cmpps
    {0x1d4, 0x1d4, COMBINES, VECTOR, 0},                     // paddq
    {0x1d6, 0x1d6, STORES, VECTOR, 0},                       // movq
    {0x1ef, 0x1ef, SETS_REG, VECTOR, 0},                     // pxor
    {0x1f8, 0x1fe, COMBINES, VECTOR, 0},                     // psub, padd
};

typedef struct {
    const ucontext_t *context;
    const uint8_t *next;
    uint8_t prefix; // the last of 0x66, 0xf2 and 0xf3; or 0
    uint8_t rex;
    uint16_t opcode;
} Reader;

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

static uintptr_t value_of(const Reader *reader, unsigned number) {
    static const int places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                 REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return (uintptr_t)reader->context->uc_mcontext.gregs[places[number]];
}

static uint8_t extended(const Reader *reader, unsigned low_bits, unsigned rex_bit) {
    return (uint8_t)((low_bits & 7) | (reader->rex & rex_bit ? 8 : 0));
}

static unsigned word_bytes(const Reader *reader) {
    if (reader->rex & REX_W) return 8;
    return reader->prefix == 0x66 ? 2 : 4;
}

static uintptr_t read_address(Reader *reader, uint8_t modrm, unsigned immediate_bytes) {
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    bool has_index = base == RSP;
    uintptr_t address = 0;
    if (has_index) {
        uint8_t sib = *reader->next++;
        unsigned index = extended(reader, sib >> 3, REX_X);
        if (index != RSP) address = value_of(reader, index) << (sib >> 6);
        base = sib & 7;
    }
    bool has_base = mode != 0 || base != RBP;
    if (has_base) address += value_of(reader, extended(reader, base, REX_B));
    if (mode == 1) return address + (uintptr_t)(int8_t)*reader->next;
    if (mode == 0 && has_base) return address;
    int32_t displacement = 0;
    memcpy(&displacement, reader->next, sizeof displacement);
    if (!has_base && !has_index) address = (uintptr_t)reader->next + sizeof displacement + immediate_bytes;
    return address + (uintptr_t)displacement;
}

static unsigned operand_bytes(const Reader *reader, unsigned flags) {
    if (flags & (BYTE | HALF)) return flags & BYTE ? 1 : 2;
    if (reader->opcode == 0x63) return 4;
    if (!(flags & VECTOR)) return word_bytes(reader);
    if (!(flags & VECTOR_RM)) return reader->rex & REX_W ? 8 : 4;
    if (reader->opcode == 0x17e || reader->opcode == 0x1d6) return 8;
    if (reader->opcode == 0x16f || reader->opcode == 0x17f) return 16;
    if (reader->prefix == 0xf3) return 4;
    return reader->prefix == 0xf2 ? 8 : 16;
}

static HostInstruction read_operands(Reader *reader, struct Opcode opcode) {
    uint8_t modrm = *reader->next++;
    if (opcode.extensions && !(opcode.extensions >> (modrm >> 3 & 7) & 1)) return (HostInstruction){0};
    HostInstruction found = {.is_known = true, .bytes = operand_bytes(reader, opcode.flags)};
    uint8_t reg = extended(reader, modrm >> 3, REX_R) + (opcode.flags & VECTOR_REG ? FIRST_VECTOR_REGISTER : 0);
    uint8_t rm = extended(reader, modrm, REX_B) + (opcode.flags & VECTOR_RM ? FIRST_VECTOR_REGISTER : 0);
    if (modrm >> 6 != 3) {
        unsigned word = found.bytes == 2 ? 2 : 4;
        found.address =
            read_address(reader, modrm, opcode.flags & IMMEDIATE_WORD ? word : !!(opcode.flags & IMMEDIATE_BYTE));
        rm = IN_MEMORY;
    }
    // These are ah, ch, dh and bh; and a test against a mask may look at only some bits.
    bool names_high_byte = (rm >= RSP && rm <= RDI) || (!opcode.extensions && reader->opcode < TWO_BYTES && reg >= RSP);
    if ((opcode.flags & BYTE) && !reader->rex && names_high_byte) return (HostInstruction){0};
    if ((reader->opcode == 0x84 || reader->opcode == 0x85) && reg != rm) return (HostInstruction){0};
    // Comparing a register with itself is how all its bits are set.
    if (reader->opcode >= 0x174 && reader->opcode <= 0x176 && reg == rm) opcode.form = SETS_REG;

    Form form = opcode.form;
    found.computes = form == COMBINES || form == CONVERTS || form == TESTS_RM;
    found.also_reads = form == COMBINES ? UINT64_C(1) << reg : 0;
    found.to = form == STORES || form == SETS_RM ? rm : reg;
    found.from = form == STORES ? reg : rm;
    if (form == TESTS_RM) found.to = NOWHERE;
    if (form == SETS_RM || form == SETS_REG) found.from = NOWHERE;
    return found;
}

static HostInstruction moving(uint8_t to, uint8_t from, uintptr_t address, uint64_t bytes) {
    return (HostInstruction){.is_known = true, .to = to, .from = from, .address = address, .bytes = bytes};
}

// Branches stay unknown: what an optimiser loads ahead of one may be meant for the other side.
static bool only_jumps(const Reader *reader) {
    unsigned opcode = reader->opcode;
    if (opcode == 0xff) return (*reader->next >> 3 & 7) == 4;
    return opcode == 0xe9 || opcode == 0xeb || opcode == 0xc3 || opcode == 0x90 || opcode == 0x11e || opcode == 0x11f;
}

// fxsave, xsave and xsavec, with which the dynamic linker keeps registers just below the caller's variables. Nothing
// else reads what they write.
static bool saves_state(const Reader *reader) {
    if (reader->opcode != 0x1ae && reader->opcode != 0x1c7) return false;
    unsigned extension = *reader->next >> 3 & 7;
    return extension == 0 || extension == 4;
}

// Those whose operands are implied.
static HostInstruction read_short_form(const Reader *reader) {
    unsigned opcode = reader->opcode;
    uint8_t named = extended(reader, opcode, REX_B);
    uintptr_t pushed = value_of(reader, RSP) - 8;
    if (only_jumps(reader) || saves_state(reader) || opcode == 0x98) return moving(NOWHERE, NOWHERE, 0, 0);
    if (opcode >= 0x50 && opcode <= 0x57) return moving(IN_MEMORY, named, pushed, 8);
    if ((opcode >= 0x58 && opcode <= 0x5f) || (opcode >= 0xb8 && opcode <= 0xbf)) return moving(named, NOWHERE, 0, 0);
    if (opcode == 0x99) return moving(RDX, NOWHERE, 0, 0);
    if (opcode == 0xc9) return moving(RBP, NOWHERE, 0, 0);
    bool calls_or_pushes = opcode == 0xff && ((*reader->next >> 3 & 7) == 2 || (*reader->next >> 3 & 7) == 6);
    if (opcode == 0xe8 || opcode == 0x68 || opcode == 0x6a || calls_or_pushes)
        return moving(IN_MEMORY, NOWHERE, pushed, 8);
    if (opcode == 0x05 || opcode == 0x2d || opcode == 0x3c || opcode == 0x3d)
        return (HostInstruction){.is_known = true, .computes = true, .to = NOWHERE, .from = RAX};
    if (opcode != 0xa4 && opcode != 0xa5 && opcode != 0xaa && opcode != 0xab) return (HostInstruction){0};
    // movs and stos, which may repeat.
    uint64_t bytes = opcode & 1 ? word_bytes(reader) : 1;
    return moving(IN_MEMORY, NOWHERE, value_of(reader, RDI),
                  reader->prefix == 0xf3 ? bytes * value_of(reader, RCX) : bytes);
}

// `!flag` is `xor $1`, and `x % 2` is `and $1`. A bit field is set by `and` with the complement of a mask.
static bool looks_at_lowest_bit(const Reader *reader) {
    unsigned operation = reader->next[0] >> 3;
    return reader->opcode == 0x83 && (operation == 0x1c || operation == 0x1e) && reader->next[1] == 1;
}

HostInstruction host_instruction(const ucontext_t *context) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    Reader reader = {.context = context, .next = (const uint8_t *)context->uc_mcontext.gregs[REG_RIP]};
    while (*reader.next == 0x66 || *reader.next == 0xf2 || *reader.next == 0xf3)
        reader.prefix = *reader.next++;
    if (*reader.next >> 4 == 4) reader.rex = *reader.next++;
    reader.opcode = *reader.next++;
    if (reader.opcode == 0x0f) reader.opcode = TWO_BYTES | *reader.next++;
    if (reader.opcode == 0x17e && reader.prefix == 0xf3)
        return read_operands(&reader, (struct Opcode){.form = LOADS, .flags = VECTOR}); // movq
    if (looks_at_lowest_bit(&reader)) return read_operands(&reader, (struct Opcode){.form = TESTS_RM});
    for (size_t i = 0; i < LENGTH_OF(opcodes); i++)
        if (reader.opcode >= opcodes[i].first && reader.opcode <= opcodes[i].last)
            return read_operands(&reader, opcodes[i]);
    return read_short_form(&reader);
}

bool fault_is_write(const ucontext_t *context, uintptr_t address) {
    enum { WAS_WRITE = 2 };
    (void)address;
    return context->uc_mcontext.gregs[REG_ERR] & WAS_WRITE;
}

// NOLINTEND(readability-magic-numbers)
