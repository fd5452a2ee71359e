// Simulated addresses are plentiful, so each region gets a slot of its own, far larger than itself (addresses.h).
// Finding the region of an address is then a shift and a look-up, and an index that is out of bounds still finds its
// own array.
//
// A freed region gives back its bytes but stays in its slot, with its name, so that a later use can be called a use
// after free. The slot waits in a quarantine, and is reused only when many others have been freed after it. Low slots
// are scarce, since they are the addresses that a host program can map as well, and so their quarantine is shorter.
#include "sim/memory/memory.h"

#include "sim/memory/history.h"
#include "sim/memory/pages.h"
#include "sim/memory/written.h"

#include <inttypes.h>
#include <string.h>

enum {
    LOW_SLOTS = END_OF_LOW_SLOTS - FIRST_LOW_SLOT,
    // Device memory leaves this many low slots to the memory that hosts can map.
    LOW_SLOTS_KEPT = 128,
    // A freed address is used again only when this many have been freed after it.
    LOW_QUARANTINE = 256,
    LONG_QUARANTINE = 4096,
    GRANULE_BYTES = 256,
    MOST_DISOWNED_HEAP_BYTES = 256 << 20,
    HEAP_GRANULE_BYTES = 64, // a GPU's allocator takes more, so what fits there fits here
    MOST_HEAP_REGIONS = 1 << 22,
};

typedef struct {
    Region region;
    uint64_t charged_bytes;
    bool is_disowned;
    char labels[];
} LabelledRegion;

static size_t quarantined(const Quarantine *quarantine) {
    return quarantine->numbers.count - quarantine->first;
}

static uint32_t take_oldest(Quarantine *quarantine) {
    uint32_t *numbers = quarantine->numbers.items;
    uint32_t oldest = numbers[quarantine->first++];
    if (quarantine->first > quarantined(quarantine)) {
        quarantine->numbers.count = quarantined(quarantine);
        memmove(numbers, numbers + quarantine->first, quarantine->numbers.count * sizeof *numbers);
        quarantine->first = 0;
    }
    return oldest;
}

static uint32_t slots_for(uint64_t bytes) {
    return (uint32_t)nearest_multiple(bytes, SLOT_BITS) + 1;
}

// The first of `count` slots in a row, or 0 if there are none.
static uint32_t choose_slots(Memory *memory, uint32_t count, bool wants_low, bool host_maps_it) {
    uint32_t fresh_low = LOW_SLOTS - memory->low_slots_used;
    if (wants_low && fresh_low >= count + (host_maps_it ? 0 : LOW_SLOTS_KEPT)) {
        memory->low_slots_used += count;
        return FIRST_LOW_SLOT + memory->low_slots_used - count;
    }
    if (wants_low && count == 1 && quarantined(&memory->freed_low) > (host_maps_it ? 0 : LOW_QUARANTINE))
        return take_oldest(&memory->freed_low);
    if (count == 1 && quarantined(&memory->freed_high) > LONG_QUARANTINE) return take_oldest(&memory->freed_high);
    if (count > END_OF_HIGH_SLOTS - FIRST_HIGH_SLOT - memory->high_slots_used) return 0;
    memory->high_slots_used += count;
    return FIRST_HIGH_SLOT + memory->high_slots_used - count;
}

static void free_contents(Region *region) {
    if (!region->is_borrowed) pages_free(region->data, region->bytes);
    pages_free(region->written, written_map_bytes(region->bytes));
    region->data = NULL;
    region->written = NULL;
    history_free(region->history);
    region->history = NULL;
}

static void destroy_region(Region *region) {
    if (region) free_contents(region);
    free(region);
}

// A region that spans several slots is forgotten in all of them.
static void forget_slot(Memory *memory, uint32_t slot) {
    Region *old = memory->slots.items[slot];
    if (!old) return;
    for (uint32_t i = 0; i < slots_for(old->bytes); i++)
        memory->slots.items[(old->address >> SLOT_BITS) + i] = NULL;
    destroy_region(old);
}

