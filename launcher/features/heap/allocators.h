/* The functions that hand out and take back heap blocks, known by their names. */
#pragma once

#include "launcher/modules/module.h"

/* How a function's arguments read. */
enum allocator_role {
    ALLOCATOR_MALLOC,         /* (size) */
    ALLOCATOR_CALLOC,         /* (count, size) */
    ALLOCATOR_MEMALIGN,       /* (alignment, size) */
    ALLOCATOR_POSIX_MEMALIGN, /* (&block, alignment, size) */
    ALLOCATOR_REALLOC,        /* (block, size) */
    ALLOCATOR_REALLOCARRAY,   /* (block, count, size) */
    ALLOCATOR_FREE,           /* (block) */
    /* A part of an allocator that it jumps to through the PLT, and that returns for it. */
    ALLOCATOR_SLOW_PATH,
    ALLOCATOR_ROLE_COUNT
};

/* Adds a watch, with the id `first_id` plus its role, for each one that the image defines. With
 * `exported_only`, its other symbol tables are not read. */
void allocators_watch(struct image *image, bool exported_only, uint32_t first_id,
                      watch_array *watches);

/* These three are for a planned module that got its watches with the same `first_id`. */

/* Tells the user of its allocators that have no probe. */
void allocators_note_missing(const struct module *module, uint32_t first_id,
                             struct recording_writer *writer);

/* Whether it has a malloc or its like with probes, so that its blocks can be followed. */
bool allocators_are_probed(const struct module *module, uint32_t first_id);

/* Whether `address` is inside one of its allocators that have probes. */
bool allocators_hold(const struct module *module, uint32_t first_id, link_addr address);
