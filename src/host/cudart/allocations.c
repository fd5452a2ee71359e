// Allocating, registering and freeing memory of every kind.
#include "host/cudart/captures.h"

#include "host/cudart/arrays.h"
#include "host/cudart/watch.h"

#include <inttypes.h>

enum { PITCH_ALIGNMENT = 512 };

#define report_free(headline, ...) \
    (parent_report(HOST_MISTAKE, FINDING_INVALID_FREE, NULL, headline, __VA_ARGS__), cudaErrorInvalidValue)

static Operation operation_on(OperationKind kind, const void *pointer, size_t bytes, const Stream *stream) {
    Endpoint to = block_endpoint(block_find(pointer), pointer);
    to.is_callers = false; // no bytes move
    return (Operation){.kind = kind, .stream = stream ? stream->handle : NO_STREAM, .to = to, .bytes = bytes};
}

// Only a simulator's timeline is told: beside a GPU, the messages would lengthen what is being timed.
static cudaError_t tell_timeline(Operation operation) {
    return runtime_device()->capabilities.can_observe ? runtime_submit(&operation, NULL) : cudaSuccess;
}

// The request has all but its labels. `stream` is NULL unless the call has one.
static cudaError_t allocate_as(void **pointer, AllocationRequest request, unsigned flags, const Stream *stream) {
    size_t bytes = request.bytes;
    MemoryKind kind = request.kind;
    if (!pointer) return cudaErrorInvalidValue;
    *pointer = NULL;
    if (bytes == 0) return cudaSuccess;
    cudaError_t result = stream ? cudaSuccess : captures_check_allocation();
    if (result != cudaSuccess) return result;
    Device *device = runtime_device();
    Block block = {.bytes = bytes, .kind = kind, .flags = flags, .site = parent_locate()};
    request.name = block.site.name[0] ? block.site.name : NULL;
    request.origin = block.site.place[0] ? block.site.place : NULL;
    if (!request.element_name) request.element_name = "";
    Error error;
    if (!device->ops->allocate(device, &request, &block.memory, &error)) {
        if (error.kind == ERROR_OUT_OF_MEMORY) parent_note(NULL, "%s", error.message);
        return runtime_check(false, &error);
    }
    block.pointer = block.memory.host ? (uintptr_t)block.memory.host : block.memory.address;
    if (block_tell_alias(&block) == cudaSuccess && block_add(&block)) {
        tell_timeline(operation_on(OPERATION_ALLOCATE, pointer_to(block.pointer), bytes, stream));
        if (kind == MEMORY_MANAGED && device->capabilities.can_observe) watch_managed(&block);
        return ANSWER(pointer, pointer_to(block.pointer));
    }
    device->ops->release(device, kind, block.memory);
    return cudaErrorMemoryAllocation;
}

static cudaError_t allocate(void **pointer, size_t bytes, MemoryKind kind, unsigned flags, const Stream *stream) {
    return allocate_as(pointer, (AllocationRequest){.kind = kind, .bytes = bytes}, flags, stream);
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    return RUNTIME_CALL(allocate(devPtr, size, MEMORY_DEVICE, 0, NULL));
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags) {
    bool is_valid = flags == cudaMemAttachGlobal || flags == cudaMemAttachHost;
    return RUNTIME_CALL(is_valid ? allocate(devPtr, size, MEMORY_MANAGED, 0, NULL) : cudaErrorInvalidValue);
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags) {
    const unsigned known_flags = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
    return RUNTIME_CALL(flags & ~known_flags ? cudaErrorInvalidValue
                                             : allocate(pHost, size, MEMORY_PINNED, flags, NULL));
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
    return cudaHostAlloc(ptr, size, cudaHostAllocDefault);
}

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height) {
    if (!pitch) return RUNTIME_CALL(cudaErrorInvalidValue);
    size_t bytes = 0;
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    if (height == 0) width = *pitch = 0;
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &bytes))
        return RUNTIME_CALL(cudaErrorMemoryAllocation);
    AllocationRequest request = {
        .kind = MEMORY_DEVICE, .bytes = bytes, .row_bytes = *pitch, .padding_bytes = *pitch - width};
    return RUNTIME_CALL(allocate_as(devPtr, request, 0, NULL));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent) {
    size_t rows = 0;
    if (!pitchedDevPtr || __builtin_mul_overflow(extent.height, extent.depth, &rows))
        return RUNTIME_CALL(cudaErrorInvalidValue);
    *pitchedDevPtr = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width, rows);
}

cudaError_t allocate_for_array(void **pointer, const TexelLayout *layout) {
    ShortText texel = layout_texel_name(layout);
    AllocationRequest request = {.kind = MEMORY_DEVICE,
                                 .bytes = layout_bytes(layout),
                                 .element_name = texel.chars,
                                 .element_size = texel_bytes(layout),
                                 .array = *layout};
    return allocate_as(pointer, request, 0, NULL);
}

