// The simulated device's global memory: allocations, module variables and the heap.
#pragma once

#include "base/array.h"
#include "sim/launch.h"
#include "sim/memory/addresses.h"
#include "sim/textures/objects.h"

// Slots or heap places that have been freed, oldest first.
typedef struct {
    ARRAY(uint32_t) numbers;
    size_t first;
} Quarantine;

// Starts as {.total_bytes = ..., .limits = ...}.
typedef struct Memory {
    uint64_t total_bytes, used_bytes, heap_bytes;
    DeviceLimits limits;
    uint64_t disowned_heap_bytes; // the part of `heap_bytes` that no longer counts against the limit
    uint64_t refused_bytes;       // what the last malloc that failed asked for; 0 if none has
    ARRAY(Region *) slots;        // freed regions stay until their slot is used again
    uint32_t low_slots_used, high_slots_used;
    uint32_t pitched_count; // allocations whose rows are padded
    Quarantine freed_low, freed_high, freed_heap;
    ARRAY(Region *) heap;
    ARRAY(Region *) aliased;
    TextureObjects textures;
    size_t reusable_heap; // how many of `freed_heap` were freed before this launch
    // Counts changes to regions' bytes and to which are written. A launch's are mostly not traced to their regions.
    uint64_t changes, unknown_change_at;
} Memory;

static inline void memory_note_change(Memory *memory, Region *region) {
    region->changed_at = ++memory->changes;
}

static inline void memory_note_unknown_changes(Memory *memory) {
    memory->unknown_change_at = ++memory->changes;
}

// Since `changes` had this value.
static inline bool memory_may_have_changed(const Memory *memory, const Region *region, uint64_t since) {
    return region->is_hosts || region->changed_at > since || memory->unknown_change_at > since;
}

// Gives back everything.
void memory_close(Memory *memory);

// The same regions at the same addresses, with bytes of their own. `copy` starts as {0}; close it in every case.
bool memory_copy(const Memory *memory, Memory *copy, Error *error);

Region *memory_allocate(Memory *memory, const AllocationRequest *request, Error *error);
// Zeroed and written. The region has a copy of the symbol.
Region *memory_add_variable(Memory *memory, RegionKind kind, bool is_managed, const char *symbol, uint64_t bytes,
                            Error *error);
void memory_release(Memory *memory, Region *region);

// The live region that holds all these bytes. `doing`, such as "copy to", is for the message.
Region *memory_find_range(const Memory *memory, uint64_t address, uint64_t bytes, const char *doing, Error *error);

// A region keeps the first that it is given. False when memory runs out.
bool memory_add_alias(Memory *memory, Region *region, uint64_t alias);
// The live region that has this among its alias's addresses, which is then changed to its own. Otherwise NULL.
Region *memory_find_alias(const Memory *memory, uint64_t *address);

// As malloc in a kernel: NULL if the heap is full. It is released like any other region.
Region *heap_allocate(Memory *memory, uint64_t bytes);
// For the simulator's own small needs. NULL only when memory runs out.
Region *heap_allocate_beyond_limit(Memory *memory, uint64_t bytes);
// What is on the heap stays valid, but no longer counts against its limit.
void heap_disown(Memory *memory);
// Until this is called, no Region of the heap is used a second time.
void heap_end_launch(Memory *memory);
// For a copy whose later heap regions have all been released: their addresses will be given out again, in order.
void heap_forget_since(Memory *copy, const Memory *at_first);

// memory_find for the addresses that most accesses have. NULL for the heap.
static inline Region *memory_in_slot(const Memory *memory, uint64_t address) {
    uint64_t slot = nearest_multiple(address, SLOT_BITS);
    return slot < memory->slots.count ? memory->slots.items[slot] : NULL;
}
