/* The functions that mimalloc, jemalloc, tcmalloc or oneTBB has beside the standard ones. A comment
 * before a function gives its kind, and its allocations, bytes, live objects and live bytes. */
#include "heap/keep.h"

#define TIMES(count) for (size_t i = opaque(count); i--;)

#if defined MIMALLOC
#include <mimalloc.h>

/* MIMALLOC: plain heap 800 30800 100 1000 */
SITE static void plain(void)
{
    TIMES(100)
    {
        keep(mi_malloc(10));
        mi_free(keep(mi_zalloc(20)));
        mi_free(keep(mi_calloc(3, 10)));
        mi_free_size(keep(mi_malloc_small(40)), 40);
        mi_free(keep(mi_mallocn(5, 10)));
        mi_free_aligned(keep(mi_malloc_aligned(60, 256)), 256);
        mi_free(keep(mi_calloc_aligned_at(7, 10, 64, 8)));
        void *block;
        CHECK(mi_posix_memalign(&block, 512, 28) == 0 && mi_malloc_size(block) >= 28);
        mi_cfree(block);
    }
}

/* MIMALLOC: resized heap 500 9099000 100 8000000 */
SITE static void resized(void)
{
    TIMES(100)
    {
        void *block = keep(mi_realloc(NULL, 90));
        block = keep(mi_rezalloc(block, 900));
        block = keep(mi_realloc_aligned(block, 4000, 128));
        block = keep(mi_recalloc(block, 6, 1000));
        CHECK(!mi_expand(block, 1 << 20));
        keep(mi_reallocn(block, 8, 10000));
    }
}

/* MIMALLOC: in_heap heap 800 96000 200 22000 */
SITE static void in_heap(mi_heap_t *heap)
{
    TIMES(100)
    {
        keep(mi_heap_malloc(heap, 20));
        void *block = keep(mi_heap_calloc(heap, 4, 40));
        block = keep(mi_heap_realloc(heap, block, 100));
        keep(mi_heap_recalloc(heap, block, 2, 100));
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        keep(mi_strdup(argv[1]));
    plain();
    resized();
    mi_heap_t *destroyed = mi_heap_new(), *deleted = mi_heap_new();
    in_heap(destroyed);
    in_heap(deleted);
    mi_heap_delete(deleted);
    mi_heap_destroy(destroyed);
}

#elif defined JEMALLOC
#include <jemalloc/jemalloc.h>

/* JEMALLOC: plain heap 500 544000 100 10000 */
SITE static void plain(void)
{
    TIMES(100)
    {
        void *block = keep(mallocx(97, MALLOCX_ZERO));
        CHECK(xallocx(block, 100, 0, 0) >= 100 && xallocx(block, 9000, 0, 0) < 9000);
        dallocx(keep(rallocx(keep(mallocx(43, MALLOCX_ALIGN(64))), 5000, 0)), 0);
        sdallocx(keep(mallocx(200, 0)), 200, 0);
    }
}

int main(void)
{
    plain();
}

#elif defined TCMALLOC
#include <gperftools/tcmalloc.h>

void *tc_new(size_t size);
void *tc_newarray(size_t size);
void tc_delete_sized(void *block, size_t size);

/* TCMALLOC: plain heap 500 15000 100 5000 */
SITE static void plain(void)
{
    TIMES(100)
    {
        tc_cfree(keep(tc_malloc_skip_new_handler(10)));
        tc_free_sized(keep(tc_realloc(keep(tc_calloc(2, 10)), 30)), 30);
        tc_delete_sized(keep(tc_new(40)), 40);
        keep(tc_newarray(50));
    }
}

int main(void)
{
    plain();
}

#elif defined TBB
#include <oneapi/tbb/scalable_allocator.h>

/* TBB: plain heap 600 21000 100 6000 */
SITE static void plain(void)
{
    TIMES(100)
    {
        scalable_free(keep(scalable_realloc(keep(scalable_calloc(2, 5)), 20)));
        scalable_free(keep(scalable_malloc(30)));
        void *block = keep(scalable_aligned_malloc(40, 256));
        scalable_aligned_free(keep(scalable_aligned_realloc(block, 50, 512)));
        CHECK(scalable_posix_memalign(&block, 64, 60) == 0);
    }
}

int main(void)
{
    plain();
}
#endif
