#include "base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/kernel.h"

#define HUGE_PAGE_BYTES (2 << 20)

static void (*on_exhaustion)(void) = abort;

void memory_on_exhaustion(void (*handler)(void))
{
    on_exhaustion = handler;
}

void memory_report_exhaustion(void)
{
    on_exhaustion();
}

void *memory_alloc(size_t count, size_t size)
{
    void *block;
    while (!(block = calloc(count ? count : 1, size)))
        on_exhaustion();
    return block;
}

void memory_map_large_blocks(void)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, HUGE_PAGE_BYTES);
    /* glibc keeps this at twice the other, but only until either is set. */
    mallopt(M_TRIM_THRESHOLD, 2 * HUGE_PAGE_BYTES);
#endif
}

void memory_expect_use(void *block, size_t size)
{
    if (size >= HUGE_PAGE_BYTES)
        madvise((char *)block - (uintptr_t)block % page_bytes(), size, MADV_HUGEPAGE);
}

void memory_prefault(void *block, size_t size)
{
    memory_expect_use(block, size);
    for (size_t at = 0; at < size; at += page_bytes())
        ((volatile char *)block)[at] = 0;
}

void *memory_resize(void *block, size_t count, size_t size)
{
    void *resized;
    while (!(resized = reallocarray(block, count ? count : 1, size)))
        on_exhaustion();
    return resized;
}

char *memory_string(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(memory_alloc(size, 1), text, size);
}

char *memory_vformat(const char *format, va_list args)
{
    for (;;) {
        char *text;
        va_list copy;
        va_copy(copy, args);
        int length = vasprintf(&text, format, copy);
        va_end(copy);
        if (length >= 0)
            return text;
        on_exhaustion();
    }
}

char *memory_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = memory_vformat(format, args);
    va_end(args);
    return text;
}
