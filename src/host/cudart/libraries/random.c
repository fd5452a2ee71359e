// cuRAND's host API. NVIDIA's own library has generators that run on the processor and give the same sequences, so
// each generator here has one of those behind it, whose numbers are then stored in the device's memory.
#include "host/cudart/libraries/routines.h"

#include <dlfcn.h>
#include <library_types.h>

typedef enum {
    RANDOM_SUCCESS = 0,
    RANDOM_NOT_INITIALIZED = 101,
    RANDOM_ALLOCATION_FAILED = 102,
    RANDOM_LENGTH_NOT_MULTIPLE = 105,
    RANDOM_LAUNCH_FAILURE = 201,
    RANDOM_PREEXISTING_FAILURE = 202,
} RandomStatus;

enum { TYPE_MTGP32 = 141, TYPE_MT19937 = 142 };
enum { ORDER_DEFAULT = 101, ORDER_LEGACY = 103, ORDER_DYNAMIC = 104 };

// On a GPU, MTGP32 makes its numbers in batches, and uses up the present one before a new seed or order takes effect.
typedef struct {
    unsigned long long seed;
    int order;
    uint64_t drawn; // under those
    void *former;   // NVIDIA's generator from before them, or NULL
    uint64_t left;  // of its batch
} Batches;

typedef struct {
    void *real;
    int type;
    bool is_for_host;
    cudaStream_t stream;
    Batches batches;
} Generator;

