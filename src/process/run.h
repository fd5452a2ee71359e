// Starts, limits and confines other programs; docs/teach/security.md says what that promises. Safe on several
// threads, with one thread to a Process. When a program ends, or we do, all that it started is killed.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "process/protections.h"

#include <poll.h>
#include <sys/types.h>

// Confined code cannot make links or change a file's mode, so a program that it links is not executable until it is
// copied. It may confine children of its own; their memory and threads count against its limits, not theirs.
typedef struct {
    // Files and folders to read and run, besides the program and the system's compilers and libraries. The CUDA
    // toolkit must be listed, and so must the targets of links. Ends in NULL; may be NULL.
    const char *const *readable;
    // The one writable folder, which is also HOME and TMPDIR. It serves one child at a time. NULL for a fresh one that
    // is removed afterwards.
    const char *scratch;
    uint64_t scratch_limit; // bytes in all; 0 for 1 GiB
    uint64_t file_limit;    // bytes in one file; 0 for the scratch limit
    uint32_t process_limit; // processes and threads together; 0 for 256 and one for each core
    bool shared_memory;     // allows memfd_create and MAP_SHARED | MAP_ANONYMOUS, which count only while mapped
    bool accept_shortfall;  // otherwise a machine whose protections fall short is ERROR_UNAVAILABLE
    unsigned without;       // see protections_find
} Confinement;

typedef struct {
    const char *const *arguments; // ends in NULL; the first is the program's path. No shell is involved.
    // "NAME=VALUE" to add or replace; ends in NULL. May be NULL. A confined child inherits no variable.
    const char *const *environment;
    const char *folder; // NULL for the current one, or for the scratch folder if confined
    const char *name;   // for messages; NULL for the program's file name

    const char *input; // the bytes of stdin, which is otherwise empty
    size_t input_length;
    // The child uses our stdin, stdout and stderr. Under an output limit we relay the last two through pipes.
    bool inherit_stdio;
    int terminal;           // with that, its stdout and stderr in place of ours; 0 for none
    bool own_session;       // even with that, the terminal's Ctrl-C does not reach it
    const int *descriptors; // the child gets these as 3, 4 and so on, and no others. Ours stay open.
    size_t descriptor_count;

    double time_limit;              // seconds; 0 for none. If confined or limited in memory, less waits for a core
    uint32_t processor_limit;       // seconds that any one of its processes may compute; 0 for none
    size_t output_limit;            // bytes of stdout and stderr together; 0 for none
    uint64_t memory_limit;          // bytes in use by all its processes, not bytes reserved; 0 for none
    const Confinement *confinement; // NULL for trusted code
} ProcessRequest;

typedef enum {
    PROCESS_LIMIT_NONE,
    PROCESS_LIMIT_TIME,
    PROCESS_LIMIT_OUTPUT,
    PROCESS_LIMIT_MEMORY,
    PROCESS_LIMIT_FILE,
    PROCESS_LIMIT_SCRATCH,
    PROCESS_LIMIT_PROCESSES,
} ProcessLimit;

// Starts as {0}.
typedef struct {
    int exit_code; // if `signal` is 0
    int signal;
    ProcessLimit limit; // the one that stopped it
    Text out, err;
} ProcessResult;

// True if the program ran and ended, whatever its exit code. On a limit (ERROR_LIMIT) or Ctrl-C (ERROR_INTERRUPTED)
// it is killed with all that it started. Free the result in every case.
bool process_run(const ProcessRequest *request, ProcessResult *result, Error *error);
void process_result_free(ProcessResult *result);

// The same in steps, for a parent that has more to do, such as serving the child over a socket pair.

typedef struct Process Process;

// Keeps nothing of the request. Limits other than output are enforced even while we are busy elsewhere.
Process *process_start(const ProcessRequest *request, Error *error);

typedef enum { PROCESS_READY, PROCESS_ENDED, PROCESS_TIMED_OUT, PROCESS_INTERRUPTED } ProcessEvent;

// Moves input and output until `descriptor` (-1 for none) is READY for poll's `events` or hung up, the child has ENDED,
// `seconds` (negative for ever) have passed, or Ctrl-C is pending. READY wins, so a child's last words are not lost.
ProcessEvent process_wait(Process *process, int descriptor, short events, double seconds);

// To wait on many children: poll these for each, then call process_wait with 0 seconds.
enum { PROCESS_POLL_COUNT = 4 };
void process_poll_set(const Process *process, struct pollfd set[PROCESS_POLL_COUNT]);

// Moves the output collected so far to the end of `out` and `err`.
void process_take_output(Process *process, Text *out, Text *err);

pid_t process_id(const Process *process);

// Signals the program itself. SIGKILL ends all that it started too.
void process_signal(Process *process, int signal);

// Waits for the end, answers as process_run does, and frees the process.
bool process_finish(Process *process, ProcessResult *result, Error *error);

// Kills, waits and frees. Takes NULL.
void process_discard(Process *process);
