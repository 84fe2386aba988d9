#include "launcher/features/heap/heap.h"

#include "base/memory.h"
#include "base/sort.h"
#include "launcher/features/heap/slices.h"
#include "launcher/replay/table.h"

/* Allocations and frees are applied this many steps late, by when their slots are in the cache. */
#define QUEUE_SIZE 16

/* The site of a free in the queue. */
#define FREED NO_INDEX

struct site {
    uint64_t allocations, bytes, live_objects, live_bytes;
    uint64_t short_lived;
    uint64_t held_bytes; /* Live ones and inherited ones. */
    bool is_in_slice;    /* It is among the heap's `changed_sites`. */
    /* What it held at the heap's peak with this number. A new peak updates no site: one that has an
     * older number has not changed since, so `held_bytes` is its share (see settle_peak). */
    uint64_t peak_number, peak_bytes, peak_live_bytes;
    struct heap_change sliced; /* The sum of its changes that have been written. */
    struct heap_site_record written;
};

struct heap {
    struct live_set live;
    ARRAY(struct site) sites;
    uint64_t held_bytes, peak_bytes;
    uint64_t peak_number; /* Goes up with each new peak. */
    uint64_t peak_ns;     /* With a new peak in the present slice: when that was. Else 0. */
    struct slices slices;
    ARRAY(uint32_t) changed_sites;  /* In the present slice. */
    bool changed;                   /* Since the last checkpoint, in a slice that has ended. */
    target_addr latest[SHORT_LIFE]; /* The addresses of the latest allocations, by their turn. */
    unsigned next_turn;
    struct heap_layout layout;
    struct block queue[QUEUE_SIZE];
    unsigned queued, applied;
    struct table by_frame; /* The index of each site. */
    struct recording_writer *writer;
    uint32_t process;
    const char *kind;
    size_t most_blocks;
    bool has_missed_free;
};

struct heap *heap_create(struct recording_writer *writer, uint32_t process, const char *kind)
{
    struct heap *heap = NEW(struct heap);
    heap->writer = writer;
    heap->process = process;
    heap->kind = kind;
    table_init(&heap->by_frame);
    return heap;
}

uint32_t heap_site(struct heap *heap, uint32_t frame)
{
    struct slot fresh = {.key = 1, .address = frame, .value = (uint32_t)heap->sites.count};
    const struct slot *slot = table_find(&heap->by_frame, fresh.key, frame);
    if (slot)
        return slot->value;
    array_push(&heap->sites, (struct site){.peak_number = heap->peak_number,
                                           .sliced.frame = frame,
                                           .written = {.process = heap->process, .frame = frame}});
    return table_add(&heap->by_frame, fresh)->value;
}

/* The peak is looked for only where the heap is about to shrink, so a retracted block, which is
 * counted for a moment at the wrong site, seldom has a part in it. */
static void note_peak(struct heap *heap)
{
    if (heap->held_bytes > heap->peak_bytes) {
        heap->peak_bytes = heap->held_bytes;
        heap->peak_number++;
        heap->peak_ns = heap->slices.span.to_ns;
    }
}

static void settle_peak(const struct heap *heap, struct site *site)
{
    if (site->peak_number != heap->peak_number) {
        site->peak_number = heap->peak_number;
        site->peak_bytes = site->held_bytes;
        site->peak_live_bytes = site->live_bytes;
    }
}

static __attribute__((noinline)) void add_to_slice(struct heap *heap, uint32_t index)
{
    heap->sites.items[index].is_in_slice = true;
    array_push(&heap->changed_sites, index);
}

static inline struct site *change_site(struct heap *heap, uint32_t index)
{
    struct site *site = &heap->sites.items[index];
    settle_peak(heap, site);
    if (!site->is_in_slice)
        add_to_slice(heap, index);
    return site;
}

static bool is_own(const struct heap *heap, struct block block)
{
    return block.slice >= heap->slices.first;
}

static struct site *subtract(struct heap *heap, struct block block)
{
    struct site *site = change_site(heap, block.site);
    heap->held_bytes -= block.size;
    site->held_bytes -= block.size;
    if (is_own(heap, block)) {
        site->live_objects--;
        site->live_bytes -= block.size;
    }
    return site;
}

static void release(struct heap *heap, struct block block)
{
    if (!block.address)
        return;
    note_peak(heap);
    subtract(heap, block)->short_lived += heap->latest[block.turn] == block.address;
}

/* That is usual for a pool. In the heap, other freed blocks may be passing for live ones too. */
static __attribute__((noinline)) void release_unseen(struct heap *heap, struct block block)
{
    release(heap, block);
    if (heap->kind || !is_own(heap, block) || heap->has_missed_free)
        return;
    heap->has_missed_free = true;
    heap_give_up_search(heap, "some frees are missing");
    recording_add_note(heap->writer,
                       "The heap's live figures may be too high: some blocks were freed by code "
                       "that has no probe, as when a compiler has inlined free.");
}