static cudaError_t check_free(const char *call, const void *pointer, const Block *block, bool frees_pinned) {
    const Block *freed = block ? NULL : block_find_freed(pointer);
    if (freed)
        return report_free("double free", "%s was given %s, which was already freed at %s", call,
                           block_text(freed).chars, freed->freed_at);
    if (array_find(pointer, false))
        return report_free("invalid free", "%s was given an array, which needs cudaFreeArray", call);
    if (!block || block->kind == MEMORY_HOST)
        return report_free(
            "invalid free",
            "%s was given %p, which CUDA did not allocate\n  Use free for memory from malloc, and delete "
            "for memory from new.",
            call, pointer);
    if (block->owner != OWNER_PROGRAM)
        return report_free("invalid free", "%s was given %s, which belongs to the %s", call, block_text(block).chars,
                           block->owner == OWNER_CALLER ? "caller" : "module");
    if ((uintptr_t)pointer != block->pointer)
        return report_free("invalid free", "%s was given byte %" PRIuPTR " of %s, and not its start", call,
                           (uintptr_t)pointer - block->pointer, block_text(block).chars);
    if ((block->kind == MEMORY_PINNED) != frees_pinned)
        return report_free("invalid free", "%s was given %s, which needs %s", call, block_text(block).chars,
                           frees_pinned ? "cudaFree" : "cudaFreeHost");
    return cudaSuccess;
}

// `stream` is NULL unless the call has one.
static cudaError_t release(const char *call, void *pointer, bool frees_pinned, const Stream *stream) {
    if (!pointer) return stream || frees_pinned ? cudaSuccess : captures_check_allocation();
    Block *block = block_find(pointer);
    cudaError_t result = check_free(call, pointer, block, frees_pinned);
    if (result == cudaSuccess && !stream) result = captures_check_allocation();
    if (result != cudaSuccess) return result;
    // Not even cudaFree waits for the users of memory from cudaMallocAsync.
    bool waits = !stream && !(block->flags & BLOCK_STREAM_ORDERED);
    result = (waits ? runtime_wait : tell_timeline)(operation_on(OPERATION_FREE, pointer, block->bytes, stream));
    if (result != cudaSuccess) return result;
    block_release(block, parent_locate().place);
    return cudaSuccess;
}

cudaError_t release_for_array(void *pointer) {
    return release("cudaFreeArray", pointer, false, NULL);
}

cudaError_t cudaFree(void *devPtr) {
    return RUNTIME_CALL(release(__func__, devPtr, false, NULL));
}

cudaError_t cudaFreeHost(void *ptr) {
    return RUNTIME_CALL(release(__func__, ptr, true, NULL));
}

// Memory comes at once, and the parent gives it back only after a wait. That keeps every order that a stream asks for.
static cudaError_t check_plain_stream(cudaStream_t handle) {
    const Stream *stream = stream_find(handle);
    if (!stream) return cudaErrorInvalidResourceHandle;
    if (!capture_is_active(stream->capture)) return captures_check_stream(stream);
    return runtime_lacks(LACKED_GRAPH_MEMORY);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
    cudaError_t result = RUNTIME_CALL(check_plain_stream(hStream));
    if (result != cudaSuccess) return result;
    return RUNTIME_CALL(allocate(devPtr, size, MEMORY_DEVICE, BLOCK_STREAM_ORDERED, stream_find(hStream)));
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
    cudaError_t result = RUNTIME_CALL(check_plain_stream(hStream));
    return result == cudaSuccess ? RUNTIME_CALL(release(__func__, devPtr, false, stream_find(hStream))) : result;
}

static cudaError_t register_memory(void *pointer, size_t bytes, unsigned flags) {
    const unsigned known_flags =
        cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterIoMemory | cudaHostRegisterReadOnly;
    if (!pointer || bytes == 0 || bytes > UINTPTR_MAX - (uintptr_t)pointer || flags & ~known_flags)
        return cudaErrorInvalidValue;
    const Block *known = block_find(pointer);
    if (known && known->owner != OWNER_REGISTRATION) return cudaErrorInvalidValue;
    if (blocks_overlap(pointer, bytes)) return cudaErrorHostMemoryAlreadyRegistered;
    cudaError_t result = captures_check_allocation();
    if (result != cudaSuccess) return result;
    Block block = {.pointer = (uintptr_t)pointer,
                   .bytes = bytes,
                   .kind = MEMORY_HOST,
                   .owner = OWNER_REGISTRATION,
                   .flags = flags,
                   .site = parent_locate()};
    return block_add(&block) ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags) {
    return RUNTIME_CALL(register_memory(ptr, size, flags));
}

static cudaError_t unregister_memory(void *pointer) {
    Block *block = block_find(pointer);
    if (!block) return pointer ? cudaErrorHostMemoryNotRegistered : cudaErrorInvalidValue;
    if (block->owner != OWNER_REGISTRATION || block->pointer != (uintptr_t)pointer) return cudaErrorInvalidValue;
    // As cudaFreeHost does, it waits for the copies that may be using the memory.
    runtime_wait((Operation){.kind = OPERATION_WAIT, .role = ROLE_IMPLIED, .stream = NO_STREAM});
    block_release(block, "");
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *ptr) {
    return RUNTIME_CALL(unregister_memory(ptr));
}

