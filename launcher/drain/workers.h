/* Threads to which the main thread lends rings that it cannot read fast enough by itself. A ring
 * and its shadow stack belong to one thread at a time. Only the main thread calls these functions.
 */
#pragma once

#include <stdatomic.h>

#include "report/recording/compression.h"

enum loan_stage {
    LOAN_OFFERED,
    LOAN_TAKEN,
    LOAN_FINISHED,
};

/* One ring's dealings with the workers. A zeroed one is not lent. */
struct loan {
    bool is_lent;            /* Only the main thread uses this. */
    atomic_bool is_recalled; /* The worker is to finish as soon as it can. */

    /* Under the workers' own mutex. */
    enum loan_stage stage;
    struct loan *prev, *next;
};

struct workers;

/* What a worker does with a loan. It does not hold the state lock, and `compressor` is its own. */
typedef void loan_work(struct loan *loan, struct compressor *compressor);

/* No thread is started until a loan finds none idle, and no more than `limit` ever. */
struct workers *workers_create(unsigned limit, loan_work *work);

void workers_start_all(struct workers *workers);
bool workers_are_allowed(const struct workers *workers);

/* Nothing may be lent. */
void workers_free(struct workers *workers);

/* False if there is no worker, and none can be started. */
bool workers_lend(struct workers *workers, struct loan *loan);

/* Ends and returns a loan that a worker has finished with, or returns NULL. */
struct loan *workers_take_finished(struct workers *workers);

/* Ends the loan, whatever has been done. The caller's state lock is given up while it waits. */
void workers_recall(struct workers *workers, struct loan *loan);

size_t workers_loan_count(const struct workers *workers);

/* How many have something to do, as far as the main thread has heard. */
size_t workers_busy_count(const struct workers *workers);
