#include "host/cudart/guards.h"

#include "host/cudart/processor.h"
#include "host/cudart/watch.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    // A harmless access costs two signals and a message. Each operation earns a few more.
    MOST_HARMLESS_ACCESSES = 4096,
    HARMLESS_FOR_EACH_OPERATION = 8,
    // Each run of closed pages is a mapping of its own, and Linux allows a process some 65,000.
    MOST_CLOSED_RUNS = 8192,
    MOST_LOANS = 128,
};

// Memory that a thread has handed to the system. Its pages stay open, whatever other threads queue meanwhile.
typedef struct {
    _Atomic(const void *) thread; // NULL if the entry is free
    _Atomic uintptr_t start, end;
} Loan;

static size_t harmless_left = MOST_HARMLESS_ACCESSES;
static size_t guarded_pages, closed_runs;
static bool is_abandoned;
// All guarded pages lie in between. They are read without the lock.
static _Atomic uintptr_t lowest = UINTPTR_MAX, highest;
// They are made without the lock too. A thread enters its loan and then reads the bounds, and one that closes pages
// widens the bounds and then reads the loans, so at least one of them sees the other.
static Loan loans[MOST_LOANS];
static _Thread_local size_t own_loans; // its address names the thread
static _Thread_local char *page_to_close;

static size_t page_bytes(void) {
    return (size_t)getpagesize();
}

// Pages of a block, counted from the one that holds its first byte.
typedef struct {
    size_t first, end;
} Pages;

static uintptr_t page_address(const Block *block, size_t page) {
    return (block->pointer / page_bytes() + page) * page_bytes();
}

// Those that hold these bytes of the block, and that may be closed: registered memory shares its outer pages with
// whatever else the program keeps there.
static Pages pages_of(const Block *block, uint64_t offset, uint64_t bytes) {
    size_t size = page_bytes();
    uint64_t skipped = block->pointer % size;
    if (offset >= block->bytes) return (Pages){0};
    if (bytes > block->bytes - offset) bytes = block->bytes - offset;
    Pages pages = {.first = (skipped + offset) / size, .end = (skipped + offset + bytes + size - 1) / size};
    if (block->owner != OWNER_REGISTRATION) return pages;
    if (skipped > 0 && pages.first == 0) pages.first = 1;
    if (pages.end > (skipped + block->bytes) / size) pages.end = (skipped + block->bytes) / size;
    return pages;
}

// Passes over what the loans from that index on have lent.
static bool protect_unlent(uintptr_t start, uintptr_t end, int rights, size_t loan) {
    if (start >= end) return true;
    for (; loan < MOST_LOANS; loan++) {
        uintptr_t lent_start = loans[loan].start / page_bytes() * page_bytes();
        uintptr_t lent_end = (loans[loan].end + page_bytes() - 1) / page_bytes() * page_bytes();
        if (lent_start < lent_end && lent_start < end && start < lent_end)
            return protect_unlent(start, lent_start, rights, loan + 1) &&
                   protect_unlent(lent_end, end, rights, loan + 1);
    }
    return mprotect(pointer_to(start), end - start, rights) == 0;
}

static bool set_rights(const Block *block, Pages pages, GuardLevel level) {
    static const int rights[] = {
        [GUARD_NONE] = PROT_READ | PROT_WRITE, [GUARD_WRITES] = PROT_READ, [GUARD_ALL] = PROT_NONE};
    return protect_unlent(page_address(block, pages.first), page_address(block, pages.end), rights[level],
                          level == GUARD_NONE ? MOST_LOANS : 0);
}

// Pages that hold unwritten bytes stay closed.
static bool protect(const Block *block, Pages pages, GuardLevel level) {
    bool is_done = set_rights(block, pages, level);
    if (pages.first < pages.end) spans_close_again(page_address(block, pages.first), page_address(block, pages.end));
    return is_done;
}

static void note_level(Block *block, Pages pages, GuardLevel level) {
    for (size_t page = pages.first; page < pages.end; page++) {
        guarded_pages += (size_t)(level != GUARD_NONE) - (block->guards[page] != GUARD_NONE);
        block->guards[page] = (uint8_t)level;
    }
    if (guarded_pages > 0) return;
    closed_runs = 0;
    lowest = UINTPTR_MAX;
    highest = 0;
}

static void open_pages(Block *block, Pages pages) {
    if (!block->guards) return;
    // Opening part of a mapping splits it, which may fail. Opening all of it does not.
    if (!protect(block, pages, GUARD_NONE)) protect(block, pages = pages_of(block, 0, block->bytes), GUARD_NONE);
    note_level(block, pages, GUARD_NONE);
}

