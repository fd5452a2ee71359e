#include "host/cudart/blocks.h"

#include "host/cudart/guards.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FREED_CAPACITY = 256 };

static ARRAY(Block) blocks; // by pointer
static size_t mirror_count;
static Block freed[FREED_CAPACITY];
static size_t freed_count;

// How many blocks start at or before the pointer.
static size_t count_up_to(uintptr_t pointer) {
    size_t low = 0;
    for (size_t high = blocks.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (blocks.items[middle].pointer <= pointer)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds(const Block *block, const void *pointer) {
    uint64_t offset = (uintptr_t)pointer - block->pointer;
    return offset < block->bytes || offset == 0;
}

Block *block_add(const Block *block) {
    if (!array_reserve(&blocks, blocks.count + 1)) return NULL;
    size_t index = count_up_to(block->pointer);
    memmove(blocks.items + index + 1, blocks.items + index, (blocks.count - index) * sizeof(Block));
    blocks.count++;
    blocks.items[index] = *block;
    mirror_count += block->is_mirrored;
    return &blocks.items[index];
}

Block *block_find(const void *pointer) {
    size_t count = count_up_to((uintptr_t)pointer);
    return count > 0 && holds(&blocks.items[count - 1], pointer) ? &blocks.items[count - 1] : NULL;
}

Block *block_at(size_t index) {
    return index < blocks.count ? &blocks.items[index] : NULL;
}

bool blocks_overlap(const void *pointer, uint64_t bytes) {
    return block_find(pointer) || count_up_to((uintptr_t)pointer + bytes - 1) > count_up_to((uintptr_t)pointer);
}

const Block *block_find_freed(const void *pointer) {
    for (size_t age = 1; age <= freed_count && age <= FREED_CAPACITY; age++) {
        const Block *block = &freed[(freed_count - age) % FREED_CAPACITY];
        if (holds(block, pointer)) return block;
    }
    return NULL;
}

const Block *block_find_near(const void *pointer) {
    // A GPU packs its allocations among the host's own, and the simulator spreads them far apart.
    const uint64_t reach = runtime_device()->capabilities.can_observe ? UINT64_C(1) << 36 : UINT64_C(1) << 20;
    uintptr_t at = (uintptr_t)pointer;
    size_t count = count_up_to(at);
    const Block *before = count > 0 ? &blocks.items[count - 1] : NULL;
    const Block *after = count < blocks.count ? &blocks.items[count] : NULL;
    if (before && before->kind != MEMORY_HOST && at - before->pointer < before->bytes + reach) return before;
    return after && after->kind != MEMORY_HOST && after->pointer - at < reach ? after : NULL;
}

void block_release(Block *block, const char *place) {
    Device *device = runtime_device();
    MemoryKind kind = block->kind == MEMORY_HOST ? MEMORY_PINNED : block->kind;
    guards_drop(block);
    if (block->memory.address && block->owner != OWNER_MODULE) device->ops->release(device, kind, block->memory);
    if (block->kind != MEMORY_HOST) {
        Block *record = &freed[freed_count++ % FREED_CAPACITY];
        *record = *block;
        snprintf(record->freed_at, sizeof record->freed_at, "%s", place);
    }
    mirror_count -= block->is_mirrored;
    blocks.count--;
    memmove(block, block + 1, (size_t)(blocks.items + blocks.count - block) * sizeof *block);
}

void blocks_release_all(void) {
    for (size_t i = blocks.count; i-- > 0;) {
        Block *block = &blocks.items[i];
        bool is_own = block->owner == OWNER_PROGRAM || block->owner == OWNER_REGISTRATION;
        if (is_own && !(block->flags & BLOCK_STREAM_ORDERED)) block_release(block, "cudaDeviceReset");
    }
}

void blocks_report_leaks(void) {
    enum { MOST_NAMED = 4 };
    Text list = {0};
    size_t count = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < blocks.count; i++) {
        if (blocks.items[i].owner != OWNER_PROGRAM) continue;
        if (count++ < MOST_NAMED) text_format(&list, "\n  %s", block_text(&blocks.items[i]).chars);
        bytes += blocks.items[i].bytes;
    }
    if (count > MOST_NAMED) text_format(&list, "\n  and %zu more", count - MOST_NAMED);
    if (count > 0) {
        parent_note(&(Stack){0}, "%zu allocation%s never freed:%s", count, count == 1 ? " was" : "s were",
                    text_string(&list));
        Text message = message_new(HOST_LEAKED);
        wire_put_u64(&message, bytes);
        parent_ask(&message, NULL);
    }
    text_free(&list);
}

// The true bytes go to the device, or come from it.
static cudaError_t move_mirror(const Block *block, bool to_device) {
    Endpoint on_host = callers_memory(pointer_to(block->pointer));
    Endpoint on_device = {.address = block->memory.address};
    Operation copy = {.kind = OPERATION_COPY,
                      .role = ROLE_BOOKKEEPING,
                      .to = to_device ? on_device : on_host,
                      .from = to_device ? on_host : on_device,
                      .bytes = block->bytes};
    guards_lift(on_host.host, block->bytes);
    cudaError_t result = runtime_submit(&copy, &(Stack){0});
    guards_restore(on_host.host, block->bytes);
    return result;
}

cudaError_t block_tell_alias(const Block *block) {
    if (block->pointer == block->memory.address || !runtime_device()->capabilities.can_observe) return cudaSuccess;
    Operation alias = {.kind = OPERATION_ALIAS,
                       .role = ROLE_BOOKKEEPING,
                       .to.address = block->memory.address,
                       .from.address = block->pointer,
                       .bytes = block->bytes};
    return runtime_submit(&alias, &(Stack){0});
}

Block *block_add_mirror(Block block) {
    size_t skipped = block.memory.address % (size_t)getpagesize();
    // Without MAP_FIXED, the address is only a wish.
    char *pages = mmap(pointer_to(block.memory.address - skipped), skipped + block.bytes + 1, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    block.pointer = (uintptr_t)(pages + skipped);
    block.is_mirrored = true;
    bool is_ready = move_mirror(&block, false) == cudaSuccess && block_tell_alias(&block) == cudaSuccess;
    return is_ready ? block_add(&block) : NULL;
}

cudaError_t block_map(Block *block) {
    if (block->memory.address) return cudaSuccess;
    Device *device = runtime_device();
    guards_drop(block); // the timeline will know it by another address
    AllocationRequest request = {.kind = MEMORY_PINNED,
                                 .bytes = block->bytes,
                                 .origin = block->site.place,
                                 .element_name = "",
                                 .alias = block->pointer};
    Error error;
    cudaError_t result = runtime_check(device->ops->allocate(device, &request, &block->memory, &error), &error);
    block->is_mirrored = result == cudaSuccess;
    mirror_count += block->is_mirrored;
    return result;
}

static bool has_unmapped(void) {
    for (size_t i = 0; i < blocks.count; i++)
        if (!blocks.items[i].memory.address) return true;
    return false;
}

cudaError_t blocks_map_those_named(const void *bytes, size_t length) {
    enum { LARGEST_TABLE_BYTES = 1 << 20 };
    if (length > LARGEST_TABLE_BYTES || !has_unmapped()) return cudaSuccess;
    cudaError_t result = cudaSuccess;
    for (size_t offset = 0; result == cudaSuccess && offset + sizeof(void *) <= length; offset += sizeof(void *)) {
        void *pointer = NULL;
        memcpy((void *)&pointer, (const char *)bytes + offset, sizeof pointer);
        Block *block = block_find(pointer);
        if (block) result = block_map(block);
    }
    return result;
}

static cudaError_t move_mirrors(bool to_device) {
    cudaError_t result = cudaSuccess;
    for (size_t i = 0; mirror_count > 0 && i < blocks.count && result == cudaSuccess; i++)
        if (blocks.items[i].is_mirrored) result = move_mirror(&blocks.items[i], to_device);
    return result;
}

cudaError_t blocks_send_mirrors(void) {
    return move_mirrors(true);
}

cudaError_t blocks_receive_mirrors(void) {
    return move_mirrors(false);
}

Endpoint block_endpoint(const Block *block, const void *pointer) {
    Endpoint end = callers_memory(pointer);
    if (!block) return end;
    if (block->memory.address) end.address = block_address(block, pointer);
    end.memory = block->kind == MEMORY_HOST ? MEMORY_PINNED : block->kind;
    end.is_callers = block->kind == MEMORY_HOST || block->is_mirrored;
    return end;
}

BlockText block_text(const Block *block) {
    static const char *const kinds[] = {[MEMORY_DEVICE] = "device",
                                        [MEMORY_HOST] = "registered",
                                        [MEMORY_PINNED] = "pinned",
                                        [MEMORY_MANAGED] = "managed"};
    const Site *site = &block->site;
    const char *quote = site->name[0] ? "'" : "";
    BlockText text;
    snprintf(text.chars, sizeof text.chars, "%s%s%s (%" PRIu64 " bytes of %s memory%s%s)", quote,
             site->name[0] ? site->name : "an allocation", quote, block->bytes, kinds[block->kind],
             site->place[0] ? ", made at " : "", site->place);
    return text;
}