// Copies the labels of `pattern` along with the rest.
static Region *create_region(Region pattern, bool starts_written) {
    const char **labels[] = {&pattern.name, &pattern.origin, &pattern.element_name, &pattern.symbol};
    size_t label_bytes = 0;
    for (size_t i = 0; i < LENGTH_OF(labels); i++)
        label_bytes += *labels[i] ? strlen(*labels[i]) + 1 : 0;
    LabelledRegion *labelled = calloc(1, sizeof *labelled + label_bytes);
    if (!labelled) return NULL;
    char *next = labelled->labels;
    for (size_t i = 0; i < LENGTH_OF(labels); i++) {
        if (!*labels[i]) continue;
        size_t bytes = strlen(*labels[i]) + 1;
        *labels[i] = memcpy(next, *labels[i], bytes);
        next += bytes;
    }

    Region *region = &labelled->region;
    *region = pattern;
    if (!region->is_borrowed) region->data = pages_allocate(region->bytes);
    region->written = starts_written ? NULL : pages_allocate(written_map_bytes(region->bytes));
    region->written_below = starts_written ? region->bytes : 0;
    if (region->data && (starts_written || region->written)) return region;
    destroy_region(region);
    return NULL;
}

static bool place_region(Memory *memory, Region *region, bool host_maps_it, Error *error) {
    uint32_t count = slots_for(region->bytes);
    uint32_t first = choose_slots(memory, count, host_maps_it || region->kind == REGION_ALLOCATION, host_maps_it);
    if (!first)
        return fail(error, ERROR_OUT_OF_MEMORY, "out of memory: the simulator holds about a million allocations");
    if (!array_reserve(&memory->slots, first + count)) return fail_out_of_memory(error);
    while (memory->slots.count < first + count)
        memory->slots.items[memory->slots.count++] = NULL;
    forget_slot(memory, first);
    for (uint32_t i = 0; i < count; i++)
        memory->slots.items[first + i] = region;
    region->address = (uint64_t)first << SLOT_BITS;
    return true;
}

static Region *add_region(Memory *memory, Region pattern, MemoryKind kind, Error *error) {
    uint64_t free_bytes = memory->total_bytes - memory->used_bytes;
    if (pattern.bytes > (kind == MEMORY_PINNED ? memory->total_bytes : free_bytes)) {
        error_set(error, ERROR_OUT_OF_MEMORY,
                  "out of device memory: %s were asked for, and %s of %s are free; free some buffers, or use smaller "
                  "ones",
                  size_text(pattern.bytes).chars, size_text(free_bytes).chars, size_text(memory->total_bytes).chars);
        return NULL;
    }
    pattern.is_hosts = kind != MEMORY_DEVICE;
    // The host may write pinned memory unseen. It tells what it writes to managed memory.
    Region *region = create_region(pattern, kind == MEMORY_PINNED || pattern.kind != REGION_ALLOCATION);
    if (!region) {
        error_set(error, ERROR_OUT_OF_MEMORY, "out of host memory: the simulator could not reserve %s",
                  size_text(pattern.bytes).chars);
        return NULL;
    }
    if (!place_region(memory, region, kind != MEMORY_DEVICE, error)) {
        destroy_region(region);
        return NULL;
    }
    uint64_t charge = kind == MEMORY_PINNED ? 0 : align_up(pattern.bytes, GRANULE_BYTES);
    ((LabelledRegion *)region)->charged_bytes = charge < free_bytes ? charge : free_bytes;
    memory->used_bytes += ((LabelledRegion *)region)->charged_bytes;
    return region;
}

Region *memory_allocate(Memory *memory, const AllocationRequest *request, Error *error) {
    Region pattern = {.kind = REGION_ALLOCATION,
                      .bytes = request->bytes,
                      .alias = request->alias,
                      .data = request->backing ? request->backing->host : NULL,
                      .is_borrowed = request->backing != NULL,
                      .name = request->name,
                      .origin = request->origin,
                      .element_name = request->element_name,
                      .element_size = request->element_size};
    bool has_room = !request->alias || array_reserve(&memory->aliased, memory->aliased.count + 1);
    History *history = has_room ? history_new(request) : NULL;
    if (!history) {
        (void)fail_out_of_memory(error);
        return NULL;
    }
    Region *region = add_region(memory, pattern, request->kind, error);
    if (!region) {
        history_free(history);
        return NULL;
    }
    region->history = history;
    if (region->alias) memory->aliased.items[memory->aliased.count++] = region;
    memory->pitched_count += history->pitch > 0;
    return region;
}

Region *memory_add_variable(Memory *memory, RegionKind kind, bool is_managed, const char *symbol, uint64_t bytes,
                            Error *error) {
    Region pattern = {.kind = kind, .bytes = bytes, .symbol = symbol, .is_only_read = kind == REGION_CONSTANT};
    return add_region(memory, pattern, is_managed ? MEMORY_MANAGED : MEMORY_DEVICE, error);
}

