// One SM, an instruction at a time. Each of its four schedulers issues for one warp a cycle: the same as last time if
// it can, and otherwise the one that has been ready longest. A warp is ready when the stall that ptxas gave its last
// instruction is over, the scoreboards that its next one waits for are clear, and that one's unit has room.
#include "model/sm.h"

#include <math.h>

// Instructions whose results come by a scoreboard may queue for so many cycles, and so may the reading of operands.
static const double unit_queue_cycles = 16, operand_queue_cycles = 2;
// A scheduler sends one access every so many cycles.
static const double access_issue_cycles = 2;
static const double source_read_cycles = 8;

static Cost lanes_cost(Limit unit, double rate, double latency) {
    return (Cost){.unit = unit, .cycles = WARP_SIZE * SCHEDULERS / rate, .latency = latency};
}

// For one multiply-add.
static Cost tensor_cost(const Performance *gpu, double rate) {
    return (Cost){.unit = LIMIT_TENSOR, .cycles = SCHEDULERS / rate, .latency = gpu->tensor_latency};
}

static void set_costs(const Performance *gpu, Cost *costs) {
    for (size_t i = 0; i < OP_COUNT; i++)
        costs[i] = (Cost){.unit = LIMIT_ISSUE, .latency = gpu->special_register_latency};
    // Integers are multiplied by the float units, or by half of them where there are twice as many.
    Limit multiplier = gpu->fp32_rate > 1.5 * gpu->multiply_rate ? LIMIT_MULTIPLY : LIMIT_FP32;
    costs[OP_FP32] = lanes_cost(LIMIT_FP32, gpu->fp32_rate, gpu->fp32_latency);
    costs[OP_INTEGER] = lanes_cost(LIMIT_INTEGER, gpu->integer_rate, gpu->integer_latency);
    costs[OP_MULTIPLY] = lanes_cost(multiplier, gpu->multiply_rate, gpu->multiply_latency);
    costs[OP_WIDE_MULTIPLY] = lanes_cost(multiplier, gpu->multiply_rate / 2, gpu->multiply_latency);
    costs[OP_FP64] = lanes_cost(LIMIT_FP64, gpu->fp64_rate, gpu->fp64_latency);
    costs[OP_HALF] = lanes_cost(LIMIT_HALF, gpu->half_rate, gpu->half_latency);
    costs[OP_SPECIAL] = lanes_cost(LIMIT_SPECIAL, gpu->special_rate, gpu->special_latency);
    costs[OP_CONVERT] = lanes_cost(LIMIT_SPECIAL, gpu->convert_rate, gpu->convert_latency);
    costs[OP_CONVERT64] = lanes_cost(LIMIT_SPECIAL, gpu->convert64_rate, gpu->convert_latency);
    costs[OP_TENSOR] = tensor_cost(gpu, gpu->tensor_rate);
    costs[OP_TENSOR_TF32] = tensor_cost(gpu, gpu->tensor_tf32_rate);
    costs[OP_TENSOR_INT8] = tensor_cost(gpu, gpu->tensor_int8_rate);
    costs[OP_TENSOR_FP64] = tensor_cost(gpu, gpu->tensor_fp64_rate);
    // LIMIT_L1 stands for the scheduler's way to the memory system.
    costs[OP_SHUFFLE] = costs[OP_REDUCE] = (Cost){.unit = LIMIT_L1, .cycles = access_issue_cycles};
    for (size_t i = OP_LOAD; i < OP_BULK_COPY; i++)
        costs[i] = costs[OP_SHUFFLE];
}

void make_ready(Sm *sm, ReplayedWarp *warp, double time) {
    for (unsigned awaited = warp->next->awaited; awaited; awaited &= awaited - 1) {
        unsigned scoreboard = first_lane(awaited);
        if (warp->clear_at[scoreboard] <= time) continue;
        time = warp->clear_at[scoreboard];
        warp->awaited = warp->setters[scoreboard];
    }
    Scheduler *scheduler = &sm->schedulers[warp->scheduler];
    scheduler->ready_at[warp->slot] = time;
    scheduler->time = smaller(scheduler->time, larger(time, scheduler->unit_free_at[LIMIT_ISSUE]));
}

void enter_leg(const Sm *sm, ReplayedWarp *warp) {
    const MachineCode *code = sm->model->code;
    warp->next = warp->start_of_leg = code->instructions + code->blocks[warp->leg->block].first;
    warp->end_of_leg = warp->next + code->blocks[warp->leg->block].count;
}

