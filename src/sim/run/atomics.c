// Atomics and fences.
#include "sim/run/request.h"

#include "base/half.h"
#include "sim/memory/history.h"
#include "sim/memory/written.h"
#include "sim/ops/arithmetic.h"

#include <math.h>
#include <string.h>

// In the order of ATOMIC_OPERATIONS.
typedef enum { ADD, INCREMENT, DECREMENT, MINIMUM, MAXIMUM, AND, OR, XOR, EXCHANGE, COMPARE_AND_SWAP } AtomicOperation;

enum { HALF_BITS = 16, CANONICAL_HALF_NAN = 0x7fff };

static double combine_reals(AtomicOperation operation, double old, double operand) {
    if (operation == ADD) return old + operand;
    if (old == operand) return (signbit(old) != 0) == (operation == MINIMUM) ? old : operand;
    return operation == MINIMUM ? fmin(old, operand) : fmax(old, operand);
}

static uint64_t combine_halves(AtomicOperation operation, bool is_bfloat, uint16_t old, uint16_t operand) {
    float (*widen)(uint16_t) = is_bfloat ? bfloat16_to_float : half_to_float;
    double result = combine_reals(operation, widen(old), widen(operand));
    if (isnan(result)) return CANONICAL_HALF_NAN;
    return is_bfloat ? bfloat16_from_double(result) : half_from_double(result);
}

static float flushed_if(float value, bool flushes) {
    return flushes && fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value;
}

// In global memory, but not in shared, the hardware's sum of floats flushes subnormal numbers to zero.
ALWAYS_INLINE uint64_t combine_floats(AtomicOperation operation, PtxType type, Space space, uint64_t old,
                                      uint64_t operand) {
    if (type == PTX_f32) {
        union {
            uint32_t bits;
            float value;
        } a = {(uint32_t)old}, b = {(uint32_t)operand};
        bool flushes = space == SPACE_GLOBAL;
        a.value = flushed_if(flushed_if(a.value, flushes) + flushed_if(b.value, flushes), flushes);
        return isnan(a.value) ? CANONICAL_NAN : a.bits;
    }
    if (type == PTX_f64) {
        union {
            uint64_t bits;
            double value;
        } a = {old}, b = {operand};
        a.value = with_gpus_nan(a.value + b.value, a.value, b.value, 0);
        return a.bits;
    }
    bool is_bfloat = type == PTX_bf16 || type == PTX_bf16x2;
    uint64_t low = combine_halves(operation, is_bfloat, (uint16_t)old, (uint16_t)operand);
    if (type_bytes(type) == sizeof(uint16_t)) return low;
    return combine_halves(operation, is_bfloat, (uint16_t)(old >> HALF_BITS), (uint16_t)(operand >> HALF_BITS))
               << HALF_BITS |
           low;
}

// One lane's part in an atomic. Values are extended as their type is.
typedef struct {
    AtomicOperation operation;
    PtxType type;
    Space space;
    uint64_t operand, replacement;
} Update;

static uint64_t combine(const Update *update, uint64_t old) {
    uint64_t operand = update->operand;
    TypeKind kind = ptx_types[update->type].kind;
    if (kind == KIND_FLOAT) return combine_floats(update->operation, update->type, update->space, old, operand);
    bool is_less = kind == KIND_SIGNED ? (int64_t)old < (int64_t)operand : old < operand;
    switch (update->operation) {
    case ADD:
        return old + operand;
    case INCREMENT:
        return is_less ? old + 1 : 0;
    case DECREMENT:
        return old == 0 || old > operand ? operand : old - 1;
    case MINIMUM:
        return is_less ? old : operand;
    case MAXIMUM:
        return is_less ? operand : old;
    case AND:
        return old & operand;
    case OR:
        return old | operand;
    case XOR:
        return old ^ operand;
    case EXCHANGE:
        return operand;
    default:
        return old == operand ? update->replacement : old;
    }
}

static bool replace_if_unchanged(uint8_t *place, uint32_t size, uint64_t old, uint64_t value) {
    if (size == sizeof(uint64_t)) return __sync_bool_compare_and_swap((uint64_t *)place, old, value);
    if (size == sizeof(uint32_t))
        return __sync_bool_compare_and_swap((uint32_t *)place, (uint32_t)old, (uint32_t)value);
    return __sync_bool_compare_and_swap((uint16_t *)place, (uint16_t)old, (uint16_t)value);
}

// Returns the old value.
static uint64_t apply(const Update *update, uint8_t *place, bool is_contended) {
    uint32_t size = type_bytes(update->type);
    for (;;) {
        uint64_t old = extend_value(read_scalar(place, size), update->type);
        uint64_t value = combine(update, old);
        if (!is_contended) write_scalar(place, size, value);
        if (!is_contended || replace_if_unchanged(place, size, old, value)) return old;
    }
}

