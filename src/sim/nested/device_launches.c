// The launches, copies and fills that a kernel queues. `child<<<grid, block>>>(a, b)` compiles to three steps: ask for
// a buffer, store the arguments in it, and launch it.
#include "sim/nested/device_runtime.h"

#include "device/launch_rules.h"
#include "sim/decode/module.h"

#include <inttypes.h>
#include <string.h>

// A GPU has long since refused. This keeps a kernel from taking the host's memory.
enum { MOST_HELD_BYTES = 256 << 20 };

// A launch between the first step and the last.
typedef struct {
    Region *buffer;
    uint64_t function;
    LaunchShape shape;
} Parameters;

static Extent extent_argument(const Call *call, uint32_t index) {
    return (Extent){argument_word(&call->caller, index, 0), argument_word(&call->caller, index, 1),
                    argument_word(&call->caller, index, 2)};
}

// NULL when memory runs out.
static Parameters *new_buffer(const Call *call, uint64_t bytes) {
    Memory *memory = run_of(call)->memory;
    Parameters *parameters =
        call->family->held_bytes < (uint64_t)2 * MOST_HELD_BYTES ? calloc(1, sizeof *parameters) : NULL;
    Region *buffer = parameters ? heap_allocate_beyond_limit(memory, bytes) : NULL;
    if (buffer && number_map_add(&call->family->parameters, buffer->address, parameters)) {
        call->family->held_bytes += bytes;
        buffer->is_temporary = true;
        parameters->buffer = buffer;
        return parameters;
    }
    if (buffer) memory_release(memory, buffer);
    free(parameters);
    lack_memory(call);
    return NULL;
}

Region *temporary_region(const Call *call, uint64_t bytes) {
    const Parameters *parameters = new_buffer(call, bytes);
    return parameters ? parameters->buffer : NULL;
}

static const char raise_limit[] = "raise the limit before the first launch, with cudaDeviceSetLimit("
                                  "cudaLimitDevRuntimePendingLaunchCount, n), or in Lua gpu.device():limits { "
                                  "launches = n }";

// A launch is pending until it has ended, and so are all its ancestors. How soon the others end depends on the GPU.
static Status check_pending(Call *call) {
    Family *family = call->family;
    const Ancestor *parent = grid_in_hand(family);
    uint64_t limit = run_of(call)->memory->limits.bytes[RESERVE_LAUNCHES];
    if (family->ancestors.count > limit)
        return refuse(call, cudaErrorLaunchPendingCountExceeded,
                      "launches are nested %" PRIu64 " deep; check that the recursion ends, and then %s", limit,
                      raise_limit);
    if (parent->tail_count >= limit || family->held_bytes > MOST_HELD_BYTES)
        return refuse(call, cudaErrorLaunchPendingCountExceeded,
                      "more than %" PRIu64 " launches would be pending; make fewer and larger ones, or %s", limit,
                      raise_limit);
    if (parent->children.count != limit) return cudaSuccess;
    family_tell(family, WARNING_PENDING_LAUNCHES, call->actor, "more launches than a GPU may hold",
                "made its grid's launch number %" PRIu64 ", and on a GPU a launch fails while %" PRIu64
                " are unfinished\n  Make fewer and larger launches, or %s.",
                limit + 1, limit, raise_limit);
    return cudaSuccess;
}

// Takes the child over, if it succeeds.
static Status enqueue(Call *call, Child child, uint64_t stream_handle) {
    Family *family = call->family;
    Ancestor *parent = grid_in_hand(family);
    Queue *stream = NULL;
    Status status = cudaSuccess;
    child.is_tail = stream_handle == STREAM_TAIL;
    if (!child.is_tail && stream_handle != STREAM_FIRE_AND_FORGET)
        status = runtime_find_stream(call, stream_handle, &stream);
    if (status == cudaSuccess) status = check_pending(call);
    if (status != cudaSuccess) return status;
    if (!array_reserve(&parent->children, parent->children.count + 1)) return lack_memory(call);

    child.launcher = call->actor;
    child.point = crossings_launch(family, &call->caller.state->warp);
    child.moment = (StreamPoint){.stream = stream ? stream->name : stream_name(++family->handles, true),
                                 .position = parent->children.count + 1};
    if (stream) {
        clock_join(&child.before, &stream->clock);
        clock_advance(&stream->clock, child.moment);
    }
    family->held_bytes += child_bytes(&child);
    parent->tail_count += child.is_tail;
    parent->children.items[parent->children.count++] = child;
    return cudaSuccess;
}