/* A block that is still known at the same address was freed in a way that has no probe. */
static void put(struct heap *heap, struct block block)
{
    struct block former = live_set_put(&heap->live, block);
    if (former.address)
        release_unseen(heap, former);
    if (heap->live.count > heap->most_blocks)
        heap->most_blocks = heap->live.count;
}

static void apply_oldest(struct heap *heap)
{
    struct block block = heap->queue[heap->applied++ % QUEUE_SIZE];
    if (block.site == FREED) {
        release(heap, live_set_take(&heap->live, block.address));
        return;
    }
    block.slice = heap->slices.number;
    block.turn = heap->next_turn++ % SHORT_LIFE;
    put(heap, block);
    heap->latest[block.turn] = block.address;
    struct site *site = change_site(heap, block.site);
    site->allocations++;
    site->bytes += block.size;
    site->live_objects++;
    site->live_bytes += block.size;
    site->held_bytes += block.size;
    heap->held_bytes += block.size;
}

static void apply_queue(struct heap *heap)
{
    while (heap->applied != heap->queued)
        apply_oldest(heap);
}

static struct heap_change advance(struct heap_change *sliced, struct heap_change now)
{
    struct heap_change before = *sliced;
    *sliced = now;
    return (struct heap_change){now.frame, now.allocations - before.allocations,
                                (int64_t)((uint64_t)now.bytes - (uint64_t)before.bytes),
                                now.short_lived - before.short_lived,
                                (int64_t)((uint64_t)now.live_bytes - (uint64_t)before.live_bytes)};
}

/* Writes what the sites of the present slice have added by its end, or to their live bytes alone by
 * its peak. */
static void write_changes(struct heap *heap, struct time_span span, bool at_peak)
{
    AUTO_ARRAY ARRAY(struct heap_change) changes = {0};
    array_each(index, &heap->changed_sites) {
        struct site *site = &heap->sites.items[*index];
        settle_peak(heap, site);
        struct heap_change now = {site->sliced.frame, (int64_t)site->allocations,
                                  (int64_t)site->bytes, (int64_t)site->short_lived,
                                  (int64_t)site->live_bytes};
        if (at_peak) {
            now = site->sliced;
            now.live_bytes = (int64_t)site->peak_live_bytes;
        }
        if (memcmp(&now, &site->sliced, sizeof now) != 0)
            array_push(&changes, advance(&site->sliced, now));
        site->is_in_slice = at_peak;
    }
    recording_add_heap_slice(
        heap->writer, &(struct heap_slice_record){heap->process, heap->kind, span, changes.items,
                                                  .change_count = changes.count});
}

static void end_slice(struct heap *heap)
{
    apply_queue(heap);
    note_peak(heap);
    if (heap->changed_sites.count) {
        /* A peak that is over by the slice's end gets a record of its own, to be in the timeline.
         */
        if (heap->peak_ns && heap->peak_bytes > heap->held_bytes)
            write_changes(heap, slices_part_until(&heap->slices, heap->peak_ns), true);
        write_changes(heap, slices_end(&heap->slices), false);
        heap->changed = true;
    }
    heap->changed_sites.count = heap->peak_ns = 0;
    heap->slices.has_begun = false;
}

void heap_set_time(struct heap *heap, struct time_span span)
{
    if (slices_is_due(&heap->slices, span, heap->changed_sites.count))
        end_slice(heap);
    slices_cover(&heap->slices, span);
}

void heap_allocate(struct heap *heap, target_addr address, uint64_t size, uint32_t index)
{
    live_set_prefetch(&heap->live, address);
    if (heap->queued - heap->applied == QUEUE_SIZE)
        apply_oldest(heap);
    heap->queue[heap->queued++ % QUEUE_SIZE] = (struct block){address, size, .site = index};
}

void heap_free(struct heap *heap, target_addr address)
{
    heap_allocate(heap, address, 0, FREED);
}

struct block heap_take(struct heap *heap, target_addr address)
{
    live_set_prefetch(&heap->live, address);
    apply_queue(heap);
    return live_set_take(&heap->live, address);
}

void heap_release(struct heap *heap, struct block block)
{
    if (!block.address)
        return;
    apply_queue(heap);
    release(heap, block);
}

void heap_put_back(struct heap *heap, struct block block)
{
    if (!block.address)
        return;
    apply_queue(heap);
    put(heap, block);
}

void heap_interrupt_move(struct heap *heap, struct block block)
{
    if (block.address)
        array_push(&heap->layout.moving, block);
    heap_put_back(heap, block);
}

