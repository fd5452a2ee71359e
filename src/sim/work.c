// Carrying out launches, copies and fills. Nothing in a request is trusted.
#include "sim/simulator.h"

#include "device/launch_rules.h"
#include "device/routine.h"
#include "sim/memory/gaps.h"
#include "sim/memory/history.h"
#include "sim/memory/pages.h"
#include "sim/memory/written.h"
#include "sim/run/run.h"

#include <string.h>

const KernelEntry *check_launch(Simulator *simulator, const LaunchRequest *request, Error *error) {
    const KernelEntry *kernel = handle_find(&simulator->handles, HANDLE_KERNEL, request->kernel, error);
    if (!kernel) return NULL;
    const KernelInfo *info = &kernel->module->image->kernels[kernel->index];
    LaunchLimits limits = launch_limits(&simulator->device.properties, info);
    LaunchShape shape = {.grid = extent_of(request->grid),
                         .block = extent_of(request->block),
                         .cluster = extent_of(request->cluster),
                         .shared_bytes = request->shared_bytes,
                         .cooperative = request->cooperative};
    if (launch_verdict(&limits, &shape, error).code != LAUNCH_ALLOWED) return NULL;
    if (request->arguments || info->argument_bytes == 0) return kernel;
    error_set(error, ERROR_INVALID, "the launch has no arguments, and its kernel takes some");
    return NULL;
}

// Counters describe the kernel, and not how often it had to retry in one schedule, so they come from the usual order.
static bool run_counted_apart(RunRequest run, LaunchReport *report, Error *error) {
    RunRequest usual = run;
    usual.observation.schedule = 0;
    usual.observation.checks = CHECKS_MEMORY;
    usual.options = (ObserveOptions){.count = true, .roll_back = true, .stacks_limit = run.options.stacks_limit};
    run.options.count = false;
    if (!run_launch(&usual, report, error)) return false;
    report->finding_count = 0;
    if (!run.options.roll_back) memory_note_unknown_changes(run.memory);
    return run_launch(&run, report, error);
}

static void withhold(const Memory *memory, const ObserveOptions *options, bool is_withheld) {
    for (size_t i = 0; i < options->withheld_count; i++) {
        Region *region = memory_in_slot(memory, options->withheld[i]);
        if (region && (region->is_withheld || !region->is_freed)) region->is_freed = region->is_withheld = is_withheld;
    }
}

static bool launch(Simulator *simulator, const Operation *operation, LaunchReport *report, Error *error) {
    const KernelEntry *kernel = check_launch(simulator, &operation->launch, error);
    Program *program = kernel ? module_program(kernel->module, kernel->index, error) : NULL;
    if (!program) return false;
    RunRequest run = {.program = program,
                      .request = &operation->launch,
                      .properties = &simulator->device.properties,
                      .memory = &simulator->memory,
                      .observation = simulator->observation,
                      .options = operation->options,
                      .output = simulator->output};
    if (operation->options.instruction_limit) run.observation.instruction_limit = operation->options.instruction_limit;
    bool counts_apart = report && run.options.count && run.observation.schedule && program->order_matters;
    LaunchReport own = {0};
    withhold(&simulator->memory, &operation->options, true);
    bool is_done = counts_apart ? run_counted_apart(run, report, error)
                                : repeats_run(&simulator->repeats, &run, report ? report : &own, error) &&
                                      launch_report_is_clean(&own, error);
    withhold(&simulator->memory, &operation->options, false);
    launch_report_free(&own);
    return is_done;
}

// Where the bytes of one end of a copy lie. `region` stays NULL for the caller's own.
typedef struct {
    Region *region;
    uint64_t offset;
    uint8_t *bytes;
} CopyEnd;

static bool find_end(const Memory *memory, const Endpoint *end, uint64_t bytes, const char *doing, CopyEnd *found,
                     Error *error) {
    *found = (CopyEnd){.bytes = end->host};
    if (end->is_callers) return true;
    found->region = memory_find_range(memory, end->address, bytes, doing, error);
    if (!found->region) return false;
    found->offset = end->address - found->region->address;
    found->bytes = found->region->data + found->offset;
    return true;
}

// Unwritten bytes have left the device.
static bool tell_gaps(const Operation *operation, CopyEnd from, LaunchReport *report) {
    if (operation->role != ROLE_ASKED) return true;
    if (!operation->is_programs)
        return !operation->to.is_callers || gaps_judge_scripts_read(from.region, from.offset, operation->bytes, report);
    bool is_to_host = operation->to.memory == MEMORY_HOST || operation->to.memory == MEMORY_PINNED;
    return !is_to_host || gaps_of_copy(from.region, from.offset, operation->bytes, report);
}

static bool is_written_end(CopyEnd end, uint64_t bytes) {
    return !end.region || written_throughout(end.region, end.offset, bytes);
}

// Whether a copy to the device would change nothing, so that kept launches need not look at its target.
static bool holds_the_same(CopyEnd to, CopyEnd from, uint64_t bytes) {
    return to.region && is_written_end(to, bytes) && is_written_end(from, bytes) &&
           memcmp(to.bytes, from.bytes, bytes) == 0;
}

