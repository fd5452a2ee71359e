// The keeper stands between lunawarp and one child. It confines the child, enforces its limits, adopts its orphans,
// and kills them all when the child or lunawarp ends. Being a small program of its own, it can do so while lunawarp is
// busy or after it was killed, and lunawarp, with its threads, GPU context and large heap, never has to fork.
#include "process/keeper/keeper.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/load.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const double tick_seconds = 0.01;
enum { TICKS_PER_FILE_CHECK = 5, TICKS_PER_LOAD_READING = 10, TICKS_OF_GRACE = 20 };

static void close_from(int first) {
    if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
    for (long descriptor = first, end = sysconf(_SC_OPEN_MAX); descriptor < end; descriptor++)
        close((int)descriptor);
}

// Whatever lunawarp left open is not for the child, and nothing that we open may pass for its stdio.
static void tidy_descriptors(int control) {
    close_from(control + 1);
    fcntl(control, F_SETFD, FD_CLOEXEC);
    for (int number = 0; number < FIRST_PASSED_DESCRIPTOR; number++)
        if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
}

static bool prepare_scratch(KeeperJob *job, Error *error) {
    Text fresh = {0};
    const char *path = job->plan.scratch;
    if (!*path) {
        if (!folder_make_scratch(&fresh, error)) return false;
        path = fresh.bytes;
    }
    struct stat status;
    bool ok = realpath(path, job->scratch) && stat(job->scratch, &status) == 0 && S_ISDIR(status.st_mode);
    if (!ok) error_set(error, ERROR_INVALID, "the scratch folder '%s' does not exist", path);
    job->scratch_is_ours = ok && fresh.length > 0;
    text_free(&fresh);
    return ok;
}

static bool lend_user(KeeperJob *job, Error *error) {
    // Everything in the folder changes hands twice, which a shared one such as /tmp must be spared.
    struct stat status;
    if (stat(job->scratch, &status) != 0 || status.st_uid != geteuid() || (status.st_mode & S_ISVTX))
        return fail(error, ERROR_INVALID, "the scratch folder '%s' is not ours alone; make a new one", job->scratch);
    if (!user_reserve(&job->user, error)) return false;
    scratch_give(job->scratch, job->user, job->user);
    // Opening /dev/stdout checks who owns the pipe.
    for (int number = 0; number < FIRST_PASSED_DESCRIPTOR; number++)
        if (job->plan.settings.piped[number] && fchown(number, job->user, job->user) != 0) break;
    return true;
}

// Landlock's rule for the child's own /proc folder holds only while the kernel remembers that folder.
static void pin_proc_folder(pid_t pid) {
    ShortText path;
    snprintf(path.chars, sizeof path.chars, "/proc/%d", pid);
    open(path.chars, O_PATH | O_CLOEXEC);
}

// The pipe closes unwritten when the program starts.
static bool fork_program(KeeperJob *job, Error *error) {
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0) return fail_to(error, "make a pipe");
    job->pid = fork();
    if (job->pid < 0) return fail_to(error, "start a process");
    if (job->pid == 0) {
        child_become_program(job, error);
        _exit(write(failure[1], error, sizeof *error) < 0 ? 2 : 1);
    }
    if (job->plan.settings.confined) pin_proc_folder(job->pid);
    close(failure[1]);
    bool failed = receive_all(failure[0], error, sizeof *error);
    close(failure[0]);
    return !failed;
}

static bool start(KeeperJob *job, Error *error) {
    const PlanSettings *settings = &job->plan.settings;
    if (settings->own_session) setsid(); // a SIGKILL for lunawarp's whole group then leaves us to clean up
    // An emulator may not know the call. protections_find has counted that as a shortfall.
    if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0 && errno != EINVAL) return fail_to(error, "adopt orphans");
    if (settings->confined && !prepare_scratch(job, error)) return false;
    if (settings->own_user && !lend_user(job, error)) return false;
    return fork_program(job, error);
}

// A process that is starting another shows its memory twice for a moment, so several get some grace.
static bool is_over_memory(const Usage *usage, uint64_t limit) {
    static int ticks_over;
    ticks_over = limit && usage->memory > limit ? ticks_over + 1 : 0;
    return ticks_over > 0 && (usage->processes == 1 || usage->memory / 2 > limit || ticks_over > TICKS_OF_GRACE);
}

