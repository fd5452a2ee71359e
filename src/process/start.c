// Starting a program takes three steps. The request is settled into limits and protections. A keeper (keeper/main.c) is
// spawned, with the program's descriptors already at their numbers, and a socket after them. Then the plan is sent down
// that socket, and the keeper answers with the program's id, or with why it could not start.
#include "process/state.h"

#include "base/array.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { DEFAULT_SCRATCH_LIMIT = 1 << 30, DEFAULT_PROCESS_LIMIT = 256, PASSED_CAPACITY = 64 };

// What the keeper gets, by the number that it will have there: stdio, those passed on, and its socket. These are copies
// above all those numbers, so that putting one in place cannot overwrite another. -1 leaves ours in place.
typedef struct {
    int copies[FIRST_PASSED_DESCRIPTOR + PASSED_CAPACITY + 1];
    int count;
} KeeperDescriptors;

void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

static bool settle_confinement(const Confinement *confinement, PlanSettings *settings, Error *error) {
    Protections protections = protections_find(confinement->without);
    if (!confinement->accept_shortfall && !protections_suffice(&protections, error)) return false;
    settings->confined = true;
    settings->shared_memory = confinement->shared_memory;
    settings->scratch_limit = confinement->scratch_limit ? confinement->scratch_limit : DEFAULT_SCRATCH_LIMIT;
    settings->file_limit = confinement->file_limit ? confinement->file_limit : settings->scratch_limit;
    settings->process_limit = confinement->process_limit;
    if (!settings->process_limit) settings->process_limit = DEFAULT_PROCESS_LIMIT + sysconf(_SC_NPROCESSORS_ONLN);
    settings->landlock = protections.landlock;
    settings->seccomp = protections.seccomp;
    settings->own_user = protections.own_user;
    settings->mounts = protections.mounts;
    return true;
}

static bool settle(Process *process, const ProcessRequest *request, Error *error) {
    if (request->descriptor_count > PASSED_CAPACITY)
        return fail(error, ERROR_INVALID, "cannot pass %zu descriptors to a program; the limit is %d",
                    request->descriptor_count, PASSED_CAPACITY);
    const char *name = request->name ? request->name : basename(request->arguments[0]);
    snprintf(process->name.chars, sizeof process->name.chars, "%s", name);
    process->relay = request->inherit_stdio;
    process->output_limit = request->output_limit;
    bool pipe_output = !request->inherit_stdio || request->output_limit;
    process->settings = (PlanSettings){
        .time_limit = request->time_limit,
        .processor_limit = request->processor_limit,
        .memory_limit = request->memory_limit,
        .own_session = request->own_session || !request->inherit_stdio || request->memory_limit || request->confinement,
        .piped = {!request->inherit_stdio || request->input, pipe_output, pipe_output},
    };
    if (request->input) text_append_bytes(&process->input, request->input, request->input_length);
    if (process->input.failed) return fail_out_of_memory(error);
    return !request->confinement || settle_confinement(request->confinement, &process->settings, error);
}

static bool hand_over(KeeperDescriptors *given, int number, int descriptor) {
    given->copies[number] = fcntl(descriptor, F_DUPFD_CLOEXEC, given->count);
    return given->copies[number] >= 0;
}

static bool open_pipe(Process *process, int number, KeeperDescriptors *given) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return false;
    bool is_input = number == STDIN_FILENO;
    int theirs = ends[is_input ? 0 : 1];
    process->pipes[number] = ends[is_input ? 1 : 0];
    bool ok = hand_over(given, number, theirs) && fcntl(process->pipes[number], F_SETFL, O_NONBLOCK) == 0;
    if (is_input)
        process->input_reader = theirs;
    else
        close(theirs);
    return ok;
}

