// What formulas may use besides C itself. Native code is compiled with this text too, so it includes nothing of ours
// but lanes.h, and the compiler must be able to vectorise all of it.
#pragma once

#include "sim/lanes.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define TRUTH(condition) ((condition) ? UINT32_MAX : 0)

// ---- Floats

typedef enum { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP, ROUND_TIES_AWAY } Rounding;

// A floating-point instruction's options. Those from FLOAT_OWN_OPTIONS up are each handler's own.
enum {
    FLOAT_ROUNDING = 7,
    FLOAT_FLUSH = 1 << 3,    // .ftz: subnormal numbers become zeros of their sign
    FLOAT_SATURATE = 1 << 4, // .sat: to [0, 1]
    FLOAT_RELU = 1 << 5,     // .relu: negative numbers become 0
    FLOAT_FINITE = 1 << 6,   // .satfinite: to the largest finite numbers
    FLOAT_PAYLOAD = 1 << 7,  // a NaN keeps its sign and leading bits
    FLOAT_OWN_OPTIONS = 1 << 8,
};

// Every NaN that the GPU computes in single precision has these bits.
#define CANONICAL_NAN 0x7fffffffU

ALWAYS_INLINE uint32_t bits_of_float(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE float float_of_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE uint64_t bits_of_double(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE double double_of_bits(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE float canonical(float value) {
    return isnan(value) ? float_of_bits(CANONICAL_NAN) : value;
}

// The result of double arithmetic on a, b and c. If it is a NaN, it is the first NaN among them, made quiet, and
// otherwise the negative one. The GPU and x86-64 do that by themselves.
ALWAYS_INLINE double with_gpus_nan(double result, double a, double b, double c) {
#ifdef __x86_64__
    (void)a, (void)b, (void)c;
    return result;
#else
    const uint64_t quiet_bit = (uint64_t)1 << 51;
    double source = isnan(c) ? c : -INFINITY;
    source = isnan(b) ? b : source;
    source = isnan(a) ? a : source;
    return isnan(result) ? double_of_bits(bits_of_double(source) | quiet_bit) : result;
#endif
}

ALWAYS_INLINE float flushed(float value) {
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

// a + b, with the lowest bit set if that is inexact. Narrowing it then rounds as if from the exact sum.
ALWAYS_INLINE double sum_to_odd(double a, double b) {
    double sum = a + b;
    double from_b = sum - a;
    double error = (a - (sum - from_b)) + (b - from_b); // NaN unless the sum is finite
    uint64_t bits = bits_of_double(sum);
    uint64_t is_inexact = fabs(error) > 0;
    uint64_t is_too_large = is_inexact & (bits ^ bits_of_double(error)) >> 63;
    return double_of_bits((bits - is_too_large) | is_inexact);
}

// A number wins against NaN, and -0 is less than 0. The ranks are integers that sort as the floats do.
ALWAYS_INLINE float plain_extreme(float a, float b, bool wants_maximum) {
    int32_t a_rank = (int32_t)(bits_of_float(a) ^ TRUTH((int32_t)bits_of_float(a) < 0) >> 1);
    int32_t b_rank = (int32_t)(bits_of_float(b) ^ TRUTH((int32_t)bits_of_float(b) < 0) >> 1);
    float result = (a_rank < b_rank) == wants_maximum ? b : a;
    result = isnan(a) ? b : result;
    return canonical(isnan(b) ? a : result);
}

ALWAYS_INLINE uint32_t truncated_s32(float value) {
    uint32_t in_range = TRUTH(fabsf(value) < 0x1p31F);
    uint32_t exact = (uint32_t)(int32_t)float_of_bits(bits_of_float(value) & in_range);
    return exact | (TRUTH(value >= 0x1p31F) & INT32_MAX) | (TRUTH(value <= -0x1p31F) & (uint32_t)INT32_MIN);
}

// ---- Integers

// Doubles hold 32-bit quotients closely enough to truncate right, and unlike integers they divide in vectors.
ALWAYS_INLINE uint32_t quotient_u32(uint32_t a, uint32_t b) {
    return (uint32_t)((double)a / (b + (b == 0)));
}

ALWAYS_INLINE uint32_t negated_if(uint32_t value, int32_t sign) {
    uint32_t is_negative = (uint32_t)(sign >> 31);
    return (value ^ is_negative) - is_negative;
}

ALWAYS_INLINE uint32_t magnitude(int32_t value) {
    return negated_if((uint32_t)value, value);
}

ALWAYS_INLINE uint32_t left_over(uint32_t a, uint32_t b) {
    return a - quotient_u32(a, b) * b;
}

ALWAYS_INLINE uint32_t shifted_left(uint32_t value, uint32_t amount) {
    return value << (amount & 31) & TRUTH(amount < 32);
}

// ---- Comparisons

// A comparison's options are the relations under which it holds.
enum {
    LESS = FLOAT_OWN_OPTIONS,
    EQUAL = FLOAT_OWN_OPTIONS << 1,
    GREATER = FLOAT_OWN_OPTIONS << 2,
    UNORDERED = FLOAT_OWN_OPTIONS << 3,
};

ALWAYS_INLINE uint32_t integers_relate(bool is_less, bool is_equal, uint32_t options) {
    uint32_t if_greater = TRUTH(options & GREATER);
    return if_greater ^ (TRUTH(is_less) & (TRUTH(options & LESS) ^ if_greater)) ^
           (TRUTH(is_equal) & (TRUTH(options & EQUAL) ^ if_greater));
}
