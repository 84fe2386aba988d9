/* The functions that hand out and take back heap blocks, known by their names. */
#pragma once

#include "arch/planner.h"
#include "symbols/image.h"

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

/* The address in the watch of an allocator whose code could not be found. It is never planted. */
#define ALLOCATOR_NOT_FOUND 0

typedef ARRAY(struct watch) watch_array;

/* Adds a watch, with the id `first_id` plus its role, for each one that the image defines. With
 * `exported_only`, its other symbol tables are not read. */
void allocators_watch(struct image *image, bool exported_only, uint32_t first_id,
                      watch_array *watches);
