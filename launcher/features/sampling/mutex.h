/* Recognizes a wait for one of glibc's pthread mutexes, and reads who holds it. */
#pragma once

#include "launcher/modules/code_map.h"
#include "symbols/unwind.h"

/* What has been looked up in symbol tables. A zeroed one is empty. */
struct mutex_finder {
    struct module_answer *answers;
};

/* Whether a thread with this stack, blocked in a futex call with these arguments, waits for a
 * mutex. The first argument is then the mutex's address. */
bool mutex_is_awaited(struct mutex_finder *finder, const struct code_map *code,
                      const unwind_frames *frames, const uint64_t *arguments);

/* The global that holds the mutex, and how far into it the mutex lies. NULL if there is none. The
 * result lives as long as the finder. */
const char *mutex_symbol(struct mutex_finder *finder, const struct code_map *code,
                         target_addr mutex, uint64_t *offset);

/* The holder's id in its own pid namespace, or 0 if that is not certain. */
tid_t mutex_holder(const struct space *space, target_addr mutex);

void mutex_finder_free(struct mutex_finder *finder);
