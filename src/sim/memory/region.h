// A stretch of simulated memory with bounds of its own: an allocation, a variable, a shared array or a local frame.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    REGION_ALLOCATION, // device, pinned or managed memory
    REGION_VARIABLE,   // __device__ or __managed__
    REGION_HEAP,       // from malloc in a kernel
    REGION_CONSTANT,
    REGION_SHARED,
    REGION_DYNAMIC_SHARED, // all extern __shared__ names; `symbol` is the first that the kernel uses
    REGION_LOCAL,          // the local arrays of one call; in a fault, one of them if `symbol` is set, if only to ""
    REGION_PARAMETERS,     // the kernel's arguments
} RegionKind;

typedef struct Region {
    // In its own state space. A shared array's address has the bank and alignment that it would have on a GPU.
    uint64_t address;
    uint64_t bytes;
    uint64_t alias; // the host's own address of it, if that is another; otherwise 0
    // Other workers may be writing global memory: read it with relaxed atomics.
    uint8_t *data;
    RegionKind kind;
    bool is_borrowed; // `data` is the caller's
    bool is_hosts;    // the host can read and write `data` unseen
    bool is_freed;    // then `data` is gone, and the labels remain
    bool is_withheld; // from the running launch, to which it seems freed

    // Bytes below `written_below` have been written. For the rest `written` has a bit each; see memory/written.h.
    uint64_t written_below;
    uint8_t *written;

    // Labels, each NULL or 0 if unknown. For variables and shared arrays only `symbol` is set, as the PTX spells it.
    const char *name, *origin, *element_name, *symbol;
    uint64_t element_size;
    struct History *history; // of an allocation; otherwise NULL
    struct Block *block;     // of a shared array
    uint32_t copied_size;    // of a shared array: the element size of what cp.async first brought

    // The observers' own. It starts as NULL, and they put NULL back by the end of the launch. Workers share global
    // regions; a shared array belongs to one Block.
    void *shadow;
    bool is_only_read; // it is constant, or they know so of the running launch; read it with a relaxed atomic

    uint64_t changed_at;     // by Memory.changes
    bool is_temporary;       // allocated by a launch that is rolled back
    struct Journal *journal; // what to put back after a launch that is rolled back
} Region;

static inline bool region_is_shared(const Region *region) {
    return region->kind == REGION_SHARED || region->kind == REGION_DYNAMIC_SHARED;
}
