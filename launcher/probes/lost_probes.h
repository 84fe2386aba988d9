/* Notices probes that the program has removed: by writing over them, by mapping its file afresh, or
 * by dropping the pages with madvise. The calls that followed were not counted. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* Marks the counts as incomplete if a patch in the thread's space is no longer there. */
void lost_probes_check(const struct probed_thread *any);

/* The same at a thread's exit stop, if its address space ends with it. */
void lost_probes_check_at_exit(struct probed_thread *thread);
