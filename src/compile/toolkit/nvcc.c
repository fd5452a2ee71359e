// nvcc, for source with host code. Only its device pass is run, as far as PTX.
#include "compile/toolkit/compilers.h"

#include "compile/processor.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A variable holds each expression's address, so the PTX shows its symbol.
#define HOLDER_PREFIX "__lunawarp_address_"

static bool write_main_file(Job *job, const Pass *pass, const char *main_source, Error *error) {
    Text source = {0};
    text_append(&source, main_source);
    for (size_t i = 0; i < pass->expressions.count; i++) {
        if (pass->expressions.items[i])
            text_format(&source, "__device__ void *" HOLDER_PREFIX "%zu = (void *)%s;", i, pass->expressions.items[i]);
        text_append(&source, "\n");
    }
    return scratch_write(job, MAIN_FILE, pool_take(&job->pool, &source), error);
}

// Through links, so that the shell sees only names of ours.
static bool add_folders(Job *job, Strings *arguments, Error *error) {
    Pool *pool = &job->pool;
    for (size_t i = 0; i < job->system_folders.count; i++) {
        char real[PATH_MAX];
        if (!realpath(job->system_folders.items[i], real)) continue;
        const char *link = pool_format(pool, "%s/include-%zu", job->scratch, i);
        if (symlink(real, link) != 0 && errno != EEXIST)
            return fail(error, ERROR_SYSTEM, "cannot make the link '%s': %s", link, strerror(errno));
        list_add(pool, arguments, pool_format(pool, "-Iinclude-%zu", i));
    }
    return true;
}

// Reads the symbols from their holders, and returns the PTX without those.
static const char *take_symbols(Pool *pool, const char *ptx, Strings *symbols) {
    enum { DECIMAL = 10 };
    PtxOutline outline = ptx_outline(pool, ptx);
    Text rest = {0};
    for (size_t i = 0; i < outline.count; i++) {
        const PtxStatement *holder = &outline.items[i];
        if (holder->kind != PTX_VARIABLE || !starts_with(holder->name, HOLDER_PREFIX)) continue;
        size_t index = strtoull(holder->name + strlen(HOLDER_PREFIX), NULL, DECIMAL);
        Word symbol = ptx_initial_name(holder);
        if (index < symbols->count) symbols->items[index] = pool_span(pool, symbol.start, symbol.start + symbol.length);
        // Debug information may refer to it.
        if (holder->start < ptx || strstr(holder->end, pool_format(pool, " %s\n", holder->name))) continue;
        text_append_bytes(&rest, ptx, (size_t)(holder->start - ptx));
        ptx = holder->end;
    }
    text_append(&rest, ptx);
    return pool_take(pool, &rest);
}

bool nvcc_begin(Job *job, const Pass *pass, Strings *arguments, Error *error) {
    char nvcc[PATH_MAX]; // it finds its own parts from the name that it is run by
    if (!job->toolkit->nvcc_path || !realpath(job->toolkit->nvcc_path, nvcc))
        return fail(error, ERROR_UNAVAILABLE, "%s needs nvcc, which the CUDA toolkit in %s lacks; install it",
                    job->sources.items[pass->input].file.shown, job->toolkit->root);
    for (size_t i = 0; i < job->sources.count; i++)
        if (!scratch_write(job, job->sources.items[i].staged_name, job->sources.items[i].staged, error)) return false;
    list_add(&job->pool, arguments, pool_format(&job->pool, "%s", nvcc));
    list_add(&job->pool, arguments, "--Wno-deprecated-gpu-targets");
    strings_add_lines(&job->pool, arguments, portable_flags.nvcc);
    return add_folders(job, arguments, error);
}

void nvcc_add_code_options(Job *job, const Pass *pass, Strings *arguments) {
    if (!strings_contain(&job->flags, "-G") && !strings_contain(&job->flags, "--device-debug"))
        list_add(&job->pool, arguments, job->request->debug ? "--device-debug" : "--generate-line-info");
    if (pass->is_relocatable) list_add(&job->pool, arguments, "--relocatable-device-code=true");
    if (job->stands_in_for_pytorch) list_add(&job->pool, arguments, "--expt-relaxed-constexpr"); // as PyTorch builds
}

bool nvcc_run(Job *job, const Pass *pass, const char *main_source, Output *output, Error *error) {
    Pool *pool = &job->pool;
    Strings arguments = {0};
    if (!nvcc_begin(job, pass, &arguments, error) || !write_main_file(job, pass, main_source, error)) return false;
    list_add(pool, &arguments, "--ptx");
    list_add(pool, &arguments,
             pool_format(pool, "--gpu-architecture=%s", target_has_older_ptx(job) ? job->ptx_target : job->target));
    list_add(pool, &arguments, "--output-file=" PTX_FILE_NAME);
    nvcc_add_code_options(job, pass, &arguments);
    for (size_t i = 0; i < job->flags.count; i++)
        list_add(pool, &arguments, job->flags.items[i]);
    list_add(pool, &arguments, MAIN_FILE);
    if (!tool_run(job, arguments, output, error)) return false;

    size_t length = 0;
    const char *ptx = scratch_read(job, PTX_FILE_NAME, &length, error);
    if (ptx) ptx = ptx_rename_files(job, ptx, job->scratch);
    if (!output->accepted) {
        // nvcc has ptxas check inline assembly.
        if (ptx) output->log = locate_in_source(job, output->log, PTXAS_POSITION, ptx);
        return nvcc_check_setup(job, pass, output->log, error);
    }
    if (!ptx) return false;
    for (size_t i = 0; i < pass->expressions.count; i++)
        list_add(pool, &output->symbols, "");
    output->ptx = take_symbols(pool, ptx, &output->symbols);
    return true;
}
