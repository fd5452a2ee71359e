// Tells the parent where the program crashed, and whether it touched the device's memory. Then it crashes as it would.
#include "host/cudart/guards.h"
#include "host/cudart/processor.h"
#include "host/cudart/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum { HANDLER_STACK_BYTES = 128 << 10, NULL_PAGE_BYTES = 64 << 10 };

static pid_t owner;

typedef struct {
    uintptr_t place, stack_pointer;
    bool is_write;
} Access;

static bool has_address(const siginfo_t *info) {
    return info->si_signo == SIGSEGV && (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR);
}

static const char *verb_of(Access access) {
    return access.is_write ? "wrote" : "read";
}

// The blocks are read without the lock, which the crashing thread may hold.
static bool explain_device_access(const void *address, Access access, CrashRecord *record) {
    if (!runtime_device()) return false;
    const Block *block = block_find(address);
    const Block *freed = block ? NULL : block_find_freed(address);
    if (!block) block = freed ? freed : block_find_near(address);
    if (!block) return false;

    const char *remedy = "Only kernels can use device memory: copy it with cudaMemcpy, or allocate with "
                         "cudaMallocManaged. Free it with cudaFree.";
    const char *headline = "host access to device memory";
    if (freed || block->kind != MEMORY_DEVICE) {
        headline = freed ? "host access to freed memory" : "host access out of bounds";
        remedy = freed ? "It was freed at " : "That is outside it.";
    }
    // That is where the C library looks for the size of one of its own blocks.
    if (!freed && block->kind != MEMORY_DEVICE && block->pointer - (uintptr_t)address == sizeof(size_t))
        remedy = block->kind == MEMORY_PINNED
                     ? "That is outside it. If it was given to free or delete, use cudaFreeHost instead."
                     : "That is outside it. If it was given to free or delete, use cudaFree instead.";
    snprintf(record->headline, sizeof record->headline, "%s", headline);
    snprintf(record->explanation, sizeof record->explanation, "the host %s byte %" PRIdPTR " of %s\n  %s%s",
             verb_of(access), (intptr_t)((uintptr_t)address - block->pointer), block_text(block).chars, remedy,
             freed ? freed->freed_at : "");
    return true;
}

static void explain_bad_address(const void *address, Access access, CrashRecord *record) {
    uintptr_t at = (uintptr_t)address;
    uintptr_t from_stack = at > access.stack_pointer ? at - access.stack_pointer : access.stack_pointer - at;
    const uintptr_t largest_frame = (uintptr_t)1 << 30;
    const char *cause = "which is not the program's memory";
    if (at < NULL_PAGE_BYTES) cause = "through a null pointer";
    if (from_stack < largest_frame)
        cause = "past the end of the stack; a local array is too large, or a recursion too deep";
    snprintf(record->explanation, sizeof record->explanation, "the host %s address 0x%" PRIxPTR ", %s", verb_of(access),
             at, cause);
}

// NOLINTBEGIN(bugprone-reserved-identifier): AddressSanitizer's names, which are there only with --sanitize
__attribute__((weak)) int __asan_report_present(void);
__attribute__((weak)) const char *__asan_get_report_description(void);
// NOLINTEND(bugprone-reserved-identifier)

static void explain_sanitizer(CrashRecord *record) {
    if (!__asan_report_present || !__asan_report_present()) return;
    snprintf(record->explanation, sizeof record->explanation, "AddressSanitizer found %s; its report is on stderr",
             __asan_get_report_description());
}

// True if the signal was no crash, and the program may go on.
static bool handle_own_trap(TrapKind trap, const siginfo_t *info, Access access, ucontext_t *context) {
    if (trap == TRAP_STEP) return guards_on_trap(context);
    if (trap == TRAP_ACCESS) return guards_on_fault(info->si_addr, access.place, access.is_write, context);
    if (trap == TRAP_SYSTEM_CALL) system_calls_on_trap(context);
    return trap == TRAP_SYSTEM_CALL;
}

static void on_crash(int signal_number, siginfo_t *info, void *context) {
    static CrashRecord record;
    int programs_errno = errno;
    TrapKind trap = trap_begin(info, context);
    watch_enter_handler();
    Access access = {.place = place_of_context(context),
                     .stack_pointer = stack_of_context(context),
                     .is_write = has_address(info) && fault_is_write(context, (uintptr_t)info->si_addr)};
    if (handle_own_trap(trap, info, access, context)) {
        trap_end(context);
        watch_leave_handler();
        errno = programs_errno;
        return;
    }
    watch_give_up();
    signal(signal_number, SIG_DFL);
    record.is_device_access = has_address(info) && explain_device_access(info->si_addr, access, &record);
    if (has_address(info) && !record.is_device_access) explain_bad_address(info->si_addr, access, &record);
    if (signal_number == SIGFPE && info->si_code == FPE_INTDIV)
        snprintf(record.explanation, sizeof record.explanation, "an integer was divided by zero");
    if (signal_number == SIGABRT) explain_sanitizer(&record);
    Stack stack = stack_capture(access.place);
    record.depth = stack.depth;
    memcpy(record.stack, stack.places, sizeof record.stack);
    if (getpid() == owner && write(CRASH_DESCRIPTOR, &record, sizeof record) == sizeof record)
        fflush_unlocked(stdout); // what it printed last helps to find the place
    raise(signal_number);
}

bool crash_handler_is_ours(void) {
    struct sigaction on_fault;
    struct sigaction on_trap;
    return sigaction(SIGSEGV, NULL, &on_fault) == 0 && on_fault.sa_sigaction == on_crash &&
           sigaction(SIGTRAP, NULL, &on_trap) == 0 && on_trap.sa_sigaction == on_crash;
}

void crashes_watch(void) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
    static char handler_stack[HANDLER_STACK_BYTES];
    owner = getpid();
    if (fcntl(CRASH_DESCRIPTOR, F_SETFD, FD_CLOEXEC) != 0) return;
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], &action, NULL);
}
