// Builds a program. One run of nvcc for each file gives its object, and leaves the PTX and cubin for the module.
#include "host/build/program_job.h"

#include "base/files.h"
#include "base/wire.h"
#include "compile/cache.h"
#include "compile/processor.h"

#include <string.h>

enum { CODE_LINE_BYTES = 16 };

Language input_language(const Job *job, size_t index) {
    if (job->is_all_cuda) return LANGUAGE_CUDA;
    const CompileInput *input = &job->request->inputs[index];
    const char *extension = input->text ? NULL : strrchr(input->name, '.');
    if (extension && strcmp(extension, ".c") == 0) return LANGUAGE_C;
    return extension && is_any_of(extension, (const char *[]){".cc", ".cpp", ".cxx", NULL}) ? LANGUAGE_CPP
                                                                                            : LANGUAGE_CUDA;
}

static bool mentions(const Job *job, const char *text) {
    for (size_t i = 0; i < job->sources.count; i++)
        if (strstr(job->sources.items[i].staged, text)) return true;
    return false;
}

static void add_user_flags(Job *job, const ProgramRequest *request, Strings *arguments) {
    for (size_t i = 0; i < job->flags.count; i++) {
        const char *flag = job->flags.items[i];
        if (request->links_real_runtime || !is_cuda_library_flag(flag)) list_add(&job->pool, arguments, flag);
    }
}

bool program_command(Job *job, const ProgramRequest *request, const Pass *pass, Strings *arguments, Error *error) {
    Pool *pool = &job->pool;
    if (!nvcc_begin(job, pass, arguments, error)) return false;
    list_add(pool, arguments, pool_format(pool, "--generate-code=arch=%s,code=%s", job->ptx_target, job->target));
    nvcc_add_code_options(job, pass, arguments);
    if (mentions(job, "<omp.h>")) list_add(pool, arguments, "--compiler-options=-fopenmp");
    if (request->is_sanitized)
        list_add(pool, arguments,
                 "--compiler-options=-fsanitize=address,-fsanitize=undefined,-fno-sanitize-recover=all");
    add_user_flags(job, request, arguments);
    return true;
}

// One attempt at the program.
typedef struct {
    Job *job;
    const ProgramRequest *request;
    const Declarations *declarations;
    Callables callables;
    bool is_relocatable;
    Strings objects;
    LIST(Unit) units; // of the CUDA inputs
    const char *host_log;
    bool glue_failed, needs_device_runtime;
} Attempt;

static bool is_users_kernel(const Job *job, PtxOutline outline, const char *symbol) {
    const PtxStatement *entry = ptx_find(outline, PTX_FUNCTION, symbol);
    const char *file = entry ? ptx_file_name(outline, ptx_first_position(entry).file) : NULL;
    for (size_t i = 0; file && i < job->sources.count; i++)
        if (strcmp(file, job->sources.items[i].file.name) == 0) return true;
    return false;
}

// The types in Thrust's kernels would cost a second slow pass, and findings have no use for them.
bool unit_describe(Job *job, const Declarations *declarations, const Unit *unit, Error *error) {
    Unit own = *unit;
    own.contents.kernels.items = NULL;
    own.contents.kernels.count = 0;
    for (size_t i = 0; i < unit->contents.kernels.count; i++)
        if (is_users_kernel(job, unit->outline, unit->contents.kernels.items[i].symbol))
            list_add(&job->pool, &own.contents.kernels, unit->contents.kernels.items[i]); // shares its parameters
    return signatures_resolve(job, declarations, &own, NULL, error);
}

static bool take_device_code(Attempt *attempt, Unit unit, const char *stem, Error *error) {
    Job *job = attempt->job;
    Pool *pool = &job->pool;
    size_t length = 0;
    const char *ptx = scratch_read(job, pool_format(pool, "%s.ptx", stem), &length, error);
    if (!ptx) return false;
    unit.output.ptx = ptx_rename_files(job, ptx, job->scratch);
    // Without its own cubin, the module is assembled again.
    Error ignored;
    if (!attempt->is_relocatable)
        unit.output.cubin = scratch_read(job, pool_format(pool, "%s.cubin", stem), &unit.output.cubin_bytes, &ignored);
    unit.outline = ptx_outline(pool, unit.output.ptx);
    unit.contents = contents_of_ptx(pool, unit.outline, attempt->declarations);
    if (!unit_describe(job, attempt->declarations, &unit, error)) return false;
    list_add(pool, &attempt->units, unit);
    return true;
}

