/* Tells a thread's fetches which memory they may read (arch/fetch.h). */
#pragma once

#include "launcher/drain/thread_events.h"
#include "launcher/modules/module.h"

/* Adds watches that count each change of the mappings, if this module has the functions for those.
 */
void vouching_watch_changes(const struct module *module, watch_array *watches);

/* Answers the request of a fetch, whose thread is stopped. */
void vouching_answer(struct thread_events *events);
