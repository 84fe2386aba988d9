/* Turns the heap records of one recording into the profile's sites and timeline. Without a window,
 * the figures are those of the site records. With one, they are summed from the slices that it
 * touches. Every record here has the profile's process and frames. */
#pragma once

#include "report/profile/merge.h"

struct heap_load {
    struct merge *merge;
    uint32_t first_process;
    ARRAY(struct loaded_site) sites;
    struct index_map site_index;
    ARRAY(struct loaded_heap) heaps; /* By process, from `first_process` on. */
    bool has_sites, has_slices;
};

/* Before the recording's first process is added. */
struct heap_load heap_load_start(struct merge *merge);

void heap_load_site(struct heap_load *load, const struct heap_site_record *record);
void heap_load_slice(struct heap_load *load, const struct heap_slice_record *record);
void heap_load_end(struct heap_load *load, const struct heap_end_record *record);

/* Adds the tables read so far to `merge`, which is the load's own or a copy of that. */
void heap_load_merge(const struct heap_load *loaded, struct merge *merge);

void heap_load_free(struct heap_load *load);

/* Once all recordings are loaded and their runs combined: decides which figures are known. */
void heap_load_judge(struct merge *merge);
