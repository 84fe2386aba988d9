/* The life of a heap is cut into slices, which are the steps of its timeline and the edges of
 * --from and --to. They are short at first and grow with the run, so that any run has some hundreds
 * of them, plus one for each second. A time in which nothing is allocated or freed is in none. */
#pragma once

#include "launcher/features/heap/live_set.h"
#include "launcher/replay/table.h"
#include "report/recording/writer.h"

/* A zeroed one is ready for use. */
struct slices {
    uint32_t number; /* Of the present one. */
    uint32_t first;  /* A fork child's numbers begin after those of its parent. */
    bool has_begun;  /* `span` is the present one's, and not the last one's. */
    struct time_span span;
    uint64_t written_ns;           /* The latest end of a span that was handed out. */
    ARRAY(struct time_span) ended; /* From `first` on. */
};

/* Whether the present one should end before events from `next`. */
bool slices_is_due(const struct slices *slices, struct time_span next, size_t changed_sites);

/* The present one has events from `span`. */
void slices_cover(struct slices *slices, struct time_span span);

/* These return a span to record, which ends later than the one before: that of the present slice up
 * to `ns`, and that of all of it. */
struct time_span slices_part_until(struct slices *slices, uint64_t ns);
struct time_span slices_end(struct slices *slices);

/* Sums the blocks that are left at the end by slice and site. A zeroed one is empty. */
struct survivor_tally {
    struct table rows_by_key;
    ARRAY(struct survivor_row) rows;
};

void survivor_tally_add(struct survivor_tally *tally, const struct block *block, uint32_t frame);

/* Writes a record like `model` for each slice that has survivors, and frees the tally. */
void survivor_tally_finish(struct survivor_tally *tally, const struct slices *slices,
                           struct recording_writer *writer, struct heap_slice_record model);
