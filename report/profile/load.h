/* Adds one recording to a profile: checks its records, and turns its numbers into the profile's. */
#pragma once

#include "report/profile/merge.h"
#include "report/recording/reader.h"

/* A cut or damaged recording is added as far as it is whole, and marked as partial. */
MUST_CHECK struct error *load_recording(struct merge *merge, struct recording_reader *reader,
                                        const char *path, const struct profile_filter *filter);
