#include "compile/native_library.h"

#include "base/array.h"
#include "base/files.h"
#include "compile/cache.h"
#include "compile/processor.h"
#include "compile/toolkit/compilers.h"
#include "process/plan.h"
#include "process/run.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SOURCE_FILE "kernel.c"
#define LIBRARY_FILE "kernel.so"

enum { TIME_LIMIT_SECONDS = 120, OUTPUT_LIMIT_BYTES = 1 << 20 };

typedef struct {
    void *handle;
    int file; // stays open, since the loader would take a later library under the same number for this one
} Library;

static Strings compiler_flags(Pool *pool) {
    const char *flags =
        "-O2\n-ftree-vectorize\n-fpeel-loops\n-ffp-contract=off\n-fno-math-errno\n-fno-trapping-math\n"
        "-fno-strict-aliasing\n-fno-stack-protector\n-fno-jump-tables\n-w\n-Werror=implicit-function-declaration\n"
        "-D_GNU_SOURCE\n-pipe\n-fPIC\n-shared\n";
    Strings words = {0};
    strings_add_lines(pool, &words, flags);
    strings_add_lines(pool, &words, native_code_flags());
    return words;
}

static bool compile(Job *job, Strings flags, const char *source, Text *library, Error *error) {
    if (!scratch_write(job, SOURCE_FILE, source, error)) return false;
    Strings arguments = {0};
    list_add(&job->pool, &arguments, "/usr/bin/env");
    list_add(&job->pool, &arguments, "cc");
    for (size_t i = 0; i < flags.count; i++)
        list_add(&job->pool, &arguments, flags.items[i]);
    const char *const rest[] = {SOURCE_FILE, "-o", LIBRARY_FILE, "-lm", NULL};
    for (size_t i = 0; i < LENGTH_OF(rest); i++)
        list_add(&job->pool, &arguments, rest[i]);
    const char *path = pool_format(&job->pool, "%s/" LIBRARY_FILE, job->scratch);
    if (job->pool.failed) return fail_out_of_memory(error);

    ProcessRequest request = {.arguments = arguments.items,
                              .environment = (const char *[]){"TMPDIR=.", NULL},
                              .folder = job->scratch,
                              .name = "cc",
                              .time_limit = TIME_LIMIT_SECONDS,
                              .output_limit = OUTPUT_LIMIT_BYTES};
    ProcessResult result = {0};
    bool ok = process_run(&request, &result, error);
    if (ok && (result.signal != 0 || result.exit_code != 0))
        ok = fail(error, ERROR_UNAVAILABLE, "the C compiler, cc, failed: %.1000s", text_string(&result.err));
    process_result_free(&result);
    return ok && file_read(path, MAX_CODE_BYTES, library, error);
}

static bool find_or_compile(const char *source, bool may_compile, Text *library, Error *error) {
    Job job = {0};
    Strings flags = compiler_flags(&job.pool);
    CacheKey key = job.pool.failed ? (CacheKey){0} : cache_key_of_native(flags, source);
    bool ok = cache_load_bytes(key, library);
    if (!ok) text_free(library);
    if (!ok && !may_compile) error_set(error, ERROR_UNAVAILABLE, "it is not in the cache");
    if (!ok && may_compile && (ok = compile(&job, flags, source, library, error))) cache_store(&(Job){0}, key, library);
    if (job.scratch) folder_remove(job.scratch);
    arena_free(&job.pool.arena);
    return ok;
}

// From memory, since a scratch folder may not allow programs.
static bool load(const Text *bytes, const char *symbol, Library *library, void **address, Error *error) {
    library->file = memfd_create("lunawarp-kernel", MFD_CLOEXEC);
    if (library->file < 0 || write(library->file, bytes->bytes, bytes->length) != (ssize_t)bytes->length)
        return fail(error, ERROR_SYSTEM, "cannot hold the compiled code: %s", strerror(errno));
    ShortText path;
    snprintf(path.chars, sizeof path.chars, "/proc/self/fd/%d", library->file);
    library->handle = dlopen(path.chars, RTLD_NOW | RTLD_LOCAL);
    *address = library->handle ? dlsym(library->handle, symbol) : NULL;
    return *address || fail(error, ERROR_SYSTEM, "cannot load the compiled code: %s", dlerror());
}

void *native_library_open(const char *source, const char *symbol, bool may_compile, void **address, Error *error) {
    if (getenv(CONFINED_VARIABLE)) {
        error_set(error, ERROR_UNAVAILABLE, "this process is confined");
        return NULL;
    }
    Library *library = malloc(sizeof *library);
    if (library) *library = (Library){.file = -1};
    Text bytes = {0};
    bool ok = library
                  ? find_or_compile(source, may_compile, &bytes, error) && load(&bytes, symbol, library, address, error)
                  : fail_out_of_memory(error);
    text_free(&bytes);
    if (ok) return library;
    if (library) native_library_close(library);
    return NULL;
}

void native_library_close(void *opened) {
    Library *library = opened;
    if (library->handle) dlclose(library->handle);
    if (library->file >= 0) close(library->file);
    free(library);
}