void heap_restore(struct heap *heap, struct block part)
{
    heap_put_back(heap, part);
    struct site *site = change_site(heap, part.site);
    heap->held_bytes += part.size;
    site->held_bytes += part.size;
    if (is_own(heap, part)) {
        site->live_objects++;
        site->live_bytes += part.size;
    }
}

struct heap_extent heap_most(struct heap *heap)
{
    apply_queue(heap);
    note_peak(heap);
    return (struct heap_extent){heap->peak_bytes, heap->most_blocks};
}

void heap_retract(struct heap *heap, target_addr address)
{
    struct block block = heap_take(heap, address);
    if (!block.address)
        return;
    struct site *site = subtract(heap, block);
    if (is_own(heap, block)) {
        site->allocations--;
        site->bytes -= block.size;
    }
}

void heap_inherit(struct heap *heap, struct heap *parent)
{
    apply_queue(parent);
    heap->live = live_set_copy(&parent->live);
    heap->slices.first = heap->slices.number = parent->slices.number + 1;
    heap->layout.obstacle = parent->layout.obstacle;
    heap->layout.allocator_memory = range_set_copy(&parent->layout.allocator_memory);
    heap->held_bytes = heap->peak_bytes = parent->held_bytes;
    array_each(site, &parent->sites) {
        uint32_t same = heap_site(heap, site->written.frame);
        heap->sites.items[same].held_bytes = site->held_bytes;
    }
}

void heap_forget_blocks(struct heap *heap)
{
    apply_queue(heap);
    memset(heap->latest, 0, sizeof heap->latest);
    for (size_t i = 0; i < heap->live.size; i++)
        release(heap, heap->live.slots[i]);
    live_set_free(&heap->live);
    heap_give_up_search(heap, "the recording does not cover all of the program's run");
}

void heap_own_memory(struct heap *heap, target_addr start, uint64_t size)
{
    range_set_add(&heap->layout.allocator_memory, (struct address_range){start, start + size});
}

void heap_disown_memory(struct heap *heap, target_addr start, uint64_t size)
{
    range_set_remove(&heap->layout.allocator_memory, (struct address_range){start, start + size});
}

void heap_give_up_search(struct heap *heap, const char *why)
{
    heap->layout.obstacle = heap->layout.obstacle ?: why;
}

const struct heap_layout *heap_layout(const struct heap *heap)
{
    return &heap->layout;
}

bool heap_has_own_blocks(struct heap *heap)
{
    apply_queue(heap);
    array_each(site, &heap->sites)
        if (site->live_objects)
            return true;
    return false;
}

block_list heap_blocks(struct heap *heap)
{
    apply_queue(heap);
    block_list blocks = {0};
    array_reserve(&blocks, heap->live.count);
    memory_expect_use(blocks.items, heap->live.count * sizeof *blocks.items);
    for (size_t i = 0; i < heap->live.size; i++)
        if (heap->live.slots[i].address)
            array_push(&blocks, heap->live.slots[i]);
    array_sort_by_key(&blocks);
    return blocks;
}

void heap_mark_lost(struct heap *heap, target_addr address)
{
    live_set_find(&heap->live, address)->is_lost = true;
}

void heap_checkpoint(struct heap *heap)
{
    end_slice(heap);
    if (!heap->changed)
        return;
    heap->changed = false;
    array_each(site, &heap->sites) {
        settle_peak(heap, site);
        struct heap_site_record now = {heap->process,    site->written.frame, site->allocations,
                                       site->bytes,      site->live_objects,  site->live_bytes,
                                       site->peak_bytes, heap->kind,          site->short_lived};
        if (memcmp(&now, &site->written, sizeof now) != 0)
            recording_add_heap_site(heap->writer, &now);
        site->written = now;
    }
}

static void write_survivors(struct heap *heap)
{
    struct survivor_tally tally = {0};
    for (const struct block *block = heap->live.slots;
         block && block < heap->live.slots + heap->live.size; block++)
        if (block->address && is_own(heap, *block))
            survivor_tally_add(&tally, block, heap->sites.items[block->site].written.frame);
    survivor_tally_finish(&tally, &heap->slices, heap->writer,
                          (struct heap_slice_record){heap->process, .kind = heap->kind});
}

void heap_finish(struct heap *heap)
{
    heap_checkpoint(heap);
    write_survivors(heap);
    array_free(&heap->slices.ended);
    array_free(&heap->changed_sites);
    array_free(&heap->layout.moving);
    range_set_free(&heap->layout.allocator_memory);
    live_set_free(&heap->live);
    array_free(&heap->sites);
    free(heap->by_frame.slots);
    free(heap);
}
