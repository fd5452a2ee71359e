#include "device/remote/protocol.h"

#include "device/remote/remote.h"
#include "device/routine.h"

#include <string.h>

static void put_dim3(Text *text, Dim3 size) {
    wire_put_u32(text, size.x);
    wire_put_u32(text, size.y);
    wire_put_u32(text, size.z);
}

static Dim3 get_dim3(WireReader *reader) {
    Dim3 size;
    size.x = wire_get_u32(reader);
    size.y = wire_get_u32(reader);
    size.z = wire_get_u32(reader);
    return size;
}

static void put_endpoint(Text *text, const Endpoint *end) {
    wire_put_u64(text, end->address);
    wire_put_u32(text, end->memory);
    wire_put_u32(text, end->is_callers);
}

static void get_endpoint(WireReader *reader, Endpoint *end) {
    end->address = wire_get_u64(reader);
    end->memory = (MemoryKind)wire_get_at_most(reader, MEMORY_MANAGED);
    end->is_callers = wire_get_at_most(reader, 1);
}

static void put_launch(Text *text, const Operation *operation) {
    const LaunchRequest *launch = &operation->launch;
    wire_put_u64(text, launch->kernel);
    put_dim3(text, launch->grid);
    put_dim3(text, launch->block);
    put_dim3(text, launch->cluster);
    wire_put_u32(text, launch->shared_bytes);
    wire_put_u32(text, launch->cooperative);
    wire_put_block(text, launch->arguments ? launch->arguments : "", operation->kernel->argument_bytes);
    wire_put_u32(text, operation->options.count);
    wire_put_u32(text, operation->options.roll_back);
    wire_put_u32(text, operation->options.trace);
    wire_put_u32(text, operation->options.sampled_blocks);
    wire_put_u64(text, operation->options.instruction_limit);
}

static void get_launch(WireReader *reader, ReceivedOperation *received) {
    LaunchRequest *launch = &received->operation.launch;
    ObserveOptions *options = &received->operation.options;
    launch->kernel = wire_get_u64(reader);
    launch->grid = get_dim3(reader);
    launch->block = get_dim3(reader);
    launch->cluster = get_dim3(reader);
    launch->shared_bytes = wire_get_u32(reader);
    launch->cooperative = wire_get_at_most(reader, 1);
    launch->arguments = wire_get_block(reader, &received->argument_bytes);
    options->count = wire_get_at_most(reader, 1);
    options->roll_back = wire_get_at_most(reader, 1);
    options->trace = wire_get_at_most(reader, 1);
    options->sampled_blocks = wire_get_at_most(reader, options->roll_back ? UINT32_MAX : 0);
    options->instruction_limit = wire_get_u64(reader);
}

static bool is_upload(const Operation *operation) {
    return operation_carries_bytes(operation) && operation->from.is_callers && !operation->to.is_callers;
}

static void put_memory(Text *text, const Operation *operation) {
    put_endpoint(text, &operation->to);
    put_endpoint(text, &operation->from);
    wire_put_u64(text, operation->bytes);
    if (operation->kind == OPERATION_FILL) wire_put_block(text, operation->pattern, operation->pattern_bytes);
    if (operation->kind == OPERATION_ROUTINE) routine_encode(&operation->routine, text);
    if (is_upload(operation)) wire_put_block(text, operation->from.host, operation->bytes);
}

static bool get_memory(WireReader *reader, Operation *operation) {
    size_t length = 0;
    get_endpoint(reader, &operation->to);
    get_endpoint(reader, &operation->from);
    operation->bytes = wire_get_u64(reader);
    if ((operation->to.is_callers || operation->from.is_callers) && operation->bytes > TRANSFER_BYTES) return false;
    if (operation->kind == OPERATION_FILL) {
        operation->pattern = wire_get_block(reader, &length);
        operation->pattern_bytes = length;
        return length > 0 && operation->bytes % length == 0;
    }
    if (operation->kind == OPERATION_ROUTINE && !routine_decode(reader, operation)) return false;
    if (!is_upload(operation)) return true;
    operation->from.host = (void *)wire_get_block(reader, &length);
    return operation->from.host && length == operation->bytes;
}

static void put_place(Text *text, const Operation *operation) {
    wire_put_string(text, operation->place.file);
    wire_put_u32(text, operation->place.line);
    wire_put_block(text, operation->place.text, operation->place.text_length);
    wire_put_u32(text, operation->stack_depth);
    for (uint32_t i = 0; i < operation->stack_depth; i++)
        wire_put_u64(text, operation->stack[i]);
}