// If a quarantine cannot grow, the address is simply never used again.
void memory_release(Memory *memory, Region *region) {
    if (!region->data) return;
    memory->pitched_count -= region->history && region->history->pitch > 0;
    for (size_t i = 0; region->alias && i < memory->aliased.count; i++)
        if (memory->aliased.items[i] == region)
            memory->aliased.items[i] = memory->aliased.items[--memory->aliased.count];
    free_contents(region);
    region->is_freed = true;
    uint64_t charged_bytes = ((LabelledRegion *)region)->charged_bytes;
    if (region->kind == REGION_HEAP) {
        memory->heap_bytes -= charged_bytes;
        if (((LabelledRegion *)region)->is_disowned) memory->disowned_heap_bytes -= charged_bytes;
        (void)array_push(&memory->freed_heap.numbers, (uint32_t)((region->address - HEAP_WINDOW) >> HEAP_SPACING_BITS));
        return;
    }
    memory->used_bytes -= charged_bytes;
    for (uint32_t i = 0; i < slots_for(region->bytes); i++) {
        uint32_t slot = (uint32_t)(region->address >> SLOT_BITS) + i;
        Quarantine *quarantine = slot < END_OF_LOW_SLOTS ? &memory->freed_low : &memory->freed_high;
        (void)array_push(&quarantine->numbers, slot);
    }
}

void heap_disown(Memory *memory) {
    memory->refused_bytes = 0;
    for (size_t i = 0; i < memory->heap.count; i++) {
        LabelledRegion *block = (LabelledRegion *)memory->heap.items[i];
        if (block->region.is_freed || block->is_disowned) continue;
        if (memory->disowned_heap_bytes + block->charged_bytes > MOST_DISOWNED_HEAP_BYTES) continue;
        block->is_disowned = true;
        memory->disowned_heap_bytes += block->charged_bytes;
    }
}

Region *heap_allocate_beyond_limit(Memory *memory, uint64_t bytes) {
    bool reuses = memory->reusable_heap > LONG_QUARANTINE;
    if (!reuses && memory->heap.count == MOST_HEAP_REGIONS) return NULL;
    Region *region = create_region((Region){.kind = REGION_HEAP, .bytes = bytes}, false);
    if (!region || (!reuses && !array_push(&memory->heap, NULL))) {
        destroy_region(region);
        return NULL;
    }
    size_t place = reuses ? take_oldest(&memory->freed_heap) : memory->heap.count - 1;
    memory->reusable_heap -= reuses;
    destroy_region(memory->heap.items[place]);
    memory->heap.items[place] = region;
    region->address = HEAP_WINDOW + ((uint64_t)place << HEAP_SPACING_BITS);
    return region;
}

Region *heap_allocate(Memory *memory, uint64_t bytes) {
    uint64_t charge = align_up(bytes ? bytes : 1, HEAP_GRANULE_BYTES);
    if (bytes >> (HEAP_SPACING_BITS - 1) ||
        memory->heap_bytes - memory->disowned_heap_bytes + charge > memory->limits.bytes[RESERVE_HEAP]) {
        memory->refused_bytes = bytes;
        return NULL;
    }
    Region *region = heap_allocate_beyond_limit(memory, bytes);
    if (!region) return NULL;
    ((LabelledRegion *)region)->charged_bytes = charge;
    memory->heap_bytes += charge;
    return region;
}

void heap_end_launch(Memory *memory) {
    memory->reusable_heap = quarantined(&memory->freed_heap);
}

Region *memory_find(const Memory *memory, uint64_t address) {
    uint64_t place = nearest_multiple(address - HEAP_WINDOW, HEAP_SPACING_BITS);
    return place < memory->heap.count ? memory->heap.items[place] : memory_in_slot(memory, address);
}

bool memory_add_alias(Memory *memory, Region *region, uint64_t alias) {
    if (region->alias || !alias) return true;
    if (!array_push(&memory->aliased, region)) return false;
    region->alias = alias;
    return true;
}

Region *memory_find_alias(const Memory *memory, uint64_t *address) {
    for (size_t i = 0; i < memory->aliased.count; i++) {
        Region *region = memory->aliased.items[i];
        if (*address - region->alias >= region->bytes) continue;
        *address += region->address - region->alias;
        return region;
    }
    return NULL;
}

