// Pools for --allocator, with comments as in own_apis.c. With an argument, it fills a pool that
// takes its memory where no probe sees it.
#include <cstring>

#include "heap/keep.h"

#define OPAQUE extern "C" __attribute__((noipa))

struct Arena {
    char *next, *end;
    __attribute__((noipa)) void *take(size_t size);
};

/* POOLS: refill heap 3 3000000 3 3000000 */
OPAQUE void refill(Arena *arena)
{
    arena->next = static_cast<char *>(keep(malloc(1000000)));
    arena->end = arena->next + 1000000;
}

void *Arena::take(size_t size)
{
    if (size > size_t(end - next)) {
        refill(this);
        return keep(take(size));
    }
    next += size;
    return next - size;
}

/* The first slot of a slab has the slab's own address.
 * POOLS: slab_alloc Arena::take 10 10000 10 10000 */
OPAQUE void *slab_alloc(Arena *arena, int, int, int, size_t size)
{
    static Arena slab;
    if (slab.next == slab.end) {
        slab.next = static_cast<char *>(arena->take(1000));
        slab.end = slab.next + 1000;
    }
    slab.next += size;
    return slab.next - size;
}

OPAQUE void slab_free(int, int, int, void *)
{
}

OPAQUE void *pool_resize(void *block, size_t size)
{
    return realloc(block, size);
}

/* POOLS: bumps Arena::take 2500 2500000 2500 2500000 */
OPAQUE void bumps(Arena *arena)
{
    for (int i = 0; i < 2500; i++)
        keep(arena->take(1000));
}

/* POOLS: slots slab_alloc 100 10000 50 5000 */
OPAQUE void slots(Arena *arena)
{
    for (int i = 0; i < 100; i++) {
        void *slot = slab_alloc(arena, 0, 0, 0, 100);
        if (i % 2 == 0)
            slab_free(0, 0, 0, slot);
    }
}

/* POOLS: grows heap 3 1110 1 1000
 * POOLS: grows pool_resize 3 1110 1 1000 */
OPAQUE void grows()
{
    void *block = nullptr;
    for (size_t size = 10; size <= 1000; size *= 10)
        block = keep(pool_resize(block, size));
    CHECK(!pool_resize(block, size_t(1) << 62));
}

OPAQUE void *hidden_take(size_t size)
{
    return memset(sbrk(intptr_t(size)), 1, size);
}

int main(int argc, char **)
{
    Arena arena = {};
    for (int i = 0; argc > 1 && i < 100; i++)
        hidden_take(100000);
    if (argc > 1)
        return 0;
    bumps(&arena);
    slots(&arena);
    grows();
}