static Request moved_request(const Sm *sm, ReplayedWarp *warp) {
    Request request = *warp->request++;
    if (request.shape == NONE) return request;
    if (sm->model->shapes.items[request.shape].part_count == 0) {
        request.line += scramble((uint64_t)(warp->place - sm->places)); // each block has its own shared memory
        return request;
    }
    const Stream *stream = &sm->model->streams.items[request.stream];
    int64_t shift = warp->place->shifts[request.stream];
    if (request.stream == LOCAL_STREAM) {
        enum { WARP_BITS = 32, LOCAL_BIT = 62 };
        request.line += (uint64_t)(warp->slot * SCHEDULERS + warp->scheduler) << WARP_BITS | (uint64_t)1 << LOCAL_BIT;
    } else if (stream->is_regular || !stream->is_scattered) {
        request.line += (uint64_t)shift;
    } else if (shift != 0) {
        // Only the whole access can be moved, so it is moved as little as will make it miss.
        uint64_t lines = (stream->high - stream->low) / LINE_BYTES + 1;
        request.line += (uint64_t)shift % (lines / 8 + 1);
    }
    return request;
}

Transaction transaction_for(Sm *sm, ReplayedWarp *warp, double time) {
    const MachineInstruction *instruction = warp->next;
    Transaction transaction = {
        .instruction = instruction, .time = time, .weight = warp->leg->weight, .account = account_of(sm, instruction)};
    transaction.request = takes_request(instruction) ? moved_request(sm, warp) : (Request){.shape = NONE};
    transaction.skips = warp->skips;
    transaction.block_age = time - warp->place->visitor->start;
    return transaction;
}

static Outcome access_memory(Sm *sm, ReplayedWarp *warp, double time) {
    const MachineInstruction *instruction = warp->next;
    Transaction transaction = transaction_for(sm, warp, time);
    memory_system_serve(&sm->memory, &transaction);
    if (transaction.request.flags & REQUEST_IS_REMOTE) transaction.done_at += REMOTE_CYCLES;
    MachineOperation operation = instruction->operation;
    Scheduler *scheduler = &sm->schedulers[warp->scheduler];
    if (sm->costs[operation].unit == LIMIT_L1)
        scheduler->taken_at[scheduler->access_count++ % QUEUED_ACCESSES] = transaction.taken_at;
    if (operation == OP_ASYNC_COPY) warp->copies_done_at = larger(warp->copies_done_at, transaction.done_at);
    if (operation == OP_STORE || operation == OP_ATOMIC) {
        double way_back = operation == OP_ATOMIC ? sm->gpu->atomic_latency : 0;
        warp->stores_done_at = larger(warp->stores_done_at, transaction.done_at - way_back);
    }
    return (Outcome){.read = transaction.taken_at + source_read_cycles, .done = transaction.done_at};
}

// Blocks drift apart over a launch, so each is taken to be at any one of the lines. Returns at how many they then are.
static double lines_in_use(const Sm *sm, const Scheduler *scheduler, double lines) {
    double unused = lines;
    for (uint32_t block = 0; block < sm->model->resident && block < scheduler->count; block++)
        unused *= 1 - 1 / lines;
    return lines - unused;
}

// A scheduler has a tiny cache for constants at an index that a warp shares, and takes one miss at a time. Once its
// warps are at more lines than that holds, they take the lines from each other between one load and the next.
static Outcome load_uniform(Sm *sm, Scheduler *scheduler, ReplayedWarp *warp, double time) {
    enum { CONSTANT_LINE_BYTES = 64, LINE_NAMES = 64 };
    Request request = *warp->request++;
    if (request.shape == NONE) return (Outcome){0};
    uint64_t line = (uint64_t)1 << (request.line / CONSTANT_LINE_BYTES % LINE_NAMES);
    bool is_at_hand = false;
    for (uint32_t slot = 0; slot < scheduler->count; slot++)
        is_at_hand |= scheduler->warps[slot]->constant_line == line;
    warp->constant_line = line;
    sm->constant_lines |= line;
    double lines = __builtin_popcountll(sm->constant_lines);
    double room = sm->gpu->uniform_constant_size / CONSTANT_LINE_BYTES;
    if (lines <= room || (is_at_hand && chance(sm->constant_loads++) * lines_in_use(sm, scheduler, lines) < room))
        return (Outcome){0};

    double cycles = sm->gpu->uniform_constant_miss_cycles;
    account_of(sm, warp->next)->busy[LIMIT_CONSTANT] += cycles * warp->leg->weight / SCHEDULERS;
    double *free_at = &scheduler->unit_free_at[LIMIT_CONSTANT];
    *free_at = larger(*free_at, time) + cycles;
    return (Outcome){.resume = *free_at};
}

