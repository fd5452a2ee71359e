// The processor has a flag for single steps, and Linux can turn a thread's system calls into signals.
#include "host/cudart/processor.h"

#include <stddef.h>
#include <sys/prctl.h>

uintptr_t place_of_context(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

uintptr_t stack_of_context(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

TrapKind trap_begin(const siginfo_t *info, ucontext_t *context) {
    enum { BY_USER_DISPATCH = 2 }; // Linux's SYS_USER_DISPATCH, which the C library does not name
    (void)context;
    if (info->si_signo == SIGTRAP) return TRAP_STEP;
    if (info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR) return TRAP_ACCESS;
    return info->si_signo == SIGSYS && info->si_code == BY_USER_DISPATCH ? TRAP_SYSTEM_CALL : TRAP_OTHER;
}

void trap_end(ucontext_t *context) {
    (void)context;
}

void trap_now(void) {
    __asm__ volatile("int3" ::: "memory");
}

bool single_step(ucontext_t *context, bool is_on) {
    enum { TRAP_FLAG = 0x100 };
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = is_on ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    return true;
}

// Linux reads it at each call.
static volatile char dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;

bool system_calls_can_trap(void) {
    enum { RESTORER_BYTES = 16 };
    // The return from a signal handler is a system call too, and is spared.
    struct sigaction ours;
    return sigaction(SIGSYS, NULL, &ours) == 0 && ours.sa_restorer &&
           prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, (uintptr_t)ours.sa_restorer, (long)RESTORER_BYTES,
                 &dispatch) == 0;
}

void system_calls_trap(bool is_on) {
    char wanted = is_on ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;
    if (dispatch != wanted) dispatch = wanted;
}

void system_calls_leave_alone(void) {}

SystemCall system_call_of_context(const ucontext_t *context) {
    static const int places[SYSTEM_CALL_ARGUMENTS] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    const greg_t *registers = context->uc_mcontext.gregs;
    SystemCall call = {.number = registers[REG_RAX]};
    for (size_t i = 0; i < SYSTEM_CALL_ARGUMENTS; i++)
        call.arguments[i] = (uintptr_t)registers[places[i]];
    return call;
}

void system_call_finish(ucontext_t *context, long result) {
    context->uc_mcontext.gregs[REG_RAX] = result;
}

void system_call_repeat(ucontext_t *context) {
    enum { CALL_INSTRUCTION_BYTES = 2 };
    context->uc_mcontext.gregs[REG_RIP] -= CALL_INSTRUCTION_BYTES;
}
