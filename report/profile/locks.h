/* The mutexes that threads waited for under --wall, and what their holders were doing. */
#pragma once

#include "report/profile/profile.h"

/* The time that threads waited for one lock while one thread held it in one function. */
struct lock_holding {
    const struct lock_wait_record *lock; /* Any of the lock's records. */
    uint32_t process;
    uint32_t lock_number; /* The same for all holdings of a lock. */
    uint64_t lock_ns;     /* Their sum. */
    uint32_t holder;      /* A thread, or NO_INDEX if it is unknown. */
    uint32_t function;    /* As by waiting_program_function, or NO_INDEX if it is unknown. */
    uint64_t ns;
};

typedef ARRAY(struct lock_holding) lock_holding_list;

/* Lock by lock, the longest waits first. The caller frees the list. */
lock_holding_list locks_holdings(const struct profile *profile);

/* "name", or "name+0x28" inside a larger global. Allocated, or NULL if the lock is no global. */
char *locks_name(const struct lock_wait_record *lock);