static Outcome execute(Sm *sm, Scheduler *scheduler, ReplayedWarp *warp, double time) {
    const MachineInstruction *instruction = warp->next;
    if (instruction->operation == OP_UNIFORM_CONSTANT) return load_uniform(sm, scheduler, warp, time);
    if (instruction->operation >= OP_BULK_COPY) return execute_signalling(sm, warp, time);
    if (instruction->operation == OP_PRODUCT || instruction->operation == OP_AWAIT_PRODUCTS)
        return execute_product(sm, scheduler, warp, time);
    const Cost *cost = &sm->costs[instruction->operation];
    double cycles = cost->unit == LIMIT_TENSOR ? cost->cycles * instruction->amount : cost->cycles;
    double start = larger(time, scheduler->unit_free_at[cost->unit]);
    if (cost->unit != LIMIT_ISSUE) scheduler->unit_free_at[cost->unit] = start + cycles;
    bool is_lookup = instruction->operation == OP_BARRIER || instruction->operation == OP_SPECIAL_REGISTER;
    if (cost->unit == LIMIT_L1 || is_lookup || takes_request(instruction)) return access_memory(sm, warp, time);
    account_of(sm, instruction)->busy[cost->unit] += cycles * warp->leg->weight / SCHEDULERS;

    Outcome outcome = {.read = start + source_read_cycles, .done = start + larger(cost->latency, cycles)};
    if (instruction->operation == OP_FENCE) {
        outcome.resume = larger(time + sm->gpu->fence_latency, warp->stores_done_at + sm->gpu->l2_latency);
    } else if (instruction->operation == OP_JOIN) {
        outcome.resume = time + sm->gpu->branch_latency;
    } else if (instruction->operation == OP_COMMIT_COPIES) {
        outcome.done = warp->groups_done_at[warp->group_count++ % OPEN_GROUPS] = warp->copies_done_at;
    } else if (instruction->operation == OP_AWAIT_GROUPS && instruction->amount < warp->group_count) {
        outcome.resume = warp->groups_done_at[(warp->group_count - 1 - instruction->amount) % OPEN_GROUPS];
    }
    return outcome;
}

static void set_scoreboard(ReplayedWarp *warp, unsigned scoreboard, double time) {
    if (scoreboard >= SCOREBOARDS || time <= warp->clear_at[scoreboard]) return;
    warp->clear_at[scoreboard] = time;
    warp->setters[scoreboard] = warp->next;
}

// The time since the warp's last instruction is put down to what it waited for.
static void keep_accounts(Sm *sm, ReplayedWarp *warp, double time, double issue_cycles) {
    double weight = warp->leg->weight;
    Account *own = account_of(sm, warp->next);
    own->busy[LIMIT_ISSUE] += weight * issue_cycles / SCHEDULERS;
    own->figures.instructions += weight;
    own->figures.lanes += weight * warp->leg->lanes;
    account_of(sm, warp->awaited)->busy[LIMIT_LATENCY] += weight * (time - warp->last_issue);
    warp->skipped += (weight - 1) * (time - warp->last_issue);
    warp->last_issue = time;
    warp->awaited = warp->next;
}

// Returns the cycles that the scheduler loses because operands share a bank of registers.
static double read_operands(Scheduler *scheduler, const MachineInstruction *instruction, bool is_same_warp,
                            double time) {
    double lost = 0;
    for (unsigned bank = 0; bank < REGISTER_BANKS; bank++) {
        int reads = instruction->bank_reads[bank] - (is_same_warp ? instruction->reused_reads[bank] : 0);
        scheduler->bank_free_at[bank] = larger(scheduler->bank_free_at[bank], time) + reads;
        lost = larger(lost, scheduler->bank_free_at[bank] - operand_queue_cycles - (time + 1));
    }
    return lost;
}

// When the warp's next instruction is there. Code that has not run since a cacheful of other code did is fetched again.
static double fetch(Sm *sm, const ReplayedWarp *warp, double time) {
    size_t index = (size_t)(warp->next - sm->model->code->instructions);
    if (!sm->lines || (index % LINE_INSTRUCTIONS != 0 && warp->next != warp->start_of_leg)) return time;
    CodeLine *line = &sm->lines[index / LINE_INSTRUCTIONS];
    if (line->fetch == 0 || (sm->fetches - line->fetch) * LINE_BYTES > sm->gpu->instruction_cache_size) {
        double line_fetch_cycles = LINE_INSTRUCTIONS * sm->gpu->instruction_miss_cycles;
        line->fetch = ++sm->fetches;
        line->ready_at = sm->fetch_free_at =
            larger(sm->fetch_free_at, warp->last_issue - line_fetch_cycles) + line_fetch_cycles;
    }
    return larger(time, line->ready_at);
}

