/* With -DLIBRARY, a malloc that an IFUNC resolver chooses. With -DHIDDEN too, the resolver reads
 * its choice from a variable, and with -DFREE_ELSEWHERE there is no free. Otherwise a program that
 * allocates 1000 blocks of 48 bytes. */
#include <stdlib.h>

#ifdef LIBRARY
typedef void *allocator(size_t size);

static _Alignas(16) char pool[1 << 20];
static size_t used;
static void *volatile last_freed;
static volatile int prefers_wide = 1;

static void *narrow(size_t size)
{
    used += size;
    return pool + used - size;
}

void *wide(size_t size)
{
    used += 2 * size;
    return pool + used - 2 * size;
}

/* The resolver takes its address too, but it is no allocator. */
static void *prepare(size_t size)
{
    return pool + size;
}

static allocator *volatile hidden = narrow;

__attribute__((noipa)) static void call(allocator *function)
{
    function(1);
}

__attribute__((used)) static allocator *choose(void)
{
    call(prepare);
#ifdef HIDDEN
    return hidden;
#else
    allocator *choice = narrow;
    if (prefers_wide)
        choice = wide;
    return choice;
#endif
}

void *malloc(size_t size) __attribute__((ifunc("choose")));

#ifndef FREE_ELSEWHERE
void free(void *ptr)
{
    last_freed = ptr;
}
#endif
#else
static void *volatile kept;

int main(void)
{
    for (int i = 0; i < 1000; i++)
        kept = malloc(48);
    return 0;
}
#endif
