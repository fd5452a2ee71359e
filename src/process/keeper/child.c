// The steps from a fork of the keeper to the program. What it allocates ends with the exec.
#include "process/keeper/keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define SYSTEM_PATH "/usr/bin:/bin"

enum { OPEN_FILE_LIMIT = 1024, ROOM_FOR_OTHER_TASKS = 2048 };

static bool set_environment(const KeeperJob *job, Error *error) {
    bool ok = true;
    if (job->plan.settings.confined) {
        char compiler[PATH_MAX];
        bool has_compiler = host_compiler_find(compiler);
        char path[sizeof SYSTEM_PATH + PATH_MAX] = SYSTEM_PATH;
        // A system with no compiler has no linker either, and that is then beside the chosen one.
        if (has_compiler && compiler[0] == '/')
            snprintf(path, sizeof path, SYSTEM_PATH ":%.*s", (int)(strrchr(compiler, '/') + 1 - compiler), compiler);
        const char *const basics[][2] = {
            {"PATH", path},      {"HOME", job->scratch},   {"TMPDIR", job->scratch},
            {"LANG", "C.UTF-8"}, {CONFINED_VARIABLE, "1"}, {"ASAN_OPTIONS", "detect_leaks=0"},
        };
        clearenv();
        if (has_compiler) ok = setenv(HOST_COMPILER_VARIABLE, compiler, true) == 0;
        for (size_t i = 0; i < LENGTH_OF(basics); i++)
            ok = ok && setenv(basics[i][0], basics[i][1], true) == 0;
    }
    for (const char *const *variable = job->plan.environment; *variable; variable++)
        ok = ok && putenv((char *)*variable) == 0;
    return ok || fail_to(error, "set the environment");
}

static bool lower_limit(int resource, uint64_t value) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0) return false;
    if (value < limit.rlim_max) limit.rlim_max = value;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(resource, &limit) == 0;
}

// The kernel counts tasks by user. With a user of its own the child's limit is exact; otherwise this only backs up the
// keeper's counting, and must leave room for all else that the user runs.
static uint64_t task_ceiling(const KeeperJob *job) {
    uint64_t limit = job->plan.settings.process_limit;
    if (job->user) return limit;
    struct sysinfo system = {0};
    sysinfo(&system);
    return limit + system.procs + ROOM_FOR_OTHER_TASKS;
}

// The kernel allows one more than each limit, so that the keeper sees it passed and can name it.
static bool set_resource_limits(const KeeperJob *job, Error *error) {
    enum { NO_CORE_DUMP = 1 }; // unlike 0, this also stops dumps that are piped to a crash reporter
    uint64_t file_limit = job->plan.settings.file_limit;
    return (lower_limit(RLIMIT_FSIZE, file_limit < INT64_MAX ? file_limit + 1 : INT64_MAX) &&
            lower_limit(RLIMIT_NPROC, task_ceiling(job) + 1) && lower_limit(RLIMIT_NOFILE, OPEN_FILE_LIMIT) &&
            lower_limit(RLIMIT_CORE, NO_CORE_DUMP)) ||
           fail_to(error, "set resource limits");
}

// SIGXCPU comes at the limit, and SIGKILL a second later for a program that ignores it.
static bool limit_processor(const KeeperJob *job, Error *error) {
    rlim_t seconds = job->plan.settings.processor_limit;
    return seconds == 0 || setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds + 1}) == 0 ||
           fail_to(error, "limit the processor's time");
}

// Should the machine run out of memory between two of the keeper's looks, the kernel picks this process first.
static void volunteer_for_oom_killer(void) {
    static const char highest[] = "1000";
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file < 0) return;
    ssize_t written = write(file, highest, strlen(highest));
    (void)written;
    close(file);
}

static bool confine(const KeeperJob *job, Error *error) {
    const PlanSettings *settings = &job->plan.settings;
    static Grants grants;
    if (!grants_list(job, &grants, error)) return false;
    volunteer_for_oom_killer();
    if (!settings->landlock && settings->mounts && !tree_enter(job, &grants, error)) return false;
    umask(S_IRWXG | S_IRWXO);
    if (!set_resource_limits(job, error) || !user_drop_privileges(job, error)) return false;
    if (!grants_check_permissions(&grants, error)) return false;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return fail_to(error, "give up gaining privileges");
    if (settings->landlock && !landlock_enforce(settings->landlock, &grants, error)) return false;
    return !settings->seccomp || filter_enforce(job, error);
}

void child_become_program(const KeeperJob *job, Error *error) {
    const Plan *plan = &job->plan;
    pid_t keeper = getppid();
    char folder[PATH_MAX] = ""; // absolute, since confining may move us
    const char *wanted_folder = *plan->folder ? plan->folder : job->scratch;
    if (*wanted_folder && !realpath(wanted_folder, folder)) {
        error_set(error, ERROR_SYSTEM, "cannot enter '%s': %s", wanted_folder, strerror(errno));
        return;
    }
    // Refused inside another confinement, whose session we then stay in.
    if (plan->settings.own_session) setsid();
    if (!set_environment(job, error) || !limit_processor(job, error)) return;
    if (plan->settings.confined && !confine(job, error)) return;
    if (*folder && chdir(folder) != 0) {
        error_set(error, ERROR_SYSTEM, "cannot enter '%s': %s", folder, strerror(errno));
        return;
    }

    // After the change of user, which would clear it.
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (getppid() != keeper) _exit(1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(plan->program, (char *const *)plan->arguments);
    error_set(error, ERROR_SYSTEM, "cannot run '%s': %s", plan->arguments[0], strerror(errno));
}
