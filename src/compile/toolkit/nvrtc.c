// NVRTC, for source with only device code. The library is large, and is loaded when first needed.
#include "compile/toolkit/compilers.h"

#include "base/array.h"
#include "compile/processor.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// Declared here, so that building lunawarp needs no nvrtc.h. These have not changed since CUDA 11.1.
typedef struct NvrtcProgram *Program;
enum { NVRTC_SUCCESS = 0, NVRTC_OUT_OF_MEMORY = 1, NVRTC_BUILTIN_FAILURE = 7 };

typedef struct {
    int (*size)(Program, size_t *);
    int (*bytes)(Program, char *);
} Product;

static struct {
    int (*create)(Program *, const char *source, const char *name, int header_count, const char *const *headers,
                  const char *const *header_names);
    int (*destroy)(Program *);
    int (*add_expression)(Program, const char *);
    int (*compile)(Program, int option_count, const char *const *options);
    int (*lowered_name)(Program, const char *expression, const char **symbol);
    const char *(*describe)(int);
    int (*version)(int *major, int *minor);
    Product log, ptx, cubin;
} nvrtc;

static const struct {
    const char *name;
    void *slot;
} functions[] = {
    {"nvrtcCreateProgram", (void *)&nvrtc.create},
    {"nvrtcDestroyProgram", (void *)&nvrtc.destroy},
    {"nvrtcAddNameExpression", (void *)&nvrtc.add_expression},
    {"nvrtcCompileProgram", (void *)&nvrtc.compile},
    {"nvrtcGetLoweredName", (void *)&nvrtc.lowered_name},
    {"nvrtcGetErrorString", (void *)&nvrtc.describe},
    {"nvrtcVersion", (void *)&nvrtc.version},
    {"nvrtcGetProgramLogSize", (void *)&nvrtc.log.size},
    {"nvrtcGetProgramLog", (void *)&nvrtc.log.bytes},
    {"nvrtcGetPTXSize", (void *)&nvrtc.ptx.size},
    {"nvrtcGetPTX", (void *)&nvrtc.ptx.bytes},
    {"nvrtcGetCUBINSize", (void *)&nvrtc.cubin.size},
    {"nvrtcGetCUBIN", (void *)&nvrtc.cubin.bytes},
};

// NVRTC lifts the limit and leaves it so. Programs that we start would inherit that, and another memory layout with it.
static struct rlimit stack_limit;

static bool open_library(Job *job, Error *error) {
    getrlimit(RLIMIT_STACK, &stack_limit);
    const Toolkit *toolkit = job->toolkit;
    if (!toolkit->nvrtc_path)
        return fail(error, ERROR_UNAVAILABLE, "the CUDA toolkit in %s has no libnvrtc; install it, or use nvcc",
                    toolkit->root);
    void *library = dlopen(toolkit->nvrtc_path, RTLD_LAZY);
    for (size_t i = 0; i < LENGTH_OF(functions); i++) {
        void *function = library ? dlsym(library, functions[i].name) : NULL;
        if (!function) return fail(error, ERROR_UNAVAILABLE, "cannot load NVRTC: %s", dlerror());
        memcpy(functions[i].slot, (void *)&function, sizeof function);
    }
    // NVRTC opens this by its bare name, which works outside the loader's path only if it is already loaded. Among
    // Python's packages, its version may be another than the headers'.
    int major = 0, minor = 0;
    nvrtc.version(&major, &minor);
    const char *folder = folder_of(&job->pool, toolkit->nvrtc_path);
    dlopen(pool_format(&job->pool, "%slibnvrtc-builtins.so.%d.%d", folder, major, minor), RTLD_LAZY);
    return true;
}

static bool load(Job *job, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    pthread_mutex_lock(&lock);
    if (!loaded) loaded = open_library(job, error);
    bool ok = loaded;
    pthread_mutex_unlock(&lock);
    return ok;
}

