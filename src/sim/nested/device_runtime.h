// What the parts of the device runtime share. Each function that takes only a Call is one of CUDA's, and returns
// its result.
#pragma once

#include "sim/nested/family.h"
#include "sim/run/builtins.h"

// X(cudaError_t, its name, CUDA's words for it)
#define RUNTIME_ERRORS(X)                                                                \
    X(0, Success, "no error")                                                            \
    X(1, ErrorInvalidValue, "invalid argument")                                          \
    X(2, ErrorMemoryAllocation, "out of memory")                                         \
    X(9, ErrorInvalidConfiguration, "invalid configuration argument")                    \
    X(12, ErrorInvalidPitchValue, "invalid pitch argument")                              \
    X(21, ErrorInvalidMemcpyDirection, "invalid copy direction for memcpy")              \
    X(69, ErrorLaunchPendingCountExceeded,                                               \
      "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount") \
    X(98, ErrorInvalidDeviceFunction, "invalid device function")                         \
    X(101, ErrorInvalidDevice, "invalid device ordinal")                                 \
    X(215, ErrorUnsupportedLimit, "limit is not supported on this architecture")         \
    X(400, ErrorInvalidResourceHandle, "invalid resource handle")                        \
    X(701, ErrorLaunchOutOfResources, "too many resources requested for launch")

typedef enum {
#define DECLARE_ERROR(code, name, words) cuda##name = (code),
    RUNTIME_ERRORS(DECLARE_ERROR)
#undef DECLARE_ERROR
} Status;

// The streams that CUDA names.
enum { STREAM_OF_BLOCK = 0, STREAM_LEGACY = 1, STREAM_OF_THREAD = 2, STREAM_TAIL = 3, STREAM_FIRE_AND_FORGET = 4 };

// Instruction.options has the call's place in the table, and this if stream 0 is the thread's own.
enum { PER_THREAD_DEFAULT = 1 << 7 };

// One thread's call.
typedef struct {
    Caller caller;
    Family *family;
    Actor actor;
    Error why; // its message is empty unless work is lost
} Call;

static inline uint64_t argument(const Call *call, uint32_t index) {
    return argument_of(&call->caller, index);
}

static inline Run *run_of(const Call *call) {
    return call->caller.state->worker->run;
}

static inline Status lack_memory(const Call *call) {
    end_launch(run_of(call), ENDING_OUT_OF_MEMORY);
    return cudaErrorMemoryAllocation;
}

#define refuse(call, status, ...) (error_set(&(call)->why, ERROR_INVALID, __VA_ARGS__), status)

// Stores a result where the first argument points.
Status store_answer(const Call *call, uint64_t value, uint32_t size);

// device_streams.c

// A stream or an event.
typedef struct {
    bool is_event;
    StreamName name;
    VectorClock clock;
} Queue;

// Of any but the tail and fire-and-forget streams.
Status runtime_find_stream(Call *call, uint64_t handle, Queue **stream);
void free_queues(Family *family);
uint64_t runtime_create_stream(Call *call);
uint64_t runtime_create_event(Call *call);
uint64_t runtime_destroy_stream(Call *call);
uint64_t runtime_destroy_event(Call *call);
uint64_t runtime_record_event(Call *call);
uint64_t runtime_wait_for_event(Call *call);

// device_launches.c

// Memory of the runtime's own, until the grid ends. NULL when memory runs out.
Region *temporary_region(const Call *call, uint64_t bytes);
void free_buffers(Family *family);
uint64_t runtime_get_buffer_for_launch(Call *call);
uint64_t runtime_launch_prepared(Call *call);
uint64_t runtime_get_buffer(Call *call);
uint64_t runtime_launch_device(Call *call);
uint64_t runtime_copy(Call *call);
uint64_t runtime_copy_rows(Call *call);
uint64_t runtime_fill(Call *call);
uint64_t runtime_fill_rows(Call *call);