static bool get_place(WireReader *reader, ReceivedOperation *received) {
    enum { LONGEST_STRING = 4096 };
    Operation *operation = &received->operation;
    SourceLine *place = &operation->place;
    size_t length = 0;
    place->file = wire_get_string(reader);
    place->line = wire_get_u32(reader);
    place->text = wire_get_block(reader, &length);
    place->text_length = (uint32_t)length;
    operation->stack = received->stack;
    operation->stack_depth = wire_get_at_most(reader, MOST_STACK_DEPTH);
    for (uint32_t i = 0; i < operation->stack_depth; i++)
        received->stack[i] = wire_get_u64(reader);
    return place->file ? strlen(place->file) <= LONGEST_STRING && length <= LONGEST_STRING : !place->text;
}

void protocol_put_operation(Text *text, const Operation *operation) {
    wire_put_u32(text, operation->role);
    wire_put_u32(text, operation->waits);
    wire_put_u32(text, operation->is_programs);
    wire_put_u32(text, operation->continues);
    wire_put_u32(text, operation->options.order);
    wire_put_u32(text, operation->pacing.clock);
    wire_put_u32(text, operation->pacing.is_in_graph);
    wire_put_u32(text, operation->pacing.follows_reading);
    wire_put_u64(text, operation->pacing.host_work);
    wire_put_u64(text, operation->stream);
    wire_put_u64(text, operation->event);
    wire_put_u64(text, operation->graph);
    put_place(text, operation);
    (operation->kind == OPERATION_LAUNCH ? put_launch : put_memory)(text, operation);
}

// So that no work can hide from the listeners, and no device is asked for what it has no meaning for.
static bool fields_fit_kind(const Operation *operation) {
    OperationKind kind = operation->kind;
    bool moves_bytes = operation_carries_bytes(operation) || kind == OPERATION_FILL;
    bool only_orders = kind == OPERATION_RECORD || kind == OPERATION_STREAM_WAIT || kind == OPERATION_WAIT;
    bool is_hosts = kind == OPERATION_HOST_READ || kind == OPERATION_HOST_WRITE;
    const Endpoint *host_end = kind == OPERATION_HOST_READ ? &operation->from : &operation->to;
    bool may_lack_stream = kind == OPERATION_ALLOCATE || kind == OPERATION_FREE || kind == OPERATION_WAIT ||
                           kind == OPERATION_QUERY || is_hosts;
    if (operation_is_about_host_memory(operation))
        return operation->role == ROLE_BOOKKEEPING && operation->stream == DEFAULT_STREAM && !operation->to.is_callers;
    if (operation->role == ROLE_BOOKKEEPING && kind != OPERATION_COPY) return false;
    if (operation->role == ROLE_IMPLIED && !only_orders) return false;
    if (operation->continues && !moves_bytes) return false;
    if (is_hosts && (!host_end->is_callers || operation->stream != NO_STREAM)) return false;
    if (kind == OPERATION_LAUNCH && !operation->launch.arguments) return false;
    return operation->stream != NO_STREAM || may_lack_stream;
}

bool protocol_get_operation(WireReader *reader, uint64_t kind, ReceivedOperation *received) {
    if (kind >= OPERATION_KIND_COUNT) return false;
    Operation *operation = &received->operation;
    *operation = (Operation){.kind = (OperationKind)kind};
    operation->role = (OperationRole)wire_get_at_most(reader, ROLE_BOOKKEEPING);
    operation->waits = (HostWait)wire_get_at_most(reader, HOST_WAITS);
    operation->is_programs = wire_get_at_most(reader, 1);
    operation->continues = wire_get_at_most(reader, 1);
    operation->options.order = wire_get_at_most(reader, 1);
    operation->pacing.clock = (ClockUse)wire_get_at_most(reader, CLOCK_STOP);
    operation->pacing.is_in_graph = wire_get_at_most(reader, 1);
    operation->pacing.follows_reading = wire_get_at_most(reader, 1);
    operation->pacing.host_work = wire_get_u64(reader);
    operation->stream = wire_get_u64(reader);
    operation->event = wire_get_u64(reader);
    operation->graph = wire_get_u64(reader);
    if (!get_place(reader, received)) return false;
    if (kind == OPERATION_LAUNCH)
        get_launch(reader, received);
    else if (!get_memory(reader, operation))
        return false;
    return wire_finished(reader) && fields_fit_kind(operation);
}

