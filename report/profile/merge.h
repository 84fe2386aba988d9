/* Builds the tables of a profile, so that what is the same in two processes or two recordings
 * becomes one entry. Every index here is the profile's. */
#pragma once

#include "base/index_map.h"
#include "report/profile/profile.h"

#define NOTE_DIFFERENT_OPTIONS                                                                     \
    "The recordings were made with different options, so each figure covers only those that "      \
    "measured it."

struct line_run {
    uint32_t first, count;
};

/* What late_names.c knows of a module. */
struct late_module {
    struct image *image; /* Or NULL. */
    bool looked_for, gave_names;
};

typedef ARRAY(struct late_module) late_module_list;

struct merge {
    struct profile *profile;
    struct index_map modules, functions, arcs, locations, frames, samples, heap_sites;
    struct index_map notes, reasons, kinds;
    struct index_map positions; /* Into `line_runs`. */
    ARRAY(struct line_run) line_runs;
    struct index_map texts; /* Into `kept_texts`. */
    ARRAY(const char *) kept_texts;
    late_module_list late_modules;
    /* What some recording lacks. Owned by heap_load.c. */
    bool lacks_heap_slices, lacks_heap_end, lacks_heap_search;
};

/* A merge that goes on from `merge` with a copy of its profile, and leaves that as it is. `merge`
 * must not change until the copy is finished. The two share `late_modules`. */
struct merge merge_copy(const struct merge *merge);

/* A copy that lives as long as the profile. Passes NULL through. */
const char *merge_text(struct merge *merge, const char *text);

uint32_t merge_module(struct merge *merge, const struct module_record *record);
uint32_t merge_function(struct merge *merge, const struct function_record *record);
uint32_t merge_arc(struct merge *merge, const struct arc_record *record);
uint32_t merge_frame(struct merge *merge, const struct frame_record *record);
void merge_line(struct merge *merge, const struct line_record *record);
void merge_sample(struct merge *merge, const struct sample_record *record);
void merge_note(struct merge *merge, const char *text);

/* Adds a sentence on why the counts are incomplete. */
void merge_reason(struct merge *merge, const char *text);

/* The levels that have been added for its address. */
struct line_run merge_lines_of(const struct merge *merge, const struct profile_location *location);

/* Drops the levels of a position that a recording left unfinished. */
void merge_end_lines(struct merge *merge);

/* Gives each location its lines, and frees all but the profile. */
void merge_finish(struct merge *merge);
