#include "device/timeline/streams.h"

#include "base/clock.h"

// Takes over the object, which may be NULL.
static bool add_object(Streams *streams, HandleKind kind, void *object, DeviceHandle *handle, Error *error) {
    if (!object) return fail_out_of_memory(error);
    if (handle_add(&streams->handles, kind, object, handle, error)) return true;
    free(object);
    return false;
}

bool streams_create_stream(Streams *streams, StreamKind kind, DeviceHandle *handle, Error *error) {
    bool is_users = kind == STREAM_BLOCKING || kind == STREAM_NON_BLOCKING;
    bool is_non_blocking = kind == STREAM_NON_BLOCKING || kind == STREAM_GRAPH_BRANCH;
    SimulatedStream *stream = calloc(1, sizeof *stream);
    // So that each program's streams count from 1.
    if (streams->stream_count == 0 && pending_is_empty(&streams->pending)) streams->users_streams_made = 0;
    if (stream)
        stream->ordered.label = (StreamLabel){.name = stream_name(++streams->streams_made, is_non_blocking),
                                              .kind = kind,
                                              .number = is_users ? ++streams->users_streams_made : 0};
    if (!add_object(streams, HANDLE_STREAM, stream, handle, error)) return false;
    streams->stream_count++;
    return true;
}

void streams_destroy_stream(Streams *streams, DeviceHandle handle) {
    SimulatedStream *stream = handle_remove(&streams->handles, HANDLE_STREAM, handle);
    if (!stream) return;
    streams->stream_count--;
    graphs_abandon_capture(streams, stream);
    clock_free(&stream->ordered.progress.clock);
    free(stream);
}

bool streams_create_event(Streams *streams, DeviceHandle *handle, Error *error) {
    return add_object(streams, HANDLE_EVENT, calloc(1, sizeof(SimulatedEvent)), handle, error);
}

void streams_destroy_event(Streams *streams, DeviceHandle handle) {
    SimulatedEvent *event = handle_remove(&streams->handles, HANDLE_EVENT, handle);
    if (event) clock_free(&event->progress.clock);
    free(event);
}

bool streams_elapsed(Streams *streams, DeviceHandle start, DeviceHandle end, double *milliseconds, Error *error) {
    const SimulatedEvent *first = handle_find(&streams->handles, HANDLE_EVENT, start, error);
    const SimulatedEvent *second = first ? handle_find(&streams->handles, HANDLE_EVENT, end, error) : NULL;
    if (!second) return false;
    *milliseconds = (double)(int64_t)(second->progress.done - first->progress.done) / NANOSECONDS_PER_MILLISECOND;
    return true;
}

static bool resolve(Streams *streams, const Operation *operation, OrderedOperation *ordered, Error *error) {
    *ordered = (OrderedOperation){.operation = operation};
    if (operation->stream == DEFAULT_STREAM) {
        ordered->stream = &streams->order.default_stream;
    } else if (operation->stream != NO_STREAM) {
        SimulatedStream *stream = handle_find(&streams->handles, HANDLE_STREAM, operation->stream, error);
        if (!stream) return false;
        ordered->stream = &stream->ordered;
    }
    if (operation->event || operation->kind == OPERATION_RECORD || operation->kind == OPERATION_STREAM_WAIT) {
        SimulatedEvent *event = handle_find(&streams->handles, HANDLE_EVENT, operation->event, error);
        if (!event) return false;
        ordered->event = &event->progress;
    }
    return true;
}

// Nothing can run beside a script's work on the default stream, which is nearly all of its work.
static bool stands_alone(const Operation *operation) {
    return operation->stream == DEFAULT_STREAM && !operation->is_programs;
}

static bool run(const Streams *streams, const Operation *operation, LaunchReport *report, Error *error) {
    bool is_backends = operation_is_work(operation) || operation_is_about_host_memory(operation);
    return !is_backends || streams->backend->ops->submit(streams->backend, operation, report, error);
}

static void note_weakened_check(LaunchReport *report) {
    if (!report->note)
        report->note = "so much work was queued without a wait that the check for races between streams left some out";
}

// `may_tell_host` is as for races_check.
static bool run_checked(Streams *streams, Operation *operation, const OrderedOperation *ordered, LaunchReport *report,
                        bool *may_tell_host, Error *error) {
    Footprint footprint = {0};
    RaceCheck check = {.operation = operation,
                       .footprint = &footprint,
                       .stream = ordered->stream ? ordered->stream->label : (StreamLabel){0},
                       .order = &streams->order,
                       .pending = &streams->pending,
                       .inventory = streams->inventory,
                       .backend = streams->backend};
    streams->pending.byte_limit = streams->observation.shadow_limit;
    operation->options.footprint = &footprint;
    bool is_done = run(streams, operation, report, error) &&
                   (races_check(&check, report, may_tell_host) || fail_out_of_memory(error));
    operation->options.footprint = NULL;
    if (footprint.is_incomplete || streams->pending.has_lost_marks) note_weakened_check(report);
    streams->pending.has_lost_marks = false;
    footprint_free(&footprint);
    return is_done;
}

