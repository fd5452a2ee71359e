// Reads a kernel's part of the listing, and splits it into basic blocks.
#include "model/machine_code.h"

#include "compile/disassembly.h"

#include <string.h>

enum { DECIMAL = 10, HEXADECIMAL = 16 };

// Names point into the listing.
typedef struct {
    const char *name;
    uint32_t instruction;
} Mention;

typedef struct {
    const Kernel *kernel;
    uint32_t *at_ptx_line; // the instruction of each line, counted from 1
    uint32_t ptx_line_count;
    ARRAY(MachineInstruction) instructions;
    ARRAY(Mention) labels, jumps;
    uint32_t reused[CACHED_OPERANDS];
    bool is_in_routine; // one of the compiler's own, whose line numbers mean nothing
} Reader;

static bool index_ptx_lines(Reader *reader) {
    const Kernel *kernel = reader->kernel;
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        if (kernel->code[i].ptx_line >= reader->ptx_line_count) reader->ptx_line_count = kernel->code[i].ptx_line + 1;
    reader->at_ptx_line = calloc((size_t)reader->ptx_line_count + 1, sizeof(uint32_t));
    for (uint32_t i = kernel->instruction_count; reader->at_ptx_line && i-- > 0;)
        if (!kernel->code[i].is_hidden) reader->at_ptx_line[kernel->code[i].ptx_line] = i + 1;
    return reader->at_ptx_line != NULL;
}

static bool read_instruction(Reader *reader, char *line) {
    enum { STALL_MASK = 15, RESULT_SHIFT = 5, SOURCE_SHIFT = 8, AWAITED_SHIFT = 11 };
    unsigned long ptx_line = strtoul(line, &line, DECIMAL);
    unsigned long control = strtoul(line, &line, HEXADECIMAL);
    bool has_source = !reader->is_in_routine && ptx_line < reader->ptx_line_count;
    MachineInstruction instruction = {.stall = control & STALL_MASK,
                                      .result_scoreboard = control >> RESULT_SHIFT & NO_SCOREBOARD,
                                      .source_scoreboard = control >> SOURCE_SHIFT & NO_SCOREBOARD,
                                      .awaited = control >> AWAITED_SHIFT & ((1U << SCOREBOARDS) - 1),
                                      .target = NONE,
                                      .source = has_source ? reader->at_ptx_line[ptx_line] - 1 : NONE};
    read_machine_instruction(line + strspn(line, " "), reader->reused, &instruction);
    if (instruction.operation == OP_BARRIER && reader->kernel->features && !instruction.is_cluster_wide)
        instruction.operation = OP_MEETING;
    char *label = strstr(line, "`(");
    if (label && (instruction.jump == JUMP_BRANCH || instruction.jump == JUMP_CALL)) {
        *strchrnul(label, ')') = '\0';
        Mention jump = {.name = label + strlen("`("), .instruction = (uint32_t)reader->instructions.count};
        if (!array_push(&reader->jumps, jump)) return false;
    }
    return array_push(&reader->instructions, instruction);
}

static bool read_label(Reader *reader, const char *name) {
    if (name[0] != '.') reader->is_in_routine = strstr(name, "__internal_") || strstr(name, "__cuda_sm");
    return array_push(&reader->labels, (Mention){.name = name, .instruction = (uint32_t)reader->instructions.count});
}

static bool is_kernel(const ModuleImage *image, const char *symbol) {
    for (size_t i = 0; i < image->kernel_count; i++)
        if (strcmp(image->kernels[i].symbol, symbol) == 0) return true;
    return false;
}

// Reads the kernel's own section, or else those of functions. Each line of the listing ends in a NUL byte by now.
static bool read_sections(Reader *reader, const Text *listing, bool wants_own) {
    bool is_wanted = false;
    for (size_t next = 0; next < listing->length;) {
        char *line = listing->bytes + next;
        next += strlen(line) + 1;
        if (line[0] == '\0' || line[1] != ' ') continue;
        char *rest = line + 2;
        if (line[0] == 'F')
            is_wanted =
                wants_own ? strcmp(rest, reader->kernel->info->symbol) == 0 : !is_kernel(reader->kernel->image, rest);
        if (is_wanted && !(line[0] == 'I' ? read_instruction(reader, rest) : read_label(reader, rest))) return false;
    }
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Mention *)a)->name, ((const Mention *)b)->name);
}