// Lines are always known. Variables are not among the many types of Thrust and CUB. A temporary has no description, so
// it must not take a variable's place; but a sanitizer and clang refuse the flag for that.
static const char *debugging_flag(const Attempt *attempt) {
    const Job *job = attempt->job;
    bool lacks_variables = attempt->request->links_real_runtime || attempt->request->is_sanitized ||
                           mentions(job, "<thrust/") || mentions(job, "<cub/");
    for (size_t i = 0; i < job->flags.count; i++)
        lacks_variables |= strstr(job->flags.items[i], "sanitize") || strstr(job->flags.items[i], "clang");
    return lacks_variables ? "--compiler-options=-g1" : "--compiler-options=-g,-fstack-reuse=named_vars";
}

static bool compile_input(Attempt *attempt, size_t input, Error *error) {
    static const char *const extensions[] = {[LANGUAGE_CUDA] = "cu", [LANGUAGE_CPP] = "cpp", [LANGUAGE_C] = "c"};
    Job *job = attempt->job;
    Pool *pool = &job->pool;
    Language language = input_language(job, input);
    Unit unit = {.pass = {.input = input, .compiler = COMPILER_NVCC, .is_relocatable = attempt->is_relocatable}};
    const char *stem = pool_format(pool, "lunawarp-unit-%zu", input);
    const char *file = pool_format(pool, "%s.%s", stem, extensions[language]);
    const char *glue = attempt->request->is_callable ? glue_source(job, attempt->callables, input) : "";

    const char *source = pool_format(pool, "%s%s", make_main_source(job, &unit.pass), glue);
    Strings arguments = {0};
    if (!program_command(job, attempt->request, &unit.pass, &arguments, error) ||
        !scratch_write(job, file, source, error))
        return false;
    list_add(pool, &arguments, "--compile");
    list_add(pool, &arguments, "--keep");
    list_add(pool, &arguments, debugging_flag(attempt));
    if (!attempt->request->links_real_runtime) strings_add_lines(pool, &arguments, portable_flags.with_stand_in);
    if (!attempt->is_relocatable) list_add(pool, &arguments, "--ptxas-options=--verbose");
    list_add(pool, &arguments, file);
    if (!unit_compile(job, arguments, source, stem, &unit.output, error)) return false;
    const char *log = unit.output.log;
    if (!unit.output.accepted) {
        attempt->needs_device_runtime = !attempt->is_relocatable && asks_for_device_runtime(log);
        attempt->glue_failed = strstr(log, EXPRESSIONS_FILE) != NULL;
        return nvcc_check_setup(job, &unit.pass, log, error) && fail_with_log(job, log, error);
    }
    list_add(pool, &attempt->objects, pool_format(pool, "%s.o", stem));
    if (language == LANGUAGE_CUDA && !attempt->request->links_real_runtime)
        return take_device_code(attempt, unit, stem, error);
    attempt->host_log = pool_format(pool, "%s%s", attempt->host_log, log);
    return true;
}

static bool make_module(Attempt *attempt, ModuleImage *module, Error *error) {
    Job *job = attempt->job;
    *module =
        (ModuleImage){.name = job->request->inputs[0].name, .architecture = job->request->architecture, .log = ""};
    bool made = attempt->units.count > 0
                    ? image_of_units(job, attempt->units.items, attempt->units.count, module, error)
                    : image_complete(job, (Contents){0}, module, error);
    module->log = pool_format(&job->pool, "%s%s", module->log, log_for_users(&job->pool, attempt->host_log));
    return made;
}

static void put_image(Text *encoded, const ModuleImage *image) {
    Text bytes = {0};
    module_image_encode(image, &bytes);
    wire_put_block(encoded, text_string(&bytes), bytes.length);
    encoded->failed |= bytes.failed;
    text_free(&bytes);
}

bool program_encode(Job *job, const ProgramRequest *request, Bytes executable, const ModuleImage *module,
                    const ModuleImage *host, Text *encoded, Error *error) {
    CodeLines lines = request->links_real_runtime ? (CodeLines){0} : host_lines_read(job);
    HostVariables variables = request->links_real_runtime ? (HostVariables){0} : host_variables_read(job);

    wire_put_block(encoded, executable.bytes, executable.length);
    put_image(encoded, module);
    put_image(encoded, host);
    wire_put_block(encoded, variables.items ? (const void *)variables.items : "",
                   variables.count * sizeof(HostVariable));
    wire_put_u64(encoded, lines.count);
    for (size_t i = 0; i < lines.count; i++) {
        wire_put_u64(encoded, lines.items[i].address);
        wire_put_u32(encoded, lines.items[i].source);
        wire_put_u32(encoded, lines.items[i].line);
    }
    return (!encoded->failed && !job->pool.failed) || fail_out_of_memory(error);
}