static ProcessLimit check_usage(const KeeperJob *job, bool with_files) {
    const PlanSettings *settings = &job->plan.settings;
    with_files = with_files && settings->confined;
    Usage usage = family_measure(job, with_files);
    if (settings->confined && usage.threads > settings->process_limit) return PROCESS_LIMIT_PROCESSES;
    if (is_over_memory(&usage, settings->memory_limit)) return PROCESS_LIMIT_MEMORY;
    return with_files ? scratch_check(job, usage.unnamed_bytes) : PROCESS_LIMIT_NONE;
}

// False once lunawarp, or whoever sent SIGTERM, wants the end.
static bool await_news(const KeeperJob *job, int control, int signals, double seconds) {
    enum { LONGEST_WAIT_SECONDS = 3600 };
    struct pollfd set[] = {{.fd = control, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    if (poll(set, LENGTH_OF(set), (int)ceil(1000 * fmax(0, fmin(seconds, LONGEST_WAIT_SECONDS)))) <= 0) return true;
    if (set[0].revents) {
        unsigned char signal;
        if (!receive_all(control, &signal, sizeof signal)) return false;
        kill(job->pid, signal);
    }
    struct signalfd_siginfo received;
    return !set[1].revents || (receive_all(signals, &received, sizeof received) && received.ssi_signo == SIGCHLD);
}

static ProcessLimit watch(const KeeperJob *job, int control, int signals) {
    const PlanSettings *settings = &job->plan.settings;
    bool measured = settings->confined || settings->memory_limit;
    double deadline = settings->time_limit > 0 ? clock_seconds() + settings->time_limit : INFINITY;
    double next_tick = measured ? clock_seconds() + tick_seconds : INFINITY;
    static LoadMeter load;
    load_meter_start(&load, job->pid, getppid());
    double held_up = 0;
    for (unsigned ticks = 1;;) {
        if (family_program_has_ended(job)) return measured ? check_usage(job, true) : PROCESS_LIMIT_NONE;
        double now = clock_seconds();
        bool is_reading_due = now >= deadline + held_up || (now >= next_tick && ticks % TICKS_PER_LOAD_READING == 0);
        if (measured && isfinite(deadline) && is_reading_due) held_up = load_meter_read(&load);
        if (now >= deadline + held_up) return PROCESS_LIMIT_TIME;
        if (now >= next_tick) {
            ProcessLimit limit = check_usage(job, ticks++ % TICKS_PER_FILE_CHECK == 0);
            if (limit) return limit;
            next_tick = now + tick_seconds;
        }
        if (!await_news(job, control, signals, fmin(deadline + held_up, next_tick) - now)) return PROCESS_LIMIT_NONE;
    }
}

static int open_signals(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    return signalfd(-1, &wanted, SFD_CLOEXEC);
}

static void keep(KeeperJob *job, int control, Outcome *outcome) {
    int signals = open_signals();
    outcome->failed = signals < 0 ? !fail_to(&outcome->error, "watch for signals") : !start(job, &outcome->error);
    outcome->pid = job->pid;
    for (int number = 0; number < control; number++)
        close(number); // so that the other ends see the child close them
    if (!outcome->failed && send_all(control, outcome, sizeof *outcome)) outcome->limit = watch(job, control, signals);

    if (job->pid > 0) outcome->status = family_end(job);
    bool file_too_large = WIFSIGNALED(outcome->status) && WTERMSIG(outcome->status) == SIGXFSZ;
    if (job->plan.settings.confined && file_too_large && !outcome->limit) outcome->limit = PROCESS_LIMIT_FILE;
    bool computed_too_long = WIFSIGNALED(outcome->status) && WTERMSIG(outcome->status) == SIGXCPU;
    if (job->plan.settings.processor_limit && computed_too_long && !outcome->limit) outcome->limit = PROCESS_LIMIT_TIME;
    if (job->user) scratch_give(job->scratch, geteuid(), getegid());
    if (job->scratch_is_ours) folder_remove(job->scratch);
}

int main(int argument_count, char **arguments) {
    static KeeperJob job;
    static Outcome outcome;
    int control = argument_count == 2 ? (int)strtol(arguments[1], NULL, 10) : 0;
    if (control < FIRST_PASSED_DESCRIPTOR || !plan_receive(control, &job.plan)) {
        fputs(KEEPER_FILE " is started by lunawarp, of the same build, and is of no use alone\n", stderr);
        return 2;
    }
    tidy_descriptors(control);
    keep(&job, control, &outcome);
    send_all(control, &outcome, sizeof outcome);
    _exit(0); // a leak check at exit would have to trace us, which confinement forbids
}
