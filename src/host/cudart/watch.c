#include "host/cudart/watch.h"

#include "host/cudart/guards.h"
#include "host/cudart/processor.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/single_threaded.h>
#include <unistd.h>

// Each counts single steps, or work that takes as long: some microseconds.
enum {
    MOST_STEPS = 16384,
    MOST_FOLLOWING_STEPS = 4096,
    MOST_SYSTEM_CALLS = 8192,
    // After so many, the host's writes to managed memory are taken by the page.
    MOST_EXACT_WRITES = 1024,
    BYTES_SUMMED_IN_A_STEP = 32 << 10,
};

enum { WIDEST_STORE = 64, LONGEST_ADVICE = 640 };

// An allocation that has gaps, and how the host came by them.
typedef struct {
    BlockText text;
    uint64_t element_size;
    char advice[LONGEST_ADVICE];
    Stack copy;
    uintptr_t managed; // the block's pointer; 0 for a copy
    bool is_stale;     // the device may have written managed memory since its spans were made
} Source;

static Source sources[MOST_SOURCES];
static int latest_copy = -1;
static size_t steps_left = MOST_STEPS, following_left = MOST_FOLLOWING_STEPS, exact_writes_left = MOST_EXACT_WRITES;
static size_t calls_left = MOST_SYSTEM_CALLS;

static _Thread_local unsigned pauses;
static _Thread_local bool is_in_handler;
// These change only while there is one thread.
static volatile bool are_closed;       // the pageable spans
static volatile bool asks_for_closing; // by a trap of its own
static bool is_stepping;               // over an access to a pageable span's page, so that they must stay open
static bool is_following, has_examined_next;

static bool spend(size_t *budget, size_t cost) {
    *budget -= cost < *budget ? cost : *budget;
    return *budget > 0;
}

// ---- When the pages are closed

// A trap may come in the middle, from this very stack.
static void open_pageable(void) {
    system_calls_trap(false);
    if (!are_closed) return;
    spans_open_pageable();
    are_closed = false;
}

void watch_pause(void) {
    if (pauses++ > 0 || is_in_handler || spans_count() == 0) return;
    open_pageable();
    if (!spend(&steps_left, spans_note_contents() / BYTES_SUMMED_IN_A_STEP)) spans_forget_all_in(MEMORY_HOST);
}

static bool has_pageable_spans(void) {
    for (const Span *span = span_from(0); span; span = span_from(span->end))
        if (span->memory == MEMORY_HOST) return true;
    return false;
}

void watch_resume(void) {
    if (--pauses > 0 || is_in_handler) return;
    spans_check_contents();
    if (spans_count() == 0) {
        system_calls_leave_alone();
        return;
    }
    system_calls_trap(true);
    // Only a signal handler has a stack that is sure to stay open.
    asks_for_closing = has_pageable_spans();
    if (asks_for_closing) trap_now();
}

bool watch_is_paused(void) {
    return pauses > 0 || is_in_handler;
}

void watch_enter_handler(void) {
    is_in_handler = true;
    if (spans_count() > 0) open_pageable();
}

void watch_leave_handler(void) {
    is_in_handler = false;
    if (pauses > 0) return;
    if (!is_stepping && spans_count() > 0) {
        size_t calls = spans_close_pageable();
        are_closed = calls > 0;
        if (calls > 1) spend(&steps_left, calls / 2);
    }
    system_calls_trap(spans_count() > 0);
    if (spans_count() == 0) system_calls_leave_alone();
}

void watch_give_up(void) {
    if (spans_count() == 0) return;
    open_pageable();
    spans_forget(0, UINT64_MAX);
    uses_forget();
}

// ---- What is watched

// A handler of the program's could run on a closed stack, or block the signals that the watch needs.
static bool leaves_signals_alone(void) {
    sigset_t blocked;
    if (sigprocmask(SIG_BLOCK, NULL, &blocked) != 0 || !sigisemptyset(&blocked)) return false;
    struct sigaction ours;
    if (!crash_handler_is_ours() || sigaction(SIGSEGV, NULL, &ours) != 0) return false;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0 || action.sa_sigaction == ours.sa_sigaction) continue;
        if (number == SIGSYS || (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)) return false;
    }
    return true;
}

static bool system_allows_watch(void) {
    static bool has_refused;
    if (has_refused || system_calls_can_trap()) return !has_refused;
    has_refused = true;
    parent_note(NULL,
                "the host's use of unwritten values is not checked, since this system does not let a program trap "
                "its own system calls; unwritten managed memory counts as written, for kernels too");
    return false;
}

// While there are spans, any change to these is a system call that ends the watch.
static bool may_watch(void) {
    if (guards_are_abandoned()) return false;
    return spans_count() > 0 || (__libc_single_threaded && leaves_signals_alone() && system_allows_watch());
}