// NULL unless the address is that of a kernel.
static const KernelInfo *kernel_at(const Module *module, uint64_t address) {
    uint64_t index = (address - module->first_function_address) / FUNCTION_SPACING;
    if (index >= module->ptx.functions.count) return NULL;
    const PtxFunction *function = module->ptx.functions.items[index];
    for (size_t i = 0; i < module->kernel_count && function_address(module, function) == address; i++)
        if (word_is(function->name, module->image->kernels[i].symbol)) return &module->image->kernels[i];
    return NULL;
}

// "shared" or "local" if the value points into such memory of the calling thread; otherwise NULL.
static const char *private_space_of(const Call *call, uint64_t value) {
    const WarpState *state = call->caller.state;
    const Region *array = is_in_window(value, SHARED_WINDOW) ? shared_region_near(state, value - SHARED_WINDOW) : NULL;
    if (array && value - SHARED_WINDOW - array->address <= array->bytes) return "shared";
    uint64_t local = value - LOCAL_WINDOW;
    if (local / SLOT_BYTES > MAX_LOCAL_ARRAYS) return NULL;
    for (const Frame *frame = state->warp.frame; frame; frame = frame->caller)
        if (frame->local.bytes > 0 && local % SLOT_BYTES - frame->local.address <= frame->local.bytes) return "local";
    return NULL;
}

// False after a finding. In the child, such a pointer would reach that thread's or block's own memory.
static bool check_pointers(Call *call, const KernelInfo *info, const uint8_t *arguments) {
    for (size_t i = 0; i < info->parameter_count; i++) {
        const Parameter *parameter = &info->parameters[i];
        uint64_t value = 0;
        if (parameter->type.kind == TYPE_SCALAR && parameter->type.scalar == SCALAR_DOUBLE) continue;
        for (uint64_t offset = 0; offset + sizeof value <= parameter->type.size; offset += sizeof value) {
            memcpy(&value, arguments + parameter->offset + offset, sizeof value);
            const char *space = private_space_of(call, value);
            if (!space) continue;
            family_tell(call->family, FINDING_INVALID_POINTER, call->actor, "invalid pointer",
                        "gave %s a pointer to %s memory, in argument %zu\n  A child runs elsewhere, and perhaps after "
                        "its parent has ended. Pass the values themselves, or put them in global memory: a buffer, a "
                        "__device__ variable, or a block from malloc.",
                        info->name, space, i + 1);
            mark_partial(run_of(call));
            return false;
        }
    }
    return true;
}

static Status launch_with(Call *call, const Parameters *parameters, uint64_t stream) {
    Run *run = run_of(call);
    Module *module = run->program->module;
    const KernelInfo *info = kernel_at(module, parameters->function);
    if (!info) return refuse(call, cudaErrorInvalidDeviceFunction, "it is no kernel of this module");
    LaunchLimits limits = launch_limits(run->request->properties, info);
    LaunchShape shape = parameters->shape;
    shape.block = launch_block(info, shape.block);
    shape.cluster = launch_cluster(info, shape.cluster);
    LaunchCode code = launch_verdict(&limits, &shape, &call->why).code;
    if (code != LAUNCH_ALLOWED) {
        error_prepend(&call->why, "for %s, ", info->name);
        return code == LAUNCH_TOO_MANY_REGISTERS ? cudaErrorLaunchOutOfResources : cudaErrorInvalidConfiguration;
    }
    const Region *buffer = parameters->buffer;
    if (info->argument_bytes > (buffer ? buffer->bytes : 0))
        return refuse(call, cudaErrorInvalidValue, "its buffer is too small for the arguments of %s", info->name);
    if (buffer && !check_pointers(call, info, buffer->data)) return cudaSuccess;
    Program *program = module_program(module, (size_t)(info - module->image->kernels), &call->why);
    if (!program) return cudaErrorInvalidDeviceFunction;

    void *arguments = malloc(info->argument_bytes + 1);
    if (!arguments) return lack_memory(call);
    if (buffer) memcpy(arguments, buffer->data, info->argument_bytes);
    Child child = {.program = program,
                   .request = {.grid = extent_to_dim3(shape.grid),
                               .block = extent_to_dim3(shape.block),
                               .cluster = extent_to_dim3(shape.cluster),
                               .shared_bytes = (uint32_t)shape.shared_bytes,
                               .arguments = arguments}};
    Status status = enqueue(call, child, stream);
    if (status != cudaSuccess) free(arguments);
    return status; // NOLINT(clang-analyzer-unix.Malloc): the child has them
}

static void parameters_free(Family *family, Parameters *parameters) {
    if (!parameters) return;
    family->held_bytes -= parameters->buffer->bytes;
    memory_release(family->root->memory, parameters->buffer);
    free(parameters);
}

