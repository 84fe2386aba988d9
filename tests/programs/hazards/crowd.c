/* crowd COUNT: that many threads are alive at once. Each makes a call before all have started, and
 * another after. */
#include "hazard.h"

#define STACK_SIZE ((size_t)64 << 10)

static pthread_barrier_t all_started;

PROBED void *member(void *unused)
{
    leaf(0);
    pthread_barrier_wait(&all_started);
    leaf(0);
    STAY();
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    long count = atol(argv[1]);
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_attr_t small;
    CHECK(threads && pthread_attr_init(&small) == 0);
    CHECK(pthread_attr_setstacksize(&small, STACK_SIZE) == 0);
    CHECK(pthread_barrier_init(&all_started, NULL, (unsigned)count) == 0);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &small, member, NULL) == 0);
    for (long i = 0; i < count; i++)
        join(threads[i]);
    free(threads);
    expect("member", "leaf", 2 * count);
    return 0;
}
