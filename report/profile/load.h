/* Adds one recording to a profile: checks its records, and turns its numbers into the profile's. */
#pragma once

#include "report/profile/merge.h"
#include "report/recording/reader.h"

struct load;

/* Opens the recording with `reader`, which the load then uses, and reads what is there. `*out` must
 * be freed even on failure. */
MUST_CHECK struct error *load_begin(struct merge *merge, struct recording_reader *reader,
                                    const char *path, const struct profile_filter *filter,
                                    struct load **out);

/* Whether it lacks its end and is not damaged, so that more may be written. */
bool load_may_grow(const struct load *load);

/* Reads the chunks that have been written since, and says whether there were any. */
MUST_CHECK struct error *load_read_more(struct load *load, bool *grew);

/* Adds the figures to `merge`. That is the load's own, or a copy if the load is to go on. A cut or
 * damaged recording is added as far as it is whole, and marked as partial. */
MUST_CHECK struct error *load_finish(struct load *load, struct merge *merge);

/* Accepts NULL. */
void load_free(struct load *load);
