#include "core/recording/recorder.h"

#include "base/clock.h"
#include "core/recording/state.h"

static bool is_recording(const Recorder *recorder) {
    return recorder->recording && recorder->recording->pauses == 0;
}

static uint32_t stream_number(Recorder *recorder, DeviceHandle stream) {
    if (stream == DEFAULT_STREAM) return 0;
    for (size_t i = 0; i < recorder->streams.count; i++)
        if (recorder->streams.items[i] == stream) return (uint32_t)i + 1;
    if (!array_push(&recorder->streams, stream)) recorder->recording->has_run_out_of_memory = true;
    return (uint32_t)recorder->streams.count;
}

// A new event, recorded on the stream; or 0. What fails here fails again in the user's own call, which reports it.
static DeviceHandle mark_time(const Recorder *recorder, DeviceHandle stream) {
    Device *device = recorder->device;
    Error error;
    Operation record = {.kind = OPERATION_RECORD, .stream = stream};
    if (!device->ops->create_event(device, &record.event, &error)) return 0;
    if (device_submit(device, &record, &error)) return record.event;
    device->ops->destroy_event(device, record.event);
    return 0;
}

static void begin_step(Recorder *recorder, Step step, DeviceHandle stream) {
    Recording *recording = recorder->recording;
    if (recorder->only_replays || recorder->is_in_graph) return;
    bool keeps_time = recorder->device->capabilities.keeps_time;
    step.device = recorder->spec;
    step.stream = recording->step_count < MOST_STEPS ? stream_number(recorder, stream) : 0;
    if (!keeps_time) {
        recorder->predicted_step = recording_join_step(recording, &step);
        if (!recorder->predicted_step && recording_add_step(recording, step))
            recorder->predicted_step = &recording->steps[recording->step_count - 1];
        return;
    }
    if (!recording_add_step(recording, step)) return;
    StepEvents events = {.step = recording->step_count - 1, .start = mark_time(recorder, stream)};
    recorder->is_step_open = events.start && array_push(&recorder->events, events);
}

// Called whenever the device is idle, so that the times so far outlast its loss. They count from its first step.
static void read_times(Recorder *recorder) {
    Device *device = recorder->device;
    Error error;
    for (size_t i = 0; recorder->recording && i < recorder->events.count; i++) {
        const StepEvents *events = &recorder->events.items[i];
        Step *step = &recorder->recording->steps[events->step];
        Operation wait = {.kind = OPERATION_WAIT, .waits = HOST_WAITS, .stream = NO_STREAM, .event = events->end};
        if (!events->end || !device_submit(device, &wait, &error)) continue;
        if (!recorder->origin) recorder->origin = events->start;
        step->has_times =
            device->ops->elapsed(device, recorder->origin, events->start, &step->start_milliseconds, &error) &&
            device->ops->elapsed(device, events->start, events->end, &step->milliseconds, &error);
    }
    recorder->events.count = 0;
}

// A step that others have joined lasts until the last of them ends.
static void take_predicted_times(Step *step, OperationTimes times) {
    if (!step->has_times) step->start_milliseconds = (double)times.start / NANOSECONDS_PER_MILLISECOND;
    step->milliseconds = (double)times.end / NANOSECONDS_PER_MILLISECOND - step->start_milliseconds;
    step->has_times = true;
}

static bool is_on_host(const Recorder *recorder, const Endpoint *end) {
    const Allocation *allocation = end->is_callers ? NULL : allocation_find(recorder->mirror, end->address);
    return end->is_callers || (allocation && allocation->kind == MEMORY_PINNED);
}

static Step transfer_step(const Recorder *recorder, const Operation *operation) {
    Step step = {.kind = STEP_FILL, .bytes = operation->bytes, .study = NO_STUDY};
    if (operation->kind == OPERATION_COPY) {
        bool is_to_host =
            operation->to.is_callers || (!operation->from.is_callers && is_on_host(recorder, &operation->to));
        bool is_from_host = !operation->to.is_callers && is_on_host(recorder, &operation->from);
        step.kind = is_to_host ? STEP_TO_HOST : STEP_TO_DEVICE;
        if (is_to_host == is_from_host) step.kind = STEP_COPY;
    }
    DeviceAddress address = step.kind == STEP_TO_HOST ? operation->from.address : operation->to.address;
    const Allocation *allocation = allocation_find(recorder->mirror, address);
    if (allocation) step.label = allocation->name ? allocation->name : allocation->origin;
    return step;
}

