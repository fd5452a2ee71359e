#include "host/serve/service.h"

#include "base/clock.h"
#include "device/routine.h"
#include "host/serve/discards.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static HostPlace place_of(const ProgramImage *image, uint64_t address) {
    const CodeLine *line = program_image_line(image, address);
    return line ? (HostPlace){&image->module.sources[line->source], line->line} : (HostPlace){0};
}

// The innermost line of the user's own.
static HostPlace place_in_stack(const ProgramImage *image, const uint64_t *stack, size_t depth) {
    HostPlace place = {0};
    for (size_t i = 0; i < depth && i < MOST_STACK_DEPTH && !place.file; i++)
        place = place_of(image, stack[i]);
    return place;
}

static HostPlace read_stack(const ProgramService *service, WireReader *message) {
    uint64_t stack[MOST_STACK_DEPTH];
    size_t depth = wire_get_at_most(message, MOST_STACK_DEPTH);
    for (size_t i = 0; i < depth; i++)
        stack[i] = wire_get_u64(message);
    return place_in_stack(service->run->image, stack, depth);
}

static bool stops_a_kernel(FindingKind kind) {
    return kind != FINDING_RACE && kind != FINDING_UNINITIALIZED && kind != FINDING_DIVISION_BY_ZERO &&
           kind != FINDING_STALE_READ && !is_warning(kind);
}

// A long launch shows its own progress, but many short ones would show none. These lines stay, since the program may
// print between any two launches.
static void consider_progress(ProgramService *service) {
    service->simulated_seconds += clock_seconds() - service->queued_at;
    double seconds = service->simulated_seconds;
    uint64_t count = service->outcome->log.launch_count;
    if (count == 1 || seconds < service->run->quiet_seconds || seconds < 2 * service->seconds_when_told) return;
    service->seconds_when_told = seconds;
    Text line = {0};
    text_format(&line, "note: still simulating: %" PRIu64 " launches in %.0f s, or %.3g ms each", count, seconds,
                seconds * MILLISECONDS_PER_SECOND / (double)count);
    text_format(&line, " (try %sfewer iterations)", service->checks == CHECKS_ALL ? "--checks sampled, or " : "");
    service->run->tell(text_string(&line));
    text_free(&line);
}

static bool can_observe(const ProgramService *service) {
    return timeline_backend(service->timeline)->capabilities.can_observe;
}

static bool before(TimelineListener *listener, Operation *operation, Error *error) {
    (void)error;
    ProgramService *service = (ProgramService *)listener;
    if (!operation->is_programs || !can_observe(service)) return true;
    service->place = place_in_stack(service->run->image, operation->stack, operation->stack_depth);
    service->queued_at = clock_seconds();
    operation->place = host_place_line(service->place);
    operation->stack_depth = 0;
    operation->options.count |= service->run->count;
    operation->options.order = service->run->count && program_log_lists_more(&service->outcome->log);
    return true;
}

// The program itself learns only of a fault, as on a GPU.
static bool after(TimelineListener *listener, const Operation *operation, LaunchReport *report, Error *error) {
    ProgramService *service = (ProgramService *)listener;
    if (!report || !operation->is_programs) return true;
    program_log_operation(&service->outcome->log, service->timeline, operation, report, service->place);
    if (operation->kind == OPERATION_LAUNCH && can_observe(service) && service->run->quiet_seconds > 0)
        consider_progress(service);
    for (size_t i = 0; report->stopped && i < report->finding_count; i++) {
        FindingKind kind = report->findings[i].kind;
        if (stops_a_kernel(kind))
            return fail_because(error, ERROR_FINDINGS, finding_cause(kind), "%s", finding_kind_names[kind]);
    }
    *report = (LaunchReport){.arena = report->arena,
                             .is_unfinished = report->is_unfinished,
                             .gaps = report->gaps,
                             .guards = report->guards,
                             .guard_count = report->guard_count,
                             .times = report->times};
    return true;
}

void program_service_listen(ProgramService *service, Timeline *timeline) {
    service->listener = (TimelineListener){.before = before, .after = after};
    service->timeline = timeline;
    timeline_listen(timeline, &service->listener);
}

void program_service_stop_listening(ProgramService *service) {
    if (service->timeline) timeline_stop_listening(service->timeline, &service->listener);
    service->timeline = NULL;
}

// NULL unless the block is one of the call's in host memory.
static const Loan *host_loan(const ProgramService *service, uint32_t block) {
    const HostCall *call = service->run->call;
    size_t index = (size_t)block - HOST_FIRST_BUFFER_BLOCK;
    return call && index < call->loans.count && call->loans.items[index].host ? &call->loans.items[index] : NULL;
}

// Each of these is false if the message is malformed.

