// Reads what the compilers print.
#include "compile/toolkit/compilers.h"

#include "base/array.h"
#include "compile/signatures/type_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DECIMAL = 10 };

static bool is_chatter(const char *line) {
    static const char *const starts[] = {
        "ptxas info", "Remark: ", "Compilation terminated", "compilation terminated", "__nv_name_map", NULL};
    static const char *const parts[] = {"detected in the compilation of", " bytes stack frame, ",
                                        "Ptx assembly aborted",           "__lunawarp_address_",
                                        "#pragma nv_mangled_name",        NULL};
    for (const char *const *part = parts; *part; part++)
        if (strstr(line, *part)) return true;
    return !line[strspn(line, " ")] || strstr(line, " from " MAIN_FILE) || starts_with_any(line, starts);
}

static bool is_caret(const char *line) {
    return strcmp(line + strspn(line, " \t"), "^") == 0;
}

// The toolkit's headers define some of the C library's macros for NVRTC, as our stand-ins do.
static bool is_clash_of_stand_ins(const char *line) {
    static const char *const origins[] = {" of limits.h)", " of stdint.h)", " of float.h)", " of math.h)", NULL};
    if (!strstr(line, "warning #47-D")) return false;
    for (const char *const *origin = origins; *origin; origin++)
        if (ends_with(line, *origin) && strstr(line, "/cuda/std/")) return true;
    return starts_with_any(line, (const char *[]){"stdint.h(", "float.h(", NULL});
}

// Under the NVRTC of CUDA 13.4, the toolkit's own headers are warned for using double4 and its kin.
static bool is_toolkits_own_deprecation(const char *line) {
    return line[0] == '/' && strstr(line, "/include/") && strstr(line, "warning #1444-D") && strstr(line, "4_16a or ");
}

// "a.cu(12): error" becomes "a.cu:12: error", as editors and Lua spell it.
static const char *restyle_position(Pool *pool, const char *line) {
    if (line[0] == ' ') return line;
    for (const char *open = strchr(line, '('); open; open = strchr(open + 1, '(')) {
        int digits = (int)strspn(open + 1, "0123456789");
        if (digits > 0 && starts_with(open + 1 + digits, "): "))
            return pool_format(pool, "%.*s:%.*s%s", (int)(open - line), line, digits, open + 1, open + digits + 2);
    }
    return line;
}

// ptxas names functions by their symbols, in quotes.
static const char *demangle_quoted(Pool *pool, const char *line) {
    const char *start = starts_with(line, "ptxas") ? strstr(line, "'_Z") : NULL;
    if (!start) return line;
    const char *symbol = pool_span(pool, start + 1, strchrnul(start + 1, '\''));
    return pool_replace(pool, line, symbol, demangle(pool, symbol));
}

// nvcc quotes source after preprocessing, where __global__ has become an attribute. This puts CUDA's keywords back,
// and passes as many spaces of the next line, at `*rest`, as keeps its caret in place.
static const char *restore_keywords(Pool *pool, const char *line, const char **rest) {
    static const char *const keywords[] = {"global", "device", "host", "shared", "constant", "managed"};
    for (size_t i = 0; i < LENGTH_OF(keywords) && strstr(line, "__attribute__(("); i++) {
        const char *attribute = pool_format(pool, "__attribute__((%s))", keywords[i]);
        const char *keyword = pool_format(pool, "__%s__", keywords[i]);
        size_t column = strspn(*rest, " ");
        if ((*rest)[column] == '^') {
            const char *before = pool_span(pool, line, line + strnlen(line, column));
            *rest += strlen(before) - strlen(pool_replace(pool, before, attribute, keyword));
        }
        line = pool_replace(pool, line, attribute, keyword);
    }
    return line;
}

// ptxas gives sizes that pass a limit as "(0x13880 bytes, 0xc000 max)".
static const char *with_decimal_sizes(Pool *pool, const char *line) {
    enum { HEXADECIMAL = 16 };
    static const char between[] = " bytes, ";
    static const char after[] = " max)";
    const char *open = starts_with(line, "ptxas") ? strstr(line, "(0x") : NULL;
    if (!open) return line;
    char *rest = NULL;
    unsigned long long bytes = strtoull(open + 1, &rest, HEXADECIMAL);
    if (!starts_with(rest, between)) return line;
    unsigned long long limit = strtoull(rest + strlen(between), &rest, HEXADECIMAL);
    if (!starts_with(rest, after)) return line;
    return pool_format(pool, "%.*s(%llu bytes, but the limit is %llu)%s", (int)(open - line), line, bytes, limit,
                       rest + strlen(after));
}

const char *log_for_users(Pool *pool, const char *log) {
    Text text = {0};
    bool dropped_last = false;
    bool in_dropped_warning = false;
    for (const char *line; (line = pool_next_line(pool, &log));) {
        in_dropped_warning =
            is_clash_of_stand_ins(line) || is_toolkits_own_deprecation(line) || (in_dropped_warning && line[0] == ' ');
        dropped_last = in_dropped_warning || is_chatter(line) || (dropped_last && is_caret(line));
        if (dropped_last) continue;
        line = restore_keywords(pool, line, &log);
        // ptxas's own way: "a.ptx:3; error   : ..."
        line = pool_replace(pool, line, "; error   : ", ": error: ");
        line = pool_replace(pool, line, "; fatal   : ", ": error: ");
        line = pool_replace(pool, line, "; warning : ", ": warning: ");
        line = with_decimal_sizes(pool, line);
        text_format(&text, "%s\n", restyle_position(pool, demangle_quoted(pool, line)));
    }
    return pool_take(pool, &text);
}