// Reads a report's parts into its arena.
typedef struct {
    WireReader *wire;
    Arena *arena;
} ReportReader;

static bool run_out_of_memory(WireReader *wire) {
    wire->failed = wire->out_of_memory = true;
    return false;
}

static const char *get_optional_string(ReportReader reader) {
    const char *string = wire_get_string(reader.wire);
    const char *copy = string ? arena_string(reader.arena, string) : NULL;
    if (string && !copy) run_out_of_memory(reader.wire);
    return copy;
}

static const char *get_string(ReportReader reader) {
    const char *string = get_optional_string(reader);
    return string ? string : "";
}

static void put_site(Text *text, const FindingSite *site) {
    wire_put_string(text, site->file);
    wire_put_u32(text, site->line);
    put_dim3(text, site->block);
    put_dim3(text, site->thread);
    wire_put_string(text, site->access);
}

static void get_site(ReportReader reader, FindingSite *site) {
    site->file = get_string(reader);
    site->line = wire_get_u32(reader.wire);
    site->block = get_dim3(reader.wire);
    site->thread = get_dim3(reader.wire);
    site->access = get_optional_string(reader);
}

static void put_finding(Text *text, const Finding *finding) {
    wire_put_u32(text, finding->kind);
    wire_put_string(text, finding->message);
    wire_put_string(text, finding->kernel);
    put_site(text, &finding->site);
    wire_put_string(text, finding->buffer);
    wire_put_u32(text, finding->has_index);
    wire_put_u64(text, (uint64_t)finding->index);
    wire_put_u32(text, finding->has_other);
    if (finding->has_other) put_site(text, &finding->other);
    wire_put_u64(text, finding->count);
}

static void get_finding(ReportReader reader, Finding *finding) {
    finding->kind = (FindingKind)wire_get_at_most(reader.wire, FINDING_KIND_COUNT - 1);
    finding->message = get_string(reader);
    finding->kernel = get_optional_string(reader);
    get_site(reader, &finding->site);
    finding->buffer = get_optional_string(reader);
    finding->has_index = wire_get_at_most(reader.wire, 1);
    finding->index = (int64_t)wire_get_u64(reader.wire);
    finding->has_other = wire_get_at_most(reader.wire, 1);
    if (finding->has_other) get_site(reader, &finding->other);
    finding->count = wire_get_u64(reader.wire);
}

static void put_counters(Text *text, const Counters *counters) {
#define PUT_COUNTER(name) wire_put_u64(text, counters->name);
    COUNTERS(PUT_COUNTER)
#undef PUT_COUNTER
}

static void get_counters(WireReader *reader, Counters *counters) {
#define GET_COUNTER(name) counters->name = wire_get_u64(reader);
    COUNTERS(GET_COUNTER)
#undef GET_COUNTER
}

static void put_clock(Text *text, const VectorClock *clock) {
    wire_put_u64(text, clock->all);
    wire_put_u64(text, clock->blocking);
    wire_put_block(text, clock->entries.items, clock->entries.count * sizeof(StreamPoint));
}

// A copy of the items in the arena, or NULL if there are none.
static void *get_items(ReportReader reader, size_t item_bytes, size_t *count) {
    size_t length = 0;
    const void *bytes = wire_get_block(reader.wire, &length);
    void *items = length > 0 ? arena_copy(reader.arena, bytes, length) : NULL;
    if (length > 0 && !items) run_out_of_memory(reader.wire);
    *count = items ? length / item_bytes : 0;
    return items;
}

static void get_clock(ReportReader reader, VectorClock *clock) {
    clock->all = wire_get_u64(reader.wire);
    clock->blocking = wire_get_u64(reader.wire);
    clock->entries.items = get_items(reader, sizeof(StreamPoint), &clock->entries.count);
}

static void put_timelines_part(Text *text, const LaunchReport *report) {
    wire_put_u32(text, report->is_unfinished);
    wire_put_u64(text, report->order.moment.stream);
    wire_put_u64(text, report->order.moment.position);
    put_clock(text, &report->order.before);
    put_clock(text, &report->order.host);
    wire_put_u64(text, report->times.start);
    wire_put_u64(text, report->times.end);
    wire_put_u64(text, report->times.call);
    wire_put_u64(text, report->guard_count);
    for (size_t i = 0; i < report->guard_count; i++) {
        wire_put_u64(text, report->guards[i].address);
        wire_put_u64(text, report->guards[i].bytes);
        wire_put_u32(text, report->guards[i].level);
    }
}

