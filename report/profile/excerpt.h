/* An excerpt is a profile of less than the whole run: a window of time, chosen with --from and
 * --to, or what happened inside the functions that --inside names. The recording that is being
 * loaded is the profile's last. */
#pragma once

#include "report/profile/merge.h"

/* Readies an empty profile. */
void excerpt_begin(struct profile *profile, const struct profile_filter *filter);

/* Once a recording's tables are loaded: sets `chosen` in the functions. Fails if the recording
 * cannot serve the filter. */
MUST_CHECK struct error *excerpt_prepare(struct merge *merge, const struct profile_filter *filter);

/* Whether its events and timed samples hold all of the window. If not, a window's figures come from
 * the sums of the checkpoints that it touches. */
bool excerpt_is_in_order(const struct profile *profile);

/* Whether the window touches the checkpoint whose sums cover `span`. */
bool excerpt_takes_checkpoint(struct profile *profile, struct time_span span);

/* Adds the timed samples of the window. */
MUST_CHECK struct error *excerpt_add_samples(struct merge *merge);

/* Once all recordings are loaded: drops the stacks that pass through no chosen function, and notes
 * what the profile covers. */
MUST_CHECK struct error *excerpt_finish(struct merge *merge, const struct profile_filter *filter);

/* False if the window's edges are only bounds. The profile's `reach` then says how far they may be
 * off. */
bool excerpt_window_is_exact(const struct profile *profile);
