/* Allocation that never returns NULL. Everything here is released with free(). */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed. */
NEVER_NULL void *memory_alloc(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *block, size_t count, size_t size);
NEVER_NULL char *memory_string(const char *text);
NEVER_NULL __attribute__((format(printf, 1, 2))) char *memory_format(const char *format, ...);
NEVER_NULL __attribute__((format(printf, 1, 0))) char *memory_vformat(const char *format,
                                                                      va_list args);

/* Has each large block mapped by itself, so that freeing it gives its pages back. Left alone, glibc
 * moves blocks of up to 32 MiB to its heap once it has seen one freed. */
void memory_map_large_blocks(void);

/* For a block that is about to be filled: asks for huge pages, if it is large enough for any. */
void memory_expect_use(void *block, size_t size);

/* For a large zeroed block that is read before it is written: takes its pages now, which spares
 * each a second fault. */
void memory_prefault(void *block, size_t size);

#define NEW(type) ((type *)memory_alloc(1, sizeof(type)))

/* Sets what happens when memory runs out. The handler frees some, and the allocation is tried
 * again, or it ends the program. With none set, the program aborts. */
void memory_on_exhaustion(void (*handler)(void));

/* Calls that handler for another resource that has run out, which errno names. */
void memory_report_exhaustion(void);