// `changed` is NULL, or has the kernel and the shape.
static Status launch_buffer(Call *call, uint64_t address, const Parameters *changed, uint64_t stream) {
    Parameters *taken = number_map_find(&call->family->parameters, address);
    if (!taken && (address || !changed))
        return refuse(call, cudaErrorInvalidValue, "its buffer is not one from cudaGetParameterBuffer, or was used");
    Parameters parameters = changed ? *changed : *taken;
    parameters.buffer = taken ? taken->buffer : NULL;
    Status status = launch_with(call, &parameters, stream);
    if (taken) number_map_remove(&call->family->parameters, address);
    parameters_free(call->family, taken);
    return status;
}

static LaunchShape shape_argument(const Call *call, uint32_t first) {
    return (LaunchShape){.grid = extent_argument(call, first),
                         .block = extent_argument(call, first + 1),
                         .shared_bytes = argument(call, first + 2)};
}

uint64_t runtime_get_buffer_for_launch(Call *call) {
    const KernelInfo *info = kernel_at(run_of(call)->program->module, argument(call, 0));
    Parameters *parameters =
        new_buffer(call, info ? align_up(info->argument_bytes, sizeof(uint64_t)) : MAX_ARGUMENT_BYTES);
    if (!parameters) return 0;
    parameters->function = argument(call, 0);
    parameters->shape = shape_argument(call, 1);
    return parameters->buffer->address;
}

uint64_t runtime_launch_prepared(Call *call) {
    return launch_buffer(call, argument(call, 0), NULL, argument(call, 1));
}

// These two are for those who write PTX.
uint64_t runtime_get_buffer(Call *call) {
    const Parameters *parameters = argument(call, 1) <= MAX_ARGUMENT_BYTES ? new_buffer(call, argument(call, 1)) : NULL;
    return parameters ? parameters->buffer->address : 0;
}

uint64_t runtime_launch_device(Call *call) {
    Parameters given = {.function = argument(call, 0), .shape = shape_argument(call, 2)};
    return launch_buffer(call, argument(call, 1), &given, argument(call, 5));
}

static Status enqueue_transfer(Call *call, Transfer transfer, uint64_t stream) {
    const char *space = private_space_of(call, transfer.to);
    if (!space && !transfer.is_fill) space = private_space_of(call, transfer.from);
    if (space) return refuse(call, cudaErrorInvalidValue, "a copy or fill cannot reach %s memory", space);
    if (transfer.width > transfer.to_pitch || (!transfer.is_fill && transfer.width > transfer.from_pitch))
        return refuse(call, cudaErrorInvalidPitchValue, "its rows are wider than their pitch");
    return enqueue(call, (Child){.transfer = transfer}, stream);
}

static Status enqueue_copy(Call *call, Transfer copy, uint32_t kind_index) {
    enum { DEVICE_TO_DEVICE = 3, INFERRED = 4 };
    uint64_t kind = argument(call, kind_index);
    if (kind != DEVICE_TO_DEVICE && kind != INFERRED)
        return refuse(call, cudaErrorInvalidMemcpyDirection, "a kernel can copy only with cudaMemcpyDeviceToDevice");
    return enqueue_transfer(call, copy, argument(call, kind_index + 1));
}

uint64_t runtime_copy(Call *call) {
    uint64_t bytes = argument(call, 2);
    Transfer transfer = {.to = argument(call, 0), .from = argument(call, 1), .width = bytes, .height = 1};
    transfer.to_pitch = transfer.from_pitch = bytes;
    return enqueue_copy(call, transfer, 3);
}

uint64_t runtime_copy_rows(Call *call) {
    Transfer transfer = {.to = argument(call, 0),
                         .to_pitch = argument(call, 1),
                         .from = argument(call, 2),
                         .from_pitch = argument(call, 3),
                         .width = argument(call, 4),
                         .height = argument(call, 5)};
    return enqueue_copy(call, transfer, 6);
}

uint64_t runtime_fill(Call *call) {
    uint64_t bytes = argument(call, 2);
    Transfer transfer = {.to = argument(call, 0), .from = (uint8_t)argument(call, 1), .is_fill = true, .height = 1};
    transfer.to_pitch = transfer.width = bytes;
    return enqueue_transfer(call, transfer, argument(call, 3));
}

uint64_t runtime_fill_rows(Call *call) {
    Transfer transfer = {.to = argument(call, 0),
                         .to_pitch = argument(call, 1),
                         .from = (uint8_t)argument(call, 2),
                         .width = argument(call, 3),
                         .height = argument(call, 4),
                         .is_fill = true};
    return enqueue_transfer(call, transfer, argument(call, 5));
}

void free_buffers(Family *family) {
    for (size_t i = 0; i < family->parameters.capacity; i++)
        parameters_free(family, family->parameters.slots[i].value);
    number_map_free(&family->parameters);
}