static void get_timelines_part(ReportReader reader, LaunchReport *report) {
    report->is_unfinished = wire_get_at_most(reader.wire, 1);
    report->order.moment.stream = wire_get_u64(reader.wire);
    report->order.moment.position = wire_get_u64(reader.wire);
    get_clock(reader, &report->order.before);
    get_clock(reader, &report->order.host);
    report->times.start = wire_get_u64(reader.wire);
    report->times.end = wire_get_u64(reader.wire);
    report->times.call = wire_get_u64(reader.wire);
    size_t count = wire_get_count(reader.wire, 2 * sizeof(uint64_t));
    if (count > 0 && !(report->guards = arena_allocate(reader.arena, count, sizeof(Guard))))
        run_out_of_memory(reader.wire);
    for (; report->guards && report->guard_count < count; report->guard_count++) {
        Guard *guard = &report->guards[report->guard_count];
        guard->address = wire_get_u64(reader.wire);
        guard->bytes = wire_get_u64(reader.wire);
        guard->level = (GuardLevel)wire_get_at_most(reader.wire, GUARD_ALL);
    }
}

static void put_gaps(Text *text, const Gaps *gaps) {
    wire_put_block(text, gaps->items, gaps->count * sizeof(Gap));
    wire_put_u64(text, gaps->element_size);
    wire_put_string(text, gaps->advice);
}

static void get_gaps(ReportReader reader, Gaps *gaps) {
    gaps->items = get_items(reader, sizeof(Gap), &gaps->count);
    gaps->element_size = wire_get_u64(reader.wire);
    gaps->advice = get_optional_string(reader);
}

void protocol_put_report(Text *text, const LaunchReport *report) {
    wire_put_u32(text, report->stopped);
    wire_put_u32(text, report->sampled_blocks);
    wire_put_string(text, report->note);
    wire_put_block(text, report->trace, report->trace_bytes);
    put_counters(text, &report->totals);
    put_timelines_part(text, report);
    put_gaps(text, &report->gaps);
    wire_put_u64(text, report->finding_count);
    for (size_t i = 0; i < report->finding_count; i++)
        put_finding(text, &report->findings[i]);
    wire_put_u64(text, report->line_count);
    for (size_t i = 0; i < report->line_count; i++) {
        wire_put_string(text, report->lines[i].file);
        wire_put_u32(text, report->lines[i].line);
        wire_put_string(text, report->lines[i].source);
        put_counters(text, &report->lines[i].counters);
    }
}

bool protocol_get_report(WireReader *wire, LaunchReport *report) {
    enum { FEWEST_FINDING_BYTES = 2 * sizeof(Dim3) };
    ReportReader reader = {wire, &report->arena};
    report->stopped = wire_get_at_most(wire, 1);
    report->sampled_blocks = wire_get_u32(wire);
    report->note = get_optional_string(reader);
    report->trace = get_items(reader, 1, &report->trace_bytes);
    get_counters(wire, &report->totals);
    get_timelines_part(reader, report);
    get_gaps(reader, &report->gaps);

    size_t count = wire_get_count(wire, FEWEST_FINDING_BYTES);
    report->findings = arena_allocate(&report->arena, count, sizeof(Finding));
    if (!report->findings) return run_out_of_memory(wire);
    for (; report->finding_count < count; report->finding_count++)
        get_finding(reader, &report->findings[report->finding_count]);

    count = wire_get_count(wire, sizeof(Counters));
    report->lines = arena_allocate(&report->arena, count, sizeof(LineCounters));
    if (!report->lines) return run_out_of_memory(wire);
    for (; report->line_count < count; report->line_count++) {
        LineCounters *line = &report->lines[report->line_count];
        line->file = get_string(reader);
        line->line = wire_get_u32(wire);
        line->source = get_optional_string(reader);
        get_counters(wire, &line->counters);
    }
    return wire_finished(wire);
}

bool launch_report_copy(const LaunchReport *report, LaunchReport *copy) {
    Text bytes = {0};
    protocol_put_report(&bytes, report);
    WireReader reader = wire_reader(bytes.bytes, bytes.length);
    bool copied = !bytes.failed && protocol_get_report(&reader, copy);
    text_free(&bytes);
    return copied;
}
