// Floating-point arithmetic. Each operation is a loop on floats and one on doubles. Modifiers are applied around those
// loops, and the 16-bit formats are computed in doubles and then narrowed.
#include "base/array.h"
#include "sim/ops/formats.h"

enum {
    OPTION_KEEP_NAN = FLOAT_OWN_OPTIONS,      // .NaN
    OPTION_XOR_SIGN = FLOAT_OWN_OPTIONS << 1, // .xorsign.abs
    OPTION_FAST = FLOAT_OWN_OPTIONS << 2,     // div.approx
    OPERATION_SHIFT = 16,
    MAX_SOURCES = 3,
};

BINARY(add_f32, float, float, float, canonical(a + b))
BINARY(add_f64, double, double, double, with_gpus_nan(a + b, a, b, 0))
BINARY(subtract_f32, float, float, float, canonical(a - b))
BINARY(subtract_f64, double, double, double, with_gpus_nan(a - b, a, b, 0))
BINARY(multiply_f32, float, float, float, canonical((a * b)))
BINARY(multiply_f64, double, double, double, with_gpus_nan((a * b), a, b, 0))
TERNARY_FOR(FUSED, fused_f32, float, float, float, float, canonical(fmaf(a, b, c)))
TERNARY_FOR(FUSED, fused_f64, double, double, double, double, with_gpus_nan(fma(a, b, c), a, b, c))
TERNARY_LOOP(VECTORIZED, fused_short, double, double, double, double, sum_to_odd((a * b), c)) // the product is exact
BINARY(divide_f32, float, float, float, canonical(a / b))
BINARY(divide_f64, double, double, double, with_gpus_nan(a / b, a, b, 0))
UNARY(reciprocal_f32, float, float, canonical(1 / a))
UNARY(reciprocal_f64, double, double, 1 / a)
UNARY(root_f32, float, float, canonical(sqrtf(a)))
UNARY(root_f64, double, double, with_gpus_nan(sqrt(a), a, 0, 0))
UNARY(absolute_f32, float, float, canonical(fabsf(a)))
UNARY(absolute_f64, double, double, isnan(a) ? a : fabs(a))
UNARY(negate_f32, float, float, canonical(-a))
UNARY(negate_f64, double, double, isnan(a) ? a : -a)
BINARY(copy_sign_f32, float, float, float, copysignf(b, a))
BINARY(copy_sign_f64, double, double, double, copysign(b, a))

// A number wins against NaN, and -0 is less than 0.
ALWAYS_INLINE double extreme(double a, double b, bool wants_maximum, uint32_t options) {
    uint64_t xor_sign = (bits_of_double(a) ^ bits_of_double(b)) & bits_of_double(-0.0);
    if (options & OPTION_XOR_SIGN) {
        a = fabs(a);
        b = fabs(b);
    }
    bool is_less = a < b || (a == b && signbit(a));
    double result = isnan(b) || (!isnan(a) && is_less != wants_maximum) ? a : b;
    if ((options & OPTION_KEEP_NAN) && isunordered(a, b)) return NAN;
    return options & OPTION_XOR_SIGN ? double_of_bits(bits_of_double(result) | xor_sign) : result;
}

BINARY(minimum_f32, float, float, float, plain_extreme(a, b, false))
BINARY_LOOP(minimum_f64, double, double, double, extreme(a, b, false, options))
BINARY(maximum_f32, float, float, float, plain_extreme(a, b, true))
BINARY_LOOP(maximum_f64, double, double, double, extreme(a, b, true, options))

// ex2 is inside every expf, and the C library would take it one lane at a time.
ALWAYS_INLINE float power_of_two(float exponent) {
    const float limit = 160;         // past which every result is 0 or infinite
    const double rounder = 0x1.8p52; // adding it leaves the nearest whole number in the low bits
    uint32_t is_within = TRUTH(fabsf(exponent) < limit);
    uint32_t edge = bits_of_float(copysignf(limit, exponent));
    double clamped = float_of_bits((bits_of_float(exponent) & is_within) | (edge & ~is_within));
    double whole = clamped + rounder;
    double x = (clamped - (whole - rounder)) * M_LN2;
    double higher_terms = 1. / 24 + x * (1. / 120 + x * (1. / 720 + x * (1. / 5040 + x * (1. / 40320))));
    double series = 1 + x * (1 + x * (1. / 2 + x * (1. / 6 + x * higher_terms)));
    float power = (float)double_of_bits(bits_of_double(series) + (bits_of_double(whole) << (DBL_MANT_DIG - 1)));
    uint32_t is_nan = TRUTH(isnan(exponent));
    return float_of_bits(bits_of_float(power) | (is_nan & CANONICAL_NAN));
}