// What counters and histograms do, in a loop with no choices in it. No other worker may be at these places.
ALWAYS_INLINE void add_words(const Access *access, const uint32_t *addends, bool are_floats, uint32_t *olds) {
    uint8_t *data = access->region->data;
    const uint64_t *offsets = access->offsets;
    if (!are_floats && access->lanes == ALL_LANES && access->space == SPACE_SHARED &&
        access->instruction->is_result_unused) {
#pragma GCC unroll 8
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            *(uint32_t *)(data + offsets[lane]) += addends[lane];
        return;
    }
    FOR_LANES_IN(lane, access->lanes) {
        uint8_t *place = data + offsets[lane];
        uint32_t old = olds[lane] = (uint32_t)read_scalar(place, sizeof old);
        write_scalar(place, sizeof old,
                     are_floats ? combine_floats(ADD, PTX_f32, access->space, old, addends[lane])
                                : old + addends[lane]);
    }
}

bool tensor_can_reduce(uint32_t operation, PtxType type) {
    bool is_float = ptx_types[type].kind == KIND_FLOAT;
    bool is_wide_integer = !is_float && ptx_types[type].bits >= 32;
    switch (operation) {
    case ADD:
        return is_float || (is_wide_integer && type != PTX_s64);
    case MINIMUM:
    case MAXIMUM:
        return is_wide_integer || type == PTX_f16 || type == PTX_bf16;
    case INCREMENT:
    case DECREMENT:
        return type == PTX_u32;
    default:
        return is_wide_integer;
    }
}

void reduce_bytes(Reduction reduction, uint8_t *to, const uint8_t *from, uint32_t bytes) {
    Update update = {.operation = (AtomicOperation)reduction.operation,
                     .type = reduction.type,
                     .space = reduction.flushes ? SPACE_GLOBAL : SPACE_SHARED};
    uint32_t size = type_bytes(update.type);
    for (uint32_t done = 0; done + size <= bytes; done += size) {
        update.operand = extend_value(read_scalar(from + done, size), update.type);
        apply(&update, to + done, false);
    }
}

// Leaves the old values of element n in the worker's n-th scratch register.
static void update_memory(Request *request, Access *access, uint32_t count) {
    WarpState *state = request->state;
    const Instruction *instruction = request->instruction;
    const Operand *operands = instruction->operands + instruction->destination_count + 1;
    Run *run = state->worker->run;
    Update update = {
        .operation = (AtomicOperation)instruction->options, .type = instruction->types[0], .space = access->space};
    bool is_contended = access->space == SPACE_GLOBAL && run->program->spread == SPREAD_FREELY && run->worker_count > 1;
    bool is_word = update.type == PTX_u32 || update.type == PTX_s32 || update.type == PTX_f32;
    if (update.operation == ADD && is_word && count == 1 && access->region && !is_contended) {
        uint32_t *olds = (uint32_t *)state->worker->scratch[0];
        if (update.type == PTX_f32)
            add_words(access, lanes_of(state, operands[0]), true, olds);
        else
            add_words(access, lanes_of(state, operands[0]), false, olds);
        return;
    }
    FOR_LANES_IN(lane, access->lanes) {
        for (uint32_t i = 0; i < count; i++) {
            update.operand = extend_value(operand_value(state, operands[i], lane), update.type);
            if (update.operation == COMPARE_AND_SWAP) update.replacement = operand_value(state, operands[1], lane);
            uint64_t old = apply(&update, place_of(access, lane) + i * type_bytes(update.type), is_contended);
            set_lane_value(state->worker->scratch[i], operands[i].is_wide, lane, old);
            if (update.operation == COMPARE_AND_SWAP && old != update.operand) access->failed |= lane_bit(lane);
        }
    }
}

// Memory stays written or unwritten, unless it is replaced, or an unwritten value goes into it. `incoming` has the
// taint of the operands.
static void update_written(Request *incoming, const Access *access) {
    LaneMask tainted = incoming->tainted & access->lanes & ~access->failed;
    if (tainted && access->space == SPACE_GLOBAL) {
        report_unwritten_store(incoming, access, tainted);
        tainted = 0;
    }
    FOR_LANES_IN(lane, tainted) {
        written_unmark(access_region(access, lane), access->offsets[lane], access->size);
        remember_origin(incoming->state, place_of(access, lane), incoming->origins[lane]);
    }
    FOR_LANES_IN(lane, incoming->instruction->options == EXCHANGE ? access->lanes & ~tainted : 0) {
        written_mark(access_region(access, lane), access->offsets[lane], access->size);
    }
}

