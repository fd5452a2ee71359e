// Checks a client's operation, gives it the device's own handles, and carries it out.
#include "device/remote/server.h"

#include "device/routine.h"

#include <stdalign.h>
#include <string.h>

static bool translate(const RemoteServer *server, ObjectKind kind, DeviceHandle *handle, Error *error) {
    const Object *object = holdings_object(&server->holdings, *handle, kind, error);
    if (object) *handle = object->handle;
    return object != NULL;
}

static bool translate_handles(const RemoteServer *server, Operation *operation, Error *error) {
    OperationKind kind = operation->kind;
    bool has_stream = operation->stream != DEFAULT_STREAM && operation->stream != NO_STREAM;
    bool has_event = operation->event || kind == OPERATION_RECORD || kind == OPERATION_STREAM_WAIT;
    return (!has_stream || translate(server, OBJECT_STREAM, &operation->stream, error)) &&
           (!has_event || translate(server, OBJECT_EVENT, &operation->event, error)) &&
           (kind != OPERATION_GRAPH || translate(server, OBJECT_GRAPH, &operation->graph, error));
}

static bool check_end(const RemoteServer *server, const Endpoint *end, uint64_t bytes, const char *doing,
                      Error *error) {
    return end->is_callers || holdings_check_range(&server->holdings, end->address, bytes, doing, error);
}

static bool check_memory(const RemoteServer *server, const Operation *operation, Error *error) {
    switch (operation->kind) {
    case OPERATION_COPY:
        return check_end(server, &operation->to, operation->bytes, "copy to", error) &&
               check_end(server, &operation->from, operation->bytes, "copy from", error);
    case OPERATION_ROUTINE:
        return check_end(server, routine_operand(operation), routine_span(operation), "use", error);
    case OPERATION_FILL:
        return check_end(server, &operation->to, operation->bytes, "fill", error);
    case OPERATION_ALLOCATE:
    case OPERATION_FREE:
        return check_end(server, &operation->to, operation->bytes, "use", error);
    case OPERATION_MARK_WRITTEN:
    case OPERATION_FIND_GAPS:
    case OPERATION_ALIAS:
        if (!server->device->capabilities.can_observe)
            return fail(error, ERROR_INVALID, "this device does not know which bytes were written");
        return check_end(server, &operation->to, operation->bytes, "use", error);
    default:
        return true;
    }
}

static bool may_observe(const RemoteServer *server) {
    return server->service.client_is_script && server->device->capabilities.can_observe;
}

// `arguments` has room for MAX_ARGUMENT_BYTES.
static bool check_launch(RemoteServer *server, ReceivedOperation *received, void *arguments, Error *error) {
    Operation *operation = &received->operation;
    LaunchRequest *launch = &operation->launch;
    const Object *module =
        holdings_object(&server->holdings, kernel_handle_module(launch->kernel), OBJECT_MODULE, error);
    if (!module) return false;
    size_t index = kernel_handle_index(launch->kernel);
    if (index >= module->image->kernel_count || !module->kernels[index]) return server_reject_request(server, error);
    operation->kernel = &module->image->kernels[index];
    size_t bytes = received->argument_bytes;
    if (bytes != operation->kernel->argument_bytes || bytes > MAX_ARGUMENT_BYTES)
        return server_reject_request(server, error);
    launch->arguments = memcpy(arguments, launch->arguments, bytes);
    launch->kernel = module->kernels[index];

    if (!may_observe(server) && operation->options.roll_back)
        return fail(error, ERROR_INVALID, "this device does not let its client inspect launches");
    if (!may_observe(server)) operation->options = (ObserveOptions){0};
    return true;
}

// A graph keeps each step that is captured, with its arguments or pattern, in memory that is not the client's.
static bool charge_captured_step(RemoteServer *server, const Exchange *exchange, OperationKind kind, Error *error) {
    enum { STEP_BYTES = 2 << 10, BRANCH_BYTES = 16 << 10 }; // a branch has a stream and events of its own
    uint64_t charge = (kind == OPERATION_STREAM_WAIT ? BRANCH_BYTES : STEP_BYTES) + exchange->payload_bytes;
    if (!server_check_room(server, charge, error)) return false;
    server->capture_charge += charge;
    server->holdings.charged += charge;
    return true;
}

// What is read goes straight to the start of the reply.
static bool make_room_to_read(Operation *operation, Text *reply, Error *error) {
    if (!operation_carries_bytes(operation) || !operation->to.is_callers || operation->from.is_callers) return true;
    if (!text_reserve(reply, operation->bytes + 1)) return fail_out_of_memory(error);
    operation->to.host = reply->bytes;
    reply->length = operation->bytes;
    return true;
}

bool server_submit(RemoteServer *server, Exchange *exchange, Error *error) {
    ReceivedOperation received;
    alignas(max_align_t) unsigned char arguments[MAX_ARGUMENT_BYTES];
    Operation *operation = &received.operation;
    WireReader reader = wire_reader(exchange->payload, exchange->payload_bytes);
    if (!protocol_get_operation(&reader, exchange->values[0], &received)) return server_reject_request(server, error);
    operation->is_programs |= !server->service.client_is_script;

    if (operation->kind == OPERATION_LAUNCH && !check_launch(server, &received, arguments, error)) return false;
    if (!translate_handles(server, operation, error) || !check_memory(server, operation, error)) return false;
    bool waits = operation_blocks(operation) || operation->options.roll_back;
    if (waits && !server_begin_wait(server, exchange, error)) return false;
    if (server->is_capturing && !charge_captured_step(server, exchange, operation->kind, error)) return false;
    if (!make_room_to_read(operation, exchange->reply, error)) return false;

    Device *device = server->device;
    LaunchReport report = {0};
    bool is_done = device->ops->submit(device, operation, &report, error);
    server->is_busy = !is_done || !operation_waits_for_all(operation) || report.is_unfinished;
    if (is_done && device->capabilities.can_observe) protocol_put_report(exchange->reply, &report);
    launch_report_free(&report);
    return is_done;
}

bool server_predict(RemoteServer *server, Exchange *exchange, Error *error) {
    ReceivedOperation received;
    alignas(max_align_t) unsigned char arguments[MAX_ARGUMENT_BYTES];
    PredictOptions options;
    if (!may_observe(server)) return fail(error, ERROR_INVALID, "this device does not let its client predict times");
    if (exchange->payload_bytes < sizeof options) return server_reject_request(server, error);
    WireReader reader = wire_reader(exchange->payload, exchange->payload_bytes - sizeof options);
    memcpy(&options, (const char *)exchange->payload + reader.left, sizeof options);
    options.gpu.name[sizeof options.gpu.name - 1] = '\0';
    if (!protocol_get_operation(&reader, OPERATION_LAUNCH, &received)) return server_reject_request(server, error);

    Prediction prediction = {0};
    bool is_done = server_begin_wait(server, exchange, error) && check_launch(server, &received, arguments, error) &&
                   server->device->ops->predict(server->device, &received.operation, &options, &prediction, error);
    if (is_done) prediction_encode(&prediction, exchange->reply);
    prediction_free(&prediction);
    return is_done;
}
