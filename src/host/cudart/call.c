// The start of a program whose parent chooses between main and one host function. host/build/glue.c writes the code
// that calls these, and host/messages.h lays out the parent's answer.
#include "host/cudart/modules.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef void Routine(void);
typedef void Caller(Routine *routine, void **slots);
typedef int Main(int count, char **words, char **variables);

typedef struct {
    const char *name;
    Routine *routine;
    Caller *caller;
} Offer;

typedef struct {
    MemoryKind kind;
    DeviceAddress address;
    uint64_t bytes;
    bool is_writable;
    char *pointer;
} Loan;

typedef struct {
    size_t index;
    DeviceAddress parents_copy;
} SharedVariable;

typedef struct {
    char *arguments;
    size_t argument_bytes;
    void **slots;
    size_t slot_count, result_bytes;
    Loan *loans;
    size_t loan_count;
    SharedVariable *variables;
    size_t variable_count;
} Call;

static ARRAY(Offer) offers;

static void *must_allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) runtime_die("out of host memory");
    return memory;
}

static void must(cudaError_t result) {
    if (result != cudaSuccess) runtime_die("cannot prepare the call: %s", cudaGetErrorString(result));
}

static char *fetch_buffer(uint32_t block, uint64_t bytes) {
    char *memory = must_allocate(bytes, 1);
    for (uint64_t offset = 0; offset < bytes; offset += HOST_CHUNK_BYTES) {
        Text chunk = {0};
        parent_fetch(block, offset, &chunk);
        memcpy(memory + offset, text_string(&chunk), chunk.length);
        text_free(&chunk);
    }
    return memory;
}

static void store_buffer(uint32_t block, const Loan *loan) {
    for (uint64_t offset = 0; offset < loan->bytes; offset += HOST_CHUNK_BYTES) {
        uint64_t left = loan->bytes - offset;
        Text message = message_new(HOST_STORE);
        wire_put_u32(&message, block);
        wire_put_u64(&message, offset);
        wire_put_block(&message, loan->pointer + offset, left < HOST_CHUNK_BYTES ? left : HOST_CHUNK_BYTES);
        parent_ask(&message, NULL);
    }
}

static Loan take_loan(WireReader *reader, uint32_t number) {
    Loan loan = {.kind = (MemoryKind)wire_get_u32(reader)};
    loan.address = wire_get_u64(reader);
    loan.bytes = wire_get_u64(reader);
    loan.is_writable = wire_get_u32(reader);
    Block block = {.pointer = loan.address,
                   .bytes = loan.bytes,
                   .kind = loan.kind,
                   .owner = OWNER_CALLER,
                   .memory = {.address = loan.address}};
    snprintf(block.site.name, sizeof block.site.name, "%s", wire_get_string(reader));
    if (loan.kind == MEMORY_HOST) {
        loan.pointer = fetch_buffer(HOST_FIRST_BUFFER_BLOCK + number, loan.bytes);
        return loan;
    }
    const Block *added = loan.kind == MEMORY_DEVICE ? block_add(&block) : block_add_mirror(block);
    if (!added) runtime_die("out of host memory");
    loan.pointer = pointer_to(added->pointer);
    return loan;
}