// The approximate instructions are computed closely, which is within the bounds that PTX gives them.
UNARY(reciprocal_root_f32, float, float, canonical((float)(1 / sqrt((double)a))))
UNARY(reciprocal_root_f64, double, double, with_gpus_nan(1 / sqrt(a), a, 0, 0))
UNARY_LOOP(sine_f32, float, float, canonical(sinf(a)))
UNARY_LOOP(cosine_f32, float, float, canonical(cosf(a)))
UNARY_LOOP(logarithm_f32, float, float, canonical(log2f(a)))
UNARY_LOOP(power_f32, float, float, power_of_two(a))
UNARY_LOOP(power_f64, double, double, exp2(a))
UNARY_LOOP(tangent_f32, float, float, canonical((float)tanh((double)a))) // tanhf differs between processors
UNARY_LOOP(tangent_f64, double, double, tanh(a))
// div.approx multiplies by a reciprocal, which underflows for the largest divisors.
BINARY(divide_fast_f32, float, float, float, canonical(a / (fabsf(b) > 0x1p126F ? copysignf(INFINITY, b) : b)))

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and write only the upper word.
ALWAYS_INLINE double upper_word(double value) {
    uint64_t bits = bits_of_double(fabs(value) < DBL_MIN ? copysign(0, value) : value);
    return double_of_bits((isnan(value) ? CANONICAL_NAN : bits >> 32) << 32);
}

UNARY_LOOP(reciprocal_coarse, double, uint64_t, upper_word(1 / upper_word(double_of_bits(a >> 32 << 32))))
UNARY_LOOP(reciprocal_root_coarse, double, uint64_t, upper_word(1 / sqrt(upper_word(double_of_bits(a >> 32 << 32)))))

typedef struct {
    const char *name;
    uint16_t flops;
    Compute *f32, *f64;
    Compute *narrowed; // on doubles, for a result that is then narrowed; NULL if `f64` serves
    Compute *fast_f32; // for .approx, where it differs
    Compute *coarse;   // for .approx.ftz.f64
} FloatOperation;

static const FloatOperation operations[] = {
    {"add", 1, add_f32, .f64 = add_f64},
    {"sub", 1, subtract_f32, .f64 = subtract_f64},
    {"mul", 1, multiply_f32, .f64 = multiply_f64},
    {"fma", 2, fused_f32, fused_f64, .narrowed = fused_short},
    {"mad", 2, fused_f32, fused_f64, .narrowed = fused_short},
    {"div", 1, divide_f32, divide_f64, .fast_f32 = divide_fast_f32},
    {"rcp", 1, reciprocal_f32, reciprocal_f64, .coarse = reciprocal_coarse},
    {"sqrt", 1, root_f32, .f64 = root_f64},
    {"rsqrt", 1, reciprocal_root_f32, reciprocal_root_f64, .coarse = reciprocal_root_coarse},
    {"sin", 1, .f32 = sine_f32},
    {"cos", 1, .f32 = cosine_f32},
    {"lg2", 1, .f32 = logarithm_f32},
    {"ex2", 1, power_f32, .narrowed = power_f64},
    {"tanh", 1, tangent_f32, .narrowed = tangent_f64},
    {"abs", 0, absolute_f32, .f64 = absolute_f64},
    {"neg", 0, negate_f32, .f64 = negate_f64},
    {"min", 0, minimum_f32, .f64 = minimum_f64},
    {"max", 0, maximum_f32, .f64 = maximum_f64},
    {"copysign", 0, copy_sign_f32, .f64 = copy_sign_f64},
};

static const FloatOperation *operation_of(const Instruction *instruction) {
    return &operations[instruction->options >> OPERATION_SHIFT];
}

static Compute *f32_loop(const Instruction *instruction) {
    return instruction->options & OPTION_FAST ? operation_of(instruction)->fast_f32 : operation_of(instruction)->f32;
}

UNARY_LOOP(flush_f32, float, float, flushed(a))
UNARY_LOOP(saturate_f32, float, float, a > 0 ? (a < 1 ? a : 1) : 0)