// The library is loaded at its first use, which is under the lock.
static void *real(const char *name) {
    static void *library;
    if (!library) library = dlopen(RANDOM_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        runtime_die("the stand-in for cuRAND needs NVIDIA's library for its sequences (%s); run `lunawarp "
                    "install-toolkit`",
                    dlerror());
    return function;
}

static _Thread_local bool is_drawing;

// cuRAND 10.4.5 for aarch64 calls curandGenerateSeeds and curandGeneratePoisson by their public names, which are ours.
// Such a call has a generator of NVIDIA's, and must go back there.
static bool is_called_by_nvidias(void) {
    return is_drawing || runtime_is_locked_here();
}

static RandomStatus leave(RandomStatus status) {
    runtime_unlock();
    return status;
}

// The body of a public function, as RUNTIME_CALL is. REAL is NVIDIA's function of the same name and type.
#define RANDOM_CALL(work) (runtime_enter(), leave(work))
#define REAL(function) ((__typeof__(function) *)real(#function))

// NVIDIA's functions refuse NULL as a generator that was not initialized.
static void *real_of(const void *handle) {
    const Generator *generator = object_find(OBJECT_GENERATOR, handle);
    return generator ? generator->real : NULL;
}

// ---- Generators

RandomStatus curandCreateGeneratorHost(void **handle, int type);
RandomStatus curandDestroyGenerator(void *handle);

static RandomStatus destroy(Generator *generator) {
    if (!generator) return RANDOM_NOT_INITIALIZED;
    if (generator->real) REAL(curandDestroyGenerator)(generator->real);
    if (generator->batches.former) REAL(curandDestroyGenerator)(generator->batches.former);
    free(generator);
    return RANDOM_SUCCESS;
}

static RandomStatus create(void **handle, int type, bool is_for_host) {
    if (!handle) return RANDOM_NOT_INITIALIZED;
    Generator *generator = malloc(sizeof *generator);
    if (!generator) return RANDOM_ALLOCATION_FAILED;
    *generator = (Generator){.type = type, .is_for_host = is_for_host, .batches.order = ORDER_DEFAULT};
    RandomStatus status = REAL(curandCreateGeneratorHost)(&generator->real, type);
    *handle = status == RANDOM_SUCCESS ? object_add(OBJECT_GENERATOR, generator) : NULL;
    if (*handle) return RANDOM_SUCCESS;
    destroy(generator);
    return status == RANDOM_SUCCESS ? RANDOM_ALLOCATION_FAILED : status;
}

RandomStatus curandCreateGenerator(void **handle, int type) {
    return RANDOM_CALL(create(handle, type, false));
}

RandomStatus curandCreateGeneratorHost(void **handle, int type) {
    return RANDOM_CALL(create(handle, type, true));
}

RandomStatus curandDestroyGenerator(void *handle) {
    return RANDOM_CALL(destroy(object_remove(OBJECT_GENERATOR, handle)));
}

RandomStatus curandSetStream(void *handle, cudaStream_t stream) {
    runtime_enter();
    Generator *generator = object_find(OBJECT_GENERATOR, handle);
    if (generator) generator->stream = stream;
    return leave(generator ? RANDOM_SUCCESS : RANDOM_NOT_INITIALIZED);
}

RandomStatus curandSetPseudoRandomGeneratorSeed(void *handle, unsigned long long seed);
RandomStatus curandSetGeneratorOrdering(void *handle, int order);

static bool has_batches(const Generator *generator) {
    return generator && generator->type == TYPE_MTGP32 && !generator->is_for_host;
}

static RandomStatus start_batches_anew(Generator *generator, unsigned long long seed, int order) {
    enum { LEGACY_BATCH = 64 * 256, BATCH = 192 * 256 };
    void *next = NULL;
    RandomStatus status = REAL(curandCreateGeneratorHost)(&next, generator->type);
    if (status != RANDOM_SUCCESS) return status;
    REAL(curandSetPseudoRandomGeneratorSeed)(next, seed);
    status = REAL(curandSetGeneratorOrdering)(next, order);
    void *unused = next;
    Batches *batches = &generator->batches;
    if (status == RANDOM_SUCCESS) {
        uint64_t size = batches->order == ORDER_LEGACY ? LEGACY_BATCH : BATCH;
        unused = generator->real;
        if (batches->drawn % size > 0) {
            unused = batches->former;
            batches->former = generator->real;
            batches->left = size - batches->drawn % size;
        }
        generator->real = next;
        *batches = (Batches){.seed = seed, .order = order, .former = batches->former, .left = batches->left};
    }
    if (unused) REAL(curandDestroyGenerator)(unused);
    return status;
}

RandomStatus curandSetPseudoRandomGeneratorSeed(void *handle, unsigned long long seed) {
    runtime_enter();
    Generator *generator = object_find(OBJECT_GENERATOR, handle);
    if (has_batches(generator)) return leave(start_batches_anew(generator, seed, generator->batches.order));
    return leave(REAL(curandSetPseudoRandomGeneratorSeed)(real_of(handle), seed));
}

RandomStatus curandSetGeneratorOffset(void *handle, unsigned long long offset) {
    return RANDOM_CALL(REAL(curandSetGeneratorOffset)(real_of(handle), offset));
}

// The dynamic order depends on the GPU, and the processor's generators lack it.
RandomStatus curandSetGeneratorOrdering(void *handle, int order) {
    runtime_enter();
    Generator *generator = object_find(OBJECT_GENERATOR, handle);
    if (generator && !generator->is_for_host && generator->type != TYPE_MT19937 && order == ORDER_DYNAMIC)
        order = ORDER_DEFAULT;
    if (has_batches(generator)) return leave(start_batches_anew(generator, generator->batches.seed, order));
    return leave(REAL(curandSetGeneratorOrdering)(real_of(handle), order));
}

RandomStatus curandSetQuasiRandomGeneratorDimensions(void *handle, unsigned dimensions) {
    return RANDOM_CALL(REAL(curandSetQuasiRandomGeneratorDimensions)(real_of(handle), dimensions));
}

RandomStatus curandGenerateSeeds(void *handle) {
    if (is_called_by_nvidias()) return REAL(curandGenerateSeeds)(handle);
    return RANDOM_CALL(REAL(curandGenerateSeeds)(real_of(handle)));
}

// ---- Tables and versions. These write to the program's variables, so only the search is under the lock.

static void *real_unlocked(const char *name) {
    runtime_enter();
    void *function = real(name);
    runtime_unlock();
    return function;
}

#define PASS_ON(function, ...) ((__typeof__(function) *)real_unlocked(#function))(__VA_ARGS__)

RandomStatus curandGetVersion(int *version) {
    return PASS_ON(curandGetVersion, version);
}

RandomStatus curandGetProperty(libraryPropertyType type, int *value) {
    return PASS_ON(curandGetProperty, type, value);
}

RandomStatus curandGetDirectionVectors32(void **vectors, int set) {
    return PASS_ON(curandGetDirectionVectors32, vectors, set);
}

RandomStatus curandGetDirectionVectors64(void **vectors, int set) {
    return PASS_ON(curandGetDirectionVectors64, vectors, set);
}

RandomStatus curandGetScrambleConstants32(void **constants) {
    return PASS_ON(curandGetScrambleConstants32, constants);
}

RandomStatus curandGetScrambleConstants64(void **constants) {
    return PASS_ON(curandGetScrambleConstants64, constants);
}

// ---- Numbers

// What follows the count among a function's parameters.
typedef enum { TAKES_NOTHING, TAKES_FLOATS, TAKES_DOUBLES, TAKES_LAMBDA } Parameters;

typedef struct {
    const char *name;
    void *function; // NVIDIA's of that name
    const void *handle;
    void *output;
    size_t count, element_bytes;
    Parameters parameters;
    double first, second;
} Drawing;

// Of the thread's latest drawing, which has run by the time that it is queued, unless it was captured.
static _Thread_local RandomStatus drawn;

static RandomStatus call_nvidias(const Drawing *drawing, void *generator, void *numbers) {
    void *function = drawing->function;
    size_t count = drawing->count;
    switch (drawing->parameters) {
    case TAKES_FLOATS:
        return ((RandomStatus(*)(void *, void *, size_t, float, float))function)(
            generator, numbers, count, (float)drawing->first, (float)drawing->second);
    case TAKES_DOUBLES:
        return ((RandomStatus(*)(void *, void *, size_t, double, double))function)(generator, numbers, count,
                                                                                   drawing->first, drawing->second);
    case TAKES_LAMBDA:
        return ((RandomStatus(*)(void *, void *, size_t, double))function)(generator, numbers, count, drawing->first);
    default:
        return ((RandomStatus(*)(void *, void *, size_t))function)(generator, numbers, count);
    }
}

static RandomStatus draw(const Drawing *drawing, void *generator, void *numbers) {
    is_drawing = true;
    RandomStatus status = call_nvidias(drawing, generator, numbers);
    is_drawing = false;
    return status;
}

static RandomStatus draw_in_batches(Drawing drawing, char *numbers) {
    Generator *generator = object_find(OBJECT_GENERATOR, drawing.handle);
    if (!generator) return RANDOM_NOT_INITIALIZED;
    Batches *batches = &generator->batches;
    Drawing first = drawing;
    if (first.count > batches->left) first.count = batches->left;
    drawing.count -= first.count;
    RandomStatus status = first.count > 0 ? draw(&first, batches->former, numbers) : RANDOM_SUCCESS;
    if (status == RANDOM_SUCCESS) status = draw(&drawing, generator->real, numbers + first.count * first.element_bytes);
    if (status != RANDOM_SUCCESS) return status;
    batches->left -= first.count;
    batches->drawn += drawing.count;
    return status;
}

static void run_drawing(Routine *routine, const void *arguments) {
    const Drawing *drawing = arguments;
    Operand output = {.name = "outputPtr",
                      .start = drawing->output,
                      .element_bytes = drawing->element_bytes,
                      .rows = 1,
                      .columns = drawing->count,
                      .leading = 1};
    routine_check(routine, output, true);
    void *numbers = routine_allocate(routine, drawing->count, drawing->element_bytes);
    if (!numbers) return;
    drawn = draw_in_batches(*drawing, numbers);
    if (drawn == RANDOM_SUCCESS) routine_write(routine, output, numbers);
}

static RandomStatus draw_for_device(const Drawing *drawing, cudaStream_t stream) {
    const double instructions_for_a_number = 100;
    RoutineCall call = {.name = drawing->name,
                        .body = run_drawing,
                        .arguments = drawing,
                        .argument_bytes = sizeof *drawing,
                        .cost = {.bytes = (double)drawing->count * (double)drawing->element_bytes,
                                 .multiply_adds = (double)drawing->count * instructions_for_a_number,
                                 .rate = runtime_device()->properties.performance.fp32_rate}};
    drawn = RANDOM_SUCCESS;
    cudaError_t result = routine_submit(stream, call, false);
    if (result == cudaErrorMemoryAllocation) return RANDOM_ALLOCATION_FAILED;
    return result == cudaSuccess ? drawn : RANDOM_LAUNCH_FAILURE;
}

static RandomStatus generate(Drawing drawing) {
    bool has_context = runtime_enter();
    const Generator *found = object_find(OBJECT_GENERATOR, drawing.handle);
    Generator generator = found ? *found : (Generator){0};
    drawing.function = real(drawing.name);
    runtime_unlock();

    RandomStatus status = RANDOM_NOT_INITIALIZED;
    if (generator.is_for_host)
        status = draw(&drawing, generator.real, drawing.output);
    else if (found)
        status = has_context ? draw_for_device(&drawing, generator.stream) : RANDOM_PREEXISTING_FAILURE;
    if (status == RANDOM_SUCCESS) return status;
    runtime_enter();
    parent_note(
        NULL, "%s made no numbers (status %d)%s", drawing.name, status,
        status == RANDOM_LENGTH_NOT_MULTIPLE
            ? ": the count must be even for normal numbers, and for quasirandom ones a multiple of the dimensions"
            : "");
    return leave(status);
}

#define DRAWING .name = __func__, .handle = handle, .output = output, .count = count, .element_bytes = sizeof *output

// NOLINTBEGIN(readability-non-const-parameter,bugprone-macro-parentheses): they are written, and `type` is one
#define DEFINE_PLAIN(suffix, type)                                                  \
    RandomStatus curandGenerate##suffix(void *handle, type *output, size_t count) { \
        return generate((Drawing){DRAWING});                                        \
    }

#define DEFINE_NORMAL(suffix, type, taken)                                                                     \
    RandomStatus curandGenerate##suffix(void *handle, type *output, size_t count, type mean, type deviation) { \
        return generate((Drawing){DRAWING, .parameters = (taken), .first = mean, .second = deviation});        \
    }

DEFINE_PLAIN(, unsigned)
DEFINE_PLAIN(LongLong, unsigned long long)
DEFINE_PLAIN(Uniform, float)
DEFINE_PLAIN(UniformDouble, double)
DEFINE_NORMAL(Normal, float, TAKES_FLOATS)
DEFINE_NORMAL(NormalDouble, double, TAKES_DOUBLES)
DEFINE_NORMAL(LogNormal, float, TAKES_FLOATS)
DEFINE_NORMAL(LogNormalDouble, double, TAKES_DOUBLES)

RandomStatus curandGeneratePoisson(void *handle, unsigned *output, size_t count, double lambda) {
    if (is_called_by_nvidias()) return REAL(curandGeneratePoisson)(handle, output, count, lambda);
    return generate((Drawing){DRAWING, .parameters = TAKES_LAMBDA, .first = lambda});
}
// NOLINTEND(readability-non-const-parameter,bugprone-macro-parentheses)
