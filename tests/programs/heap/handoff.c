/* handoff COUNT: four threads allocate COUNT blocks in all, and swap each for one that another
 * thread made, which they free or resize. Prints the objects and bytes that stay live, and the
 * allocations made. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "heap/keep.h"

#define THREADS 4
#define SLOTS 1021

static size_t *_Atomic slots[SLOTS];
static atomic_long resizes;
static long rounds;

/* Few size classes, so that addresses are reused at once, and many sizes, so that a mix-up shows.
 */
SITE static size_t *make(size_t *old, unsigned random)
{
    size_t size = 8 + random % 64;
    size_t *block = old ? realloc(old, size) : malloc(size);
    *block = size;
    return block;
}

static void *swap_blocks(void *seed)
{
    unsigned long state = (unsigned long)seed;
    long resized = 0;
    for (long i = 0; i < rounds; i++) {
        state = state * 6364136223846793005UL + 1442695040888963407UL;
        size_t *block = make(NULL, state >> 58);
        if (state >> 32 & 7) {
            free(atomic_exchange(&slots[(state >> 36) % SLOTS], block));
            continue;
        }
        block = make(atomic_exchange(&slots[(state >> 36) % SLOTS], block), state >> 52);
        free(atomic_exchange(&slots[(state >> 40) % SLOTS], block));
        resized++;
    }
    resizes += resized;
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    rounds = atol(argv[1]) / THREADS;
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, swap_blocks, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    size_t objects = 0, bytes = 0;
    for (int i = 0; i < SLOTS; i++) {
        objects += slots[i] != NULL;
        bytes += slots[i] ? *slots[i] : 0;
    }
    printf("%zu %zu %ld\n", objects, bytes, rounds * THREADS + resizes);
    return 0;
}
