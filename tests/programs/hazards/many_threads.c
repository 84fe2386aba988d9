/* Thousands of short threads, then hundreds that are busy at once. */
#include "hazard.h"

enum {
    BATCH = 10,
    BUSY = 200
};

static pthread_barrier_t all_started;

PROBED void *brief(void *value)
{
    return (void *)leaf((long)value);
}

PROBED void *busy(void *calls)
{
    pthread_barrier_wait(&all_started);
    for (long i = 0; i < (long)calls;)
        i = leaf(i);
    return NULL;
}

int main(void)
{
    pthread_t threads[BUSY];
    long batches = scaled(200), calls = scaled(10000) / (getenv("HAZARD_SLOW") ? 10 : 1);
    for (long batch = 0; batch < batches; batch++) {
        for (long i = 0; i < BATCH; i++)
            threads[i] = start_thread_at(brief, (void *)i);
        for (long i = 0; i < BATCH; i++)
            CHECK((long)join(threads[i]) == i + 1);
    }
    pthread_barrier_init(&all_started, NULL, BUSY);
    for (int i = 0; i < BUSY; i++)
        threads[i] = start_thread_at(busy, (void *)calls);
    for (int i = 0; i < BUSY; i++)
        join(threads[i]);
    expect(VIA_LIBC(NOBODY), "brief", batches * BATCH);
    expect("brief", "leaf", batches * BATCH);
    expect(VIA_LIBC(NOBODY), "busy", BUSY);
    expect("busy", "leaf", BUSY * calls);
}
