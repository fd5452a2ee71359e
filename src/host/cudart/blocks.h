// Every range of memory that the device knows of, by the pointer that the program has for it.
#pragma once

#include "host/cudart/runtime.h"

typedef enum { OWNER_PROGRAM, OWNER_MODULE, OWNER_CALLER, OWNER_REGISTRATION } BlockOwner;

// Among a block's flags, beside CUDA's own: it came from cudaMallocAsync, and so outlives cudaDeviceReset.
enum { BLOCK_STREAM_ORDERED = 1 << 30 };

typedef struct {
    uintptr_t pointer;
    uint64_t bytes;
    MemoryKind kind; // MEMORY_HOST for registered memory
    BlockOwner owner;
    DeviceMemory memory; // `address` is 0 for registered memory that no kernel has needed
    // The host's bytes at `pointer` are the true ones, and the device has them only for the length of a launch.
    bool is_mirrored;
    uint8_t *guards; // a GuardLevel for each of its pages, or NULL; see guards.h
    unsigned flags;
    Site site;
    char freed_at[sizeof(Site){0}.place];
} Block;

// The answers of these are valid until a block is next added or removed.
Block *block_add(const Block *block);
// The one that holds the byte, or that is empty and lies there.
Block *block_find(const void *pointer);
// By position; NULL past the last.
Block *block_at(size_t index);
// Whether any block has one of these bytes, of which there is at least one.
bool blocks_overlap(const void *pointer, uint64_t bytes);
// One of the latest that were freed.
const Block *block_find_freed(const void *pointer);
// A block of device memory that the pointer seems to have strayed from.
const Block *block_find_near(const void *pointer);

// Gives its memory back, and remembers it as freed at `place`.
void block_release(Block *block, const char *place);
// All that the program allocated or registered, except in the order of a stream.
void blocks_release_all(void);
void blocks_report_leaks(void);

// If the host could not map it at the device's address, kernels must be able to follow the host's pointers to it.
cudaError_t block_tell_alias(const Block *block);
// Makes the device's memory usable by the host, under the same address if that is free. NULL when memory runs out.
Block *block_add_mirror(Block block);
// Gives registered memory its copy on the device.
cudaError_t block_map(Block *block);
// Does that for each block that a word of these bytes points into, since a kernel may follow it.
cudaError_t blocks_map_those_named(const void *bytes, size_t length);
// Before and after a launch. The second waits for it, if there is anything to copy.
cudaError_t blocks_send_mirrors(void);
cudaError_t blocks_receive_mirrors(void);

static inline DeviceAddress block_address(const Block *block, const void *pointer) {
    return block->memory.address + ((uintptr_t)pointer - block->pointer);
}

// The pointer as the timeline knows it. `block` holds it, or is NULL for pageable memory.
Endpoint block_endpoint(const Block *block, const void *pointer);

// "'d_a' (4000 bytes of device memory, made at a.cu:12)"
typedef struct {
    char chars[320];
} BlockText;

BlockText block_text(const Block *block);
