#include "device/timeline/pending.h"

#include <string.h>
#include <unistd.h>

enum {
    MOST_MARKS_IN_CHUNK = 2048, // each access looks through them all
    MOST_UNMARKED = 256,
    DEFAULT_BYTE_LIMIT = 256 << 20,
    ACCESSOR_BYTES_TO_KEEP = 1 << 20,
};

typedef struct Chunk {
    uint64_t number;
    Mark *marks; // oldest first
    uint32_t mark_count, guarded_reads, guarded_writes;
} Chunk;

static bool has_room(Pending *pending) {
    uint64_t limit = pending->byte_limit ? pending->byte_limit : DEFAULT_BYTE_LIMIT;
    return pending->mark_bytes + pending->accessor_bytes < limit;
}

// FNV-1a.
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length) {
    const uint64_t prime = UINT64_C(0x100000001b3);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * prime;
    return hash;
}

static uint64_t hash_line(uint64_t hash, SourceLine place) {
    if (!place.file) return hash + 1;
    hash = hash_bytes(hash, place.file, strlen(place.file));
    return hash_bytes(hash_bytes(hash, &place.line, sizeof place.line), place.text, place.text_length);
}

static uint64_t hash_accessor(const Accessor *accessor) {
    const uint8_t traits[] = {accessor->operation, accessor->site.kind, accessor->is_staged, accessor->has_fences};
    uint64_t hash = hash_bytes(1, traits, sizeof traits);
    if (accessor->kernel) hash = hash_bytes(hash, accessor->kernel, strlen(accessor->kernel));
    return hash_line(hash_line(hash, accessor->place), accessor->site.place);
}

static bool keep_string(Pending *pending, const char **string, size_t length) {
    if (!*string) return true;
    pending->accessor_bytes += length;
    return (*string = arena_copy(&pending->strings, *string, length)) != NULL;
}

static bool keep_line(Pending *pending, SourceLine *place) {
    return !place->file || (keep_string(pending, &place->file, strlen(place->file)) &&
                            keep_string(pending, &place->text, place->text_length));
}

const Accessor *pending_keep_accessor(Pending *pending, const Accessor *accessor) {
    uint64_t key = hash_accessor(accessor);
    Accessor *kept = number_map_find(&pending->accessors, key);
    if (kept) return kept;
    if (has_room(pending)) kept = (Accessor *)arena_copy(&pending->strings, accessor, sizeof *accessor);
    pending->accessor_bytes += kept ? sizeof *kept : 0;
    if (kept && keep_line(pending, &kept->place) && keep_line(pending, &kept->site.place) &&
        keep_string(pending, &kept->kernel, kept->kernel ? strlen(kept->kernel) : 0) &&
        number_map_add(&pending->accessors, key, kept))
        return kept;
    pending->has_lost_marks = true;
    return NULL;
}

static GuardLevel guard_of(const Chunk *chunk) {
    if (chunk->guarded_writes > 0) return GUARD_ALL;
    return chunk->guarded_reads > 0 ? GUARD_WRITES : GUARD_NONE;
}

// The host closes whole pages, which may hold several chunks.
static Guard guard_around(const Pending *pending, const Chunk *chunk) {
    uint64_t count = (uint64_t)getpagesize() / CHUNK_BYTES;
    uint64_t first = chunk->number & ~(count - 1);
    Guard guard = {.address = first * CHUNK_BYTES, .bytes = count * CHUNK_BYTES, .level = guard_of(chunk)};
    for (uint64_t number = first; number < first + count; number++) {
        const Chunk *other = number == chunk->number ? NULL : number_map_find(&pending->chunks, number);
        if (other && guard_of(other) > guard.level) guard.level = guard_of(other);
    }
    return guard;
}

static void note_guard(Pending *pending, const Chunk *chunk) {
    Guard guard = guard_around(pending, chunk);
    size_t count = pending->guard_changes.count;
    Guard *last = count > 0 ? &pending->guard_changes.items[count - 1] : NULL;
    if (last && last->level == guard.level && guard.address - last->address < last->bytes) return;
    if (last && last->level == guard.level && last->address + last->bytes == guard.address)
        last->bytes += guard.bytes;
    else if (!array_push(&pending->guard_changes, guard))
        pending->has_lost_guards = true;
}

// `change` is 1 for a new mark, and -1 for one that goes.
static void count_mark(Pending *pending, const Mark *mark, int change) {
    Chunk *chunk = mark->chunk;
    chunk->mark_count += (uint32_t)change;
    if (!mark->is_guarded) return;
    GuardLevel level = guard_of(chunk);
    *(touch_writes(mark->accessor->site.kind) ? &chunk->guarded_writes : &chunk->guarded_reads) += (uint32_t)change;
    if (guard_of(chunk) != level) note_guard(pending, chunk);
}

static uint64_t size_of(const Mark *mark) {
    return sizeof *mark + sizeof(Chunk) + (mark->bytes.bits ? CHUNK_BITMAP_BYTES : 0);
}

