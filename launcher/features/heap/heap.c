#include "launcher/features/heap/heap.h"

#include "base/array.h"
#include "base/memory.h"
#include "launcher/replay/table.h"

/* Allocations and frees are applied this many steps late, by when their slots are in the cache. */
#define QUEUE_SIZE 16

/* The site of a free in the queue. */
#define FREED NO_INDEX

struct site {
    uint64_t allocations, bytes, live_objects, live_bytes;
    uint64_t held_bytes; /* Live ones and inherited ones. */
    /* What it held at the heap's peak with this number. A new peak updates no site: one that has an
     * older number has not changed since, so `held_bytes` is its share (see settle_peak). */
    uint64_t peak_bytes, peak_number;
    struct heap_site_record written;
};

struct heap {
    struct live_set live;
    ARRAY(struct site) sites;
    uint64_t held_bytes, peak_bytes;
    uint64_t peak_number; /* Goes up with each new peak. */
    uint32_t generation;  /* Of the blocks that this process allocates. */
    bool changed;         /* Since the last checkpoint. */
    struct block queue[QUEUE_SIZE];
    unsigned queued, applied;
    struct table by_frame; /* The index of each site. */
    struct recording_writer *writer;
    uint32_t process;
    const char *kind;
    size_t most_blocks;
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
    }
}

static void settle_peak(const struct heap *heap, struct site *site)
{
    if (site->peak_number != heap->peak_number) {
        site->peak_number = heap->peak_number;
        site->peak_bytes = site->held_bytes;
    }
}

static struct site *change_site(struct heap *heap, uint32_t index)
{
    struct site *site = &heap->sites.items[index];
    settle_peak(heap, site);
    heap->changed = true;
    return site;
}

static struct site *subtract(struct heap *heap, struct block block)
{
    struct site *site = change_site(heap, block.site);
    heap->held_bytes -= block.size;
    site->held_bytes -= block.size;
    if (block.generation == heap->generation) {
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
    subtract(heap, block);
}

/* A block that is still known at the same address was freed in a way that has no probe. */
static void put(struct heap *heap, struct block block)
{
    release(heap, live_set_put(&heap->live, block));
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
    put(heap, block);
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

void heap_allocate(struct heap *heap, target_addr address, uint64_t size, uint32_t index)
{
    live_set_prefetch(&heap->live, address);
    if (heap->queued - heap->applied == QUEUE_SIZE)
        apply_oldest(heap);
    heap->queue[heap->queued++ % QUEUE_SIZE] =
        (struct block){address, size, index, heap->generation};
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

void heap_restore(struct heap *heap, struct block part)
{
    heap_put_back(heap, part);
    struct site *site = change_site(heap, part.site);
    heap->held_bytes += part.size;
    site->held_bytes += part.size;
    if (part.generation == heap->generation) {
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
    if (block.generation == heap->generation) {
        site->allocations--;
        site->bytes -= block.size;
    }
}

void heap_inherit(struct heap *heap, struct heap *parent)
{
    apply_queue(parent);
    heap->live = live_set_copy(&parent->live);
    heap->generation = parent->generation + 1;
    heap->held_bytes = heap->peak_bytes = parent->held_bytes;
    array_each(site, &parent->sites) {
        uint32_t same = heap_site(heap, site->written.frame);
        heap->sites.items[same].held_bytes = site->held_bytes;
    }
}

void heap_forget_blocks(struct heap *heap)
{
    apply_queue(heap);
    for (size_t i = 0; i < heap->live.size; i++)
        release(heap, heap->live.slots[i]);
    live_set_free(&heap->live);
}

void heap_checkpoint(struct heap *heap)
{
    apply_queue(heap);
    if (!heap->changed)
        return;
    heap->changed = false;
    note_peak(heap);
    array_each(site, &heap->sites) {
        settle_peak(heap, site);
        struct heap_site_record now = {heap->process,    site->written.frame, site->allocations,
                                       site->bytes,      site->live_objects,  site->live_bytes,
                                       site->peak_bytes, heap->kind};
        if (memcmp(&now, &site->written, sizeof now) != 0)
            recording_add_heap_site(heap->writer, &now);
        site->written = now;
    }
}

void heap_finish(struct heap *heap)
{
    heap_checkpoint(heap);
    live_set_free(&heap->live);
    array_free(&heap->sites);
    free(heap->by_frame.slots);
    free(heap);
}