// Sets errno on failure.
static bool open_descriptors(Process *process, const ProcessRequest *request, KeeperDescriptors *given) {
    for (size_t i = 0; i < request->descriptor_count; i++)
        if (!hand_over(given, FIRST_PASSED_DESCRIPTOR + (int)i, request->descriptors[i])) return false;
    for (int number = 0; number < FIRST_PASSED_DESCRIPTOR; number++) {
        if (process->settings.piped[number]) {
            if (!open_pipe(process, number, given)) return false;
        } else if (request->terminal && number != STDIN_FILENO && !hand_over(given, number, request->terminal)) {
            return false;
        }
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return false;
    process->control = ends[0];
    bool ok = hand_over(given, given->count - 1, ends[1]);
    close(ends[1]);
    return ok;
}

// The keeper starts with every signal blocked, so that a Ctrl-C meant for us cannot end it. Returns an errno value.
static int spawn(const char *path, const KeeperDescriptors *given, pid_t *keeper) {
    ShortText control;
    snprintf(control.chars, sizeof control.chars, "%d", given->count - 1);
    const char *arguments[] = {path, control.chars, NULL};
    sigset_t all;
    sigfillset(&all);

    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    int status = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    for (int number = 0; number < given->count && !status; number++)
        if (given->copies[number] >= 0)
            status = posix_spawn_file_actions_adddup2(&actions, given->copies[number], number);
    if (!status) status = posix_spawn(keeper, path, &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static bool start_keeper(Process *process, const ProcessRequest *request, Error *error) {
    const char *resources = resource_folder();
    if (!resources)
        return fail(error, ERROR_SYSTEM, "cannot run %s: found no share/lunawarp/" KEEPER_FILE " beside this program",
                    process->name.chars);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" KEEPER_FILE, resources);

    KeeperDescriptors given = {.count = FIRST_PASSED_DESCRIPTOR + (int)request->descriptor_count + 1};
    memset(given.copies, -1, sizeof given.copies);
    int status = open_descriptors(process, request, &given) ? spawn(path, &given, &process->keeper) : errno;
    for (int number = 0; number < given.count; number++)
        close_descriptor(&given.copies[number]);
    return !status ||
           fail(error, ERROR_SYSTEM, "cannot run %s through '%s': %s", process->name.chars, path, strerror(status));
}

static bool start_program(Process *process, const ProcessRequest *request, Error *error) {
    const Confinement *confinement = request->confinement;
    char program[PATH_MAX]; // resolved here, where /proc/self/exe means us
    if (!realpath(request->arguments[0], program))
        return fail(error, ERROR_SYSTEM, "cannot run '%s': %s", request->arguments[0], strerror(errno));
    Plan plan = {
        .settings = process->settings,
        .program = program,
        .folder = request->folder ? request->folder : "",
        .scratch = confinement && confinement->scratch ? confinement->scratch : "",
        .arguments = request->arguments,
        .environment = request->environment,
        .readable = confinement ? confinement->readable : NULL,
    };
    Outcome *outcome = &process->outcome;
    bool is_sent = plan_send(process->control, &plan);
    if (!is_sent && errno == ENOMEM) return fail_out_of_memory(error);
    if (!is_sent || !receive_all(process->control, outcome, sizeof *outcome))
        return fail(error, ERROR_SYSTEM, "cannot run %s: " KEEPER_FILE " did not start; rebuild or reinstall lunawarp",
                    process->name.chars);
    if (outcome->failed) *error = outcome->error;
    process->pid = outcome->pid;
    return !outcome->failed;
}

Process *process_start(const ProcessRequest *request, Error *error) {
    Process *process = calloc(1, sizeof *process);
    if (!process) {
        (void)fail_out_of_memory(error);
        return NULL;
    }
    process->control = process->input_reader = -1;
    memset(process->pipes, -1, sizeof process->pipes);
    if (settle(process, request, error) && start_keeper(process, request, error) &&
        start_program(process, request, error)) {
        if (process->input.length == 0) close_descriptor(&process->pipes[STDIN_FILENO]);
        return process;
    }
    process_discard(process);
    return NULL;
}
