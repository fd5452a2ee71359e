// One thing that the host asks of a device: work to queue, an order between streams, or a wait.
#pragma once

#include "base/dim3.h"
#include "base/module_image.h"
#include "device/footprint.h"
#include "device/prediction.h"

// One address space holds device, pinned and managed memory and module variables.
typedef uint64_t DeviceAddress;

// A module, kernel, stream, event or graph. Never 0.
typedef uint64_t DeviceHandle;

// CUDA's legacy default stream, which orders with every stream but the non-blocking ones.
#define DEFAULT_STREAM ((DeviceHandle)0)
// For what is done on no stream.
#define NO_STREAM ((DeviceHandle)UINT64_MAX)

// MEMORY_HOST is ordinary memory of the process, which devices neither allocate nor see.
typedef enum { MEMORY_DEVICE, MEMORY_HOST, MEMORY_PINNED, MEMORY_MANAGED } MemoryKind;

// The caller has checked it against the device's and the kernel's limits.
typedef struct {
    DeviceHandle kernel;
    Dim3 grid, block;
    Dim3 cluster;          // in blocks; zeros unless the launch or its kernel names one
    uint32_t shared_bytes; // dynamic; the device opts in to more than 48 KB by itself
    bool cooperative;
    const void *arguments; // KernelInfo.argument_bytes, laid out by Parameter.offset
} LaunchRequest;

// What a device with `can_observe` is to do besides.
typedef struct {
    bool count;     // fill in the report's counters
    bool roll_back; // afterwards memory, variables and whether they were written are as before, and nothing is printed
    bool trace;     // fill in the report's trace
    bool order;     // fill in the report's order
    uint32_t sampled_blocks;    // with `roll_back` and unless 0: run no more, if the blocks are independent
    uint64_t instruction_limit; // in place of the Observation's, unless it is 0
    Footprint *footprint;       // to be filled in, or NULL. It reaches no other process.
    // Nor do these, which a Budget sets.
    const DeviceAddress *withheld; // allocations that the kernel cannot reach
    size_t withheld_count;
    uint64_t stacks_limit; // bytes that the stacks and registers of a running block may take; 0 for the device's own
} ObserveOptions;

// The comments name the fields that each uses, beside `stream`.
typedef enum {
    // These three only tell the timeline: `to`, `bytes`. DeviceOps has the calls that make and release memory.
    OPERATION_ALLOCATE,
    OPERATION_FREE,
    OPERATION_PREFETCH,

    OPERATION_COPY,        // `to`, `from`, `bytes`. The two ranges do not overlap.
    OPERATION_FILL,        // `to`, `bytes`, `pattern`, `pattern_bytes`. `to` need not be aligned for the pattern.
    OPERATION_LAUNCH,      // `launch`, `kernel`
    OPERATION_RECORD,      // `event`
    OPERATION_STREAM_WAIT, // `event`
    OPERATION_WAIT,        // for the stream; with NO_STREAM for `event`; without that either, for all work
    // As a wait, unless the report says `is_unfinished`. The simulator says so the first few times that it is asked
    // about work which the host has not waited for, so that only a program that heeds the answer comes to have waited.
    OPERATION_QUERY,
    // A host function has its turn. It may tell the host's threads so, and then they need not wait for the stream.
    OPERATION_CALLBACK,
    OPERATION_GRAPH, // `graph`
    // The host itself has used `bytes` at `from`, or at `to`, which a Guard covered.
    OPERATION_HOST_READ,
    OPERATION_HOST_WRITE,
    // Bookkeeping for a device with `can_observe`, about a program's managed memory: the host has written `bytes` at
    // `to`; which bytes of the allocation at `to` are unwritten; and that the host has it at the address of `from`.
    OPERATION_MARK_WRITTEN,
    OPERATION_FIND_GAPS,
    OPERATION_ALIAS,
    // A routine of a stand-in library, such as cuBLAS, reads or writes an operand: `to`, `from`, `bytes`, `routine`. It
    // computes in the program's process, so the bytes move as in a copy; but on the timeline it is the GPU's work.
    OPERATION_ROUTINE,
    OPERATION_KIND_COUNT
} OperationKind;

typedef enum {
    ROLE_ASKED,       // the user's code asked for it
    ROLE_IMPLIED,     // it orders work as usual, but is listed nowhere: a graph's edge, or the wait that ends a call
    ROLE_BOOKKEEPING, // a copy of our own, which orders nothing and races with nothing
} OperationRole;

