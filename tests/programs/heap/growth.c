/* growth [ENTRIES]: allocates in three phases, with a pause after each. */
#include "heap/keep.h"

#define PAUSE_US 120000

static void **volatile kept_blocks;

static void hold(void **block)
{
    *block = kept_blocks;
    kept_blocks = block;
}

SITE static void *xmalloc(size_t size)
{
    return keep(malloc(size));
}

SITE static void *pool_alloc(size_t size)
{
    return keep(xmalloc(size));
}

SITE static void warm_up(void)
{
    for (int i = 0; i < 100; i++)
        hold(xmalloc(1000));
}

SITE static void fill_cache(int entries)
{
    for (int i = 0; i < entries; i++)
        hold(pool_alloc(500));
}

SITE static void format_line(void)
{
    for (int i = 0; i < 3000; i++)
        free(keep(pool_alloc(64)));
}

SITE static void *borrow(void)
{
    return keep(malloc(70000));
}

SITE static void spike(void)
{
    free(keep(malloc(5000000)));
}

SITE static void *node_alloc(void)
{
    return keep(malloc(16));
}

static void pause_a_while(void)
{
    usleep(PAUSE_US);
}

int main(int argc, char **argv)
{
    warm_up();
    pause_a_while();
    void *borrowed = borrow();
    fill_cache(argc > 1 ? atoi(argv[1]) : 2000);
    format_line();
    pause_a_while();
    free(borrowed);
    spike();
    hold(node_alloc());
    pause_a_while();
    return 0;
}
