#include "process/keeper/keeper.h"

#include "base/files.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// The compilers, the shell that nvcc drives them with, and libraries. Not all of /usr: containers keep their
// applications, and so a grader's private files, in /usr/src and /usr/share.
static const char *const system_paths[] = {
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/local/include",
    "/usr/local/lib",
    "/usr/local/share/lua",
    "/usr/share/locale",
    "/usr/share/lua",
    "/usr/share/terminfo",
    "/usr/share/zoneinfo",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/localtime",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/self",
    "/sys/devices/system/cpu",
};

static bool add(Grants *grants, const char *path, GrantKind kind, bool required, Error *error) {
    Grant grant = {.kind = kind, .required = required};
    snprintf(grant.path, sizeof grant.path, "%s", path);
    return array_push(grants, grant) || fail_out_of_memory(error);
}

// Under its real name, and under the one given if that is a link, which a tree of our own would lack.
static bool add_readable(Grants *grants, const char *path, Error *error) {
    char real[PATH_MAX];
    if (!realpath(path, real))
        return fail(error, ERROR_INVALID, "cannot let confined code read '%s': %s", path, strerror(errno));
    bool is_alias = path[0] == '/' && strcmp(path, real) != 0 && !strstr(path, "/..");
    return add(grants, real, GRANT_READ, true, error) && (!is_alias || add(grants, path, GRANT_READ, false, error));
}

// A GCC's own parts, and not the whole of its prefix, which may be someone's home. Conda's brings its own C library and
// linker, so it gets of its environment what the system's gets of /usr.
static bool add_compiler(Grants *grants, const char *path, Error *error) {
    static const char *const usual_parts[] = {"lib/gcc", "libexec/gcc", "include/c++", NULL};
    static const char *const conda_parts[] = {
        "bin", "include", "lib", "libexec", "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu", NULL};
    char real[PATH_MAX];
    if (!realpath(path, real)) return true; // nvcc says so
    if (!add(grants, real, GRANT_READ, false, error)) return false;
    if (strcmp(path, real) != 0 && !add(grants, path, GRANT_READ, false, error)) return false;
    bool is_condas = strstr(strrchr(real, '/'), "-conda-linux-gnu-") != NULL;
    const char *prefix = dirname(dirname(real));
    for (const char *const *name = is_condas ? conda_parts : usual_parts; *name; name++) {
        char part[PATH_MAX];
        snprintf(part, sizeof part, "%s/%s", prefix, *name);
        if (!add(grants, part, GRANT_READ, false, error)) return false;
    }
    return true;
}

// nvcc takes a folder to mean the gcc and g++ in it.
static bool add_host_compiler(Grants *grants, Error *error) {
    static const char *const names[] = {"gcc", "g++"};
    char chosen[PATH_MAX];
    struct stat status;
    if (!host_compiler_find(chosen) || chosen[0] != '/' || stat(chosen, &status) != 0) return true;
    if (!S_ISDIR(status.st_mode)) return add_compiler(grants, chosen, error);
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        char path[PATH_MAX];
        bool fits = snprintf(path, sizeof path, "%s/%s", chosen, names[i]) < (int)sizeof path;
        if (fits && !add_compiler(grants, path, error)) return false;
    }
    return true;
}

// With the libraries beside it, which take the place of the system's for all of our programs.
static bool add_keeper(Grants *grants, Error *error) {
    char keeper[PATH_MAX];
    if (!realpath("/proc/self/exe", keeper)) return true;
    if (!add(grants, keeper, GRANT_READ, false, error)) return false;
    char bundled[PATH_MAX];
    snprintf(bundled, sizeof bundled, "%s/" BUNDLED_FOLDER, dirname(keeper));
    return add(grants, bundled, GRANT_READ, false, error);
}

bool grants_list(const KeeperJob *job, Grants *grants, Error *error) {
    // A keeper inside needs to be run, and finds its orphans by listing /proc.
    if (!add(grants, "/proc", GRANT_LIST, false, error)) return false;
    if (!add_keeper(grants, error)) return false;

    for (size_t i = 0; i < LENGTH_OF(system_paths); i++)
        if (!add(grants, system_paths[i], GRANT_READ, false, error)) return false;
    if (!add_host_compiler(grants, error)) return false;
    for (const char *const *path = job->plan.readable; *path; path++)
        if (!add_readable(grants, *path, error)) return false;
    return add(grants, job->plan.program, GRANT_READ, true, error) &&
           add(grants, "/dev/null", GRANT_WRITE, false, error) && add(grants, job->scratch, GRANT_WRITE, true, error);
}

// Cuts `path` after its first part that keeps us out.
static void cut_at_obstacle(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(path, X_OK) != 0) return;
        *slash = '/';
    }
}

bool grants_check_permissions(const Grants *grants, Error *error) {
    for (size_t i = 0; i < grants->count; i++) {
        const Grant *grant = &grants->items[i];
        if (!grant->required || access(grant->path, R_OK) == 0) continue;
        Grant obstacle = *grant;
        cut_at_obstacle(obstacle.path);
        return fail(error, ERROR_UNAVAILABLE,
                    "confined code runs as user %u, which the permissions of '%s' keep from reading '%s'; move that to "
                    "a folder that all may read, such as /opt",
                    getuid(), obstacle.path, grant->path);
    }
    return true;
}