static Call read_call(WireReader *reader) {
    Call call = {0};
    const void *arguments = wire_get_block(reader, &call.argument_bytes);
    call.arguments = memcpy(must_allocate(call.argument_bytes, 1), arguments, call.argument_bytes);
    call.slot_count = wire_get_count(reader, sizeof(uint32_t));
    call.slots = (void **)must_allocate(call.slot_count, sizeof *call.slots);
    for (size_t i = 0; i < call.slot_count; i++)
        call.slots[i] = call.arguments + wire_get_u32(reader);
    call.result_bytes = wire_get_u32(reader);

    call.loan_count = wire_get_count(reader, sizeof(uint64_t));
    call.loans = must_allocate(call.loan_count, sizeof *call.loans);
    for (uint32_t i = 0; i < call.loan_count; i++)
        call.loans[i] = take_loan(reader, i);
    for (size_t left = wire_get_count(reader, sizeof(uint64_t)); left > 0; left--) {
        char *slot = call.arguments + wire_get_u32(reader);
        const Loan *loan = &call.loans[wire_get_u32(reader)];
        void *pointer = pointer_to((uintptr_t)loan->pointer + wire_get_u64(reader));
        memcpy(slot, (void *)&pointer, sizeof pointer);
    }

    call.variable_count = wire_get_count(reader, sizeof(uint64_t));
    call.variables = must_allocate(call.variable_count, sizeof *call.variables);
    for (size_t i = 0; i < call.variable_count; i++) {
        call.variables[i].index = wire_get_u32(reader);
        call.variables[i].parents_copy = wire_get_u64(reader);
    }
    if (!wire_finished(reader)) runtime_die("the parent's description of the call is malformed");
    return call;
}

static void copy_variables(const Call *call, bool to_parent) {
    for (size_t i = 0; i < call->variable_count; i++) {
        DeviceAddress ours = 0;
        DeviceAddress theirs = call->variables[i].parents_copy;
        uint64_t bytes = 0;
        must(module_variable(call->variables[i].index, &ours, &bytes));
        Operation copy = {.kind = OPERATION_COPY,
                          .role = ROLE_BOOKKEEPING,
                          .to.address = to_parent ? theirs : ours,
                          .from.address = to_parent ? ours : theirs,
                          .bytes = bytes};
        must(runtime_submit(&copy, &(Stack){0}));
    }
}

// Nothing of the program runs after this, its destructors included, so the call's effects end here.
_Noreturn static void finish_call(const Call *call) {
    runtime_lock();
    runtime_wait((Operation){.kind = OPERATION_WAIT, .role = ROLE_IMPLIED, .stream = NO_STREAM});
    if (runtime_fault() == cudaSuccess) {
        must(blocks_send_mirrors());
        copy_variables(call, true);
    }
    for (uint32_t i = 0; i < call->loan_count; i++)
        if (call->loans[i].kind == MEMORY_HOST && call->loans[i].is_writable)
            store_buffer(HOST_FIRST_BUFFER_BLOCK + i, &call->loans[i]);
    runtime_finish();
    fflush(NULL);
    Text message = message_new(HOST_RETURNED);
    wire_put_block(&message, call->slots[call->slot_count - 1], call->result_bytes);
    parent_ask(&message, NULL);
    close(REMOTE_DESCRIPTOR);
    _exit(0);
}

_Noreturn static void call_function(const char *name, WireReader *reader) {
    const Offer *offer = offers.items;
    while (offer < offers.items + offers.count && strcmp(offer->name, name) != 0)
        offer++;
    if (offer == offers.items + offers.count) runtime_die("the program does not offer '%s'", name);
    Call call = read_call(reader);
    copy_variables(&call, false);
    // A constructor may already have looked at a managed variable.
    if (call.variable_count > 0) must(blocks_receive_mirrors());
    runtime_unlock();
    offer->caller(offer->routine, call.slots);
    finish_call(&call);
}

// NOLINTBEGIN(bugprone-reserved-identifier): these must not clash with the program's names

int __lunawarp_register(const char *name, Routine *routine, Caller *caller) {
    if (!array_push(&offers, (Offer){name, routine, caller})) runtime_die("out of host memory");
    return 0;
}

int __lunawarp_start(Main *program_main, int count, char **words, char **variables) {
    runtime_enter();
    must(module_load());
    Text message = message_new(HOST_STARTING);
    Text reply = {0};
    parent_ask(&message, &reply);
    WireReader reader = wire_reader(reply.bytes, reply.length);
    const char *name = wire_get_string(&reader);
    if (name) call_function(name, &reader);
    text_free(&reply);
    if (!program_main) {
        message = message_new(HOST_HAS_NO_MAIN);
        parent_ask(&message, NULL);
        _exit(1);
    }
    runtime_unlock();
    return program_main(count, words, variables);
}

// NOLINTEND(bugprone-reserved-identifier)
