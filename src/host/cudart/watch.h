// Catches a host that uses a value which nothing ever wrote: one that a copy brought back, or one in managed memory.
//
// The simulator says where the gaps are. Their pages are closed (spans.h), and accesses trap as they do for guards.h.
// A write ends the watch on its bytes, which is also how the simulator learns what the host wrote to managed memory. A
// read is no mistake yet, since arrays are copied with their unused tails: uses.h follows the value to see.
//
// Pageable memory shares its pages with the stack, the heap and the C library's buffers. So those are closed only
// while the program itself runs, and its system calls trap too (system_calls.c). All that needs a program with one
// thread and no signal handlers, and takes time, of which there is a fixed budget. Whatever is not watched counts as
// written, so that doubt leads to silence.
#pragma once

#include "host/cudart/spans.h"

#include <ucontext.h>

// Under the lock.
void watch_managed(const Block *block);
void watch_before(const Operation *operation);
void watch_after(const Operation *operation, const LaunchReport *report, const Stack *stack);
// Everything counts as written.
void watch_give_up(void);

// Around all code of the runtime's. They nest.
void watch_pause(void);
void watch_resume(void);
bool watch_is_paused(void);
// The same around a signal handler.
void watch_enter_handler(void);
void watch_leave_handler(void);

// For the signal handler. An access has trapped in a page that has spans: true if it is to be made in a single step,
// and otherwise the page has none any more. The lock is held for a block's page.
bool watch_on_access(uintptr_t address, bool is_write, ucontext_t *context);
// True if the trap was the watch's own.
bool watch_on_trap(ucontext_t *context);
// Counts a system call of the program's. False if it has made too many.
bool watch_affords_call(void);
// Whether the next instruction must be a single step too.
bool watch_wants_step(void);
// It cannot be one, so the values that are being followed are let go.
void watch_end_steps(void);

// For uses.c: the program has used the unwritten byte at `offset` of the source with this number.
void watch_report(uint8_t number, uint64_t offset, uintptr_t place);
// Watches where such bytes have been copied to.
void watch_copy(Span span);

// uses.c

// Before an instruction that trapped, or that comes while `uses_are_pending`. It follows values only if `may_follow`.
// False if it does not know what the instruction does.
bool uses_examine(const ucontext_t *context, bool may_follow);
bool uses_are_pending(void);
void uses_forget(void);

// system_calls.c

// For the signal handler: makes the call, or has it made again once the watch has ended.
void system_calls_on_trap(ucontext_t *context);
