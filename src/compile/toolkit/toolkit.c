// Finds the CUDA toolkit by looking at files only.
#include "compile/compile.h"

#include "base/array.h"
#include "base/files.h"
#include "base/pool.h"

#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OLDEST_MAJOR = 12 };

#define WHEEL_MARK "from-wheel.txt" // in resource_folder()

#ifdef __aarch64__
#define TARGET_FOLDER "targets/sbsa-linux"
#define DEBIAN_LIBRARIES "lib/aarch64-linux-gnu"
#else
#define TARGET_FOLDER "targets/x86_64-linux"
#define DEBIAN_LIBRARIES "lib/x86_64-linux-gnu"
#endif

// The search is made once, and what it found lives as long as the process.
static Pool memory;
static Toolkit found;
static Error failure;

static const char *find_file(const char *root, const char *const *folders, const char *name) {
    for (; *folders; folders++) {
        const char *path = pool_format(&memory, "%s/%s/%s", root, *folders, name);
        if (access(path, R_OK) == 0) return path;
    }
    return NULL;
}

// The folder `levels` above a file, after links are followed; "" if the file is missing.
static const char *real_parent(const char *path, int levels) {
    char real[PATH_MAX];
    if (!realpath(path, real)) return "";
    char *parent = real;
    for (int i = 0; i < levels; i++)
        parent = dirname(parent);
    return pool_format(&memory, "%s", parent);
}

// 13000 is 13.0, and 12040 is 12.4.
static void read_version(const char *header, Toolkit *toolkit) {
    enum { PER_MAJOR = 1000, PER_MINOR = 10, DECIMAL = 10 };
    static const char definition[] = "#define CUDA_VERSION ";
    FILE *file = fopen(header, "re");
    if (!file) return;
    char line[LINE_MAX];
    while (toolkit->major == 0 && fgets(line, sizeof line, file)) {
        if (!starts_with(line, definition)) continue;
        int version = (int)strtol(line + strlen(definition), NULL, DECIMAL);
        toolkit->major = version / PER_MAJOR;
        toolkit->minor = version % PER_MAJOR / PER_MINOR;
    }
    fclose(file);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

// Where scripts/lib/install.sh has pip put the wheels of "toolkit" or "nvdisasm".
static const char *root_of_wheels(const char *name) {
    const char *data = variable("XDG_DATA_HOME");
    if (!data && variable("HOME")) data = pool_format(&memory, "%s/.local/share", variable("HOME"));
    return data ? pool_format(&memory, "%s/lunawarp/%s/nvidia/cu13", data, name) : NULL;
}

// NULL if `root` holds a toolkit, which is then `found`; otherwise what is wrong with it.
static const char *try_root(const char *root) {
    static const char *const include_folders[] = {"include", TARGET_FOLDER "/include", NULL};
    static const char *const library_folders[] = {"lib64", "lib", (TARGET_FOLDER "/lib"), DEBIAN_LIBRARIES, NULL};
    static const char *const own_programs[] = {"bin", NULL};
    static const char *const target_programs[] = {"bin", "../../bin", NULL};

    root = real_parent(root, 0);
    if (!*root) return "does not exist";
    const char *header = find_file(root, include_folders, "cuda.h");
    if (!header) return "has no include/cuda.h";
    Toolkit toolkit = {.root = root, .include_folder = real_parent(header, 1)};
    read_version(header, &toolkit);
    if (toolkit.major < OLDEST_MAJOR)
        return pool_format(&memory, "is CUDA %d.%d, older than %d", toolkit.major, toolkit.minor, OLDEST_MAJOR);

    const char *const *programs = ends_with(root, TARGET_FOLDER) ? target_programs : own_programs;
    toolkit.nvrtc_path = find_file(root, library_folders, pool_format(&memory, "libnvrtc.so.%d", toolkit.major));
    toolkit.nvcc_path = find_file(root, programs, "nvcc");
    toolkit.ptxas_path = find_file(root, programs, "ptxas");
    toolkit.nvlink_path = find_file(root, programs, "nvlink");
    toolkit.device_runtime_path = find_file(root, library_folders, "libcudadevrt.a");
    toolkit.nvdisasm_path = variable("LUNAWARP_NVDISASM"); // a confined lunawarp has no home to look in
    if (!toolkit.nvdisasm_path) toolkit.nvdisasm_path = find_file(root, programs, "nvdisasm");
    const char *added = root_of_wheels("nvdisasm");
    if (!toolkit.nvdisasm_path && added) toolkit.nvdisasm_path = find_file(added, own_programs, "nvdisasm");
    if (!toolkit.nvrtc_path && !toolkit.nvcc_path) return "has neither bin/nvcc nor libnvrtc";
    if (!memory.failed) found = toolkit;
    return NULL;
}

static const char *root_of_nvcc_on_path(void) {
    for (const char *folder = variable("PATH"); folder && *folder;) {
        const char *end = strchrnul(folder, ':');
        const char *nvcc = pool_format(&memory, "%.*s/nvcc", (int)(end - folder), folder);
        if (access(nvcc, X_OK) == 0) return real_parent(nvcc, 2);
        folder = *end ? end + 1 : end;
    }
    return NULL;
}

// A package may have been built in someone's home on another machine, and here that path may be any user's. So a
// program that root installed takes no compilers from a third user unasked.
static const char *root_of_build(void) {
    struct stat program;
    struct stat toolkit;
    if (stat("/proc/self/exe", &program) != 0 || program.st_uid != 0) return BUILD_TOOLKIT;
    if (stat(BUILD_TOOLKIT, &toolkit) != 0) return NULL;
    return toolkit.st_uid == 0 || toolkit.st_uid == geteuid() ? BUILD_TOOLKIT : NULL;
}

static bool is_from_wheel(void) {
    const char *resources = resource_folder();
    return resources && access(pool_format(&memory, "%s/" WHEEL_MARK, resources), F_OK) == 0;
}

// The wheel's dependencies. pip puts them under the prefix that it puts us under, or with --target right in it.
static const char *root_of_dependencies(void) {
    static const char *const package_folders[] = {"lib*/python3*/*-packages", "."};
    static const char *const special[] = {"\\", "[", "*", "?"};
    const char *prefix = real_parent(resource_folder(), 2);
    for (size_t i = 0; i < LENGTH_OF(special); i++)
        prefix = pool_replace(&memory, prefix, special[i], pool_format(&memory, "\\%s", special[i]));
    const char *root = NULL;
    for (size_t i = 0; i < LENGTH_OF(package_folders) && !root; i++) {
        glob_t matches = {0};
        const char *pattern = pool_format(&memory, "%s/%s/nvidia/cu13/bin/nvcc", prefix, package_folders[i]);
        if (glob(pattern, 0, NULL, &matches) == 0) root = real_parent(matches.gl_pathv[0], 2);
        globfree(&matches);
    }
    return root;
}

static bool is_repeated(const char *const *roots, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (roots[i] && strcmp(roots[i], roots[index]) == 0) return true;
    return false;
}

static void search(void) {
    error_set(&failure, ERROR_UNAVAILABLE, "no CUDA toolkit was found:");
    const char *chosen = variable("LUNAWARP_TOOLKIT");
    if (chosen) {
        const char *problem = try_root(chosen);
        if (problem)
            error_append(&failure, " LUNAWARP_TOOLKIT is '%s', which %s; set it to a toolkit's folder, or unset it",
                         chosen, problem);
        return;
    }
    // The wheel brings its own, and what install-toolkit has added is there because that one did not suit.
    bool is_wheel = is_from_wheel();
    const char *roots[] = {is_wheel ? root_of_wheels("toolkit") : NULL,
                           is_wheel ? root_of_dependencies() : NULL,
                           variable("CUDA_HOME"),
                           variable("CUDA_PATH"),
                           is_wheel ? NULL : root_of_build(),
                           root_of_nvcc_on_path(),
                           "/usr/local/cuda",
                           "/usr",
                           root_of_wheels("toolkit")};
    enum { TAKEN_AS_THEY_ARE = 4 };
    Toolkit other_major = {0};
    for (size_t i = 0; i < LENGTH_OF(roots); i++) {
        if (!roots[i] || is_repeated(roots, i)) continue;
        const char *problem = try_root(roots[i]);
        if (problem) {
            error_append(&failure, "\n  %s %s", roots[i], problem);
            continue;
        }
        // Host code needs the major version that the stand-in runtime was built for.
        if (i < TAKEN_AS_THEY_ARE || found.major == BUILD_TOOLKIT_MAJOR) return;
        if (!other_major.root) other_major = found;
    }
    found = other_major;
    error_append(&failure, "\nRun `lunawarp install-toolkit`, which needs no root, or set LUNAWARP_TOOLKIT to the "
                           "folder of CUDA 12 or 13.");
}

const Toolkit *toolkit_find(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, search);
    if (found.root) return &found;
    if (memory.failed) (void)fail_out_of_memory(&failure);
    *error = failure;
    return NULL;
}