// The program's thread-local variables lie between those of its libraries and the thread itself, which is above them
// on some processors and below on others. The system writes to those pages, and so does this file.
static bool is_thread_local(uintptr_t start, uintptr_t end) {
    const uintptr_t landmarks[] = {(uintptr_t)&errno, (uintptr_t)&pauses, (uintptr_t)pthread_self()};
    bool has_one_below = false;
    bool has_one_above = false;
    for (size_t i = 0; i < LENGTH_OF(landmarks); i++) {
        has_one_below |= landmarks[i] < end;
        has_one_above |= landmarks[i] > start;
    }
    return has_one_below && has_one_above;
}

// -1 if all are in use.
static int new_source(const Block *block) {
    bool is_used[MOST_SOURCES] = {0};
    for (const Span *span = span_from(0); span; span = span_from(span->end))
        is_used[span->source] = true;
    for (int number = 0; number < MOST_SOURCES; number++) {
        if (is_used[number]) continue;
        sources[number] = (Source){.text = block_text(block)};
        return number;
    }
    return -1;
}

static void take_advice(Source *source, const Gaps *gaps) {
    source->element_size = gaps->element_size;
    snprintf(source->advice, sizeof source->advice, "%s", gaps->advice ? gaps->advice : "");
}

void watch_managed(const Block *block) {
    int number = may_watch() ? new_source(block) : -1;
    Span whole = {.start = block->pointer, .end = block->pointer + block->bytes, .memory = MEMORY_MANAGED};
    if (number < 0) {
        spans_pass_over(whole);
        return;
    }
    sources[number].managed = block->pointer;
    sources[number].is_stale = true;
    whole.source = (uint8_t)number;
    spans_add(whole);
}

void watch_copy(Span span) {
    span.memory = MEMORY_HOST;
    const Span *neighbour = span_in_page(span.start);
    if (block_find(pointer_to(span.start)) || (neighbour && neighbour->memory != MEMORY_HOST)) return;
    if (!is_thread_local(span.start, span.end)) spans_add(span);
}

void note_answer(const void *to, size_t bytes) {
    spans_forget((uintptr_t)to, bytes);
}

void watch_before(const Operation *operation) {
    bool is_transfer = operation->kind == OPERATION_COPY || operation->kind == OPERATION_FILL;
    if (!is_transfer && operation->kind != OPERATION_LAUNCH && operation->kind != OPERATION_ROUTINE) return;
    if (is_transfer && operation->to.host) spans_forget((uintptr_t)operation->to.host, operation->bytes);
    // A kernel may write pinned memory.
    if (!is_transfer) spans_forget_all_in(MEMORY_PINNED);
    spans_tell_device();
    for (size_t i = 0; i < MOST_SOURCES && spans_count() > 0; i++)
        sources[i].is_stale = true;
}

static void take_managed_gaps(uint8_t number, const Gaps *gaps) {
    uintptr_t start = sources[number].managed;
    take_advice(&sources[number], gaps);
    uint64_t at = 0;
    for (size_t i = 0; i < gaps->count; i++) {
        spans_remove(start + at, gaps->items[i].offset - at);
        at = gaps->items[i].offset + gaps->items[i].bytes;
    }
    spans_remove(start + at, block_find(pointer_to(start))->bytes - at);
}

static void take_copied_gaps(const Operation *copy, const Gaps *gaps, const Stack *stack) {
    const Block *from = block_find(copy->from.host);
    const Block *to = block_find(copy->to.host);
    uintptr_t start = (uintptr_t)copy->to.host;
    // The device has a second copy of registered memory, and brings it back unasked.
    if (!from || (to && (to->kind != MEMORY_PINNED || to->is_mirrored))) return;
    if (!to && (steps_left == 0 || is_thread_local(start, start + copy->bytes))) return;
    if (!may_watch()) return;
    if (latest_copy < 0) latest_copy = new_source(from);
    if (latest_copy < 0) return;
    take_advice(&sources[latest_copy], gaps);
    sources[latest_copy].copy = *stack;
    uint64_t first = (uintptr_t)copy->from.host - from->pointer;
    for (size_t i = 0; i < gaps->count; i++) {
        Gap gap = gaps->items[i];
        spans_add((Span){.start = start + (gap.offset - first),
                         .end = start + (gap.offset - first) + gap.bytes,
                         .offset = gap.offset,
                         .source = (uint8_t)latest_copy,
                         .memory = to ? MEMORY_PINNED : MEMORY_HOST});
    }
}

void watch_after(const Operation *operation, const LaunchReport *report, const Stack *stack) {
    if (operation->kind == OPERATION_FIND_GAPS) {
        const Span *span = span_from((uintptr_t)operation->to.host);
        if (span && sources[span->source].managed == (uintptr_t)operation->to.host)
            take_managed_gaps(span->source, &report->gaps);
    }
    if (operation->kind != OPERATION_COPY) return;
    if (!operation->continues) latest_copy = -1;
    if (report->gaps.count > 0) take_copied_gaps(operation, &report->gaps, stack);
}

