/* An allocator whose functions give no result themselves. FRONT has the standard names, and leaves
 * the work to BACK by tail calls, by pointers and through a helper. Each may be a library. */
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "heap/keep.h"

void *back_take(size_t size, size_t alignment);
void *back_take_by_pointer(size_t size, size_t alignment);
void *back_resize(void *block, size_t size);
int back_take_into(void **block, size_t alignment, size_t size);

#ifdef BACK
static char arena[64 << 20];
static size_t used;

SITE void *back_take(size_t size, size_t alignment)
{
    if (size > sizeof arena / 2)
        return NULL;
    used += sizeof size;
    used += -(uintptr_t)(arena + used) & (alignment < 16 ? 15 : alignment - 1);
    char *block = arena + used;
    used += size;
    return (char *)memcpy(block - sizeof size, &size, sizeof size) + sizeof size;
}

SITE static void *take_small(size_t size, size_t alignment)
{
    return keep(back_take(size, alignment));
}

SITE static void *take_large(size_t size, size_t alignment)
{
    return back_take(size, alignment < 64 ? 64 : alignment);
}

SITE void *back_take_by_pointer(size_t size, size_t alignment)
{
    static void *(*volatile ways[])(size_t, size_t) = {take_small, take_large};
    return ways[size > 1000](size, alignment);
}

SITE void *back_resize(void *block, size_t size)
{
    void *moved = back_take(size, 1);
    if (!moved || !block)
        return moved;
    size_t old_size = ((size_t *)block)[-1];
    return memcpy(moved, block, old_size < size ? old_size : size);
}

SITE int back_take_into(void **block, size_t alignment, size_t size)
{
    if (alignment & (alignment - 1))
        return EINVAL;
    void *taken = back_take(size, alignment);
    if (taken)
        *block = taken;
    return taken ? 0 : ENOMEM;
}
#endif

#ifdef FRONT
static size_t product(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

SITE void *malloc(size_t size)
{
    return back_take_by_pointer(size, 1);
}

SITE void *calloc(size_t count, size_t size)
{
    void *block = back_take(product(count, size), 1);
    return block ? memset(block, 0, count * size) : NULL;
}

SITE void *realloc(void *block, size_t size)
{
    return back_resize(block, size);
}

#undef reallocarray /* other_libc.h may have defined it. */
SITE void *reallocarray(void *block, size_t count, size_t size)
{
    return back_resize(block, product(count, size));
}

SITE int posix_memalign(void **block, size_t alignment, size_t size)
{
    return (int)opaque((size_t)back_take_into(block, alignment, size));
}

SITE static void *take_aligned(size_t alignment, size_t size)
{
    return keep(back_take(size, alignment));
}

static void *(*aligned_way)(size_t, size_t);

__attribute__((constructor)) static void choose_way(void)
{
    aligned_way = opaque(1) ? take_aligned : NULL;
}

SITE void *aligned_alloc(size_t alignment, size_t size)
{
    return aligned_way(alignment, size);
}

SITE void *memalign(size_t alignment, size_t size)
{
    return back_take_by_pointer(size, alignment);
}

SITE void *valloc(size_t size)
{
    return memalign(4096, size);
}

SITE void free(void *block)
{
    static void *volatile last;
    last = block;
    keep(last);
}
#endif