static bool fetch(const ProgramService *service, WireReader *message, Text *reply) {
    uint32_t block = wire_get_u32(message);
    uint64_t offset = wire_get_u64(message);
    const Loan *loan = host_loan(service, block);
    const ProgramImage *image = service->run->image;
    const char *bytes = loan ? loan->host + loan->start : image->encoded_module;
    uint64_t length = loan ? loan->end - loan->start : image->encoded_module_bytes;
    if (block == HOST_VARIABLES_BLOCK) {
        bytes = image->variables;
        length = image->variable_bytes;
    }
    if ((!loan && block >= HOST_FIRST_BUFFER_BLOCK) || offset > length) return false;
    if (offset == length) return true; // an empty block has no address
    text_append_bytes(reply, bytes + offset, length - offset < HOST_CHUNK_BYTES ? length - offset : HOST_CHUNK_BYTES);
    return true;
}

static bool store(const ProgramService *service, WireReader *message) {
    const Loan *loan = host_loan(service, wire_get_u32(message));
    uint64_t offset = wire_get_u64(message);
    size_t length = 0;
    const void *bytes = wire_get_block(message, &length);
    if (!loan || !loan->is_writable || !bytes) return false;
    if (offset > loan->end - loan->start || length > loan->end - loan->start - offset) return false;
    memcpy(loan->host + loan->start + offset, bytes, length);
    return true;
}

static bool locate(const ProgramService *service, WireReader *message, Text *reply) {
    HostPlace place = read_stack(service, message);
    Text name = {0};
    Text line = {0};
    if (place.file) text_format(&name, "%s:%u", place.file->shown, place.line);
    SourceLine quoted = host_place_line(place);
    if (quoted.text) text_append_bytes(&line, quoted.text, quoted.text_length);
    wire_put_string(reply, name.bytes);
    wire_put_string(reply, line.bytes);
    text_free(&name);
    text_free(&line);
    return true;
}

// A call may fail in a loop, and reading the source takes a while.
static bool is_discarded(ProgramService *service, HostPlace place) {
    if (place.file != service->failed_at.file || place.line != service->failed_at.line)
        service->discards_failure = line_discards_results(place);
    service->failed_at = place;
    return service->discards_failure;
}

static bool take_mistake(ProgramService *service, WireReader *message, HostMessage kind) {
    HostMistake mistake = {.kind = (FindingKind)wire_get_at_most(message, FINDING_KIND_COUNT - 1),
                           .program = service->run->image->module.name};
    mistake.place = read_stack(service, message);
    mistake.headline = wire_get_string(message);
    mistake.explanation = wire_get_string(message);
    if (!is_hosts_to_report(mistake.kind) || !mistake.headline || !mistake.explanation) return false;
    if (mistake.kind == FINDING_UNSYNCHRONIZED && service->checks == CHECKS_MEMORY) return true;
    // After another mistake, results that were never written are most likely its consequence.
    ProgramLog *log = &service->outcome->log;
    if (mistake.kind == FINDING_UNINITIALIZED && program_log_has_erred(log)) return true;
    if (kind == HOST_CALL_FAILED && !is_discarded(service, mistake.place)) return true;
    (kind == HOST_MISTAKE ? program_log_mistake : program_log_failure)(log, &mistake);
    return true;
}

// The words are ours, since the finding says that the fault is not the program's.
static bool take_lack(ProgramService *service, WireReader *message) {
    static const char *const explanations[LACKED_COUNT] = {
        [LACKED_GRAPH_MEMORY] = "lunawarp's CUDA runtime cannot capture cudaMallocAsync or cudaFreeAsync in a graph; "
                                "allocate before the capture",
        [LACKED_TEXEL_FORMAT] = "lunawarp's CUDA runtime has only ordinary arrays of integers, halves and floats: none "
                                "that is sparse, compressed, planar or of a normalized kind",
        [LACKED_RESOURCE_VIEWS] = "lunawarp's CUDA runtime cannot make a texture through a cudaResourceViewDesc",
    };
    HostMistake lack = {.kind = FINDING_UNSUPPORTED,
                        .program = service->run->image->module.name,
                        .headline = "unsupported feature",
                        .place = read_stack(service, message)};
    lack.explanation = explanations[wire_get_at_most(message, LACKED_COUNT - 1)];
    program_log_mistake(&service->outcome->log, &lack);
    return true;
}