// `study` may be NULL.
static void begin_launch(Recorder *recorder, const KnownLaunch *launch, Study *study) {
    Recording *recording = recorder->recording;
    const LaunchRequest *request = launch->request;
    Step step = {.kind = STEP_LAUNCH, .label = launch->info->name, .grid = request->grid, .block = request->block};
    step.study = study ? (int)(study - recording->studies) : NO_STUDY;
    recording->launches++;
    if (study)
        study->launches++;
    else
        recording->launches_not_studied++;
    begin_step(recorder, step, launch->stream);
}

// Whether the operation in hand runs now, and is to be recorded.
static bool is_wanted(const Recorder *recorder) {
    return is_recording(recorder) && !timeline_backend_is_capturing(recorder->timeline);
}

// A simulator studies the launch as it runs it. A GPU's launch is first replayed on one.
static bool before_launch(Recorder *recorder, Operation *operation, Error *error) {
    KnownLaunch launch;
    if (!mirror_find_launch(recorder, operation, &launch)) return true;
    bool needs_study =
        is_wanted(recorder) && !study_find(recorder->recording, &launch) && study_is_wanted(recorder, &launch);
    if (recorder->device->capabilities.can_observe) {
        operation->options.count |= is_wanted(recorder); // any launch may turn out to have findings
        operation->options.trace |= needs_study;
        study_drop_forecast(recorder);
        return !needs_study || operation->options.sampled_blocks > 0 || study_predict(recorder, operation, error);
    }
    if (needs_study && !study_by_replay(recorder, &launch, error)) return false;
    if (is_wanted(recorder)) begin_launch(recorder, &launch, study_find(recorder->recording, &launch));
    mirror_note_launch(recorder, &launch);
    return true;
}

static bool before(TimelineListener *listener, Operation *operation, Error *error) {
    Recorder *recorder = recorder_of(listener);
    if (is_recording(recorder) && !recorder->only_replays && operation->pacing.clock == CLOCK_AS_BEFORE)
        operation->pacing.clock = CLOCK_FOR_THIS;
    if (operation->kind == OPERATION_LAUNCH) return before_launch(recorder, operation, error);
    if (operation_is_work(operation)) {
        if (!operation->to.is_callers) mirror_note_write(recorder, operation->to.address);
        if (is_wanted(recorder) && operation->role == ROLE_ASKED)
            begin_step(recorder, transfer_step(recorder, operation), operation->stream);
    } else if (operation->kind == OPERATION_GRAPH && is_wanted(recorder)) {
        recorder->recording->graphs_not_studied += recorder->device->capabilities.has_streams;
        begin_step(recorder, (Step){.kind = STEP_GRAPH, .study = NO_STUDY}, operation->stream);
        recorder->is_in_graph = true;
    }
    return true;
}

static bool after(TimelineListener *listener, const Operation *operation, LaunchReport *report, Error *error) {
    (void)error;
    Recorder *recorder = recorder_of(listener);
    if (recorder->is_step_open && report)
        recorder->events.items[recorder->events.count - 1].end = mark_time(recorder, operation->stream);
    recorder->is_step_open = false;
    if (operation->kind == OPERATION_GRAPH) recorder->is_in_graph = false;
    if (!report && !recorder->is_in_graph) recorder->predicted_step = NULL;
    if (!report) return true;

    KnownLaunch launch;
    if (operation->kind == OPERATION_LAUNCH && recorder->device->capabilities.can_observe && is_wanted(recorder) &&
        report->sampled_blocks == 0 && mirror_find_launch(recorder, operation, &launch)) {
        Study *study = study_observed(recorder, &launch, report);
        if (!operation->options.roll_back) begin_launch(recorder, &launch, study);
    }
    if (recorder->predicted_step && !recorder->is_in_graph) {
        take_predicted_times(recorder->predicted_step, report->times);
        recorder->predicted_step = NULL;
    }
    bool is_transfer = operation_is_work(operation) && (operation->to.is_callers || operation->from.is_callers);
    if (is_transfer || operation_waits_for_all(operation)) read_times(recorder);
    return true;
}