static bool needs_relocation(const Job *job) {
    size_t cuda_inputs = 0;
    for (size_t i = 0; i < job->request->input_count; i++)
        cuda_inputs += input_language(job, i) == LANGUAGE_CUDA;
    return cuda_inputs > 1 || job->is_relocatable;
}

static bool build(Attempt *attempt, Text *encoded, Error *error) {
    Job *job = attempt->job;
    attempt->is_relocatable |= needs_relocation(job);
    attempt->host_log = "";
    for (size_t i = 0; i < job->request->input_count; i++)
        if (!compile_input(attempt, i, error)) return false;
    ModuleImage module;
    if (!make_module(attempt, &module, error) ||
        !host_link(job, attempt->request, attempt->objects, attempt->is_relocatable, error))
        return false;

    size_t length = 0;
    const char *executable = scratch_read(job, EXECUTABLE_FILE, &length, error);
    ModuleImage host = {.name = module.name, .log = ""};
    if (!executable || !glue_read_signatures(job, attempt->callables, executable, length, &host, error)) return false;
    return program_encode(job, attempt->request, (Bytes){executable, length}, &module, &host, encoded, error);
}

static bool decode_functions(ProgramImage *image) {
    image->function_count = image->host.kernel_count;
    image->functions = arena_allocate(&image->host.arena, image->function_count, sizeof *image->functions);
    for (size_t i = 0; image->functions && i < image->function_count; i++) {
        KernelInfo signature = image->host.kernels[i];
        if (signature.parameter_count == 0) return false;
        signature.parameter_count--;
        image->functions[i] =
            (HostFunction){.signature = signature, .result = signature.parameters[signature.parameter_count]};
    }
    return image->functions != NULL;
}

static bool decode_lines(ProgramImage *image, WireReader *reader) {
    image->line_count = wire_get_count(reader, CODE_LINE_BYTES);
    image->lines = arena_allocate(&image->host.arena, image->line_count, sizeof *image->lines);
    for (size_t i = 0; image->lines && i < image->line_count; i++) {
        image->lines[i].address = wire_get_u64(reader);
        image->lines[i].source = wire_get_at_most(reader, (uint32_t)image->module.source_count - 1);
        image->lines[i].line = wire_get_u32(reader);
    }
    return image->lines != NULL;
}

// Fills in the rest of the image from its `encoded`.
static bool decode(ProgramImage *image, Error *error) {
    WireReader reader = wire_reader(image->encoded.bytes, image->encoded.length);
    image->executable = wire_get_block(&reader, &image->executable_bytes);
    image->encoded_module = wire_get_block(&reader, &image->encoded_module_bytes);
    size_t host_bytes = 0;
    const void *host = wire_get_block(&reader, &host_bytes);
    image->variables = wire_get_block(&reader, &image->variable_bytes);
    if (!module_image_decode(image->encoded_module, image->encoded_module_bytes, &image->module, error) ||
        !module_image_decode(host, host_bytes, &image->host, error))
        return false;
    return (decode_functions(image) && decode_lines(image, &reader) && wire_finished(&reader)) ||
           fail(error, ERROR_SYSTEM, "the program built from %s cannot be read back", image->module.name);
}

static CacheKey program_key(const Attempt *attempt) {
    Text variant = {0};
    text_format(&variant, "program %d %d %d", attempt->request->is_sanitized, attempt->request->links_real_runtime,
                attempt->request->is_callable);
    for (size_t i = 0; i < attempt->callables.count; i++)
        text_format(&variant, "\n%s", attempt->callables.items[i].name);
    return cache_key(attempt->job, pool_take(&attempt->job->pool, &variant));
}

static bool load_cached(const Attempt *attempt, ProgramImage *image) {
    Error ignored;
    if (cache_load_bytes(program_key(attempt), &image->encoded) && decode(image, &ignored)) return true;
    program_image_free(image);
    return false;
}