static bool is_at_least(const Toolkit *toolkit, int major, int minor) {
    return toolkit->major > major || (toolkit->major == major && toolkit->minor >= minor);
}

static void add_user_flags(Job *job, Strings *options) {
    // People copy these from nvcc's command line, where they concern host code or are NVRTC's default.
    static const char *const idle[] = {"-O0", "-O1", "-O2", "-O3", "-g", "-lineinfo", "--expt-relaxed-constexpr", NULL};
    for (size_t i = 0; i < job->flags.count; i++) {
        const char *flag = job->flags.items[i];
        if (is_library_flag(flag) || starts_with(flag, "-L")) continue;
        bool has_value =
            i + 1 < job->flags.count && (job->flags.items[i + 1][0] != '-' ||
                                         is_any_of(flag, (const char *[]){"-Xptxas", "--ptxas-options", NULL}));
        if (has_value) flag = pool_format(&job->pool, "%s=%s", flag, job->flags.items[++i]);
        if (!is_any_of(flag, idle)) list_add(&job->pool, options, flag);
    }
}

static const char *working_folder(Pool *pool) {
    char folder[PATH_MAX];
    return getcwd(folder, sizeof folder) ? pool_format(pool, "%s", folder) : ".";
}

static Strings make_options(Job *job, const Pass *pass, bool reports_resources) {
    enum { SYNTAX_ONLY_MINOR = 4, OWN_CACHE_MINOR = 9, CUDA_12 = 12 };
    Pool *pool = &job->pool;
    const Toolkit *toolkit = job->toolkit;
    Strings options = {0};
    bool stops_at_ptx = pass->wants_only_symbols || pass->is_relocatable || target_has_older_ptx(job);
    // ptxas rejects a quote in a file name, and NVRTC starts names with the working folder until we rename them.
    if (strchr(working_folder(pool), '"')) stops_at_ptx = true;
    const char *target = stops_at_ptx ? job->ptx_target : job->target;
    list_add(pool, &options, pool_format(pool, "--gpu-architecture=%s", target));
    if (!stops_at_ptx && reports_resources) list_add(pool, &options, "--ptxas-options=--verbose");
    if (pass->is_relocatable) list_add(pool, &options, "--relocatable-device-code=true");
    if (pass->wants_only_symbols && is_at_least(toolkit, CUDA_12, SYNTAX_ONLY_MINOR))
        list_add(pool, &options, "--fdevice-syntax-only");
    // Its own cache starts the driver, and answers without ptxas's report.
    if (is_at_least(toolkit, CUDA_12, OWN_CACHE_MINOR)) list_add(pool, &options, "--no-cache");
    if (!strings_contain(&job->flags, "-G") && !strings_contain(&job->flags, "--device-debug"))
        list_add(pool, &options, job->request->debug ? "--device-debug" : "--generate-line-info");
    list_add(pool, &options, "--device-int128");
    strings_add_lines(pool, &options, portable_flags.nvrtc);

    list_add(pool, &options, "--pre-include=" PRELUDE_HEADER);
    for (size_t i = 0; i < job->system_folders.count; i++)
        list_add(pool, &options, pool_format(pool, "--include-path=%s", job->system_folders.items[i]));
    list_add(pool, &options, pool_format(pool, "--include-path=%s", toolkit->include_folder));
    list_add(pool, &options, pool_format(pool, "--include-path=%s/cccl", toolkit->include_folder));
    add_user_flags(job, &options);
    return options;
}

