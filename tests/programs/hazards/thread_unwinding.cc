/* pthread_exit and cancellation unwind through probed frames, and run their destructors. */
#include "hazard.h"

static long destroyed;

PROBED void destroy()
{
    destroyed++;
}

struct guard {
    __attribute__((always_inline)) ~guard()
    {
        destroy();
    }
};

PROBED void leave(void *cancelled)
{
    guard inner;
    while (cancelled)
        pause();
    pthread_exit(&destroyed);
}

PROBED void *worker(void *cancelled)
{
    guard outer;
    leave(cancelled);
    return nullptr;
}

int main()
{
    long rounds = scaled(50);
    for (long i = 0; i < rounds; i++) {
        CHECK(join(start_thread_at(worker, nullptr)) == &destroyed);
        pthread_t thread = start_thread_at(worker, &destroyed);
        if (i % 2)
            usleep(500);
        CHECK(pthread_cancel(thread) == 0);
        CHECK(join(thread) == PTHREAD_CANCELED);
    }
    CHECK(destroyed == 4 * rounds);
    expect(VIA_LIBC(NOBODY), "worker", 2 * rounds);
    expect("worker", "leave", 2 * rounds);
    expect("leave", "destroy", 2 * rounds);
    expect("worker", "destroy", 2 * rounds);
}
