/* Decides whether a recording holds every call that its run was meant to count. */
#pragma once

#include "report/profile/merge.h"

/* What only the loading of a recording can see. */
struct completeness_evidence {
    text_list losses;  /* The notes that tell of calls that were not counted. */
    bool writer_marks; /* Its launcher wrote such a note for every loss. Release 0.1.0 did not. */
    bool main_counted; /* The first thread's call of main is among the counts. */
    bool has_children; /* It has more than one pid. */
};

/* Whether a note of release 0.1.0 tells of calls that were not counted. */
bool completeness_note_tells_of_loss(const char *text);

/* Sets the recording's `counts`, and adds to the profile's reasons those that no note gives. */
void completeness_judge(struct merge *merge, struct profile_recording *recording,
                        const struct completeness_evidence *evidence);