static void drop_chunk_if_empty(Pending *pending, Chunk *chunk) {
    if (!chunk || chunk->marks) return;
    number_map_remove(&pending->chunks, chunk->number);
    free(chunk);
}

static void drop_trail_if_empty(Pending *pending, Trail *trail) {
    if (!trail || trail->oldest) return;
    Trail *last = pending->trails.items[--pending->trails.count];
    last->index = trail->index;
    pending->trails.items[last->index] = last;
    number_map_remove(&pending->trails_by_name, trail->stream.name);
    free(trail);
}

// Its chunk and its trail go with their last mark.
static void drop_mark(Pending *pending, Mark *mark) {
    Mark **link = &mark->chunk->marks;
    while (*link != mark)
        link = &(*link)->next_in_chunk;
    *link = mark->next_in_chunk;
    *(mark->older ? &mark->older->newer : &mark->trail->oldest) = mark->newer;
    *(mark->newer ? &mark->newer->older : &mark->trail->newest) = mark->older;

    count_mark(pending, mark, -1);
    pending->mark_bytes -= size_of(mark);
    drop_chunk_if_empty(pending, mark->chunk);
    drop_trail_if_empty(pending, mark->trail);
    chunk_bytes_free(&mark->bytes);
    free(mark);
}

static Chunk *need_chunk(Pending *pending, uint64_t number) {
    Chunk *chunk = number_map_find(&pending->chunks, number);
    if (chunk) return chunk;
    chunk = malloc(sizeof *chunk);
    if (chunk) *chunk = (Chunk){.number = number};
    if (chunk && number_map_add(&pending->chunks, number, chunk)) return chunk;
    free(chunk);
    return NULL;
}

static Trail *need_trail(Pending *pending, StreamLabel stream) {
    Trail *trail = number_map_find(&pending->trails_by_name, stream.name);
    if (trail) return trail;
    trail = array_reserve(&pending->trails, pending->trails.count + 1) ? malloc(sizeof *trail) : NULL;
    if (!trail || !number_map_add(&pending->trails_by_name, stream.name, trail)) {
        free(trail);
        return NULL;
    }
    *trail = (Trail){.stream = stream, .index = pending->trails.count};
    return pending->trails.items[pending->trails.count++] = trail;
}

// One that has no bytes yet.
static Mark *new_mark(Pending *pending, const NewMark *added) {
    Chunk *chunk = need_chunk(pending, added->chunk);
    Trail *trail = need_trail(pending, added->stream);
    Mark *mark = chunk && trail && chunk->mark_count < MOST_MARKS_IN_CHUNK ? malloc(sizeof *mark) : NULL;
    if (!mark) {
        drop_chunk_if_empty(pending, chunk);
        drop_trail_if_empty(pending, trail);
        return NULL;
    }
    *mark = (Mark){.accessor = added->accessor,
                   .trail = trail,
                   .epoch = added->epoch,
                   .is_guarded = added->is_guarded,
                   .chunk = chunk,
                   .older = trail->newest};
    *(trail->newest ? &trail->newest->newer : &trail->oldest) = mark;
    trail->newest = mark;
    Mark **link = &chunk->marks;
    while (*link)
        link = &(*link)->next_in_chunk;
    *link = mark;
    count_mark(pending, mark, 1);
    pending->mark_bytes += size_of(mark);
    return mark;
}

const Mark *pending_marks(const Pending *pending, uint64_t chunk) {
    const Chunk *found = number_map_find(&pending->chunks, chunk);
    return found ? found->marks : NULL;
}

static Mark *mark_for(Pending *pending, const NewMark *added) {
    for (Mark *mark = (Mark *)pending_marks(pending, added->chunk); mark; mark = mark->next_in_chunk)
        if (mark->accessor == added->accessor && mark->epoch == added->epoch &&
            mark->trail->stream.name == added->stream.name)
            return mark;
    return has_room(pending) ? new_mark(pending, added) : NULL;
}

// Changes the mark's bytes, and drops it if none are left. False when memory runs out.
static bool change_bytes(Pending *pending, Mark *mark, bool (*change)(ChunkBytes *, const ChunkBytes *),
                         const ChunkBytes *bytes) {
    pending->mark_bytes -= size_of(mark);
    bool has_changed = change(&mark->bytes, bytes);
    pending->mark_bytes += size_of(mark);
    if (mark->bytes.first == mark->bytes.end) drop_mark(pending, mark);
    return has_changed;
}

static void add_mark(Pending *pending, const NewMark *added) {
    Mark *own = mark_for(pending, added);
    if (!own || !change_bytes(pending, own, chunk_bytes_merge, added->bytes)) {
        pending->has_lost_marks = true;
        return;
    }
    TouchKind kind = added->accessor->site.kind;
    for (Mark *mark = (Mark *)pending_marks(pending, added->chunk), *next; mark; mark = next) {
        next = mark->next_in_chunk;
        bool is_no_stronger = kind == TOUCH_WRITE || kind == mark->accessor->site.kind;
        if (mark != own && is_no_stronger && clock_covers(added->before, mark_moment(mark)))
            change_bytes(pending, mark, chunk_bytes_subtract, added->bytes);
    }
}

