// Tells a compiler that rejected the source from one that the machine let down.
//
// nvcc exits in the same way for both, and so the log must be read. The source can put words there too, with #error or
// on a line that is quoted, so a sign counts only if no source file has it.
#include "compile/toolkit/compilers.h"

#include "base/array.h"

#include <string.h>
#include <sys/statvfs.h>

#define TRIAL_FILE "lunawarp-trial.cu"

static const char *const signs[] = {
    "No space left on device",
    "Disk quota exceeded",
    "Read-only file system",
    "Input/output error",
    "Too many open files",
    "Cannot allocate memory",
    "Resource temporarily unavailable",
    "virtual memory exhausted",
    "out of memory",
    "died due to signal",
    "signal terminated program",
    "terminated with signal",
    "error while loading shared libraries",
    "cannot execute '",
    ": not found\n",
    "Killed\n",
    "Terminated\n",
    "cannot find crt",
    "cannot find -lstdc++",
};

static bool is_in_sources(const Job *job, const char *words) {
    for (size_t i = 0; i < job->sources.count; i++)
        if (strstr(job->sources.items[i].file.text, words)) return true;
    return false;
}

// Some of nvcc's stages go on after a write has failed, so a full disk spoils even a run that succeeded. One that
// failed may have made room by removing its files.
static bool is_disk_full(const char *folder, bool has_failed) {
    enum { LEAST_ROOM = 4 << 20 };
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0 || disk.f_blocks == 0) return false;
    return has_failed ? disk.f_bavail * disk.f_frsize < LEAST_ROOM : disk.f_bfree == 0;
}

bool tool_check_machine(const Job *job, int exit_code, const char *log, Error *error) {
    enum { SHELL_SAW_SIGNAL = 128, LAST_SIGNAL = 64 };
    const char *name = job->request->inputs[0].name;
    if (is_disk_full(job->scratch, exit_code != 0))
        return fail(error, ERROR_SYSTEM,
                    "cannot compile %s: No space left on device for temporary files; make room, or set TMPDIR", name);
    if (exit_code == 0) return true;
    bool is_machines = !*log || (exit_code > SHELL_SAW_SIGNAL && exit_code <= SHELL_SAW_SIGNAL + LAST_SIGNAL);
    for (size_t i = 0; i < LENGTH_OF(signs) && !is_machines; i++)
        is_machines = strstr(log, signs[i]) && !is_in_sources(job, signs[i]);
    return !is_machines || fail(error, ERROR_SYSTEM,
                                "the compiler broke down on %s, with the status %d; that is the machine's fault:\n%s",
                                name, exit_code, log);
}

static bool first_error_is_users(Job *job, const char *log) {
    for (const char *line; (line = pool_next_line(&job->pool, &log));) {
        if (line[0] == ' ' || !strstr(line, "error")) continue;
        for (size_t i = 0; i < job->sources.count; i++)
            if (starts_with(line, job->sources.items[i].label)) return true;
        return starts_with(line, EXPRESSIONS_FILE) || starts_with(line, "ptxas");
    }
    return false;
}

bool nvcc_check_setup(Job *job, const Pass *pass, const char *log, Error *error) {
    static const char known_good[] = "#include <algorithm>\n#include <cmath>\n#include <iostream>\n#include <vector>\n"
                                     "__global__ void kernel() {}\n";
    const char *name = job->sources.items[pass->input].file.shown;
    if (strstr(log, "Failed to preprocess host compiler properties") && !is_in_sources(job, "host compiler properties"))
        return fail(error, ERROR_UNAVAILABLE,
                    "%s needs nvcc, which cannot run its host compiler; install g++, on Debian and Ubuntu with `sudo "
                    "apt install g++` or without root as conda-forge's cxx-compiler and binutils, or name another in "
                    "NVCC_CCBIN. Kernels alone need none.\n%s",
                    name, log);
    if (first_error_is_users(job, log)) return true;

    // A mistake of the user's may also show in a library's header, so a file that is known to be right settles it.
    Strings arguments = {0};
    Output trial = {0};
    if (!nvcc_begin(job, pass, &arguments, error) || !scratch_write(job, TRIAL_FILE, known_good, error)) return false;
    list_add(&job->pool, &arguments, "--compile");
    list_add(&job->pool, &arguments, TRIAL_FILE);
    if (!tool_run(job, arguments, &trial, error)) return false;
    return trial.accepted ||
           fail(error, ERROR_UNAVAILABLE,
                "%s needs nvcc, but that of CUDA %d.%d (%s) cannot compile any program on this system; run `lunawarp "
                "install-toolkit`, or set LUNAWARP_TOOLKIT to one that fits\n%s",
                name, job->toolkit->major, job->toolkit->minor, job->toolkit->root, trial.log);
}