static void issue(Sm *sm, Scheduler *scheduler, uint32_t slot, double time) {
    ReplayedWarp *warp = scheduler->warps[slot];
    const MachineInstruction *instruction = warp->next;
    double issue_cycles = 1 + read_operands(scheduler, instruction, slot == scheduler->last, time);
    scheduler->last = slot;
    scheduler->ready_at[slot] = INFINITY;
    scheduler->time = scheduler->unit_free_at[LIMIT_ISSUE] = time + issue_cycles;
    keep_accounts(sm, warp, time, issue_cycles);
    Outcome outcome = execute(sm, scheduler, warp, time);
    set_scoreboard(warp, instruction->source_scoreboard, outcome.read);
    set_scoreboard(warp, instruction->result_scoreboard, outcome.done);
    double resume = larger(outcome.resume, time + instruction->stall);

    if (++warp->next == warp->end_of_leg) {
        if (++warp->leg == warp->end_of_path) {
            end_warp(sm, warp, time);
            return;
        }
        enter_leg(sm, warp);
        if (warp->next != instruction + 1) resume = larger(resume, time + sm->gpu->branch_latency);
        warp->skips += warp->leg->weight < warp->leg[-1].weight;
        if (warp->leg->lanes < warp->leg[-1].lanes) resume += sm->gpu->branch_latency; // the lanes have split
    }
    if (warp->signal) return;
    if (instruction->operation != OP_BARRIER || instruction->only_arrives) {
        make_ready(sm, warp, fetch(sm, warp, resume));
        return;
    }
    warp->is_at_barrier = true;
    warp->place->waiting_warps++;
    release_barrier(sm, warp->place, larger(time, outcome.done) + (instruction->is_cluster_wide ? REMOTE_CYCLES : 0));
}

// When the warp could issue, going by its unit too.
static double issue_time(const Sm *sm, const Scheduler *scheduler, uint32_t slot) {
    const MachineInstruction *instruction = scheduler->warps[slot]->next;
    Limit unit = sm->costs[instruction->operation].unit;
    double room_at = scheduler->unit_free_at[unit];
    if (unit == LIMIT_L1)
        room_at = larger(room_at, scheduler->taken_at[scheduler->access_count % QUEUED_ACCESSES]);
    else if (unit != LIMIT_ISSUE)
        room_at -= instruction->result_scoreboard < SCOREBOARDS ? unit_queue_cycles : 0.5;
    return larger(scheduler->ready_at[slot], room_at);
}

// Issues an instruction, or moves the scheduler on to when it can.
static void step(Sm *sm, Scheduler *scheduler) {
    double time = scheduler->time;
    uint32_t chosen = scheduler->last;
    if (scheduler->ready_at[chosen] > time || issue_time(sm, scheduler, chosen) > time) {
        double soonest = INFINITY;
        chosen = NONE;
        for (uint32_t slot = 0; slot < scheduler->count; slot++) {
            double ready = scheduler->ready_at[slot];
            if (ready >= (chosen != NONE ? scheduler->ready_at[chosen] : soonest)) continue;
            double possible = issue_time(sm, scheduler, slot);
            if (possible <= time) chosen = slot;
            soonest = smaller(soonest, possible);
        }
        if (chosen == NONE) {
            scheduler->time = soonest;
            return;
        }
    }
    issue(sm, scheduler, chosen, time);
}

static bool run(Sm *sm) {
    while (start_blocks(sm)) {
        for (size_t ended = sm->freed; ended == sm->freed;) {
            Scheduler *first = sm->schedulers;
            for (Scheduler *other = first + 1; other < sm->schedulers + SCHEDULERS; other++)
                if (other->time < first->time) first = other;
            if (!isinf(first->time))
                step(sm, first);
            else if (!wake_one_waiter(sm))
                return true;
        }
    }
    return false;
}

static bool make_code_lines(Sm *sm, Arena *arena) {
    size_t count = sm->model->code->instruction_count / LINE_INSTRUCTIONS + 1;
    if ((double)count * LINE_BYTES <= sm->gpu->instruction_cache_size) return true;
    sm->lines = arena_allocate(arena, count, sizeof *sm->lines);
    return sm->lines != NULL;
}

bool replay_blocks(Model *model, Replay *replay) {
    uint64_t instructions = 0;
    for (size_t i = 0; i < replay->visitor_count; i++)
        instructions += model->sample.blocks.items[replay->visitors[i].like].recorded;
    Arena arena = {0};
    Sm sm = {.model = model, .gpu = model->gpu, .replay = replay, .arena = &arena};
    set_costs(model->gpu, sm.costs);
    bool ok = memory_system_open(&sm.memory, model, replay, instructions) && make_places(&sm, &arena) &&
              make_code_lines(&sm, &arena) && run(&sm);
    replay->end = larger(replay->end, sm.memory.hot_unit_free_at);
    memory_system_close(&sm.memory);
    arena_free(&arena);
    return ok;
}
