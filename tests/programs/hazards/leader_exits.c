/* The first thread ends long before the others, which go on to make threads and a child. */
#include "hazard.h"

static pthread_t leader;

PROBED void *count(void *calls)
{
    for (long i = 0; i < (long)calls;)
        i = leaf(i);
    return NULL;
}

PROBED void *survivor(void *calls)
{
    join(leader);
    join(start_thread_at(count, calls));
    pid_t child = fork();
    count(calls);
    if (child == 0)
        _exit(1);
    CHECK(status_of(child) == 1);
    exit(4);
}

int main(void)
{
    long calls = scaled(300000);
    expect("count", "leaf", 3 * calls);
    expect("survivor", "count", 2);
    expect(VIA_LIBC(NOBODY), "count", 1);
    leader = pthread_self();
    start_thread_at(survivor, (void *)calls);
    pthread_exit(NULL);
}
