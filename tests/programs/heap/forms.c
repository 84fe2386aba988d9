/* Every form of C allocator. A comment after a call gives what its line must be charged with:
 * allocations, bytes, live objects, live bytes. With an argument, it waits for a line before and
 * after. */
#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "heap/keep.h"

#define TOO_MUCH opaque(SIZE_MAX / 2)

SITE static void plain(void)
{
    for (int i = 0; i < 1000; i++)
        free(keep(malloc(24))); /* = 1000 24000 0 0 */
    for (int i = 0; i < 300; i++)
        keep(malloc(1001));        /* = 300 300300 300 300300 */
    keep(malloc(3 << 20));         /* = 1 3145728 1 3145728 */
    free(keep(malloc(opaque(0)))); /* = 1 0 0 0 */
    free(keep(NULL));
}

SITE static void cleared(void)
{
    for (size_t size = 1; size <= 1000; size++)
        free(keep(calloc(size, 3))); /* = 1000 1501500 0 0 */
    keep(calloc(7, 111));            /* = 1 777 1 777 */
    keep(calloc(1 << 10, 1 << 10));  /* = 1 1048576 1 1048576 */
}

SITE static void resized(void)
{
    void *block = NULL;
    for (size_t size = 100; size <= 100000; size *= 10)
        block = keep(realloc(keep(block), size)); /* = 4 111100 0 0 */
    keep(realloc(block, 50));                     /* = 1 50 1 50 */
    block = keep(reallocarray(keep(NULL), 5, 6)); /* = 1 30 0 0 */
    keep(reallocarray(block, 50, 60));            /* = 1 3000 1 3000 */
    block = keep(malloc(33));                     /* = 1 33 0 0 */
    free(keep(realloc(block, opaque(0))));        /* Some allocators return an empty block. */
}

SITE static void aligned(void)
{
    void *block;
    CHECK(posix_memalign(&block, 8, 41) == 0);    /* = 1 41 1 41 */
    CHECK(posix_memalign(&block, 4096, 43) == 0); /* = 1 43 1 43 */
    for (int i = 0; i < 500; i++) {
        CHECK(posix_memalign(&block, 64, 47) == 0); /* = 500 23500 0 0 */
        free(block);
    }
    keep(aligned_alloc(8, 56));     /* = 1 56 1 56 */
    keep(aligned_alloc(256, 512));  /* = 1 512 1 512 */
    free(keep(memalign(1024, 59))); /* = 1 59 0 0 */
    keep(valloc(61));               /* = 1 61 1 61 */
}

SITE static void failing(void)
{
    void *block = keep(malloc(67));                                        /* = 1 67 1 67 */
    void *freed = keep(malloc(71));                                        /* = 1 71 0 0 */
    CHECK(!keep(malloc(TOO_MUCH)));                                        /* = 0 0 0 0 */
    CHECK(!keep(calloc(TOO_MUCH, 4)));                                     /* = 0 0 0 0 */
    CHECK(!keep(realloc(keep(block), TOO_MUCH)));                          /* = 0 0 0 0 */
    CHECK(!keep(realloc(keep(freed), TOO_MUCH)));                          /* = 0 0 0 0 */
    CHECK(!keep(reallocarray(keep(block), opaque(1UL << 32), 1UL << 32))); /* = 0 0 0 0 */
    CHECK(posix_memalign(&block, opaque(3), 8) != 0);                      /* = 0 0 0 0 */
    CHECK(posix_memalign(&block, 64, TOO_MUCH) != 0);                      /* = 0 0 0 0 */
    free(freed);
}

int main(int argc, char **argv)
{
    (void)argv;
    void *freed = keep(malloc(5)), *grown = keep(malloc(6));
    if (argc > 1)
        await_step(0);
    free(freed);
    keep(realloc(grown, 7000)); /* = 1 7000 1 7000 */
    plain();
    cleared();
    resized();
    aligned();
    failing();
    if (argc > 1)
        await_step(1);
    return 0;
}