static void destroyed_stream(TimelineListener *listener, DeviceHandle stream) {
    Recorder *recorder = recorder_of(listener);
    for (size_t i = 0; i < recorder->streams.count; i++)
        if (recorder->streams.items[i] == stream) recorder->streams.items[i] = 0;
}

void recorder_stop(Recording *recording, bool may_wait) {
    for (size_t i = 0; i < recording->recorders.count; i++) {
        Recorder *recorder = recording->recorders.items[i];
        Error error;
        if (may_wait && recorder->events.count > 0 && !timeline_backend_is_capturing(recorder->timeline))
            device_synchronize(timeline_device(recorder->timeline), &error);
        // The device lives on, and may join another recording.
        study_drop_forecast(recorder);
        recorder->recording = NULL;
        recorder->spec = NULL;
        recorder->predicted_step = NULL;
        recorder->streams.count = recorder->events.count = 0;
        recorder->origin = 0;
        recorder->is_step_open = false;
    }
    recording->recorders.count = 0;
}

// The device gives back the events itself.
static void closed(TimelineListener *listener) {
    Recorder *recorder = recorder_of(listener);
    Recording *recording = recorder->recording;
    for (size_t i = 0; recording && i < recording->recorders.count; i++)
        if (recording->recorders.items[i] == recorder)
            recording->recorders.items[i] = recording->recorders.items[--recording->recorders.count];
    study_drop_forecast(recorder);
    mirror_clear(recorder);
    context_release(recorder->mirror);
    array_free(&recorder->streams);
    array_free(&recorder->events);
    free(recorder);
}

static bool join(Recorder *recorder, Recording *recording, const char *spec, Error *error) {
    const char *kept_spec = recording_keep(recording, spec);
    if (!kept_spec || !array_push(&recording->recorders, recorder)) return fail_out_of_memory(error);
    recorder->recording = recording;
    recorder->spec = kept_spec;
    return true;
}

static Recorder *attach(Recording *recording, const Context *context, const char *spec, Error *error) {
    Context *mirror = context_borrow(context, error);
    if (!mirror) return NULL;
    Recorder *recorder = malloc(sizeof *recorder);
    if (!recorder) {
        context_release(mirror);
        (void)fail_out_of_memory(error);
        return NULL;
    }
    *recorder = (Recorder){.listener = {.before = before,
                                        .after = after,
                                        .allocated = mirror_add_memory,
                                        .released = mirror_remove_memory,
                                        .made_texture = mirror_add_texture,
                                        .destroyed_texture = mirror_remove_texture,
                                        .loaded = mirror_add_module,
                                        .unloaded = mirror_remove_module,
                                        .found_kernel = mirror_add_kernel,
                                        .destroyed_stream = destroyed_stream,
                                        .closed = closed},
                           .timeline = context->timeline,
                           .device = timeline_backend(context->timeline),
                           .mirror = mirror};
    if (recording && !join(recorder, recording, spec, error)) {
        free(recorder);
        context_release(mirror);
        return NULL;
    }
    timeline_listen(context->timeline, &recorder->listener);
    return recorder;
}

bool recorder_attach(Recording *recording, const Context *context, Error *error) {
    return attach(recording, context, context->spec, error) != NULL;
}

bool recorder_resume(Recording *recording, const Context *context, Error *error) {
    Recorder *recorder = recorder_of(timeline_listener(context->timeline, before));
    return !recorder || recorder->recording || recorder->only_replays ||
           join(recorder, recording, context->spec, error);
}

bool recorder_attach_beside(const Context *recorded, const Context *simulator, Error *error) {
    const Recorder *recorder = recorder_of(timeline_listener(recorded->timeline, before));
    if (!recorder || !recorder->recording) return true;
    Recorder *beside = attach(recorder->recording, simulator, recorder->spec, error);
    if (beside) beside->only_replays = true;
    return beside != NULL;
}
