// Links a program against the stand-in runtime or the real one, and says in plain words what the linker missed.
#include "host/build/program_job.h"

#include "base/array.h"
#include "base/files.h"
#include "compile/read_files.h"
#include "device/routine.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *prefix; // of its functions; a capital or an underscore follows
    const char *flag;
} Library;

static const Library libraries[] = {
    {"cublasLt", "-lcublasLt"}, {"cublas", "-lcublas"},     {"cufft", "-lcufft"}, {"curand", "-lcurand"},
    {"cusparse", "-lcusparse"}, {"cusolver", "-lcusolver"}, {"cudnn", "-lcudnn"}, {"nccl", "-lnccl"},
    {"nvrtc", "-lnvrtc"},       {"nvml", "-lnvidia-ml"},    {"cu", "-lcuda"},
};

#define LACKED_FILE "lunawarp-lacked.c"
#define SANITIZER_FILE "lunawarp-sanitizers.c"
#define DEVICE_LINK_FILE "lunawarp-device-link.o"

enum { MOST_NAMED = 8 };

bool is_cuda_library_flag(const char *flag) {
    for (size_t i = 0; i < LENGTH_OF(libraries); i++)
        if (starts_with(flag, libraries[i].flag)) return true;
    return false;
}

static bool has_prefix(const char *symbol, const char *prefix) {
    return starts_with(symbol, prefix) && isupper((unsigned char)symbol[strlen(prefix)]);
}

static const Library *library_of(const char *symbol) {
    for (size_t i = 0; i < LENGTH_OF(libraries); i++)
        if (has_prefix(symbol, libraries[i].prefix)) return &libraries[i];
    return NULL;
}

// The symbols that a log calls undefined, once each.
static Strings missing_symbols(Pool *pool, const char *log) {
    static const char marker[] = "undefined reference to `";
    Strings symbols = {0};
    for (const char *line; (line = pool_next_line(pool, &log));) {
        const char *start = strstr(line, marker);
        if (!start || !ends_with(line, "'")) continue;
        const char *symbol = pool_span(pool, start + strlen(marker), line + strlen(line) - 1);
        if (!strings_contain(&symbols, symbol)) list_add(pool, &symbols, symbol);
    }
    return symbols;
}

static void append_names(Pool *pool, Strings symbols, Error *error) {
    for (size_t i = 0; i < symbols.count && i < MOST_NAMED; i++)
        error_append(error, "%s%s", i > 0 ? ", " : "", pool_replace(pool, symbols.items[i], "_v2", ""));
    if (symbols.count > MOST_NAMED) error_append(error, " and %zu more", symbols.count - MOST_NAMED);
}

// A function of the user's own may be named like one; C++ would give it a parameter list.
static bool is_nvidias(const char *symbol) {
    return is_function_name(symbol) &&
           (starts_with(symbol, "__cuda") || has_prefix(symbol, "cuda") || library_of(symbol));
}

// The flag of the first of the system's libraries that defines one of the symbols, which `defined` then lists; or NULL.
static const char *find_system_library(Job *job, Strings symbols, Strings *defined) {
    Pool *pool = &job->pool;
    for (size_t i = 0; i < symbols.count; i++)
        if (starts_with_any(symbols.items[i], (const char *[]){"omp_", "GOMP_", NULL}))
            list_add(pool, defined, symbols.items[i]);
    if (defined->count > 0) return "-Xcompiler=-fopenmp";

    // Each line is "FOLDER/libNAME.so:ADDRESS KIND SYMBOL".
    const char *table = tool_dump(job, "nm --dynamic --defined-only --demangle --without-symbol-versions -A "
                                       "/usr/local/lib/lib*.so /usr/lib/*-linux-gnu/lib*.so /usr/lib64/lib*.so");
    for (size_t i = 0; table && i < symbols.count; i++) {
        const char *line = strstr(table, pool_format(pool, " T %s\n", symbols.items[i]));
        if (!line) continue;
        while (line > table && line[-1] != '\n')
            line--;
        const char *name = basename(pool_span(pool, line, strchrnul(line, ':')));
        list_add(pool, defined, symbols.items[i]);
        if (starts_with(name, "lib"))
            return pool_format(pool, "-l%s", pool_replace(pool, name + strlen("lib"), ".so", ""));
    }
    return NULL;
}

// "cannot find -lpng: No such file or directory"
static const char *absent_library(Pool *pool, const char *log) {
    static const char marker[] = "cannot find -l";
    const char *name = strstr(log, marker);
    if (name) name += strlen(marker);
    return name ? pool_span(pool, name, name + strcspn(name, ": \n")) : NULL;
}

