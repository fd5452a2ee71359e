#include "compile/disassembly.h"

#include "base/array.h"
#include "base/files.h"
#include "compile/cache.h"
#include "compile/toolkit/compilers.h"

#include <inttypes.h>
#include <string.h>

#define CUBIN_FILE "lunawarp-listed.cubin"

enum { TIME_LIMIT_SECONDS = 120, CONTROL_SHIFT = 41, DECIMAL = 10, HEXADECIMAL = 16 };

static void append_span(Text *listing, const char *prefix, const char *start, const char *end) {
    text_format(listing, "%s%.*s\n", prefix, (int)(end - start), start);
}

// An instruction is "/*0040*/ TEXT ; /* LOW WORD */", and then "/* HIGH WORD */" on a line of its own.
void disassembly_condense(const char *output, Text *listing) {
    static const char position[] = "//## File \".nv_debug_ptx_txt\", line ";
    static const char section[] = ".text.";
    unsigned long ptx_line = 0;
    const char *text = NULL;
    const char *text_end = NULL;
    for (const char *line = output, *end; *line; line = *end ? end + 1 : end) {
        end = strchrnul(line, '\n');
        const char *start = line + strspn(line, " \t");
        if (starts_with(start, position)) {
            ptx_line = strtoul(start + strlen(position), NULL, DECIMAL);
        } else if (start == line && end > line && end[-1] == ':') {
            bool is_section = starts_with(line, section);
            append_span(listing, is_section ? "F " : "L ", is_section ? line + strlen(section) : line, end - 1);
        } else if (starts_with(start, "/* 0x") && text_end) {
            uint64_t high_word = strtoull(start + strlen("/* "), NULL, HEXADECIMAL);
            text_format(listing, "I %lu %" PRIx64, ptx_line, high_word >> CONTROL_SHIFT);
            append_span(listing, " ", text, text_end);
            text_end = NULL;
        } else if (starts_with(start, "/*")) {
            text = start + strcspn(start, " \n");
            text += strspn(text, " ");
            text_end = memchr(text, ';', (size_t)(end - text));
        }
    }
}

// Bare PTX may have been assembled with blank lines before it.
static bool knows_ptx_lines(const ModuleImage *image) {
    static const char table[] = ".nv_debug_line_sass";
    return image->cubin && image->source_count > 0 && memmem(image->cubin, image->cubin_bytes, table, strlen(table));
}

static bool assemble(Job *job, const ModuleImage *image, Output *output, Error *error) {
    if (strstr(image->ptx, pool_format(&job->pool, ".target %sa", job->target)))
        job->target = pool_format(&job->pool, "%sa", job->target);
    if (!strstr(image->ptx, ".loc\t")) list_add(&job->pool, &job->flags, "-Xptxas=--generate-line-info");
    if (!ptxas_run(job, image->ptx, output, error)) return false;
    return output->accepted ||
           fail(error, ERROR_COMPILE, "its PTX cannot be made into machine code for %s:\n%s", job->target, output->log);
}

static bool disassemble(Job *job, const ModuleImage *image, Text *listing, Error *error) {
    const char *nvdisasm = toolkit_find_nvdisasm(error);
    if (!nvdisasm) return false;
    Output code = {.cubin = image->cubin, .cubin_bytes = image->cubin_bytes};
    if (!knows_ptx_lines(image) && !assemble(job, image, &code, error)) return false;
    if (!scratch_write_bytes(job, CUBIN_FILE, code.cubin, code.cubin_bytes, error)) return false;

    const char *const words[] = {nvdisasm, "--print-code", "--print-line-info-ptx", "--print-instruction-encoding",
                                 CUBIN_FILE};
    Strings arguments = {0};
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        list_add(&job->pool, &arguments, words[i]);
    Output output = {0};
    job->output_limit = MAX_CODE_BYTES;
    if (!tool_run(job, arguments, &output, error)) {
        if (error->kind != ERROR_INTERRUPTED) error_prepend(error, "nvdisasm failed: ");
        return false;
    }
    if (!output.accepted)
        return fail(error, ERROR_UNAVAILABLE, "%s cannot read the machine code of %s; a newer one may: %.500s",
                    nvdisasm, image->name, output.log);
    disassembly_condense(output.log, listing);
    return true;
}

bool compile_disassemble(const ModuleImage *image, Text *listing, Error *error) {
    // The image may come from code that is not trusted, and nothing here says whether it does.
    CompileRequest request = {.inputs = &(CompileInput){.name = image->name},
                              .input_count = 1,
                              .architecture = image->architecture,
                              .sandbox = {.is_on = true, .accept_shortfall = true, .time_limit = TIME_LIMIT_SECONDS}};
    Job job = {.request = &request, .toolkit = toolkit_find(error)};
    if (!job.toolkit) return false;
    job.target = pool_format(&job.pool, "sm_%u", image->architecture);
    CacheKey key = cache_key_of_code(&job, image);
    bool ok = cache_load_bytes(key, listing);
    if (!ok) {
        text_free(listing);
        ok = disassemble(&job, image, listing, error);
        if (job.pool.failed || listing->failed) ok = fail_out_of_memory(error);
        if (ok) cache_store(&job, key, listing);
    }
    if (job.scratch) folder_remove(job.scratch);
    arena_free(&job.pool.arena);
    return ok;
}
