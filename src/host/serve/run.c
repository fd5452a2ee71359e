#include "host/serve/run.h"

#include "base/clock.h"
#include "base/files.h"
#include "core/page_cache.h"
#include "host/serve/service.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OURS, THEIRS };

// All that one run holds, to be given back in one place.
typedef struct {
    Context *context;
    ProgramService service;
    Arena arena;
    Text folder; // of the executable
    int device_socket[2], crash_socket[2];
    RemoteServer *server;
} Session;

static void close_end(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

static void session_free(Session *session) {
    process_discard(session->service.process);
    for (int end = OURS; end <= THEIRS; end++) {
        close_end(&session->device_socket[end]);
        close_end(&session->crash_socket[end]);
    }
    program_service_stop_listening(&session->service);
    if (session->server) {
        remote_server_free(session->server);
        context_set_output(session->context, session->context->output);
    }
    if (session->folder.length > 0) folder_remove(session->folder.bytes);
    text_free(&session->folder);
    text_free(&session->service.description);
    arena_free(&session->arena);
}

// It is made executable from the start, since confined code cannot change a mode.
static const char *write_executable(Session *session, Error *error) {
    const mode_t everyone_may_run = S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH;
    const ProgramRun *run = session->service.run;
    if (!folder_make_scratch(&session->folder, error)) return NULL;
    const char *path = arena_format(&session->arena, "%s/%s", session->folder.bytes, run->process.arguments[0]);
    int file = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, everyone_may_run) : -1;
    size_t length = run->image->executable_bytes;
    bool written = file >= 0 && write(file, run->image->executable, length) == (ssize_t)length;
    if (!written)
        error_set(error, ERROR_SYSTEM, "cannot write a program in %s: %s", session->folder.bytes, strerror(errno));
    close_end(&file);
    // A child with a user of its own may pass through the folder, and nobody may list it.
    if (written && run->process.confinement) {
        chmod(session->folder.bytes, S_IRWXU | S_IXGRP | S_IXOTH);
        chmod(path, everyone_may_run);
    }
    return written ? path : NULL;
}

// `first`, and then a list that ends in NULL or is NULL.
static const char *const *prepend(Arena *arena, const char *first, const char *const *rest) {
    size_t count = 0;
    while (rest && rest[count])
        count++;
    const char **list = first ? arena_allocate(arena, count + 2, sizeof *list) : NULL;
    if (!list) return NULL;
    list[0] = first;
    for (size_t i = 0; i < count; i++)
        list[i + 1] = rest[i];
    return list;
}

static bool is_named_in(const Text *executable, const char *library) {
    return memmem(executable->bytes, executable->length, library, strlen(library)) != NULL;
}

static const char *inherited_value(const ProcessRequest *request, const char *name) {
    const char *value = request->confinement ? NULL : getenv(name);
    return value ? value : "";
}

// Leaves the environment NULL when memory runs out.
static void set_variable(Arena *arena, ProcessRequest *request, const char *name, const char *first, const char *rest) {
    if (request->environment)
        request->environment = prepend(arena, arena_format(arena, "%s=%s%s", name, first, rest), request->environment);
}

// A project's own build lacks what our link would have seen to. The stand-in replaces functions of the C library, so it
// must come before that, and would not where only a shared library of the program's names it.
static void prepare_for_stand_in(Arena *arena, const Text *built, ProcessRequest *request) {
    bool needs_preloading = built->bytes && !is_named_in(built, STAND_IN_LIBRARY);
    const char *preloaded = inherited_value(request, "LD_PRELOAD");
    set_variable(arena, request, SERVED_VARIABLE, needs_preloading ? preloaded : SERVED_PLAINLY, "");
    if (needs_preloading) set_variable(arena, request, "LD_PRELOAD", preloaded, " " STAND_IN_LIBRARY);
    if (!built->bytes || !is_named_in(built, "san.so")) return;
    set_variable(arena, request, "ASAN_OPTIONS",
                 ASAN_SETTINGS ":verify_asan_link_order=0:", inherited_value(request, "ASAN_OPTIONS"));
    set_variable(arena, request, "UBSAN_OPTIONS", UBSAN_SETTINGS ":", inherited_value(request, "UBSAN_OPTIONS"));
}

