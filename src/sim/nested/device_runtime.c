// The CUDA calls that a kernel can make: their table, each thread's last error, and the calls that queue nothing.
#include "sim/nested/device_runtime.h"

#include "sim/memory/written.h"

#include <string.h>

typedef struct LastError {
    Status status;
    Actor actor;
    char *why; // of work that was not queued; otherwise NULL
} LastError;

Status store_answer(const Call *call, uint64_t value, uint32_t size) {
    if (!argument(call, 0)) return cudaErrorInvalidValue;
    unsigned lane = call->caller.lane;
    Request request;
    Packed packed;
    request_start(&request, call->caller.state, call->caller.instruction, ACCESS_WRITE, size, lane_bit(lane));
    request.addresses[lane] = argument(call, 0);
    write_scalar(packed.bytes + lane * size, size, value);
    request_write(&request, packed.bytes);
    return cudaSuccess;
}

// Errors.

static const char *error_text(uint64_t status, bool is_name) {
#define FIND_ERROR(code, name, words) \
    if (status == (code)) return is_name ? "cuda" #name : (words);
    RUNTIME_ERRORS(FIND_ERROR)
#undef FIND_ERROR
    return "unrecognized error code";
}

// NULL if the thread's block has had none, unless `is_needed`.
static LastError *last_error(const Call *call, bool is_needed) {
    BlockNotes *notes = family_block(call->family, call->caller.state->warp.block);
    if (notes && !notes->errors && is_needed) notes->errors = calloc(MAX_BLOCK_THREADS, sizeof(LastError));
    return notes && notes->errors ? &notes->errors[call->actor.thread] : NULL;
}

static void remember_error(Call *call, Status status) {
    LastError *last = last_error(call, true);
    if (!last) {
        lack_memory(call);
        return;
    }
    last->status = status;
    if (last->why || !call->why.message[0]) return;
    Text why = {0};
    text_format(&why, "(%s): %s", error_text(status, true), call->why.message);
    last->why = why.bytes;
    last->actor = call->actor;
}

static uint64_t peek_at_last_error(Call *call) {
    LastError *last = last_error(call, false);
    if (!last) return cudaSuccess;
    free(last->why);
    last->why = NULL;
    return last->status;
}

static uint64_t get_last_error(Call *call) {
    uint64_t status = peek_at_last_error(call);
    if (status != cudaSuccess) last_error(call, false)->status = cudaSuccess;
    return status;
}

void runtime_end_block(Family *family, BlockNotes *notes) {
    for (uint32_t thread = 0; notes->errors && thread < MAX_BLOCK_THREADS; thread++) {
        LastError *last = &notes->errors[thread];
        if (last->why) {
            family_tell(family, FINDING_FAILED_LAUNCH, last->actor, "failed launch",
                        "queued work that did not run %s\n  The thread never looked: call cudaGetLastError() after "
                        "each launch. The host does not hear of it.",
                        last->why);
        }
        free(last->why);
    }
    free(notes->errors);
}

static uint64_t string_in_memory(const Call *call, const char *string) {
    Region *copy = temporary_region(call, strlen(string) + 1);
    if (!copy) return 0;
    memcpy(copy->data, string, copy->bytes);
    written_mark(copy, 0, copy->bytes);
    return copy->address;
}

static uint64_t get_error_string(Call *call) {
    return string_in_memory(call, error_text(argument(call, 0), false));
}

static uint64_t get_error_name(Call *call) {
    return string_in_memory(call, error_text(argument(call, 0), true));
}

void runtime_end_grid(Family *family) {
    free_queues(family);
    free_buffers(family);
    number_map_free(&family->blocks);
}

// The heap, and questions.

static uint64_t allocate(Call *call) {
    uint64_t address = builtin_malloc(run_of(call), argument(call, 1));
    Status status = store_answer(call, address, sizeof address);
    return address ? status : cudaErrorMemoryAllocation;
}

static uint64_t release(Call *call) {
    builtin_free(&call->caller, argument(call, 0));
    return cudaSuccess;
}

static uint64_t get_device(Call *call) {
    return store_answer(call, 0, sizeof(int32_t));
}

static uint64_t get_device_count(Call *call) {
    return store_answer(call, 1, sizeof(int32_t));
}

static uint64_t get_limit(Call *call) {
    for (Reserve limit = 0; limit < RESERVE_COUNT; limit++)
        if (cuda_limit_of(limit) == argument(call, 1))
            return store_answer(call, run_of(call)->memory->limits.bytes[limit], sizeof(uint64_t));
    return cudaErrorUnsupportedLimit;
}

