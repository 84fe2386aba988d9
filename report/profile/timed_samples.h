/* Reads samples with their times. A profile holds only their sums, so they are read from the file
 * when they are asked for. Threads and frames are the profile's. */
#pragma once

#include "report/profile/profile.h"
#include "report/recording/sample_lists.h"

/* The sample and its string last only for the call. */
typedef void sample_visitor(void *context, const struct timed_sample *sample);

/* Visits the samples of one recording's selected threads that fall in `span`. A thread that was
 * blocked or waited, for a core or for the launcher, is known to have done so throughout, so such a
 * sample is cut to the span. Any other counts whole, if the moment at which it was taken is in the
 * span. */
MUST_CHECK struct error *timed_samples_visit(const struct profile *profile,
                                             const struct profile_recording *recording,
                                             struct time_span span, sample_visitor *visit,
                                             void *context);

/* That rule for one sample, which it may cut. */
bool timed_sample_falls_in(struct timed_sample *sample, struct time_span span);

/* Cuts it to a span that it touches. The parts on the two sides of any cut add up to the whole. */
void timed_sample_cut(struct timed_sample *sample, struct time_span span);

/* Appends those of one thread, by time. None of them starts before the span. Their strings last as
 * long as the profile. */
MUST_CHECK struct error *timed_samples_read(const struct profile *profile, uint32_t thread,
                                            struct time_span span, timed_sample_list *samples);
