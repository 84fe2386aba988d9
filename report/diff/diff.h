/* What changed between two profiles. Functions are matched by name, so a rebuild does not matter.
 */
#pragma once

#include "report/formats/format.h"

struct diff;

/* Both profiles and the filter must outlive it. Fails if their kinds of time differ. */
MUST_CHECK struct error *diff_new(const struct profile *base, const struct profile *now,
                                  const struct profile_filter *filter, struct diff **out);

/* Accepts NULL. */
void diff_free(struct diff *diff);

/* The functions, and then the heaps if both have one. */
MUST_CHECK struct error *diff_print(const struct diff *diff, const struct view *view,
                                    bool only_heap, FILE *out);