static void close_pages(Block *block, Pages pages, GuardLevel level) {
    if (pages.first >= pages.end) return;
    if (!block->guards) block->guards = calloc(block->bytes / page_bytes() + 2, sizeof *block->guards);
    if (!block->guards) return;
    note_level(block, pages, level);
    if (page_address(block, pages.first) < lowest) lowest = page_address(block, pages.first);
    if (page_address(block, pages.end) > highest) highest = page_address(block, pages.end);
    if (++closed_runs > MOST_CLOSED_RUNS || !protect(block, pages, level)) open_pages(block, pages);
}

static void apply_to_block(Block *block, const Guard *guard) {
    DeviceAddress start = block_endpoint(block, pointer_to(block->pointer)).address;
    if (block->kind == MEMORY_DEVICE || guard->address + guard->bytes <= start) return;
    uint64_t offset = guard->address > start ? guard->address - start : 0;
    Pages pages = pages_of(block, offset, guard->address + guard->bytes - start - offset);
    if (guard->level == GUARD_NONE && pages.first < pages.end) open_pages(block, pages);
    if (guard->level != GUARD_NONE) close_pages(block, pages, guard->level);
}

void guards_apply(const LaunchReport *report) {
    if (harmless_left < MOST_HARMLESS_ACCESSES) harmless_left += HARMLESS_FOR_EACH_OPERATION;
    if (report->guard_count > 0 && !crash_handler_is_ours()) guards_abandon();
    for (size_t i = 0; i < report->guard_count && !is_abandoned; i++) {
        const Guard *guard = &report->guards[i];
        // The host's pointer is usually the device's address.
        Block *block = block_find(pointer_to(guard->address));
        if (block && block->memory.address == block->pointer)
            apply_to_block(block, guard);
        else
            for (size_t index = 0; (block = block_at(index)); index++)
                apply_to_block(block, guard);
    }
}

// The block that holds the bytes, if any of its pages are guarded.
static Block *guarded_block(const void *start, size_t bytes, Pages *pages) {
    Block *block = guarded_pages > 0 ? block_find(start) : NULL;
    if (!block || !block->guards) return NULL;
    *pages = pages_of(block, (uintptr_t)start - block->pointer, bytes);
    return block;
}

void guards_lift(const void *start, size_t bytes) {
    Pages pages;
    Block *block = guarded_block(start, bytes, &pages);
    if (block && !protect(block, pages, GUARD_NONE)) open_pages(block, pages);
}

void guards_restore(const void *start, size_t bytes) {
    Pages pages;
    const Block *block = guarded_block(start, bytes, &pages);
    while (block && pages.first < pages.end) {
        GuardLevel level = block->guards[pages.first];
        Pages run = {.first = pages.first, .end = pages.first};
        while (run.end < pages.end && block->guards[run.end] == level)
            run.end++;
        if (level != GUARD_NONE) protect(block, run, level);
        pages.first = run.end;
    }
}

void guards_drop(Block *block) {
    spans_forget(block->pointer, block->bytes);
    open_pages(block, pages_of(block, 0, block->bytes));
    free(block->guards);
    block->guards = NULL;
}

bool guards_are_abandoned(void) {
    return is_abandoned;
}

void guards_abandon(void) {
    is_abandoned = true;
    watch_give_up();
    Block *block = NULL;
    for (size_t index = 0; (block = block_at(index)); index++)
        guards_drop(block);
}

// If it is a mistake, the report opens the pages of the work that it raced with.
static void tell_access(const Block *block, const char *start, size_t bytes, bool is_write, const Stack *stack) {
    Operation access = {.kind = is_write ? OPERATION_HOST_WRITE : OPERATION_HOST_READ, .stream = NO_STREAM};
    Endpoint *end = is_write ? &access.to : &access.from;
    *end = block_endpoint(block, start);
    end->is_callers = true;
    size_t left_before = harmless_left;
    for (; bytes > 0; bytes -= access.bytes, end->address += access.bytes) {
        access.bytes = bytes < TRANSFER_BYTES ? bytes : TRANSFER_BYTES;
        runtime_submit(&access, stack);
    }
    harmless_left = left_before;
}

static bool forbids(GuardLevel level, bool is_write) {
    return level == GUARD_ALL || (level == GUARD_WRITES && is_write);
}

static bool any_forbids(const Block *block, Pages pages, bool is_write) {
    for (size_t page = pages.first; block->guards && page < pages.end; page++)
        if (forbids(block->guards[page], is_write)) return true;
    return false;
}

static bool may_be_guarded(uintptr_t start, uintptr_t end) {
    return start < highest && end > lowest;
}

