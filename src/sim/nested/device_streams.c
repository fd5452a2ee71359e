// The streams and events of a kernel. They belong to the grid that made them.
#include "sim/nested/device_runtime.h"

enum { FIRST_HANDLE = 0x1000, HANDLE_SPACING = 16 };
enum { MOST_QUEUES = 1 << 17 }; // keeps a kernel from taking the host's memory

// NULL when memory runs out.
static Queue *add_queue(Family *family, uint64_t key, bool is_event) {
    Queue *queue = family->queues.count < MOST_QUEUES ? malloc(sizeof *queue) : NULL;
    if (queue) *queue = (Queue){.is_event = is_event, .name = stream_name(++family->handles, true)};
    if (queue && number_map_add(&family->queues, key, queue)) return queue;
    free(queue);
    return NULL;
}

static void queue_free(Queue *queue) {
    if (queue) clock_free(&queue->clock);
    free(queue);
}

static Queue *made_queue(const Call *call, uint64_t handle, bool is_event) {
    Queue *queue = handle % HANDLE_SPACING == 0 ? number_map_find(&call->family->queues, handle) : NULL;
    return queue && queue->is_event == is_event ? queue : NULL;
}

static Status create_queue(const Call *call, bool is_event) {
    uint64_t handle = FIRST_HANDLE + call->family->handles * HANDLE_SPACING;
    return add_queue(call->family, handle, is_event) ? store_answer(call, handle, sizeof handle) : lack_memory(call);
}

static Status destroy_queue(const Call *call, bool is_event) {
    Queue *queue = made_queue(call, argument(call, 0), is_event);
    if (!queue) return cudaErrorInvalidResourceHandle;
    number_map_remove(&call->family->queues, argument(call, 0));
    queue_free(queue);
    return cudaSuccess;
}

uint64_t runtime_create_stream(Call *call) {
    return create_queue(call, false);
}

uint64_t runtime_create_event(Call *call) {
    return create_queue(call, true);
}

uint64_t runtime_destroy_stream(Call *call) {
    return destroy_queue(call, false);
}

uint64_t runtime_destroy_event(Call *call) {
    return destroy_queue(call, true);
}

// The implicit streams have odd keys, which no handle is.
Status runtime_find_stream(Call *call, uint64_t handle, Queue **stream) {
    if (handle == STREAM_OF_BLOCK && (call->caller.instruction->options & PER_THREAD_DEFAULT))
        handle = STREAM_OF_THREAD;
    if (handle > STREAM_OF_THREAD) {
        *stream = made_queue(call, handle, false);
        if (*stream) return cudaSuccess;
        return refuse(call, cudaErrorInvalidResourceHandle,
                      "its stream was destroyed, or was not made by this grid; one from the host or a parent is of "
                      "no use here");
    }
    uint64_t owner = handle == STREAM_OF_THREAD ? call->actor.thread : MAX_BLOCK_THREADS;
    uint64_t key = 2 * ((uint64_t)call->actor.block * (MAX_BLOCK_THREADS + 1) + owner) + 1;
    *stream = number_map_find(&call->family->queues, key);
    if (!*stream) *stream = add_queue(call->family, key, false);
    return *stream ? cudaSuccess : lack_memory(call);
}

static Status join_stream_and_event(Call *call, uint64_t stream_handle, uint64_t event_handle, bool is_record) {
    if (stream_handle == STREAM_TAIL || stream_handle == STREAM_FIRE_AND_FORGET) return cudaErrorInvalidValue;
    Queue *stream = NULL;
    Queue *event = made_queue(call, event_handle, true);
    Status status = event ? runtime_find_stream(call, stream_handle, &stream) : cudaErrorInvalidResourceHandle;
    if (status != cudaSuccess) return status;
    if (is_record) clock_reset(&event->clock);
    clock_join(is_record ? &event->clock : &stream->clock, is_record ? &stream->clock : &event->clock);
    return cudaSuccess;
}

uint64_t runtime_record_event(Call *call) {
    return join_stream_and_event(call, argument(call, 1), argument(call, 0), true);
}

uint64_t runtime_wait_for_event(Call *call) {
    return join_stream_and_event(call, argument(call, 0), argument(call, 1), false);
}

void free_queues(Family *family) {
    for (size_t i = 0; i < family->queues.capacity; i++)
        queue_free(family->queues.slots[i].value);
    number_map_free(&family->queues);
}
