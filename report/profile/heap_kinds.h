/* Allocations that are not the heap's: the program's own mappings, and the blocks of each function
 * that --allocator names. Each kind has its own sites and totals. */
#pragma once

#include "report/profile/merge.h"

/* Those of one recording, while it is read. A zeroed one is empty. */
struct kind_records {
    ARRAY(struct kind_record) items;
    struct index_map known;
};

/* `record` has the profile's process and frame. What was allocated `before_window` is left out. */
void heap_kinds_read(struct kind_records *records, struct merge *merge,
                     const struct heap_site_record *record, bool before_window);

/* Adds them to the profile. */
void heap_kinds_merge(struct kind_records *records, struct merge *merge);

void heap_kinds_free(struct kind_records *records);

/* Drops the sites whose frame is not marked. */
void heap_kinds_keep(struct profile *profile, const bool *marked_frames);
