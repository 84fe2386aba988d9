/* The heap of one address space: its live blocks, and the figures of each allocation site. */
#pragma once

#include "launcher/features/heap/live_set.h"
#include "launcher/features/heap/range_set.h"
#include "report/recording/writer.h"

struct heap;

/* Its figures are recorded under `process` and `kind`, which is as in heap_site_record. */
struct heap *heap_create(struct recording_writer *writer, uint32_t process, const char *kind);

/* Gives a fork child's new heap the blocks of its parent's. They count towards the child's peak,
 * but only the process that allocated a block reports it as allocated or live. */
void heap_inherit(struct heap *heap, struct heap *parent);

/* The index of the site whose stack is this frame record. */
uint32_t heap_site(struct heap *heap, uint32_t frame);

/* The calls that follow tell of what happened within `span`. */
void heap_set_time(struct heap *heap, struct time_span span);

void heap_allocate(struct heap *heap, target_addr address, uint64_t size, uint32_t index);
void heap_free(struct heap *heap, target_addr address);

/* Takes the block at `address` out of the live set, and leaves it in the figures. It has no address
 * if none is known there. One of the two calls below must follow. */
struct block heap_take(struct heap *heap, target_addr address);

/* It was freed. */
void heap_release(struct heap *heap, struct block block);

/* It was not freed after all. */
void heap_put_back(struct heap *heap, struct block block);

/* The same, for a realloc that the end of the recording has cut short. */
void heap_interrupt_move(struct heap *heap, struct block block);

/* Makes a part of a released block live again. It is no new allocation. */
void heap_restore(struct heap *heap, struct block part);

/* The most bytes, and the most blocks, that it has held. */
struct heap_extent {
    uint64_t bytes, blocks;
} heap_most(struct heap *heap);

/* The block turns out to be part of another allocation, so its own never happened. */
void heap_retract(struct heap *heap, target_addr address);

/* After a time with no probes, any block may have been freed. */
void heap_forget_blocks(struct heap *heap);

/* The allocator has got this memory from the kernel, or it no longer has it. */
void heap_own_memory(struct heap *heap, target_addr start, uint64_t size);
void heap_disown_memory(struct heap *heap, target_addr start, uint64_t size);

/* Its live set cannot be trusted to tell what is lost. `why` is a clause that outlives the heap. */
void heap_give_up_search(struct heap *heap, const char *why);

/* What a search for lost blocks needs. */
struct heap_layout {
    const char *obstacle; /* The first reason that was given for giving up, or NULL. */
    struct range_set allocator_memory;
    block_list moving; /* Those whose move was interrupted. */
};

const struct heap_layout *heap_layout(const struct heap *heap);

/* Whether any live block is one that this process allocated. */
bool heap_has_own_blocks(struct heap *heap);

/* A copy of its live blocks, inherited ones too, by address. The caller frees the items. */
block_list heap_blocks(struct heap *heap);

void heap_mark_lost(struct heap *heap, target_addr address);

/* Writes the sites that have changed. */
void heap_checkpoint(struct heap *heap);

/* Writes them and the blocks that survive, and frees the heap. */
void heap_finish(struct heap *heap);