static bool is_error(const char *line) {
    if (starts_with(line, "ptxas error") || starts_with(line, "ptxas fatal")) return true;
    return line[0] != ' ' && (strstr(line, " error: ") || strstr(line, " error #"));
}

// Warnings before the first error would bury it, and later errors mostly follow from the first few.
static const char *first_errors(Pool *pool, const char *log) {
    enum { MOST_ERRORS = 8 };
    Text shown = {0};
    size_t count = 0;
    const char *rest = log;
    for (const char *line; (line = pool_next_line(pool, &rest));) {
        count += is_error(line);
        if (count > 0 && count <= MOST_ERRORS) text_format(&shown, "%s\n", line);
    }
    if (count > MOST_ERRORS)
        text_format(&shown, "and %zu more error%s", count - MOST_ERRORS, plural(count - MOST_ERRORS));
    return count > 0 ? pool_take(pool, &shown) : log;
}

static const char *hint_for(const char *shown) {
    if (strstr(shown, "uses too much shared data"))
        return "\nUse smaller tiles; or declare the array extern __shared__ and give its size at the launch, which "
               "allows more.";
    if (strstr(shown, "uses too much global constant data"))
        return "\nKeep the larger tables in __device__ arrays or in buffers.";
    if (strstr(shown, "error: torch/") || strstr(shown, "error: ATen/"))
        return "\nHost code that needs PyTorch cannot be built without it. gpu.load takes such a file's kernels, for a "
               "script to launch.";
    if (strstr(shown, "Error: unsupported operation"))
        return "\nIf this is a debug build: CUDA 13.4 cannot make one of __dp4a or __dp2a. Use the instruction in "
               "asm(), "
               "or another toolkit.";
    return "";
}

bool fail_with_log(Job *job, const char *log, Error *error) {
    Pool *pool = &job->pool;
    if (strstr(log, "invalid value for --gpu-architecture") || strstr(log, "Unsupported gpu architecture") ||
        strstr(log, "is not defined for option 'gpu-name'"))
        return fail(error, ERROR_UNAVAILABLE,
                    "CUDA %d.%d (%s) cannot compile for %s; set LUNAWARP_TOOLKIT to a toolkit that can, or choose "
                    "another device",
                    job->toolkit->major, job->toolkit->minor, job->toolkit->root, job->target);
    const char *name = job->request->inputs[0].name;
    const char *readable = log_for_users(pool, log);
    const char *others = NULL;
    const char *removed = removed_explain(pool, readable, &others);
    const char *shown = first_errors(pool, removed ? others : readable);
    if (removed) shown = pool_format(pool, "%s%s", removed, shown);
    if (!*shown) shown = log;
    shown = pool_replace(pool, shown, "At end of source", pool_format(pool, "%s: at the end", name));
    bool lacks_file = starts_with_any(shown, (const char *[]){"ptxas", "nvcc", "nvrtc", NULL});
    int length = (int)strlen(shown) - ends_with(shown, "\n");
    return fail_because(error, ERROR_COMPILE, removed ? CAUSE_REMOVED : CAUSE_NONE, "%s%s%.*s%s",
                        lacks_file ? name : "", lacks_file ? ": " : "", length, shown, hint_for(shown));
}

// The number before `unit`, as in "Used 10 registers, 128 bytes smem"; 0 if there is none.
static uint32_t figure_before(const char *line, const char *unit) {
    const char *start = strstr(line, unit);
    if (!start) return 0;
    while (start > line && isdigit((unsigned char)start[-1]))
        start--;
    return (uint32_t)strtoul(start, NULL, DECIMAL);
}

static KernelInfo *find_kernel(KernelInfo *kernels, size_t count, const char *symbol) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(kernels[i].symbol, symbol) == 0) return &kernels[i];
    return NULL;
}

void read_resources(Pool *pool, const char *log, KernelInfo *kernels, size_t count) {
    static const char heading[] = "Function properties for ";
    KernelInfo *kernel = NULL;
    for (const char *line; (line = pool_next_line(pool, &log));) {
        const char *found = strstr(line, heading);
        if (found) kernel = find_kernel(kernels, count, found + strlen(heading));
        if (!kernel) continue;
        if (strstr(line, " bytes stack frame")) {
            kernel->local_bytes = figure_before(line, " bytes stack frame");
            kernel->spill_bytes = figure_before(line, " bytes spill stores");
        } else if (strstr(line, ": Used ")) {
            kernel->registers = figure_before(line, " registers");
            kernel->shared_bytes = figure_before(line, " bytes smem");
            uint32_t with_callees = figure_before(line, " bytes cumulative stack size");
            if (with_callees > kernel->local_bytes) kernel->local_bytes = with_callees;
        }
    }
}