Region *memory_find_range(const Memory *memory, uint64_t address, uint64_t bytes, const char *doing, Error *error) {
    Region *region = memory_find(memory, address);
    if (!region || region->is_freed) {
        error_set(error, ERROR_INVALID, "cannot %s address 0x%" PRIx64 ": %s", doing, address,
                  region ? "that memory has been freed" : "it is not in the device's memory");
        return NULL;
    }
    uint64_t offset = address - region->address;
    if (offset <= region->bytes && bytes <= region->bytes - offset) return region;
    error_set(error, ERROR_INVALID,
              "cannot %s %" PRIu64 " bytes at offset %" PRId64 " of an allocation of %" PRIu64 " bytes", doing, bytes,
              (int64_t)offset, region->bytes);
    return NULL;
}

static Region *copy_region(const Region *region) {
    Region pattern = {.address = region->address,
                      .bytes = region->is_freed ? 0 : region->bytes,
                      .alias = region->alias,
                      .kind = region->kind,
                      .name = region->name,
                      .origin = region->origin,
                      .element_name = region->element_name,
                      .symbol = region->symbol,
                      .element_size = region->element_size};
    Region *copy = create_region(pattern, !region->written);
    if (!copy) return NULL;
    if (region->is_freed) {
        free_contents(copy);
        copy->bytes = region->bytes;
        copy->is_freed = true;
        return copy;
    }
    if (region->history && !(copy->history = history_new(&(AllocationRequest){0}))) {
        destroy_region(copy);
        return NULL;
    }
    // Pages that were never touched stay so.
    enum { PIECE_BYTES = 4096 };
    for (uint64_t start = 0; start < region->bytes; start += PIECE_BYTES) {
        uint64_t bytes = region->bytes - start < PIECE_BYTES ? region->bytes - start : PIECE_BYTES;
        const uint8_t *from = region->data + start;
        if (from[0] != 0 || memcmp(from, from + 1, bytes - 1) != 0) memcpy(copy->data + start, from, bytes);
    }
    if (region->written) written_copy(copy, 0, region, 0, region->bytes);
    written_settle(copy);
    return copy;
}

bool memory_copy(const Memory *memory, Memory *copy, Error *error) {
    *copy = (Memory){.total_bytes = memory->total_bytes,
                     .heap_bytes = memory->heap_bytes,
                     .disowned_heap_bytes = memory->disowned_heap_bytes,
                     .limits = memory->limits,
                     .low_slots_used = memory->low_slots_used,
                     .high_slots_used = memory->high_slots_used};
    if (!array_reserve(&copy->slots, memory->slots.count) || !array_reserve(&copy->heap, memory->heap.count) ||
        !array_reserve(&copy->aliased, memory->aliased.count) ||
        !texture_objects_copy(&memory->textures, &copy->textures))
        return fail_out_of_memory(error);
    for (size_t slot = 0; slot < memory->slots.count; slot++)
        copy->slots.items[copy->slots.count++] = NULL;
    for (size_t slot = 0; slot < memory->slots.count; slot++) {
        const Region *region = memory->slots.items[slot];
        if (!region || copy->slots.items[slot]) continue;
        Region *twin = copy_region(region);
        if (!twin) return fail_out_of_memory(error);
        for (uint32_t i = 0; i < slots_for(region->bytes); i++)
            copy->slots.items[slot + i] = twin;
        if (twin->alias && !twin->is_freed && copy->aliased.count < memory->aliased.count)
            copy->aliased.items[copy->aliased.count++] = twin;
    }
    for (; copy->heap.count < memory->heap.count; copy->heap.count++) {
        copy->heap.items[copy->heap.count] = copy_region(memory->heap.items[copy->heap.count]);
        if (!copy->heap.items[copy->heap.count]) return fail_out_of_memory(error);
    }
    return true;
}

void heap_forget_since(Memory *copy, const Memory *at_first) {
    while (copy->heap.count > at_first->heap.count)
        destroy_region(copy->heap.items[--copy->heap.count]);
    copy->freed_heap.numbers.count = copy->freed_heap.first = copy->reusable_heap = 0;
}

void memory_close(Memory *memory) {
    texture_objects_free(&memory->textures);
    for (uint32_t slot = 0; slot < memory->slots.count; slot++)
        forget_slot(memory, slot);
    for (size_t i = 0; i < memory->heap.count; i++)
        destroy_region(memory->heap.items[i]);
    array_free(&memory->slots);
    array_free(&memory->heap);
    array_free(&memory->aliased);
    array_free(&memory->freed_low.numbers);
    array_free(&memory->freed_high.numbers);
    array_free(&memory->freed_heap.numbers);
}
