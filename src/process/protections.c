#include "process/protections.h"

#include "process/capabilities.h"
#include "process/plan.h"

#include <errno.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *const protection_names[] = {"landlock", "new-landlock", "seccomp", "own-user", "mounts", NULL};

// Confined code cannot trace itself, as LeakSanitizer does at exit, and may be unable to read ASAN_OPTIONS.
__attribute__((visibility("default"))) int __lsan_is_turned_off(void) {
    return getenv(CONFINED_VARIABLE) != NULL;
}

// Before gcc 14 and clang 17, LeakSanitizer now and then misreads the thread-local storage of a library that was loaded
// late, such as NVRTC, and crashes. Without this interception it finds that storage as a block of the loader's.
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
    return "intercept_tls_get_addr=0";
}

static unsigned turned_off_by_environment(void) {
    unsigned without = 0;
    const char *list = getenv("LUNAWARP_WITHOUT");
    while (list && *list) {
        size_t length = strcspn(list, ", ");
        for (unsigned i = 0; protection_names[i]; i++)
            if (strlen(protection_names[i]) == length && memcmp(protection_names[i], list, length) == 0)
                without |= 1U << i;
        list += length + (list[length] != '\0');
    }
    return without;
}

static int landlock_version(unsigned without) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1 || (without & WITHOUT_LANDLOCK)) return 0;
    return without & WITHOUT_NEW_LANDLOCK ? 1 : (int)version;
}

// A kernel that takes filters gets as far as trying to read this one.
static bool has_seccomp(void) {
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT;
}

// Anyone can set the variable, but only our filter answers these invalid arguments with EPERM.
static bool is_nested(void) {
    return getenv(CONFINED_VARIABLE) && setpgid(-1, -1) != 0 && errno == EPERM;
}

static bool can_lend_users(void) {
    uint64_t needed = CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID) | CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_KILL) |
                      CAPABILITY(CAP_DAC_OVERRIDE);
    return geteuid() == 0 && (capabilities_held() & needed) == needed && spare_ids().count > 0;
}

static void falls_short(Protections *protections, const char *clause) {
    protections->shortfalls[protections->shortfall_count++] = clause;
}

Protections protections_find(unsigned without) {
    without |= turned_off_by_environment();
    Protections found = {
        .landlock = landlock_version(without),
        .seccomp = !(without & WITHOUT_SECCOMP) && has_seccomp(),
        .own_user = !(without & WITHOUT_OWN_USER) && can_lend_users(),
        .nested = is_nested(),
    };
    found.mounts = found.own_user && !(without & WITHOUT_MOUNTS) && (capabilities_held() & CAPABILITY(CAP_SYS_ADMIN));

    if (!found.seccomp)
        falls_short(&found, "there is no seccomp, so confined code can open sockets and slip its limits on memory and "
                            "processes");
    if (!found.landlock && !found.own_user && !found.nested)
        falls_short(&found, "there is no Landlock (Linux 5.13 or later, with it enabled) and lunawarp is not root, so "
                            "confined code can read and write all of your files");
    if (access("/proc/self/status", F_OK) != 0)
        falls_short(&found, "/proc is not mounted, so memory and processes cannot be counted");
    int is_subreaper;
    if (prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0) != 0)
        falls_short(&found, "orphans cannot be adopted, so confined code can leave processes behind");
    if (without) falls_short(&found, "some protections are turned off for testing (LUNAWARP_WITHOUT)");
    return found;
}

bool protections_suffice(const Protections *protections, Error *error) {
    if (protections->shortfall_count == 0) return true;
    error_set(error, ERROR_UNAVAILABLE, "this machine cannot confine code fully");
    for (int i = 0; i < protections->shortfall_count; i++)
        error_append(error, "%s %s", i == 0 ? ":" : ";", protections->shortfalls[i]);
    return false;
}
