// mma and wmma.mma: D = A * B + C. PTX leaves the order and rounding of the sums open, and here they are in doubles.
#include "sim/ops/fragment.h"

enum { D, A, B, C, MATRIX_COUNT }; // in the order of the operands

typedef double Matrix[MAX_MATRIX_SIDE][MAX_MATRIX_SIDE];

static void describe_fragments(const Instruction *instruction, Fragment fragments[MATRIX_COUNT]) {
    const PtxType *types = instruction->types;
    bool factors_are_implied = types[2] == PTX_NO_TYPE;
    fragments[D] = fragment_of(instruction, ROLE_ACCUMULATOR, types[D]);
    fragments[A] = fragment_of(instruction, ROLE_A, factors_are_implied ? PTX_f16 : types[A]);
    fragments[B] = fragment_of(instruction, ROLE_B, factors_are_implied ? PTX_f16 : types[B]);
    fragments[C] = fragment_of(instruction, ROLE_ACCUMULATOR, factors_are_implied ? types[1] : types[C]);
}

static void widen_element(PtxType type, unsigned element, const void *lanes, double *values) {
    if (is_float_type(type)) {
        widen_lanes(type, element, 0, lanes, values);
        return;
    }
    const uint32_t *words = lanes;
    uint32_t bits = type_bits(type);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        values[lane] = (double)extend(words[lane] >> (element * bits), bits, is_signed_type(type));
}

// Integers come from integers, so they are far inside the range of int64_t.
static void narrow_element(PtxType type, unsigned element, uint32_t options, const double *values, void *lanes) {
    if (is_float_type(type)) {
        narrow_lanes(type, element, 0, values, lanes);
        return;
    }
    uint32_t *words = lanes;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        int64_t sum = (int64_t)values[lane];
        words[lane] = (uint32_t)(options & FLOAT_FINITE ? saturate_integer(sum, 32, true) : sum);
    }
}

// The `index`-th element that a lane holds.
ALWAYS_INLINE double *element_of(const Fragment *fragment, Matrix matrix, unsigned lane, uint32_t index) {
    MatrixPosition at = run_start(fragment, lane, index / fragment->run);
    at.column += index % fragment->run;
    return fragment->is_transposed ? &matrix[at.column][at.row] : &matrix[at.row][at.column];
}

static void gather(Fragment fragment, void *const *registers, Matrix matrix) {
    for (uint32_t i = 0; i < fragment.run_count * fragment.run; i++) {
        double values[WARP_SIZE];
        widen_element(fragment.type, i % fragment.per_register, registers[i / fragment.per_register], values);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            *element_of(&fragment, matrix, lane, i) = values[lane];
    }
}

// NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): `gather` fills the whole of each matrix
static void scatter(Fragment fragment, uint32_t options, Matrix matrix, void *const *registers) {
    for (uint32_t i = 0; i < fragment.run_count * fragment.run; i++) {
        double values[WARP_SIZE];
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            values[lane] = *element_of(&fragment, matrix, lane, i);
        narrow_element(fragment.type, i % fragment.per_register, options, values, registers[i / fragment.per_register]);
    }
}

FUSED static void add_product(MatrixShape shape, Matrix a, Matrix b, Matrix sums) {
    enum { STRIP = 8 }; // every shape is a whole number of strips wide
    for (uint32_t k = 0; k < shape.k; k++)
        for (uint32_t row = 0; row < shape.m; row++)
            for (size_t first = 0; first < shape.n; first += STRIP) {
                double factor = a[row][k];
                INDEPENDENT_ITERATIONS for (size_t i = 0; i < STRIP; i++) {
                    double other = b[k][first + i];
                    double sum = sums[row][first + i];
                    sums[row][first + i] = with_gpus_nan(fma(factor, other, sum), factor, other, sum);
                }
            }
}

// NOLINTEND(clang-analyzer-core.uninitialized.Assign)

static void multiply_matrices(Warp *warp, const Instruction *instruction, void *const *operands) {
    (void)warp;
    Fragment fragments[MATRIX_COUNT];
    Matrix a;
    Matrix b;
    Matrix sums;
    describe_fragments(instruction, fragments);
    void *const *sources = operands + fragments[D].register_count;
    gather(fragments[A], sources, a);
    sources += fragments[A].register_count;
    gather(fragments[B], sources, b);
    gather(fragments[C], sources + fragments[B].register_count, sums);
    begin_rounding(instruction->options);
    add_product(shape_of(instruction), a, b, sums);
    end_rounding(instruction->options);
    scatter(fragments[D], instruction->options, sums, operands);
}

bool select_matrix_multiply(Form *form, Instruction *instruction) {
    bool is_wmma = form_name_choice(form, "wmma") == 0;
    if (is_wmma && !form_has(form, "mma")) return false;
    instruction->options = float_options(form) | (is_wmma ? MATRIX_IS_WMMA : 0);
    if (!read_shape(form, instruction)) return false;

    Fragment fragments[MATRIX_COUNT];
    describe_fragments(instruction, fragments);
    form_set_operands(form, "");
    for (uint32_t i = 0; i < MATRIX_COUNT; i++) {
        if (!add_fragment_operands(form, i, &fragments[i], i == D)) return false;
        if (is_float_type(fragments[i].type) != is_float_type(fragments[D].type)) return false;
        if (i != D && i != C && fragments[i].type == PTX_s32) return false;
    }
    if (is_float_type(fragments[D].type))
        instruction->flops = (uint16_t)(2 * fragments[D].run_count * fragments[D].run * shape_of(instruction).k);
    instruction->collective = multiply_matrices;
    return true;
}
