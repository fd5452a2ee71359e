// A program that a project's own build has made may be started like any other. It then has no parent to serve it, so
// before any of its code runs it turns into the lunawarp that this library belongs to, which starts it afresh.
#include "host/cudart/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_parent;

bool parent_is_there(void) {
    return has_parent;
}

// The programs that this one starts must not take our parent for theirs.
static void restore_environment(const char *preloaded) {
    if (strcmp(preloaded, SERVED_PLAINLY) != 0) setenv("LD_PRELOAD", preloaded, true);
    if (!*preloaded) unsetenv("LD_PRELOAD");
    unsetenv(SERVED_VARIABLE);
}

// The name that it was started by, if that leads to it, since programs look for their files from there.
static char *own_path(char *name) {
    static char real[PATH_MAX];
    struct stat named;
    struct stat running;
    if (!realpath("/proc/self/exe", real)) return NULL;
    bool is_right = name && strchr(name, '/') && stat(name, &named) == 0 && stat(real, &running) == 0 &&
                    named.st_dev == running.st_dev && named.st_ino == running.st_ino;
    return is_right ? name : real;
}

static void become_lunawarp(int count, char **words) {
    static const char *const build_then_installed[] = {"../../lunawarp", "../../bin/lunawarp"};
    char **command = calloc((size_t)count + 4, sizeof *command);
    Dl_info library;
    if (!command || !dladdr(&has_parent, &library)) runtime_die("out of host memory");
    command[0] = "lunawarp";
    command[1] = "run";
    command[2] = "--";
    command[3] = own_path(words[0]);
    for (int i = 1; i < count; i++)
        command[i + 3] = words[i];
    // A rock's program needs its launcher, which only PATH leads to.
    for (size_t i = 0; i < LENGTH_OF(build_then_installed) && !IS_IN_ROCK; i++) {
        char path[PATH_MAX];
        int folder_length = (int)(basename(library.dli_fname) - library.dli_fname);
        snprintf(path, sizeof path, "%.*s%s", folder_length, library.dli_fname, build_then_installed[i]);
        execv(path, command);
    }
    execvp(command[0], command);
    runtime_die("this program needs the lunawarp that %s belongs to, which is gone", library.dli_fname);
}

// glibc gives a constructor the arguments of main.
__attribute__((constructor)) static void find_parent(int count, char **words) {
    stacks_prepare();
    const char *served = getenv(SERVED_VARIABLE);
    has_parent = served != NULL;
    if (has_parent)
        restore_environment(served);
    else if (stack_capture(0).depth == 0) // otherwise the program is under way, and has called dlopen
        become_lunawarp(count, words);
    if (has_parent) crashes_watch();
}
