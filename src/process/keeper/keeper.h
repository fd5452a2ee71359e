// The parts of the keeper.
#pragma once

#include "base/array.h"
#include "process/plan.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define fail_to(error, action) fail(error, ERROR_SYSTEM, "cannot %s: %s", action, strerror(errno))

typedef struct {
    Plan plan;
    char scratch[PATH_MAX]; // absolute; "" unless confined
    bool scratch_is_ours;   // to remove at the end
    uid_t user;             // lent to the child, as its group too; 0 for none
    pid_t pid;
} KeeperJob;

// child.c

// Turns this process, a fork of the keeper, into the program. Returns only on failure.
void child_become_program(const KeeperJob *job, Error *error);

// grants.c: the files that confined code may use

typedef enum { GRANT_LIST, GRANT_READ, GRANT_WRITE } GrantKind;

typedef struct {
    char path[PATH_MAX]; // absolute
    GrantKind kind;
    bool required; // otherwise it is there if this system has it
} Grant;

typedef ARRAY(Grant) Grants;

bool grants_list(const KeeperJob *job, Grants *grants, Error *error);
// Fails, with the remedy, if file permissions keep us from something that is required.
bool grants_check_permissions(const Grants *grants, Error *error);

// host_compiler.c: the compiler that the user has chosen for nvcc, which holds in confinement too

#define HOST_COMPILER_VARIABLE "NVCC_CCBIN"

// The variable's value, with a bare name looked up in our PATH. If it is not set, and the system has no g++, the one in
// our PATH. False if nothing is chosen.
bool host_compiler_find(char path[PATH_MAX]);

// landlock.c

enum { LANDLOCK_WITH_SCOPES = 6 }; // the first version that keeps signals in

bool landlock_enforce(int version, const Grants *grants, Error *error);

// tree.c

// Moves into a file tree that holds only the grants. Where the system allows no mounts, succeeds and changes nothing.
bool tree_enter(const KeeperJob *job, const Grants *grants, Error *error);

// user.c

// No other keeper lends the same user while this one lives.
bool user_reserve(uid_t *user, Error *error);
bool user_drop_privileges(const KeeperJob *job, Error *error);

// filter.c

bool filter_enforce(const KeeperJob *job, Error *error);

// scratch.c

// Gives the folder and all in it to that user.
void scratch_give(const char *path, uid_t user, gid_t group);
// `unnamed` is the bytes in files that are deleted but still open.
ProcessLimit scratch_check(const KeeperJob *job, uint64_t unnamed);

// family.c: the program and all that it started

typedef struct {
    uint64_t memory, processes, threads, unnamed_bytes;
} Usage;

// Files are looked at only if `with_files`.
Usage family_measure(const KeeperJob *job, bool with_files);
// Reaps orphans, but not the program, whose number must stay taken until family_end.
bool family_program_has_ended(const KeeperJob *job);
// Kills and reaps everything, and returns the program's status.
int family_end(const KeeperJob *job);