// Asking only now spares the launches that the host never looks in between.
static void refresh(Source *source) {
    const Block *block = block_find(pointer_to(source->managed));
    if (!block || !source->is_stale) return;
    source->is_stale = false;
    spans_tell_device();
    Operation question = {.kind = OPERATION_FIND_GAPS,
                          .role = ROLE_BOOKKEEPING,
                          .to = {.address = block->memory.address, .host = pointer_to(block->pointer)},
                          .bytes = block->bytes};
    runtime_submit(&question, &(Stack){0});
}

// ---- Accesses

void watch_report(uint8_t number, uint64_t offset, uintptr_t place) {
    bool has_lock = runtime_is_locked_here();
    if (!has_lock) runtime_lock();
    const Source *source = &sources[number];
    Stack use = stack_capture(place);
    ShortText element;
    snprintf(element.chars, sizeof element.chars, "%s %" PRIu64, source->element_size ? "element" : "byte",
             source->element_size ? offset / source->element_size : offset);
    if (source->managed) {
        parent_report(HOST_MISTAKE, FINDING_UNINITIALIZED, &use, "uninitialized value",
                      "the host used %s of %s, which was never written\n  %s", element.chars, source->text.chars,
                      source->advice);
    } else {
        Site site = parent_locate_stack(&use);
        parent_report(HOST_MISTAKE, FINDING_UNINITIALIZED, &source->copy, "uninitialized value",
                      "this copy brought back %s of %s, which was never written, and the host used it%s%s\n  %s",
                      element.chars, source->text.chars, site.place[0] ? " at " : "", site.place, source->advice);
    }
    spans_forget_source(number);
    if (!has_lock) runtime_unlock();
}

// The host is filling an array. An eighth more than it has filled keeps the traps few.
static void forget_ahead(const Span *span, uintptr_t address) {
    enum { SHARE = 8 };
    const Block *block = block_find(pointer_to(span->start));
    uint64_t rest = block->pointer + block->bytes - span->start;
    uint64_t ahead = (span->start - block->pointer) / SHARE;
    if (span->start / (uintptr_t)getpagesize() == address / (uintptr_t)getpagesize())
        spans_forget(span->start, ahead < rest ? ahead : rest);
    spans_forget_page(address);
}

// What an instruction that is not understood may have written. It may have begun in the page before.
static void forget_unknown_write(uintptr_t address) {
    const Block *block = block_find(pointer_to(address));
    bool may_straddle = address % (uintptr_t)getpagesize() == 0 && !(block && block->pointer == address);
    uintptr_t before = may_straddle ? WIDEST_STORE : 0;
    spans_forget(address - before, before + WIDEST_STORE);
}

static void examine(const ucontext_t *context) {
    const Span *span = span_in_page(host_instruction(context).address);
    if (span && span->memory == MEMORY_MANAGED && sources[span->source].is_stale) {
        // The trap that is to come will have it refreshed.
        has_examined_next = false;
        return;
    }
    has_examined_next = uses_examine(context, spend(&following_left, 1));
}

void watch_end_steps(void) {
    uses_forget();
    is_stepping = is_following = has_examined_next = false;
}

bool watch_on_access(uintptr_t address, bool is_write, ucontext_t *context) {
    const Span *span = span_in_page(address);
    MemoryKind memory = span->memory;
    if (memory == MEMORY_HOST && pauses > 0) return false; // watch_pause had yet to open the page
    bool is_exact = memory != MEMORY_MANAGED || !is_write || spend(&exact_writes_left, 1);
    if (memory == MEMORY_MANAGED) refresh(&sources[span->source]);
    if (!has_examined_next) {
        bool is_known = uses_examine(context, following_left > 0);
        if (!is_known && is_write) forget_unknown_write(address);
    }
    has_examined_next = true;
    if (!is_exact && (span = span_in_page(address))) forget_ahead(span, address);
    if (span_in_page(address) && !spend(&steps_left, 1)) spans_forget_page(address);

    if (!single_step(context, true)) {
        spans_forget_page(address);
        watch_end_steps();
        return false;
    }
    is_stepping |= memory == MEMORY_HOST;
    is_following = true;
    return span_in_page(address) != NULL;
}

bool watch_on_trap(ucontext_t *context) {
    if (asks_for_closing) {
        asks_for_closing = false;
        spend(&steps_left, 1);
        return true;
    }
    if (!is_following) return false;
    is_stepping = has_examined_next = false;
    if (uses_are_pending()) examine(context);
    // What it has just been told of the next instruction holds for that one alone.
    is_following = has_examined_next || uses_are_pending();
    return true;
}

bool watch_affords_call(void) {
    return spend(&calls_left, 1);
}

bool watch_wants_step(void) {
    return is_following;
}
