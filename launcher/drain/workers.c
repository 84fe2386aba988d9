#include "launcher/drain/workers.h"

#include <pthread.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/hash.h"
#include "launcher/host/state_lock.h"

struct workers {
    loan_work *work;

    /* Only the main thread uses these. */
    ARRAY(pthread_t) threads;
    size_t limit, loan_count;

    pthread_mutex_t mutex; /* For the rest. No other lock is taken while it is held. */
    pthread_cond_t has_offer, has_finished;
    struct loan *offered, *finished;
    size_t unfinished_count;
    bool is_ending;
};

struct workers *workers_create(unsigned limit, loan_work *work)
{
    struct workers *workers = NEW(struct workers);
    *workers = (struct workers){.work = work,
                                .limit = limit,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .has_offer = PTHREAD_COND_INITIALIZER,
                                .has_finished = PTHREAD_COND_INITIALIZER};
    return workers;
}

void workers_free(struct workers *workers)
{
    pthread_mutex_lock(&workers->mutex);
    workers->is_ending = true;
    pthread_cond_broadcast(&workers->has_offer);
    pthread_mutex_unlock(&workers->mutex);
    array_each(thread, &workers->threads)
        pthread_join(*thread, NULL);
    array_free(&workers->threads);
    free(workers);
}

static void *serve(void *argument)
{
    struct workers *workers = argument;
    pthread_setname_np(pthread_self(), "ring-reader");
    struct compressor *compressor = compressor_create();
    pthread_mutex_lock(&workers->mutex);
    while (!workers->is_ending) {
        struct loan *loan = workers->offered;
        if (!loan) {
            pthread_cond_wait(&workers->has_offer, &workers->mutex);
            continue;
        }
        DL_DELETE(workers->offered, loan);
        loan->stage = LOAN_TAKEN;
        pthread_mutex_unlock(&workers->mutex);
        workers->work(loan, compressor);
        pthread_mutex_lock(&workers->mutex);
        loan->stage = LOAN_FINISHED;
        DL_APPEND(workers->finished, loan);
        workers->unfinished_count--;
        pthread_cond_signal(&workers->has_finished);
    }
    pthread_mutex_unlock(&workers->mutex);
    compressor_free(compressor);
    return NULL;
}

/* It inherits the main thread's mask, so the signals that the loop waits for stay blocked. */
static void start_worker(struct workers *workers)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, workers) == 0)
        array_push(&workers->threads, thread);
    else
        workers->limit = workers->threads.count;
}

void workers_start_all(struct workers *workers)
{
    while (workers->threads.count < workers->limit)
        start_worker(workers);
}

bool workers_are_allowed(const struct workers *workers)
{
    return workers->limit > 0;
}

bool workers_lend(struct workers *workers, struct loan *loan)
{
    if (!workers->threads.count && workers->limit)
        start_worker(workers);
    if (!workers->threads.count)
        return false;
    loan->is_lent = true;
    loan->is_recalled = false;
    workers->loan_count++;

    pthread_mutex_lock(&workers->mutex);
    loan->stage = LOAN_OFFERED;
    DL_APPEND(workers->offered, loan);
    bool finds_none_idle = ++workers->unfinished_count > workers->threads.count;
    pthread_mutex_unlock(&workers->mutex);
    pthread_cond_signal(&workers->has_offer);
    if (finds_none_idle && workers->threads.count < workers->limit)
        start_worker(workers);
    return true;
}

/* With the mutex held, for a loan that no worker has in hand. */
static void end_loan(struct workers *workers, struct loan *loan)
{
    struct loan **list = loan->stage == LOAN_OFFERED ? &workers->offered : &workers->finished;
    DL_DELETE(*list, loan);
    workers->unfinished_count -= loan->stage == LOAN_OFFERED;
    workers->loan_count--;
    loan->is_lent = false;
}

struct loan *workers_take_finished(struct workers *workers)
{
    if (!workers->loan_count)
        return NULL;
    pthread_mutex_lock(&workers->mutex);
    struct loan *loan = workers->finished;
    if (loan)
        end_loan(workers, loan);
    pthread_mutex_unlock(&workers->mutex);
    return loan;
}

void workers_recall(struct workers *workers, struct loan *loan)
{
    loan->is_recalled = true;
    state_unlock();
    pthread_mutex_lock(&workers->mutex);
    while (loan->stage == LOAN_TAKEN)
        pthread_cond_wait(&workers->has_finished, &workers->mutex);
    end_loan(workers, loan);
    pthread_mutex_unlock(&workers->mutex);
    state_lock();
}

size_t workers_loan_count(const struct workers *workers)
{
    return workers->loan_count;
}

size_t workers_busy_count(const struct workers *workers)
{
    return MIN(workers->loan_count, workers->threads.count);
}