static bool open_sockets(Session *session, Error *error) {
    return (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, session->device_socket) == 0 &&
            socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, session->crash_socket) == 0) ||
           fail(error, ERROR_SYSTEM, "cannot make a socket for the program: %s", strerror(errno));
}

// The toolkit's folder of libraries, if the program may come to load NVIDIA's cuRAND from there. Otherwise NULL.
static const char *folder_for_random(const ProgramRun *run, Arena *arena) {
    const ProgramImage *image = run->image;
    // Its own, which we do not see, or NVIDIA's, whose folder cannot be an rpath if it has a space in it.
    bool may_have_libraries = image->built.bytes != NULL || run->has_real_runtime;
    if (!may_have_libraries && !memmem(image->executable, image->executable_bytes, "curand", strlen("curand")))
        return NULL;
    Error ignored;
    const Toolkit *toolkit = toolkit_find(&ignored);
    const char *end = toolkit && toolkit->nvrtc_path ? strrchr(toolkit->nvrtc_path, '/') : NULL;
    const char *folder = end ? arena_copy(arena, toolkit->nvrtc_path, (size_t)(end - toolkit->nvrtc_path)) : NULL;
    const char *library = folder ? arena_format(arena, "%s/" RANDOM_LIBRARY, folder) : NULL;
    return library && access(library, R_OK) == 0 ? folder : NULL;
}

static bool start_child(Session *session, Error *error) {
    _Static_assert(CRASH_DESCRIPTOR == REMOTE_DESCRIPTOR + 1, "descriptors are passed in order");
    const ProgramRun *run = session->service.run;
    Arena *arena = &session->arena;
    const char *executable = run->runs_in_place ? run->process.arguments[0] : write_executable(session, error);
    if (!executable || !open_sockets(session, error)) return false;

    ProcessRequest request = run->process;
    if (request.time_limit > 0) request.time_limit += run->simulation_time;
    const int descriptors[] = {session->device_socket[THEIRS], session->crash_socket[THEIRS]};
    const char *inherited = request.confinement ? NULL : getenv("LD_LIBRARY_PATH");
    const char *random = folder_for_random(run, arena);
    const char *library_path =
        arena_format(arena, "LD_LIBRARY_PATH=%s%s%s%s%s", resource_folder(), inherited && *inherited ? ":" : "",
                     inherited ? inherited : "", random ? ":" : "", random ? random : "");
    request.arguments = prepend(arena, executable, request.arguments + 1);
    request.environment = prepend(arena, library_path, request.environment);
    if (!run->has_real_runtime) prepare_for_stand_in(arena, &run->image->built, &request);
    request.descriptors = descriptors;
    request.descriptor_count = run->has_real_runtime ? 0 : LENGTH_OF(descriptors);
    Confinement confinement = request.confinement ? *request.confinement : (Confinement){0};
    confinement.readable =
        prepend(arena, arena_format(arena, "%s/" STAND_IN_LIBRARY, resource_folder()), confinement.readable);
    if (random && confinement.readable)
        confinement.readable = prepend(arena, arena_format(arena, "%s/" RANDOM_LIBRARY, random), confinement.readable);
    if (request.confinement) request.confinement = &confinement;
    if (!request.arguments || !request.environment || !confinement.readable) return fail_out_of_memory(error);

    session->service.process = process_start(&request, error);
    close_end(&session->device_socket[THEIRS]);
    close_end(&session->crash_socket[THEIRS]);
    return session->service.process != NULL;
}

