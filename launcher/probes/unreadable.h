/* Libraries that get no probes because the launcher cannot read them. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* Marks the counts as incomplete if the space may have such a library that is in scope. To be
 * called when the loader has changed the libraries, after code_map_refresh. `tid` is any live
 * thread in it. */
void unreadable_mark_libraries(const struct probed_space *space, tid_t tid);