static bool take_lacked_call(ProgramService *service, WireReader *message) {
    static const char *const forms[LACKED_FORM_COUNT] = {
        [LACKED_WHOLLY] = "",
        [LACKED_FOR_TYPES] = " for complex numbers or floats of fewer than 16 bits",
        [LACKED_FOR_OPTIONS] = " with these attributes",
    };
    HostMistake lack = {.kind = FINDING_UNSUPPORTED,
                        .program = service->run->image->module.name,
                        .headline = "unsupported call",
                        .place = read_stack(service, message)};
    const char *name = wire_get_string(message);
    if (!name || !is_function_name(name)) return false;
    char explanation[ERROR_MESSAGE_CAPACITY];
    snprintf(explanation, sizeof explanation,
             "lunawarp has no stand-in for %s%s, so the program was stopped here\n  It runs only on a GPU, as a whole "
             "program outside the sandbox.",
             name, forms[wire_get_at_most(message, LACKED_FORM_COUNT - 1)]);
    lack.explanation = explanation;
    program_log_mistake(&service->outcome->log, &lack);
    return true;
}

static bool take_note(ProgramService *service, WireReader *message) {
    HostPlace place = read_stack(service, message);
    const char *text = wire_get_string(message);
    if (text) program_log_note(&service->outcome->log, place, text);
    return text != NULL;
}

static bool start(ProgramService *service, Text *reply) {
    if (service->started_at > 0) return false;
    text_append_bytes(reply, service->description.bytes, service->description.length);
    service->started_at = clock_seconds();
    return true;
}

static bool take_result(ProgramService *service, WireReader *message) {
    const HostCall *call = service->run->call;
    size_t length = 0;
    const void *bytes = wire_get_block(message, &length);
    if (!call || !bytes || service->started_at == 0 || length != call->function->result.type.size) return false;
    memcpy(call->arguments + call->function->result.offset, bytes, length);
    service->outcome->has_returned = true;
    return true;
}

static bool answer(ProgramService *service, WireReader *message, Text *reply) {
    HostMessage kind = (HostMessage)wire_get_at_most(message, HOST_MESSAGE_COUNT - 1);
    switch (kind) {
    case HOST_FETCH:
        return fetch(service, message, reply);
    case HOST_STORE:
        return store(service, message);
    case HOST_LOCATE:
        return locate(service, message, reply);
    case HOST_MISTAKE:
    case HOST_LAUNCH_FAILED:
    case HOST_CALL_FAILED:
        return take_mistake(service, message, kind);
    case HOST_ERRORS_CHECKED:
        program_log_errors_checked(&service->outcome->log);
        return true;
    case HOST_LACKS:
        return take_lack(service, message);
    case HOST_LACKS_CALL:
        return take_lacked_call(service, message);
    case HOST_NOTE:
        return take_note(service, message);
    case HOST_LEAKED:
        service->outcome->leaked_bytes = wire_get_u64(message);
        return true;
    case HOST_STARTING:
        return start(service, reply);
    case HOST_HAS_NO_MAIN:
        service->lacks_main = true;
        return !service->run->call;
    case HOST_RETURNED:
        return take_result(service, message);
    default:
        return false;
    }
}

bool program_service_message(void *user, WireReader *message, Text *reply, Error *error) {
    ProgramService *service = user;
    if (answer(service, message, reply) && wire_finished(message)) return true;
    error_set(error, ERROR_INVALID, "the program sent a malformed message to lunawarp, and was stopped");
    service->outcome->was_stopped = true;
    service->outcome->why_stopped = *error;
    process_signal(service->process, SIGKILL);
    return false;
}

static const char *signal_name(int number) {
    static const char *const names[] = {
        [SIGSEGV] = "SIGSEGV", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGILL] = "SIGILL", [SIGABRT] = "SIGABRT",
        [SIGTRAP] = "SIGTRAP", [SIGKILL] = "SIGKILL", [SIGTERM] = "SIGTERM", [SIGINT] = "SIGINT", [SIGSYS] = "SIGSYS",
    };
    return (size_t)number < LENGTH_OF(names) && names[number] ? names[number] : "a signal";
}

void program_service_crashed(ProgramService *service, CrashRecord *record) {
    const ProgramImage *image = service->run->image;
    int number = service->outcome->process.signal;
    char headline[sizeof record->headline];
    snprintf(headline, sizeof headline, "the program crashed with %s (%s)", signal_name(number), strsignal(number));
    HostMistake mistake = {
        .kind = FINDING_CRASH, .program = image->module.name, .headline = headline, .explanation = ""};
    if (record) {
        record->headline[sizeof record->headline - 1] = record->explanation[sizeof record->explanation - 1] = '\0';
        mistake.explanation = record->explanation;
        mistake.place = place_in_stack(image, record->stack, record->depth);
    }
    if (record && record->is_device_access) {
        mistake.kind = FINDING_HOST_ACCESS;
        mistake.headline = record->headline;
    }
    program_log_mistake(&service->outcome->log, &mistake);
}
