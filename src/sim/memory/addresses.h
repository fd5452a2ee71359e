// The map of simulated addresses. Nothing in it is ever used as a host pointer.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Each allocation starts a slot of its own, and is blamed for addresses up to half a slot either side of its start.
enum { SLOT_BITS = 37 };
#define SLOT_BYTES ((uint64_t)1 << SLOT_BITS)

enum {
    // 0x1100'0000'0000 to 0x5000'0000'0000, which Linux and ASan leave free, so that a host program can map them.
    // On aarch64 it may have only 39 bits, and ASan takes the first quarter. Its own address then becomes an alias.
    FIRST_LOW_SLOT = 136,
    END_OF_LOW_SLOTS = 640,
    // No host pointer can be mistaken for these. On aarch64 the stack lies just below slot 2048.
    FIRST_HIGH_SLOT = 2056,
    END_OF_HIGH_SLOTS = 1 << 20,
};

// Generic addresses of what is not global memory.
#define SHARED_WINDOW ((uint64_t)1 << 58)
#define PARAMETER_WINDOW (SHARED_WINDOW + 4 * SLOT_BYTES)
#define LOCAL_WINDOW (SHARED_WINDOW + 8 * SLOT_BYTES)
#define FUNCTION_WINDOW ((uint64_t)1 << 59)
#define HEAP_WINDOW ((uint64_t)1 << 60)

enum {
    HEAP_SPACING_BITS = 34,
    // Shared array n is at (n + 1) << SHARED_SPACING_BITS, plus its place in the block's shared memory.
    SHARED_SPACING_BITS = 23,
    SHARED_PHASE_BYTES = 1024,
    SHARED_PIECE_BYTES = 16,          // what Hopper's asynchronous instructions move as one
    DESCRIBED_SHARED_BYTES = 1 << 18, // what a descriptor of wgmma reaches
    MAX_SHARED_ARRAYS = (1 << (32 - SHARED_SPACING_BITS)) - 2,
    // The local frame of the call at depth n is at (n + 1) << LOCAL_SPACING_BITS.
    LOCAL_SPACING_BITS = 21,
    // A pointer to its n-th array is n slots further: that is the array's tag. Without one it may reach the whole
    // frame.
    MAX_LOCAL_ARRAYS = 1023,
    MAX_CALL_DEPTH = 1024,
    MAX_LOCAL_BYTES = 512 * 1024,
    NULL_PAGE_BYTES = 1 << 22,
    // The widest access. Host memory is aligned to it wherever simulated memory is.
    MAX_ACCESS_BYTES = 32,
};

// Which multiple of 2^bits is nearest.
static inline uint64_t nearest_multiple(uint64_t address, unsigned bits) {
    return (address + ((uint64_t)1 << (bits - 1))) >> bits;
}

static inline uint64_t shared_array_address(uint32_t index, uint32_t offset) {
    return ((uint64_t)(index + 1) << SHARED_SPACING_BITS) + offset;
}

static inline bool is_in_window(uint64_t address, uint64_t window) {
    return nearest_multiple(address - window, SLOT_BITS) == 0;
}

// `alignment` is a power of two.
static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}