static bool enter_loan(uintptr_t start, uintptr_t end) {
    for (Loan *loan = loans; loan < loans + MOST_LOANS; loan++) {
        const void *no_thread = NULL;
        if (!atomic_compare_exchange_strong(&loan->thread, &no_thread, &own_loans)) continue;
        loan->start = start;
        loan->end = end;
        own_loans++;
        return true;
    }
    return false;
}

void guards_lend(uintptr_t start, size_t bytes, bool is_write) {
    if (bytes == 0 || runtime_is_locked_here()) return;
    bool is_entered = enter_loan(start, start + bytes);
    if (!may_be_guarded(start, start + bytes)) return;
    runtime_lock();
    Pages pages;
    Block *block = guarded_block(pointer_to(start), bytes, &pages);
    if (block && any_forbids(block, pages, is_write)) {
        uint64_t rest = block->pointer + block->bytes - start;
        tell_access(block, pointer_to(start), bytes < rest ? bytes : rest, is_write, NULL);
        if (!is_entered || !protect(block, pages, GUARD_NONE)) open_pages(block, pages);
    }
    runtime_unlock();
}

void guards_take_back(void) {
    if (runtime_is_locked_here()) return;
    int problem = errno;
    for (Loan *loan = loans; own_loans > 0 && loan < loans + MOST_LOANS; loan++) {
        if (loan->thread != &own_loans) continue;
        uintptr_t start = loan->start;
        uintptr_t end = atomic_exchange(&loan->end, 0);
        loan->thread = NULL;
        own_loans--;
        if (!may_be_guarded(start, end)) continue;
        runtime_lock();
        guards_restore(pointer_to(start), end - start);
        runtime_unlock();
    }
    errno = problem;
}

// The block that the address lies in, or in whose first or last page it does; and that page.
static Block *block_around(char *address, Pages *page) {
    char *page_start = address - (uintptr_t)address % page_bytes();
    Block *block = block_find(address);
    if (!block) block = block_find(page_start);
    if (!block) block = block_find(page_start + page_bytes() - 1);
    if (!block || (!block->guards && !span_in_page((uintptr_t)address))) return NULL;
    page->first = (uintptr_t)address / page_bytes() - block->pointer / page_bytes();
    page->end = page->first + 1;
    return block;
}

static void judge(Block *block, Pages page, char *address, uintptr_t place, bool is_write, ucontext_t *context) {
    if (any_forbids(block, page, is_write) && block_find(address) == block) {
        Stack stack = stack_capture(place);
        tell_access(block, address, 1, is_write, &stack);
    }
    bool is_watched = span_in_page((uintptr_t)address) && watch_on_access((uintptr_t)address, is_write, context);
    bool is_guarded = any_forbids(block, page, is_write);
    if (!is_guarded && !is_watched) return;
    // One instruction may span two pages.
    bool may_step = !page_to_close && (!is_guarded || harmless_left > 0) && set_rights(block, page, GUARD_NONE);
    if (may_step && single_step(context, true)) {
        harmless_left -= is_guarded;
        page_to_close = address;
    } else {
        spans_forget_page((uintptr_t)address);
        open_pages(block, page);
    }
}

bool guards_on_fault(void *address, uintptr_t place, bool is_write, ucontext_t *context) {
    const Span *span = span_in_page((uintptr_t)address);
    if (span && span->memory == MEMORY_HOST && (uintptr_t)address != place) {
        watch_on_access((uintptr_t)address, is_write, context);
        return true;
    }
    // The runtime itself stores results where it is told to, as in cudaMalloc(&managed->pointer, ...).
    bool is_in_runtime = runtime_is_locked_here();
    if (!is_in_runtime) runtime_lock();
    Pages page;
    Block *block = block_around(address, &page);
    bool is_closed = block && (span || any_forbids(block, page, is_write));
    if (is_closed && !is_in_runtime) {
        judge(block, page, address, place, is_write, context);
    } else if (block) { // another thread may also have opened the page while this one waited for the lock
        spans_forget_page((uintptr_t)address);
        open_pages(block, page);
    }
    if (!is_in_runtime) runtime_unlock();
    return block && (uintptr_t)address != place; // no guard is to blame for a jump into data
}

bool guards_on_trap(ucontext_t *context) {
    bool is_watchs = watch_on_trap(context);
    if (!is_watchs && !page_to_close) return false;
    if (!single_step(context, watch_wants_step())) watch_end_steps();
    if (!page_to_close) return true;
    runtime_lock();
    Pages page;
    const Block *block = block_around(page_to_close, &page);
    if (block) protect(block, page, block->guards ? block->guards[page.first] : GUARD_NONE);
    runtime_unlock();
    page_to_close = NULL;
    return true;
}