bool link_explain(Job *job, const ProgramRequest *request, const char *log, Error *error) {
    Pool *pool = &job->pool;
    const char *name = job->request->inputs[0].name;
    if (request->is_sanitized && strstr(log, "cannot find") && (strstr(log, "asan") || strstr(log, "ubsan")))
        return fail(error, ERROR_UNAVAILABLE,
                    "--sanitize needs g++'s libraries libasan and libubsan, which this machine lacks; install the "
                    "packages of those names, which on Debian and Ubuntu come with g++");
    const char *absent = absent_library(pool, log);
    if (absent)
        return fail(error, ERROR_COMPILE,
                    "%s has the flag -l%s, but this machine has no lib%s; install its development package, or name its "
                    "folder with -L",
                    name, absent, absent);
    Strings missing = missing_symbols(pool, log);
    if (strings_contain(&missing, "main"))
        return fail(error, ERROR_COMPILE,
                    "%s has no main function; name all the program's files, or launch its kernels from a Lua script",
                    name);
    if (missing.count == 0) return fail(error, ERROR_COMPILE, "%s does not link:\n%s", name, log_for_users(pool, log));
    error_set(error, ERROR_COMPILE, "%s uses ", name);
    Strings of_system = {0};
    const char *flag = find_system_library(job, missing, &of_system);
    if (flag) {
        append_names(pool, of_system, error);
        error_append(error, ", from a library of the system; link that with the flag %s", flag);
        if (!request->is_built) error_append(error, ", as in `--flag %s`", flag);
        return false;
    }
    append_names(pool, missing, error);
    error_append(error, ", which no file defines; define %s, or name all the program's source files",
                 missing.count == 1 ? "it" : "them");
    return false;
}

// A copy, so that the linker's shell sees no path but ours.
static bool add_stand_in(Job *job, Strings *arguments, Error *error) {
    Pool *pool = &job->pool;
    Text library = {0};
    bool ok = file_read(pool_format(pool, "%s/" STAND_IN_LIBRARY, resource_folder()), MAX_CODE_BYTES, &library, error);
    // The layout of cudaDeviceProp, among much else, changes with the major version.
    const char *version = pool_format(pool, "lunawarp's runtime for CUDA %d", job->toolkit->major);
    if (ok && !memmem(library.bytes, library.length, version, strlen(version)))
        ok = fail(error, ERROR_UNAVAILABLE,
                  "host code cannot be built with CUDA %d (%s), since lunawarp was built with another major version; "
                  "%sset LUNAWARP_TOOLKIT to a toolkit of that version, or build lunawarp again with this one",
                  job->toolkit->major, job->toolkit->root,
                  job->toolkit->major == 12 ? "run `lunawarp install-toolkit` for CUDA 13, " : "");
    ok = ok && scratch_write_bytes(job, STAND_IN_LIBRARY, library.bytes, library.length, error);
    text_free(&library);
    list_add(pool, arguments, "--cudart=none");
    list_add(pool, arguments, "--cudadevrt=none");
    list_add(pool, arguments, STAND_IN_LIBRARY);
    return ok;
}

static const char *library_folder(Job *job) {
    return job->toolkit->nvrtc_path ? folder_of(&job->pool, job->toolkit->nvrtc_path) : NULL;
}

// A wheel cannot hold links, so NVIDIA's lack lib64, where nvcc looks, and each libNAME.so, which the linker looks for.
// The scratch folder gets links in their place.
static bool add_missing_links(Job *job, Strings *arguments, Error *error) {
    Pool *pool = &job->pool;
    const char *folder = library_folder(job);
    if (!folder || access(pool_format(pool, "%slibcudart.so", folder), F_OK) == 0) return true;
    DIR *entries = opendir(folder);
    if (!entries) return fail(error, ERROR_SYSTEM, "cannot read '%s': %s", folder, strerror(errno));
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));) {
        const char *name = entry->d_name;
        const char *version = strstr(name, ".so.");
        if (!version && !ends_with(name, ".a")) continue;
        const char *plain_name = version ? pool_span(pool, name, version + strlen(".so")) : name;
        const char *link = pool_format(pool, "%s/%s", job->scratch, plain_name);
        const char *target = pool_format(pool, "%s%s", folder, name);
        if (pool->failed)
            ok = fail_out_of_memory(error);
        else if (symlink(target, link) != 0 && errno != EEXIST)
            ok = fail(error, ERROR_SYSTEM, "cannot make the link '%s': %s", link, strerror(errno));
    }
    closedir(entries);
    list_add(pool, arguments, "-L.");
    return ok;
}

static void add_real_runtime(Job *job, Strings *arguments) {
    Pool *pool = &job->pool;
    const char *folder = library_folder(job);
    if (!folder || strpbrk(folder, "\"$`\\, ")) return;
    list_add(pool, arguments, pool_format(pool, "-L%s", folder));
    list_add(pool, arguments, pool_format(pool, "--linker-options=-rpath=%s", folder));
}