static bool tell_guards(Pending *pending, LaunchReport *report) {
    size_t count = pending->guard_changes.count;
    bool has_lost_guards = pending->has_lost_guards;
    pending->guard_changes.count = 0;
    pending->has_lost_guards = false;
    if (count == 0) return !has_lost_guards;
    report->guards = (Guard *)arena_copy(&report->arena, pending->guard_changes.items, count * sizeof(Guard));
    report->guard_count = report->guards ? count : 0;
    return report->guards && !has_lost_guards;
}

// The rest of a graph was queued before the host could hear of any of it, and can still race with that.
static void forget_what_host_may_know(Streams *streams, const OrderedStream *stream, bool may_know) {
    if (stream && stream->label.kind == STREAM_GRAPH_BRANCH) {
        if (may_know) clock_join(&streams->told_in_graph, &streams->order.before);
        streams->has_told_in_graph |= may_know;
        return;
    }
    if (may_know) pending_forget(&streams->pending, &streams->order.before);
    if (!streams->has_told_in_graph) return;
    pending_forget(&streams->pending, &streams->told_in_graph);
    clock_reset(&streams->told_in_graph);
    streams->has_told_in_graph = false;
}

// `workload` is as for schedule_place.
static bool perform_in_order(Streams *streams, Operation *operation, const OrderedOperation *ordered,
                             const Workload *workload, LaunchReport *report, Error *error) {
    Order *order = &streams->order;
    order_begin(order, ordered);
    report->is_unfinished = operation->kind == OPERATION_QUERY && !order_is_finished(order, ordered);
    if (report->is_unfinished) return true;

    bool may_tell_host = operation->kind == OPERATION_CALLBACK;
    bool is_checked = streams->observation.checks != CHECKS_MEMORY && !stands_alone(operation) && !may_tell_host;
    if (!(is_checked ? run_checked(streams, operation, ordered, report, &may_tell_host, error)
                     : run(streams, operation, report, error)))
        return false;

    report->times =
        schedule_place(&streams->schedule, &streams->front->properties.performance, order, ordered, workload);
    OperationOrder *told = &report->order;
    told->moment =
        (StreamPoint){.stream = ordered->stream ? ordered->stream->label.name : 0, .position = order->position};
    bool has_told = !operation->options.order || clock_copy(&order->before, &report->arena, &told->before);
    order_end(order, ordered);
    has_told = has_told && (!operation->options.order || clock_copy(&order->host, &report->arena, &told->host));

    forget_what_host_may_know(streams, ordered->stream, may_tell_host || stands_alone(operation));
    if (operation->waits != HOST_GOES_ON) pending_forget(&streams->pending, &order->host);
    return (tell_guards(&streams->pending, report) && has_told) || fail_out_of_memory(error);
}

static MemoryKind memory_of(const Streams *streams, const Operation *operation, const Endpoint *end) {
    if (operation->is_programs || end->is_callers) return end->memory;
    const KnownMemory *known = inventory_find(streams->inventory, end->address);
    return known ? known->kind : MEMORY_DEVICE;
}

static bool perform_timed(Streams *streams, Operation *operation, const OrderedOperation *ordered, LaunchReport *report,
                          Error *error) {
    Workload workload = {.to = memory_of(streams, operation, &operation->to),
                         .from = memory_of(streams, operation, &operation->from)};
    Text note = {0};
    bool is_done = true;
    if (operation->kind == OPERATION_ROUTINE) {
        double share = operation->routine.busy_sms / (double)streams->front->properties.multiProcessorCount;
        workload.milliseconds = (double)operation->routine.nanoseconds / NANOSECONDS_PER_MILLISECOND;
        workload.gpu_share = share < 1 ? share : 1;
    }
    if (operation->kind == OPERATION_LAUNCH) {
        is_done = forecasts_find(&streams->forecasts, streams->front, operation, streams->schedule.is_cold, &workload,
                                 &note, error);
        streams->schedule.is_cold = false;
    }
    is_done = is_done && perform_in_order(streams, operation, ordered, &workload, report, error);
    if (is_done && note.length > 0 && !report->note) report->note = arena_string(&report->arena, text_string(&note));
    text_free(&note);
    return is_done;
}

bool streams_perform(Streams *streams, Operation *operation, LaunchReport *report, Error *error) {
    OrderedOperation ordered;
    if (!resolve(streams, operation, &ordered, error)) return false;
    if (operation->role == ROLE_BOOKKEEPING || operation->options.roll_back)
        return run(streams, operation, report, error);
    forecasts_note(&streams->forecasts, operation);
    bool is_timed = schedule_begin(&streams->schedule, operation);
    if (operation->kind == OPERATION_GRAPH) return graphs_replay(streams, operation, is_timed, report, error);
    if (is_timed) return perform_timed(streams, operation, &ordered, report, error);
    return perform_in_order(streams, operation, &ordered, NULL, report, error);
}

void streams_free(Streams *streams) {
    for (size_t i = 0; i < streams->handles.entries.count; i++) {
        // Each of these ignores a handle of another kind.
        DeviceHandle handle = handle_at(&streams->handles, i);
        graphs_destroy(streams, handle);
        streams_destroy_stream(streams, handle);
        streams_destroy_event(streams, handle);
    }
    array_free(&streams->handles.entries);
    pending_free(&streams->pending);
    clock_free(&streams->told_in_graph);
    forecasts_clear(&streams->forecasts);
    order_free(&streams->order);
}