static uint64_t get_attribute(Call *call) {
    const DeviceProperties *device = run_of(call)->request->properties;
    // By cudaDeviceAttr. None of these is 0 but the last.
    enum { MINOR = 76 };
    const int64_t values[] = {[1] = device->maxThreadsPerBlock,
                              [2] = device->maxThreadsDim.x,
                              [3] = device->maxThreadsDim.y,
                              [4] = device->maxThreadsDim.z,
                              [5] = device->maxGridSize.x,
                              [6] = device->maxGridSize.y,
                              [7] = device->maxGridSize.z,
                              [8] = device->sharedMemPerBlock,
                              [9] = device->totalConstMem,
                              [10] = device->warpSize,
                              [12] = device->regsPerBlock,
                              [16] = device->multiProcessorCount,
                              [39] = device->maxThreadsPerMultiProcessor,
                              [75] = device->major,
                              [MINOR] = device->minor};
    uint64_t which = argument(call, 1);
    if (argument(call, 2) != 0) return cudaErrorInvalidDevice;
    if (which == MINOR || (which < MINOR && values[which]))
        return store_answer(call, (uint64_t)values[which], sizeof(int32_t));
    mark_partial(run_of(call));
    report_fault(call->caller.state, call->caller.instruction, lane_bit(call->caller.lane),
                 (Fault){.kind = FAULT_UNSUPPORTED, .text = "this attribute of cudaDeviceGetAttribute"});
    return cudaErrorInvalidValue;
}

typedef enum { GIVES_STATUS, QUEUES_WORK, GIVES_VALUE } CallKind; // a status that is not success is the last error

static const struct {
    const char *name; // after "__cudaCDP2"
    uint64_t (*perform)(Call *);
    CallKind kind;
} calls[] = {
    {"GetParameterBufferV2", runtime_get_buffer_for_launch, GIVES_VALUE},
    {"LaunchDeviceV2", runtime_launch_prepared, QUEUES_WORK},
    {"GetParameterBuffer", runtime_get_buffer, GIVES_VALUE},
    {"LaunchDevice", runtime_launch_device, QUEUES_WORK},
    {"MemcpyAsync", runtime_copy, QUEUES_WORK},
    {"Memcpy2DAsync", runtime_copy_rows, QUEUES_WORK},
    {"MemsetAsync", runtime_fill, QUEUES_WORK},
    {"Memset2DAsync", runtime_fill_rows, QUEUES_WORK},
    {"StreamCreateWithFlags", runtime_create_stream, GIVES_STATUS},
    {"StreamDestroy", runtime_destroy_stream, GIVES_STATUS},
    {"StreamWaitEvent", runtime_wait_for_event, GIVES_STATUS},
    {"EventCreateWithFlags", runtime_create_event, GIVES_STATUS},
    {"EventRecord", runtime_record_event, GIVES_STATUS},
    {"EventRecordWithFlags", runtime_record_event, GIVES_STATUS},
    {"EventDestroy", runtime_destroy_event, GIVES_STATUS},
    {"Malloc", allocate, GIVES_STATUS},
    {"Free", release, GIVES_STATUS},
    {"GetLastError", get_last_error, GIVES_VALUE},
    {"PeekAtLastError", peek_at_last_error, GIVES_VALUE},
    {"GetErrorString", get_error_string, GIVES_VALUE},
    {"GetErrorName", get_error_name, GIVES_VALUE},
    {"GetDevice", get_device, GIVES_STATUS},
    {"GetDeviceCount", get_device_count, GIVES_STATUS},
    {"DeviceGetLimit", get_limit, GIVES_STATUS},
    {"DeviceGetAttribute", get_attribute, GIVES_STATUS},
};

static bool execute_runtime_call(Warp *warp, const Instruction *instruction, LaneMask lanes) {
    WarpState *state = state_of(warp);
    uint32_t which = instruction->options & ~PER_THREAD_DEFAULT;
    Bindings arguments = ((const CallSite *)instruction->detail)->arguments;
    for (uint32_t i = 0; i < arguments.count; i++)
        for (uint32_t part = 0; part < arguments.items[i].count; part++)
            require_written(state, instruction, binding_part(arguments.items[i], part), lanes, FAULT_UNWRITTEN_ADDRESS);
    Call call;
    call.family = state->worker->run->request->family;
    FOR_LANES_IN(lane, lanes) {
        call.caller = (Caller){.state = state, .instruction = instruction, .lane = lane};
        call.actor = family_actor(call.family, warp, instruction, lane);
        call.why.message[0] = '\0';
        uint64_t result = calls[which].perform(&call);
        if (calls[which].kind != GIVES_VALUE && result != cudaSuccess) remember_error(&call, (Status)result);
        set_result(&call.caller, result);
    }
    return true;
}

bool select_runtime_call(Word name, Instruction *instruction, Program *program) {
    static const char prefix[] = "__cudaCDP2";
    static const char suffix[] = "_ptsz";
    size_t prefix_length = sizeof prefix - 1;
    size_t suffix_length = sizeof suffix - 1;
    if (name.length < prefix_length || memcmp(name.start, prefix, prefix_length) != 0) return false;
    name = (Word){.start = name.start + prefix_length, .length = name.length - prefix_length};
    bool is_per_thread =
        name.length > suffix_length && memcmp(name.start + name.length - suffix_length, suffix, suffix_length) == 0;
    if (is_per_thread) name.length -= suffix_length;
    for (uint32_t which = 0; which < LENGTH_OF(calls); which++) {
        if (!word_is(name, calls[which].name)) continue;
        instruction->execute = execute_runtime_call;
        instruction->options = which | (is_per_thread ? PER_THREAD_DEFAULT : 0);
        instruction->effects = EFFECT_HEAP;
        program->calls_runtime = true;
        program->queues_work |= calls[which].kind == QUEUES_WORK;
        return true;
    }
    return false;
}