// Those that the log asks for.
static void add_libraries(Pool *pool, const char *log, Strings *arguments) {
    Strings missing = missing_symbols(pool, log);
    for (size_t i = 0; i < missing.count; i++) {
        const Library *library = library_of(missing.items[i]);
        if (library && !strings_contain(arguments, library->flag)) list_add(pool, arguments, library->flag);
    }
}

const char *lacked_functions_source(Pool *pool, const char *log) {
    Strings missing = missing_symbols(pool, log);
    const char *source = NULL;
    for (size_t i = 0; i < missing.count; i++) {
        const char *symbol = missing.items[i];
        if (!is_nvidias(symbol)) continue;
        source = pool_format(pool, "%svoid %s(void) { __lunawarp_lacks(\"%s\"); }\n",
                             source ? source : "void __lunawarp_lacks(const char *);\n", symbol,
                             pool_replace(pool, symbol, "_v2", ""));
    }
    return source;
}

static bool add_lacked_functions(Job *job, const char *log, Strings *arguments, Error *error) {
    const char *source = lacked_functions_source(&job->pool, log);
    if (!source || strings_contain(arguments, LACKED_FILE)) return true;
    list_add(&job->pool, arguments, LACKED_FILE);
    return scratch_write(job, LACKED_FILE, source, error);
}

// This writes the code that registers relocatable kernels. nvcc leaves the step out when it links no runtime.
static bool link_device_code(Job *job, Strings command, Strings *objects, Error *error) {
    Pool *pool = &job->pool;
    Strings arguments = {0};
    for (size_t i = 0; i < command.count; i++)
        list_add(pool, &arguments, command.items[i]);
    list_add(pool, &arguments, "--device-link");
    list_add(pool, &arguments, "--output-file=" DEVICE_LINK_FILE);
    for (size_t i = 0; i < objects->count; i++)
        list_add(pool, &arguments, objects->items[i]);
    list_add(pool, objects, DEVICE_LINK_FILE);
    Output output = {0};
    return tool_run(job, arguments, &output, error) && (output.accepted || fail_with_log(job, output.log, error));
}

static bool add_sanitizer_options(Job *job, Strings *arguments, Error *error) {
    static const char source[] = "const char *__asan_default_options(void) { return \"" ASAN_SETTINGS "\"; }\n"
                                 "const char *__ubsan_default_options(void) { return \"" UBSAN_SETTINGS "\"; }\n";
    list_add(&job->pool, arguments, SANITIZER_FILE);
    return scratch_write(job, SANITIZER_FILE, source, error);
}

bool host_link(Job *job, const ProgramRequest *request, Strings objects, bool is_relocatable, Error *error) {
    Pool *pool = &job->pool;
    Strings arguments = {0};
    if (!program_command(job, request, &(Pass){.is_relocatable = is_relocatable}, &arguments, error)) return false;
    if (!add_missing_links(job, &arguments, error)) return false;
    if (is_relocatable && !link_device_code(job, arguments, &objects, error)) return false;
    list_add(pool, &arguments, "--output-file=" EXECUTABLE_FILE);
    list_add(pool, &arguments, "--no-device-link");
    list_add(pool, &arguments, LINKER_TRACE_FLAG);
    if (request->is_callable) list_add(pool, &arguments, "--linker-options=--wrap=main");
    for (size_t i = 0; i < objects.count; i++)
        list_add(pool, &arguments, objects.items[i]);
    if (request->is_sanitized && !add_sanitizer_options(job, &arguments, error)) return false;
    if (request->links_real_runtime)
        add_real_runtime(job, &arguments);
    else if (!add_stand_in(job, &arguments, error))
        return false;

    // The device link has named its code, if any kernel calls it.
    if (is_relocatable && job->toolkit->device_runtime_path) list_add(pool, &arguments, "-lcudadevrt");

    Output output = {0};
    for (bool is_worth_trying = true; is_worth_trying;) {
        if (!tool_run(job, arguments, &output, error)) return false;
        output.log = read_files_take_trace(job, output.log);
        if (output.accepted) break;
        size_t count = arguments.count;
        if (request->links_real_runtime)
            add_libraries(pool, output.log, &arguments);
        else if (!add_lacked_functions(job, output.log, &arguments, error))
            return false;
        is_worth_trying = arguments.count > count;
    }
    return output.accepted || link_explain(job, request, output.log, error);
}

bool program_image_wants_libraries(const ProgramImage *image) {
    static const char *const imports[] = {"__lunawarp_lacks", "cublasCreate_v2", "cublasLtCreate", "cublasXtCreate",
                                          "curandCreateGenerator"};
    for (size_t i = 0; i < LENGTH_OF(imports); i++)
        if (memmem(image->executable, image->executable_bytes, imports[i], strlen(imports[i]) + 1)) return true;
    return false;
}