// Launches translate the host's pointer, and the simulator knows it as an alias, so it serves for both.
static cudaError_t map_memory(void **device_pointer, void *host_pointer) {
    Block *block = block_find(host_pointer);
    if (!block || block->kind == MEMORY_DEVICE) return cudaErrorInvalidValue;
    cudaError_t result = block_map(block);
    return result == cudaSuccess ? ANSWER(device_pointer, host_pointer) : result;
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags) {
    return RUNTIME_CALL(flags == 0 ? map_memory(pDevice, pHost) : cudaErrorInvalidValue);
}

static cudaError_t get_flags(unsigned *flags, const Block *block) {
    return block && block->kind != MEMORY_DEVICE ? ANSWER(flags, block->flags | cudaHostAllocMapped)
                                                 : cudaErrorInvalidValue;
}

cudaError_t cudaHostGetFlags(unsigned *pFlags, void *pHost) {
    return RUNTIME_CALL(get_flags(pFlags, block_find(pHost)));
}

static struct cudaPointerAttributes attributes_of(void *pointer) {
    static const enum cudaMemoryType types[] = {[MEMORY_DEVICE] = cudaMemoryTypeDevice,
                                                [MEMORY_HOST] = cudaMemoryTypeHost,
                                                [MEMORY_PINNED] = cudaMemoryTypeHost,
                                                [MEMORY_MANAGED] = cudaMemoryTypeManaged};
    const Block *block = block_find(pointer);
    if (!block) return (struct cudaPointerAttributes){.device = cudaInvalidDeviceId, .hostPointer = pointer};
    return (struct cudaPointerAttributes){.type = types[block->kind],
                                          .devicePointer = pointer,
                                          .hostPointer = block->kind == MEMORY_DEVICE ? NULL : pointer};
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr) {
    return RUNTIME_CALL(ANSWER(attributes, attributes_of((void *)ptr)));
}

static cudaError_t get_memory_info(size_t *free_bytes, size_t *total_bytes) {
    Device *device = runtime_device();
    uint64_t figures[2] = {0};
    Error error;
    cudaError_t result = runtime_check(device->ops->memory_info(device, &figures[0], &figures[1], &error), &error);
    if (free_bytes) *free_bytes = figures[0];
    if (total_bytes) *total_bytes = figures[1];
    return result;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    return RUNTIME_CALL(get_memory_info(free, total));
}

// Managed memory does not move here, so advice about it is only checked.
static cudaError_t check_advice(const void *pointer, size_t bytes, int device, cudaStream_t stream) {
    const Block *block = block_find(pointer);
    if (!block || block->kind != MEMORY_MANAGED || bytes > block->bytes - ((uintptr_t)pointer - block->pointer))
        return cudaErrorInvalidValue;
    if (device != 0 && device != cudaCpuDeviceId) return cudaErrorInvalidDevice;
    return stream_find(stream) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

static cudaError_t prefetch(const void *pointer, size_t bytes, int device, cudaStream_t handle) {
    cudaError_t result = check_advice(pointer, bytes, device, handle);
    if (result != cudaSuccess || capture_is_active(stream_find(handle)->capture)) return result;
    return tell_timeline(operation_on(OPERATION_PREFETCH, pointer, bytes, stream_find(handle)));
}

static cudaError_t check_attachment(const void *pointer, size_t bytes, cudaStream_t handle, unsigned flags) {
    cudaError_t result = check_advice(pointer, bytes, 0, handle);
    if (result != cudaSuccess) return result;
    bool is_whole = bytes == 0 || bytes == block_find(pointer)->bytes;
    bool flags_fit = flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
                     (flags == cudaMemAttachSingle && !stream_find(handle)->is_legacy);
    return is_whole && flags_fit ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *devPtr, size_t length, unsigned flags) {
    return RUNTIME_CALL(check_attachment(devPtr, length, stream, flags));
}

#if CUDART_VERSION >= 13000
typedef struct cudaMemLocation Location;

static int device_at(Location location) {
    return location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
}

cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, Location location, unsigned flags,
                                 cudaStream_t stream) {
    return RUNTIME_CALL(flags == 0 ? prefetch(devPtr, count, device_at(location), stream) : cudaErrorInvalidValue);
}
#else
typedef int Location;

static int device_at(Location location) {
    return location;
}

cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, Location location, cudaStream_t stream) {
    return RUNTIME_CALL(prefetch(devPtr, count, location, stream));
}
#endif

cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice, Location location) {
    bool names_place = advice == cudaMemAdviseSetPreferredLocation || advice == cudaMemAdviseSetAccessedBy ||
                       advice == cudaMemAdviseUnsetAccessedBy;
    return RUNTIME_CALL(check_advice(devPtr, count, names_place ? device_at(location) : 0, NULL));
}