static int create_program(Job *job, const Pass *pass, const char *main_source, Program *program) {
    Pool *pool = &job->pool;
    Strings names = {0};
    Strings texts = {0};
    stand_ins_add(pool, &names, &texts);
    for (size_t i = 0; i < job->sources.count; i++) {
        list_add(pool, &names, job->sources.items[i].staged_name);
        list_add(pool, &texts, stand_ins_redirect(pool, job->sources.items[i].staged));
    }
    // Each expression is also mentioned in the source, where a mistake in it has a line number.
    Text text = {0};
    text_append(&text, main_source);
    for (size_t i = 0; i < pass->expressions.count; i++) {
        if (pass->expressions.items[i])
            text_format(&text, "typedef decltype((void *)%s) __lunawarp_address_%zu;", pass->expressions.items[i], i);
        text_append(&text, "\n");
    }
    const char *source = pool_take(pool, &text);
    if (pool->failed) return NVRTC_OUT_OF_MEMORY;

    int status = nvrtc.create(program, source, MAIN_FILE, (int)names.count, texts.items, names.items);
    for (size_t i = 0; status == NVRTC_SUCCESS && i < pass->expressions.count; i++)
        if (pass->expressions.items[i]) status = nvrtc.add_expression(*program, pass->expressions.items[i]);
    return status;
}

// "" if the program has none.
static const char *fetch(Pool *pool, Program program, Product product, size_t *size) {
    if (product.size(program, size) != NVRTC_SUCCESS) *size = 0;
    char *bytes = arena_allocate(&pool->arena, *size + 1, 1);
    if (!bytes) pool->failed = true;
    if (bytes && product.bytes(program, bytes) == NVRTC_SUCCESS) return bytes;
    *size = 0;
    return "";
}

static const char *fetch_ptx(Job *job, Program program) {
    size_t size = 0;
    const char *ptx = fetch(&job->pool, program, nvrtc.ptx, &size);
    return ptx_rename_files(job, ptx, working_folder(&job->pool));
}

static void fetch_results(Job *job, const Pass *pass, Program program, Output *output) {
    Pool *pool = &job->pool;
    for (size_t i = 0; i < pass->expressions.count; i++) {
        const char *symbol = NULL;
        if (pass->expressions.items[i]) nvrtc.lowered_name(program, pass->expressions.items[i], &symbol);
        list_add(pool, &output->symbols, symbol ? pool_format(pool, "%s", symbol) : "");
    }
    if (pass->wants_only_symbols) return;
    output->ptx = fetch_ptx(job, program);
    const char *cubin = fetch(pool, program, nvrtc.cubin, &output->cubin_bytes);
    output->cubin = output->cubin_bytes > 0 ? cubin : NULL;
}

static bool run(Job *job, const Pass *pass, const char *main_source, Strings options, Output *output, Error *error) {
    Program program = NULL;
    int status = create_program(job, pass, main_source, &program);
    output->log = "";
    if (status == NVRTC_SUCCESS) {
        status = nvrtc.compile(program, (int)options.count, options.items);
        setrlimit(RLIMIT_STACK, &stack_limit);
        size_t size = 0;
        output->log = fetch(&job->pool, program, nvrtc.log, &size);
    }
    output->accepted = status == NVRTC_SUCCESS;
    if (output->accepted) {
        fetch_results(job, pass, program, output);
    } else if (program) {
        output->log = locate_in_source(job, output->log, "ptxas application ptx input, line ", fetch_ptx(job, program));
    }
    if (program) nvrtc.destroy(&program);
    if (status == NVRTC_OUT_OF_MEMORY) return fail_out_of_memory(error);
    // This one has a log too, but the source is not at fault, and must not be graded as if it were.
    if (status == NVRTC_BUILTIN_FAILURE)
        return fail(error, ERROR_UNAVAILABLE, "NVRTC cannot use libnvrtc-builtins; reinstall the toolkit in %s\n%s",
                    job->toolkit->root, output->log);
    return output->accepted || *output->log || fail(error, ERROR_SYSTEM, "NVRTC failed: %s", nvrtc.describe(status));
}

bool nvrtc_run(Job *job, const Pass *pass, const char *main_source, Output *output, Error *error) {
    if (!load(job, error) || !run(job, pass, main_source, make_options(job, pass, true), output, error)) return false;
    // When ptxas fails, its report of resources may take the place of its errors.
    if (output->accepted || !strstr(output->log, "ptxas info")) return true;
    return run(job, pass, main_source, make_options(job, pass, false), output, error);
}