static void resolve_jumps(Reader *reader) {
    qsort(reader->labels.items, reader->labels.count, sizeof(Mention), compare_names);
    for (size_t i = 0; i < reader->jumps.count; i++) {
        const Mention *jump = &reader->jumps.items[i];
        const Mention *label = bsearch(jump, reader->labels.items, reader->labels.count, sizeof *label, compare_names);
        if (label && label->instruction < reader->instructions.count)
            reader->instructions.items[jump->instruction].target = label->instruction;
    }
}

static void connect_block(MachineCode *code, uint32_t number, const uint32_t *block_at) {
    MachineBlock *block = &code->blocks[number];
    const MachineInstruction *last = &code->instructions[block->first + block->count - 1];
    bool goes_on = last->jump == JUMP_NONE || last->jump == JUMP_CALL || last->is_conditional;
    uint32_t target = last->target == NONE ? NONE : block_at[last->target];
    block->successors[0] = goes_on && number + 1 < code->block_count ? number + 1 : NONE;
    block->successors[1] = last->jump == JUMP_BRANCH ? target : NONE;
    bool calls_routine = last->jump == JUMP_CALL && target != NONE && code->instructions[last->target].source == NONE;
    block->callee = calls_routine && !last->is_conditional ? target : NONE;
    // An unconditional branch backwards is mostly the way back from code that was moved out of line.
    for (uint32_t inside = block->successors[1]; last->is_conditional && inside <= number; inside++)
        code->blocks[inside].loop_depth++;
}

static bool split_into_blocks(MachineCode *code) {
    uint32_t *block_at = calloc((size_t)code->instruction_count + 1, sizeof *block_at);
    if (!block_at) return false;
    block_at[0] = true;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const MachineInstruction *instruction = &code->instructions[i];
        if (instruction->jump != JUMP_NONE) block_at[i + 1] = true;
        if (instruction->target != NONE) block_at[instruction->target] = true;
    }
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        code->block_count += block_at[i];
        block_at[i] = code->block_count - 1;
    }
    code->blocks = arena_allocate(code->flow->arena, code->block_count, sizeof *code->blocks);
    for (uint32_t i = code->instruction_count; code->blocks && i-- > 0;) {
        code->blocks[block_at[i]].first = i;
        code->blocks[block_at[i]].count++;
    }
    for (uint32_t i = 0; code->blocks && i < code->block_count; i++)
        connect_block(code, i, block_at);
    free(block_at);
    return code->blocks != NULL;
}

static MachineCode *build(ControlFlow *flow, Reader *reader, Text *listing, Error *error) {
    for (size_t i = 0; i < listing->length; i++)
        if (listing->bytes[i] == '\n') listing->bytes[i] = '\0';
    bool ok = index_ptx_lines(reader) && read_sections(reader, listing, true);
    if (ok && reader->instructions.count == 0) {
        error_set(error, ERROR_INVALID, "the machine code of %s lacks this kernel", flow->kernel->image->name);
        return NULL;
    }
    MachineCode *code =
        ok && read_sections(reader, listing, false) ? arena_allocate(flow->arena, 1, sizeof *code) : NULL;
    if (code) {
        resolve_jumps(reader);
        size_t bytes = reader->instructions.count * sizeof(MachineInstruction);
        *code = (MachineCode){.flow = flow,
                              .instructions = (void *)arena_copy(flow->arena, reader->instructions.items, bytes),
                              .instruction_count = (uint32_t)reader->instructions.count};
    }
    if (code && code->instructions && split_into_blocks(code) && find_texel_sources(code) && match_blocks(code))
        return code;
    (void)fail_out_of_memory(error);
    return NULL;
}

MachineCode *machine_code_of(ControlFlow *flow, Error *error) {
    if (flow->derived) return flow->derived;
    Text listing = {0};
    Reader reader = {.kernel = flow->kernel};
    if (compile_disassemble(flow->kernel->image, &listing, error))
        flow->derived = build(flow, &reader, &listing, error);
    free(reader.at_ptx_line);
    array_free(&reader.instructions);
    array_free(&reader.labels);
    array_free(&reader.jumps);
    text_free(&listing);
    return flow->derived;
}
