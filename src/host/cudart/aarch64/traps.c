// A program has no flag for single steps here, and a breakpoint in its code would stop its other threads too.
//
// So the one instruction is copied to a slot, where breakpoints follow it, and the program goes on there. At the next
// signal the context is moved back, so the rest of the handler never sees a slot. Those few instructions that depend on
// their own address are changed to suit.
#include "host/cudart/aarch64/encoding.h"
#include "host/cudart/aarch64/gate.h"
#include "host/cudart/processor.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BREAKPOINT 0xd4298ae0U // brk #0x4c57, which nothing else uses
#define NOTHING 0xd503201fU
#define SKIP_ONE 0x14000002U

// The debugger's bit of the saved state. It carries the wish for a step through the handler, and Linux never sees it.
enum { STEP_FLAG = 1 << 21 };

// A slot's words. A jump that is taken leads to the last.
enum { AT_COPY, AT_NEXT, AT_TARGET, SLOT_WORDS };

enum { SLOT_COUNT = 256 };

typedef struct {
    atomic_bool is_taken;
    uintptr_t places[SLOT_WORDS]; // in the program, for each word
} Slot;

static Slot slots[SLOT_COUNT];
static Word (*_Atomic slot_code)[SLOT_WORDS];

uintptr_t place_of_context(const ucontext_t *context) {
    return context->uc_mcontext.pc;
}

uintptr_t stack_of_context(const ucontext_t *context) {
    return context->uc_mcontext.sp;
}

static bool can_move(Word word) {
    bool is_literal_load = matches(word, 0x3b000000, 0x18000000);
    // A trap between an exclusive load and its store makes the store fail, every time.
    bool is_exclusive = matches(word, 0x3fa00000, 0x08000000) || matches(word, 0xbfa00000, 0x88200000);
    return !is_literal_load && !is_exclusive && !is_copy_or_fill(word) && !is_conditional_jump(word);
}

// What to execute in place of the context's instruction, after any part of it that is done here.
static Word move(ucontext_t *context, uintptr_t *target) {
    mcontext_t *state = &context->uc_mcontext;
    Word word = word_at(state->pc);
    if (matches(word, 0x1f000000, 0x10000000)) { // adr, adrp
        uint64_t offset = (uint64_t)signed_field(word, 5, 19) << 2 | field(word, 29, 2);
        uint64_t address = field(word, 31, 1) ? ((state->pc >> 12) + offset) << 12 : state->pc + offset;
        if (field(word, 0, 5) != STACK_OR_ZERO) state->regs[field(word, 0, 5)] = address;
        return NOTHING;
    }
    bool is_direct = is_direct_jump(word);
    bool is_indirect = matches(word, 0xff9ffc1f, 0xd61f0000); // br, blr, ret
    if (!is_direct && !is_indirect) return word;
    *target = is_direct ? jump_target(context, word) : register_value(context, field(word, 5, 5));
    if (field(word, is_direct ? 31 : 21, 1)) state->regs[LINK_REGISTER] = state->pc + sizeof(Word);
    return SKIP_ONE;
}

// The first step is made with the runtime's lock, or with one thread.
static bool has_slots(void) {
    if (slot_code) return true;
    void *pages = mmap(NULL, SLOT_COUNT * sizeof *slot_code, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED) slot_code = pages;
    return slot_code != NULL;
}

bool single_step(ucontext_t *context, bool is_on) {
    context->uc_mcontext.pstate &= ~(uint64_t)STEP_FLAG;
    if (!is_on) return true;
    if (!can_move(word_at(context->uc_mcontext.pc)) || !has_slots()) return false;
    context->uc_mcontext.pstate |= STEP_FLAG;
    return true;
}

// The instructions of a loop find their copies again.
static void enter_slot(ucontext_t *context) {
    uintptr_t place = context->uc_mcontext.pc;
    size_t index = place / sizeof(Word) % SLOT_COUNT;
    while (atomic_exchange(&slots[index].is_taken, true))
        index = (index + 1) % SLOT_COUNT;
    uintptr_t *places = slots[index].places;
    places[AT_COPY] = place;
    places[AT_NEXT] = place + sizeof(Word);
    Word copy = move(context, &places[AT_TARGET]);
    Word *code = slot_code[index];
    if (code[AT_COPY] != copy) {
        code[AT_COPY] = copy;
        code[AT_NEXT] = code[AT_TARGET] = BREAKPOINT;
        __builtin___clear_cache((char *)code, (char *)(code + SLOT_WORDS));
    }
    context->uc_mcontext.pc = (uintptr_t)code;
}

static bool leave_slot(ucontext_t *context) {
    uintptr_t word = (context->uc_mcontext.pc - (uintptr_t)slot_code) / sizeof(Word);
    if (!slot_code || word / SLOT_WORDS >= SLOT_COUNT) return false;
    Slot *slot = &slots[word / SLOT_WORDS];
    context->uc_mcontext.pc = slot->places[word % SLOT_WORDS];
    context->uc_mcontext.pstate |= STEP_FLAG;
    slot->is_taken = false;
    return true;
}

TrapKind trap_begin(const siginfo_t *info, ucontext_t *context) {
    bool was_in_slot = leave_slot(context);
    bool was_at_gate = gate_leave(context);
    if (info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR) return was_at_gate ? TRAP_SYSTEM_CALL : TRAP_ACCESS;
    if (info->si_signo != SIGTRAP) return TRAP_OTHER;
    if (was_in_slot) return TRAP_STEP;
    if (word_at(context->uc_mcontext.pc) != BREAKPOINT) return TRAP_OTHER;
    context->uc_mcontext.pc += sizeof(Word);
    return TRAP_STEP;
}

void trap_end(ucontext_t *context) {
    if (!(context->uc_mcontext.pstate & STEP_FLAG)) return;
    context->uc_mcontext.pstate &= ~(uint64_t)STEP_FLAG;
    enter_slot(context);
}

void trap_now(void) {
    __asm__ volatile(".inst %c0" : : "i"(BREAKPOINT) : "memory");
}

// The processor's own division by zero gives 0. Programs are compiled to call this first (compile/processor.h), and so
// they crash as on x86-64.
void __ubsan_handle_divrem_overflow(void *place, void *dividend, void *divisor) {
    (void)place;
    (void)dividend;
    (void)divisor;
    siginfo_t info = {.si_signo = SIGFPE, .si_code = FPE_INTDIV};
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGFPE, &info);
}