static void through_doubles(const Instruction *instruction, void *const *operands) {
    PtxType type = instruction->types[0];
    const FloatOperation *operation = operation_of(instruction);
    unsigned element_count = element_type(type) == type ? 1 : 2;
    double sources[MAX_SOURCES][WARP_SIZE];
    double results[2][WARP_SIZE];
    for (unsigned element = 0; element < element_count; element++) {
        for (unsigned i = 1; i < instruction->operand_count; i++)
            widen_lanes(type, element, instruction->options, operands[i], sources[i - 1]);
        void *arguments[] = {results[element], sources[0], sources[1], sources[2]};
        (operation->narrowed ? operation->narrowed : operation->f64)(instruction, arguments);
    }
    for (unsigned element = 0; element < element_count; element++)
        narrow_lanes(type, element, instruction->options, results[element], operands[0]);
}

// A result that is the least normal number may have been rounded up to it from one that the GPU would have flushed.
static void recheck_least_normals(const Instruction *instruction, void *const *operands) {
    float *results = operands[0];
    uint32_t found = 0;
    FOR_LANES(lane) found |= TRUTH(fabsf(results[lane]) == FLT_MIN);
    if (!found || !operation_of(instruction)->f64) return;
    float precise[WARP_SIZE];
    through_doubles(instruction, (void *[]){precise, operands[1], operands[2], operands[3]});
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        if (fabsf(results[lane]) == FLT_MIN) results[lane] = precise[lane];
}

static void modified_f32(const Instruction *instruction, void *const *operands) {
    uint32_t options = instruction->options;
    float sources[MAX_SOURCES][WARP_SIZE];
    void *arguments[1 + MAX_SOURCES] = {operands[0]};
    for (unsigned i = 1; i < instruction->operand_count; i++) {
        arguments[i] = options & FLOAT_FLUSH ? sources[i - 1] : operands[i];
        if (options & FLOAT_FLUSH) flush_f32(instruction, (void *[]){arguments[i], operands[i]});
    }
    begin_rounding(options);
    f32_loop(instruction)(instruction, arguments);
    end_rounding(options);
    void *in_place[] = {operands[0], operands[0]};
    if (options & FLOAT_FLUSH) {
        flush_f32(instruction, in_place);
        recheck_least_normals(instruction, arguments);
    }
    if (options & FLOAT_SATURATE) saturate_f32(instruction, in_place);
}

static void rounded_f64(const Instruction *instruction, void *const *operands) {
    begin_rounding(instruction->options);
    operation_of(instruction)->f64(instruction, operands);
    end_rounding(instruction->options);
}

static Compute *f64_handler(const Instruction *instruction) {
    const FloatOperation *operation = operation_of(instruction);
    if (instruction->options & FLOAT_FLUSH) return operation->coarse;
    if (instruction->options & FLOAT_SATURATE) return NULL;
    return instruction->options & FLOAT_ROUNDING ? rounded_f64 : operation->f64;
}

static Compute *handler_for(const Instruction *instruction) {
    uint32_t options = instruction->options;
    if (instruction->types[0] == PTX_f64) return f64_handler(instruction);
    if (instruction->types[0] != PTX_f32 || (options & (OPTION_KEEP_NAN | OPTION_XOR_SIGN))) return through_doubles;
    return options & (FLOAT_ROUNDING | FLOAT_FLUSH | FLOAT_SATURATE) ? modified_f32 : f32_loop(instruction);
}

bool select_float(Form *form, Instruction *instruction) {
    uint32_t index = 0;
    while (index < LENGTH_OF(operations) && strcmp(operations[index].name, form->name) != 0)
        index++;
    if (index == LENGTH_OF(operations) || form_has(form, "xorsign") != form_has(form, "abs")) return false;
    const FloatOperation *operation = &operations[index];

    instruction->options = float_options(form) | index << OPERATION_SHIFT;
    if (form_has(form, "NaN")) instruction->options |= OPTION_KEEP_NAN;
    if (form_has(form, "xorsign")) instruction->options |= OPTION_XOR_SIGN;
    if (form_has(form, "approx") && operation->fast_f32) instruction->options |= OPTION_FAST;
    PtxType type = instruction->types[0];
    instruction->flops = element_type(type) == type ? operation->flops : 2 * operation->flops;
    instruction->is_slow = form_name_choice(form, "sin cos lg2 tanh") >= 0;
    return choose(form, instruction, 1, handler_for(instruction));
}