static void unmarked_free(UnmarkedLaunch *launch) {
    footprint_free(&launch->footprint);
    free((void *)launch->accessors);
    clock_free(&launch->before);
}

// And frees it.
static void mark_launch(Pending *pending, UnmarkedLaunch *launch) {
    for (size_t i = 0; i < launch->footprint.touches.count; i++) {
        const ChunkTouch *touch = &launch->footprint.touches.items[i];
        if (!launch->accessors[touch->site]) continue;
        add_mark(pending, &(NewMark){.accessor = launch->accessors[touch->site],
                                     .stream = launch->stream,
                                     .epoch = launch->epoch,
                                     .before = &launch->before,
                                     .chunk = touch->chunk,
                                     .bytes = &touch->bytes});
    }
    unmarked_free(launch);
}

void pending_complete(Pending *pending) {
    for (size_t i = 0; i < pending->unmarked.count; i++)
        mark_launch(pending, &pending->unmarked.items[i]);
    pending->unmarked.count = 0;
}

void pending_add(Pending *pending, const NewMark *added) {
    pending_complete(pending);
    add_mark(pending, added);
}

static StreamPoint launch_moment(const UnmarkedLaunch *launch) {
    return (StreamPoint){.stream = launch->stream.name, .position = launch->epoch};
}

// Then all of the earlier one's marks would go to the later.
static bool is_same_launch(const UnmarkedLaunch *earlier, const UnmarkedLaunch *later) {
    size_t bytes = later->footprint.sites.count * sizeof(Accessor *);
    return earlier->footprint.owners == later->footprint.owners && earlier->stream.name == later->stream.name &&
           memcmp((const void *)earlier->accessors, (const void *)later->accessors, bytes) == 0;
}

void pending_add_unmarked(Pending *pending, UnmarkedLaunch launch) {
    UnmarkedLaunch *launches = pending->unmarked.items;
    for (size_t i = 0; i < pending->unmarked.count; i++) {
        if (!is_same_launch(&launches[i], &launch)) continue;
        unmarked_free(&launches[i]);
        memmove(launches + i, launches + i + 1, (--pending->unmarked.count - i) * sizeof launch);
        break;
    }
    if (pending->unmarked.count < MOST_UNMARKED && array_push(&pending->unmarked, launch)) return;
    pending_complete(pending);
    mark_launch(pending, &launch);
}

bool pending_is_covered(const Pending *pending, const VectorClock *clock) {
    for (size_t i = 0; i < pending->trails.count; i++)
        if (!clock_covers(clock, mark_moment(pending->trails.items[i]->newest))) return false;
    for (size_t i = 0; i < pending->unmarked.count; i++)
        if (!clock_covers(clock, launch_moment(&pending->unmarked.items[i]))) return false;
    return true;
}

static void forget_unmarked(Pending *pending, const VectorClock *clock) {
    size_t kept = 0;
    for (size_t i = 0; i < pending->unmarked.count; i++) {
        UnmarkedLaunch *launch = &pending->unmarked.items[i];
        if (clock_covers(clock, launch_moment(launch)))
            unmarked_free(launch);
        else
            pending->unmarked.items[kept++] = *launch;
    }
    pending->unmarked.count = kept;
}

static void forget_accessors(Pending *pending) {
    number_map_free(&pending->accessors);
    arena_free(&pending->strings);
    pending->accessor_bytes = 0;
}

void pending_forget(Pending *pending, const VectorClock *clock) {
    forget_unmarked(pending, clock);
    // Backwards, since a trail that ends is replaced by the last.
    for (size_t i = pending->trails.count; i-- > 0;) {
        for (Mark *mark = pending->trails.items[i]->oldest, *next; mark; mark = next) {
            if (!clock_covers(clock, mark_moment(mark))) break;
            next = mark->newer;
            drop_mark(pending, mark);
        }
    }
    if (pending_is_empty(pending) && pending->accessor_bytes > ACCESSOR_BYTES_TO_KEEP) forget_accessors(pending);
}

void pending_forget_range(Pending *pending, DeviceAddress address, uint64_t bytes) {
    pending_complete(pending);
    uint64_t end = (address + bytes + CHUNK_BYTES - 1) / CHUNK_BYTES;
    for (uint64_t chunk = address / CHUNK_BYTES; chunk < end && pending->chunks.count > 0; chunk++) {
        for (Mark *mark = (Mark *)pending_marks(pending, chunk), *next; mark; mark = next) {
            next = mark->next_in_chunk;
            drop_mark(pending, mark);
        }
    }
}

void pending_free(Pending *pending) {
    pending_forget(pending, &(VectorClock){.all = UINT64_MAX});
    forget_accessors(pending);
    number_map_free(&pending->chunks);
    number_map_free(&pending->trails_by_name);
    array_free(&pending->trails);
    array_free(&pending->unmarked);
    array_free(&pending->guard_changes);
}