static bool build_and_store(Attempt *attempt, ProgramImage *image, Error *error) {
    Attempt fresh = *attempt;
    bool ok = build(attempt, &image->encoded, error);
    if (!ok && attempt->needs_device_runtime) {
        *attempt = fresh;
        attempt->is_relocatable = true;
        ok = build(attempt, &image->encoded, error);
    }
    ok = ok && decode(image, error);
    if (ok)
        cache_store(attempt->job, program_key(attempt), &image->encoded);
    else
        program_image_free(image);
    return ok;
}

// One build serves `main` and every plain function. As those are only guessed at, it may fail where a build for the one
// function that is wanted does not.
static bool build_callable(Attempt narrow, ProgramImage *image, Error *error) {
    Job *job = narrow.job;
    const char *name = narrow.request->function;
    Attempt broad = narrow;
    broad.callables = callables_plain(job, narrow.declarations);
    Callable wanted = {0};
    if (name && !callable_named(job, narrow.declarations, name, &wanted, error)) return false;
    if (name) list_add(&job->pool, &narrow.callables, wanted);

    bool tries_broad =
        broad.callables.count > narrow.callables.count && (!name || callables_contain(broad.callables, name));
    if ((tries_broad && load_cached(&broad, image)) || load_cached(&narrow, image)) return true;
    if (tries_broad && build_and_store(&broad, image, error)) return true;
    // The guesses may also have made the linker look for what an unused function needs.
    bool may_be_our_fault = broad.glue_failed || broad.objects.count == job->request->input_count;
    if (tries_broad && (!may_be_our_fault || error->kind == ERROR_INTERRUPTED || error->kind == ERROR_SYSTEM))
        return false;
    if (build_and_store(&narrow, image, error)) return true;
    return name && narrow.glue_failed && fail_as_uncallable(job, narrow.declarations, wanted, error);
}

static bool load_built(Job *job, const ProgramRequest *request, ProgramImage *image, Error *error) {
    Text executable = {0};
    Error ignored;
    bool ok = regular_file_read(job->request->inputs[0].name, MAX_CODE_BYTES, &executable, error);
    CacheKey key = ok ? cache_key_of_executable(job, &executable) : (CacheKey){0};
    if (ok && !(cache_load_bytes(key, &image->encoded) && decode(image, &ignored))) {
        program_image_free(image);
        ok = built_program_encode(job, request, &executable, &image->encoded, error) && decode(image, error);
        if (ok) cache_store(job, key, &image->encoded);
    }
    image->built = executable;
    image->executable = executable.bytes;
    image->executable_bytes = executable.length;
    if (!ok) program_image_free(image);
    return ok;
}

static bool load(Job *job, const ProgramRequest *request, ProgramImage *image, Error *error) {
    job->toolkit = toolkit_find(error);
    if (!job->toolkit || !toolkit_check_target(job->toolkit, job->request->architecture, error)) return false;
    if (!options_read(job, error)) return false;
    if (request->is_built) return load_built(job, request, image, error);
    if (!sources_read(job, error)) return false;
    Declarations declarations = declarations_scan(job);
    Attempt attempt = {.job = job, .request = request, .declarations = &declarations};
    if (request->is_callable) return build_callable(attempt, image, error);
    return load_cached(&attempt, image) || build_and_store(&attempt, image, error);
}

static bool check_inputs(const CompileRequest *request, Error *error) {
    if (request->input_count == 0) return fail(error, ERROR_INVALID, "this module has no source, and so no host code");
    const CompileInput *first = &request->inputs[0];
    if (first->text ? !looks_like_ptx(first->text)
                    : !ends_with(first->name, ".ptx") && !ends_with(first->name, ".cubin"))
        return true;
    return fail(error, ERROR_INVALID, "%s is compiled device code, which has no host functions; load its CUDA source",
                first->name);
}

bool compile_program(const ProgramRequest *request, ProgramImage *image, Error *error) {
    *image = (ProgramImage){0};
    CompileRequest compile = request->compile;
    compile.instances = compile.sizes = (StringList){0};
    compile.compiler = COMPILER_NVCC;
    Job job = {.request = &compile};
    job.target = pool_format(&job.pool, "sm_%u", compile.architecture);
    bool ok = check_inputs(&compile, error) && load(&job, request, image, error);
    if (!ok && job.pool.failed) ok = fail_out_of_memory(error);
    if (job.scratch) folder_remove(job.scratch);
    arena_free(&job.pool.arena);
    return ok;
}

void program_image_free(ProgramImage *image) {
    text_free(&image->encoded);
    text_free(&image->built);
    module_image_free(&image->module);
    module_image_free(&image->host);
    *image = (ProgramImage){0};
}