static bool make_server(Session *session, Error *error) {
    const ProgramRun *run = session->service.run;
    Context *context = session->context;
    if (!context_may_wait(context, "run host code", error) || !context_synchronize(context, error) ||
        !page_cache_flush(context, error))
        return false;
    RemoteService service = {.memory_limit = run->process.memory_limit,
                             .time_limit = run->process.time_limit,
                             .excuses_simulation = run->simulation_time > 0,
                             .client_is_trusted = !run->process.confinement,
                             .user = &session->service,
                             .own_message = program_service_message};
    session->server = remote_server_new(context->device, &service, error);
    Text *description = &session->service.description;
    if (!session->server) return false;
    program_service_listen(&session->service, context->timeline);
    if (!run->call) wire_put_string(description, NULL);
    if (run->call && !host_call_describe(run->call, run->image, session->server, description, error)) return false;
    return !description->failed || fail_out_of_memory(error);
}

// True if the error is the program's doing. Only the first such is kept.
static bool note_stop(ProgramOutcome *outcome, const Error *error) {
    if (error->kind != ERROR_LIMIT && error->kind != ERROR_INVALID && error->kind != ERROR_DEVICE_LOST) return false;
    if (!outcome->was_stopped) outcome->why_stopped = *error;
    outcome->was_stopped = true;
    if (error->cause == CAUSE_TIME_LIMIT) outcome->process.limit = PROCESS_LIMIT_TIME;
    return true;
}

static bool serve(Session *session, Error *error) {
    ProgramService *service = &session->service;
    ProgramOutcome *outcome = service->outcome;
    if (!remote_serve(session->server, session->device_socket[OURS], service->process, error)) {
        process_signal(service->process, SIGKILL);
        if (error->kind == ERROR_LIMIT && error->cause != CAUSE_TIME_LIMIT)
            outcome->process.limit = PROCESS_LIMIT_MEMORY;
        return note_stop(outcome, error);
    }
    if (service->started_at > 0)
        outcome->milliseconds = (clock_seconds() - service->started_at) * MILLISECONDS_PER_SECOND;
    // The device is idle, so this only asks whether it was lost.
    session->context->busy = true;
    return context_synchronize(session->context, error) || note_stop(outcome, error);
}

static bool finish_child(Session *session, Error *error) {
    ProgramService *service = &session->service;
    ProgramOutcome *outcome = service->outcome;
    ProcessLimit served_limit = outcome->process.limit;
    // One that is being killed must not see its call fail first, and go on to report an error of its own.
    if (!outcome->was_stopped) close_end(&session->device_socket[OURS]);
    bool ended = process_finish(service->process, &outcome->process, error);
    service->process = NULL;
    if (served_limit) outcome->process.limit = served_limit;
    if (!ended && (error->kind != ERROR_LIMIT || !note_stop(outcome, error))) return false;

    program_log_finish(&outcome->log);
    int signal = outcome->process.signal;
    if (signal != 0 && signal != SIGPIPE && !outcome->process.limit && !(outcome->was_stopped && signal == SIGKILL)) {
        CrashRecord record;
        bool has_record = recv(session->crash_socket[OURS], &record, sizeof record, MSG_DONTWAIT) == sizeof record;
        program_service_crashed(service, has_record ? &record : NULL);
    }
    if (service->lacks_main)
        return fail(error, ERROR_INVALID, "%s has no main function; mod:call runs its other host functions",
                    service->run->image->module.name);
    return !outcome->log.is_out_of_memory || fail_out_of_memory(error);
}

bool program_run(Context *context, const ProgramRun *run, ProgramOutcome *outcome, Error *error) {
    outcome->log.tell = run->tell;
    Session session = {.context = context,
                       .service = {.run = run, .outcome = outcome, .checks = context->observation.checks},
                       .device_socket = {-1, -1},
                       .crash_socket = {-1, -1}};
    bool is_served = !run->has_real_runtime;
    bool ok = (!is_served || make_server(&session, error)) && start_child(&session, error) &&
              (!is_served || serve(&session, error)) && finish_child(&session, error);
    session_free(&session);
    return ok;
}

void program_outcome_free(ProgramOutcome *outcome) {
    program_log_free(&outcome->log);
    process_result_free(&outcome->process);
}