// An atomic on unwritten memory is no mistake yet: a launch that only warms up may leave its sums unread. The History
// remembers it, for whoever reads them. A launch that is checked and rolled back has no such later reader.
static void note_unwritten_sums(WarpState *state, const Access *access) {
    const Instruction *instruction = access->instruction;
    const Run *run = state->worker->run;
    if (instruction->options == EXCHANGE || (access->region && is_all_written(access->region))) return;
    FOR_LANES_IN(lane, access->lanes) {
        Region *region = access_region(access, lane);
        uint64_t offset = access->offsets[lane];
        if (!region->history || is_written(region, offset, 1)) continue;
        if (run->request->options.roll_back) {
            Origin origin = {.kind = ORIGIN_MEMORY, .instruction = instruction, .region = region, .offset = offset};
            if (!run->launch.trace && !run->request->sampler)
                report_fault(state, instruction, lane_bit(lane),
                             (Fault){.kind = FAULT_UNWRITTEN_SUM, .origin = origin});
        } else if (history_note_sum(region->history, offset, access->size)) {
            history_place_sum(region->history, users_line(run->launch.kernel, state->warp.frame, instruction));
        }
    }
}

static bool execute_atomic(Warp *warp, const Instruction *instruction, LaneMask lanes) {
    WarpState *state = state_of(warp);
    uint32_t results = instruction->destination_count;
    uint32_t operand_count = instruction->operand_count - results - 1;
    uint32_t count = instruction->options == COMPARE_AND_SWAP ? 1 : operand_count;
    PtxType type = instruction->types[0];
    Request request;
    Request incoming;
    request_start(&request, state, instruction, ACCESS_ATOMIC, count * type_bytes(type), lanes);
    request_start(&incoming, state, instruction, ACCESS_ATOMIC, request.size, lanes);
    request_set_addresses(&request, instruction->operands[results], instruction->displacement);
    for (uint32_t i = instruction->operand_count - count; i < instruction->operand_count; i++)
        request_take_taint(&incoming, instruction->operands[i], 0, lanes);
    memset(state->worker->scratch, 0, count * sizeof state->worker->scratch[0]);

    for (Access access; request_next(&request, &access);) {
        if (results > 0) find_unwritten(&request, &access);
        update_memory(&request, &access, count);
        if (state->worker->checks_all) note_unwritten_sums(state, &access);
        update_written(&incoming, &access);
        access.returns_value = results > 0;
        announce(&request, &access);
    }
    for (uint32_t i = 0; i < results; i++) {
        set_register(warp->frame, instruction->operands[i], state->worker->scratch[i], lanes);
        FOR_LANES_IN(lane, request.tainted) {
            set_taint(state->worker, warp->frame, instruction->operands[i], lane,
                      request_taint(&request, lane, i * type_bytes(type), type));
        }
    }
    if (results == 0 || instruction->is_result_unused) return true;
    request.size = instruction->operands[0].is_wide ? sizeof(uint64_t) : sizeof(uint32_t);
    return note_poll(state, instruction, request_digest(&request, (const uint8_t *)state->worker->scratch[0], lanes));
}

bool select_atomic(Form *form, Instruction *instruction) {
    int operation = form_choice(form, ATOMIC_OPERATIONS, -1);
    uint32_t count = 1U << (1 + form_choice(form, "v2 v4 v8", -1));
    PtxType type = instruction->types[0];
    bool is_float = ptx_types[type].kind == KIND_FLOAT;
    bool compares_halves = (operation == MINIMUM || operation == MAXIMUM) && type != PTX_f32 && type != PTX_f64;
    if (operation < 0 || form->type_count != 1 || count * type_bytes(type) > MAX_ACCESS_BYTES) return false;
    if (is_float ? operation != ADD && !compares_halves : count > 1) return false;

    if (strcmp(form->name, "atom") == 0) form_add_operands(form, 'T', count);
    form_add_operands(form, 'a', 1);
    form_add_operands(form, 't', operation == COMPARE_AND_SWAP ? 2 : count);
    form_add_operands(form, '-', form_has(form, "L2::cache_hint"));
    if (instruction->order == ORDER_WEAK) instruction->order = ORDER_RELAXED;
    bool commutes = !is_float && operation < EXCHANGE && operation != INCREMENT && operation != DECREMENT;
    instruction->effects = EFFECT_ATOMIC | (commutes && instruction->order == ORDER_RELAXED ? 0 : EFFECT_ORDER_MATTERS);
    instruction->options = (uint32_t)operation;
    instruction->execute = execute_atomic;
    return true;
}

// Every access takes effect at once, so only observers care.
static bool execute_fence(Warp *warp, const Instruction *instruction, LaneMask lanes) {
    NOTIFY(state_of(warp)->worker, fence, warp, instruction, lanes)
    return true;
}

bool select_fence(Form *form, Instruction *instruction) {
    if (strcmp(form->name, "membar") == 0) instruction->order = ORDER_SEQUENTIAL;
    if (instruction->order == ORDER_WEAK) instruction->order = ORDER_ACQUIRE_RELEASE;
    instruction->effects = EFFECT_FENCE;
    instruction->execute = execute_fence;
    return true;
}