// `report` is NULL if unwritten values are not checked.
static bool copy(Simulator *simulator, const Operation *operation, LaunchReport *report, Error *error) {
    Memory *memory = &simulator->memory;
    uint64_t bytes = operation->bytes;
    CopyEnd from;
    CopyEnd to;
    if (!find_end(memory, &operation->from, bytes, "copy from", &from, error) ||
        !find_end(memory, &operation->to, bytes, "copy to", &to, error))
        return false;
    bool is_same = simulator->repeats.kept.count > 0 && holds_the_same(to, from, bytes);
    if (!is_same) memmove(to.bytes, from.bytes, bytes);
    if (!is_same && to.region) memory_note_change(memory, to.region);
    // A program's host code would not know to tell of writing them again.
    bool keeps_gaps = from.region && !(operation->is_programs && operation->to.memory == MEMORY_MANAGED);
    if (to.region && keeps_gaps) written_copy(to.region, to.offset, from.region, from.offset, bytes);
    if (to.region && !keeps_gaps) written_mark_alone(to.region, to.offset, bytes);
    if (to.region) history_note_transfer(to.region, to.offset, operation);
    if (!report || !from.region) return true;
    // Reporting a sum marks it as written.
    if (from.region->history && from.region->history->sum.has_place) memory_note_change(memory, from.region);
    return tell_gaps(operation, from, report) || fail_out_of_memory(error);
}

// `report` is as for a copy.
static bool serve_routine(Simulator *simulator, const Operation *operation, LaunchReport *report, Error *error) {
    CopyEnd operand;
    if (!find_end(&simulator->memory, routine_operand(operation), routine_span(operation), "use", &operand, error) ||
        !routine_move_bytes(&simulator->device, operation, error))
        return false;
    return !report || !operation->routine.needs_values ||
           gaps_of_operand(operand.region, operand.offset, operation, report) || fail_out_of_memory(error);
}

static bool answer_about_host_memory(Memory *memory, const Operation *operation, LaunchReport *report, Error *error) {
    CopyEnd end;
    if (!find_end(memory, &operation->to, operation->bytes, "use", &end, error)) return false;
    if (end.region) memory_note_change(memory, end.region);
    if (operation->kind == OPERATION_ALIAS)
        return !end.region || memory_add_alias(memory, end.region, operation->from.address) ||
               fail_out_of_memory(error);
    if (operation->kind == OPERATION_MARK_WRITTEN) written_mark_alone(end.region, end.offset, operation->bytes);
    return operation->kind != OPERATION_FIND_GAPS || !report || gaps_of_managed(end.region, report) ||
           fail_out_of_memory(error);
}

static bool is_all_zero(const uint8_t *bytes, uint64_t count) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, count - 1) == 0;
}

static bool holds_pattern(CopyEnd to, const Operation *fill) {
    return is_written_end(to, fill->bytes) && memcmp(to.bytes, fill->pattern, fill->pattern_bytes) == 0 &&
           memcmp(to.bytes, to.bytes + fill->pattern_bytes, fill->bytes - fill->pattern_bytes) == 0;
}

static bool fill(Simulator *simulator, const Operation *operation, Error *error) {
    enum { LONGEST_STEP = 1 << 16 };
    Memory *memory = &simulator->memory;
    uint64_t bytes = operation->bytes;
    CopyEnd to;
    if (!find_end(memory, &operation->to, bytes, "fill", &to, error)) return false;
    bool is_same = simulator->repeats.kept.count > 0 && holds_pattern(to, operation);
    history_note_transfer(to.region, to.offset, operation);
    if (is_same) return true;
    memory_note_change(memory, to.region);
    written_mark_alone(to.region, to.offset, bytes);
    if (is_all_zero(operation->pattern, operation->pattern_bytes)) {
        pages_zero(to.bytes, bytes);
        return true;
    }
    // Each step copies what is already filled, as long as that stays in the cache.
    memmove(to.bytes, operation->pattern, operation->pattern_bytes);
    for (uint64_t done = operation->pattern_bytes, step = done; done < bytes; done += step) {
        if (done <= LONGEST_STEP) step = done;
        memcpy(to.bytes + done, to.bytes, step < bytes - done ? step : bytes - done);
    }
    return true;
}

bool simulator_submit(Device *device, const Operation *operation, LaunchReport *report, Error *error) {
    Simulator *simulator = simulator_of(device);
    if (operation->kind == OPERATION_LAUNCH) return launch(simulator, operation, report, error);
    if (simulator->observation.checks == CHECKS_MEMORY) report = NULL;
    if (operation_is_about_host_memory(operation))
        return answer_about_host_memory(&simulator->memory, operation, report, error);
    if (!operation_is_work(operation) || operation->bytes == 0) return true;
    if (operation->kind == OPERATION_ROUTINE) return serve_routine(simulator, operation, report, error);
    if (operation->kind == OPERATION_FILL) return fill(simulator, operation, error);
    return copy(simulator, operation, report, error);
}