typedef enum {
    HOST_GOES_ON,
    // The host waits for the stream's earlier work, and for the bytes to be staged, but not for them to arrive.
    HOST_WAITS_FOR_STAGING,
    HOST_WAITS,
} HostWait;

// One end of a copy, or the target of another operation.
typedef struct {
    DeviceAddress address;
    MemoryKind memory; // as the user's code sees it; only a program's operations say
    // The bytes are the caller's own, at `host`, and `address` only names them to the timeline. Such a copy is finished
    // when the call returns, whatever `waits` makes of it. If no end is the device's, the caller moves the bytes.
    bool is_callers;
    void *host;
} Endpoint;

// Whether work takes its predicted time on a simulator's timeline. Otherwise it takes none, and costs no prediction.
typedef enum {
    CLOCK_AS_BEFORE,
    CLOCK_FOR_THIS,
    CLOCK_START, // for all operations up to the matching CLOCK_STOP
    // The same for a stopwatch's first event, which gives the host a head start. L2 is warm or cold for the next
    // launch.
    CLOCK_START_WARM,
    CLOCK_START_COLD,
    CLOCK_STOP,
} ClockUse;

typedef struct {
    ClockUse clock;
    bool is_in_graph;     // the host made no call for it
    bool follows_reading; // the host has read a clock since its last operation
    uint64_t host_work;   // nanoseconds that the host has spent by itself since its last operation
} Pacing;

// One end of the operation is the operand, whose rows lie `pitch` apart. The other is the caller's, and packed.
typedef struct {
    const char *name;          // "cublasSgemm"
    bool writes;               // the operand is `to`
    bool needs_values;         // the report's gaps are to hold the first unwritten bytes that it reads
    uint64_t row_bytes, pitch; // the first divides the operation's `bytes`
    // The whole call's, on its first piece.
    uint64_t nanoseconds;
    uint32_t busy_sms;
} RoutinePiece;

enum { MOST_STACK_DEPTH = 48 };

typedef struct {
    OperationKind kind;
    OperationRole role;
    HostWait waits;
    // A program may have non-blocking streams, and may use pinned and managed memory at any time. A script does
    // neither, so that its work on the default stream can race with nothing.
    bool is_programs;
    bool continues; // it is a further row or piece of the copy, fill or routine before it

    DeviceHandle stream, event, graph;
    Endpoint to, from;
    uint64_t bytes;
    const void *pattern;
    uint64_t pattern_bytes; // divides `bytes`
    RoutinePiece routine;
    LaunchRequest launch;
    const KernelInfo *kernel;
    ObserveOptions options;
    const Prediction *prediction; // with a warm cache, if a listener has made one anyway. It reaches no other process.
    Pacing pacing;

    SourceLine place;
    // A program knows no lines. It gives the addresses of its calls, innermost first, and its parent finds `place`.
    const uint64_t *stack;
    uint32_t stack_depth;
} Operation;

static inline bool operation_waits_for_all(const Operation *operation) {
    return operation->waits == HOST_WAITS && operation->stream == NO_STREAM && !operation->event;
}

// Whether bytes go from `from` to `to`.
static inline bool operation_carries_bytes(const Operation *operation) {
    return operation->kind == OPERATION_COPY || operation->kind == OPERATION_ROUTINE;
}

// Whether a GPU's call returns only when it is done.
static inline bool operation_blocks(const Operation *operation) {
    bool is_transfer = operation_carries_bytes(operation) && operation->to.is_callers != operation->from.is_callers;
    return is_transfer || operation->waits != HOST_GOES_ON || operation->kind == OPERATION_CALLBACK;
}

static inline bool operation_is_about_host_memory(const Operation *operation) {
    return operation->kind == OPERATION_MARK_WRITTEN || operation->kind == OPERATION_FIND_GAPS ||
           operation->kind == OPERATION_ALIAS;
}

// Whether it has any effect on memory. All else only orders.
static inline bool operation_is_work(const Operation *operation) {
    if (operation_carries_bytes(operation)) return !operation->to.is_callers || !operation->from.is_callers;
    if (operation->kind == OPERATION_FILL) return !operation->to.is_callers;
    return operation->kind == OPERATION_LAUNCH;
}