const char *toolkit_find_nvdisasm(Error *error) {
    const Toolkit *toolkit = toolkit_find(error);
    if (toolkit && !toolkit->nvdisasm_path)
        error_set(error, ERROR_UNAVAILABLE,
                  "predicting time needs nvdisasm, which the CUDA toolkit in %s lacks; run `lunawarp install-toolkit`, "
                  "which needs no root",
                  toolkit->root);
    return toolkit ? toolkit->nvdisasm_path : NULL;
}

bool toolkit_check_target(const Toolkit *toolkit, uint32_t architecture, Error *error) {
    // Versions as 100 * major + minor. An architecture that is not listed is left for the compiler to judge.
    enum { PER_MAJOR = 100, LAST_12 = 1299, OPEN = INT_MAX };
    static const struct {
        uint32_t lowest, highest;
        int first_version, last_version;
        const char *needs;
    } targets[] = {
        {0, 49, 0, 0, "a toolkit older than lunawarp supports"},
        {50, 72, 0, LAST_12, "CUDA 12"},
        {100, 100, 1208, OPEN, "CUDA 12.8 or later"},
        {103, 103, 1209, OPEN, "CUDA 12.9 or later"},
        {110, 110, 1300, OPEN, "CUDA 13"},
        {120, 120, 1208, OPEN, "CUDA 12.8 or later"},
        {121, 121, 1209, OPEN, "CUDA 12.9 or later"},
    };
    int version = toolkit->major * PER_MAJOR + toolkit->minor;
    for (size_t i = 0; i < LENGTH_OF(targets); i++) {
        if (architecture < targets[i].lowest || architecture > targets[i].highest) continue;
        if (version >= targets[i].first_version && version <= targets[i].last_version) break;
        return fail(error, ERROR_UNAVAILABLE,
                    "CUDA %d.%d (%s) cannot compile for sm_%u, which needs %s; set LUNAWARP_TOOLKIT to another "
                    "toolkit, or choose another device",
                    toolkit->major, toolkit->minor, toolkit->root, architecture, targets[i].needs);
    }
    return true;
}
