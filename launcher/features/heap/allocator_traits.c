#include "launcher/features/heap/allocator_traits.h"

#include <sys/param.h>

#include "base/kernel.h"

#define WORD sizeof(uint64_t)

/* glibc's struct malloc_state has the fast bins, the top chunk, the last remainder, and then two
 * words for each bin. An empty bin points twice to where its own chunk header would be, and the
 * last bin is always empty. */
#define FAST_BINS 10
#define BINS 127
#define CHUNK_HEADER (2 * WORD)
#define CHUNK_FLAGS UINT64_C(7)

#define LARGE_BLOCK (UINT64_C(256) << 10)

static const char *const SIZE_QUERIES[] = {"malloc_usable_size",
                                           "nallocx",
                                           "sallocx",
                                           "je_malloc_usable_size",
                                           "je_nallocx",
                                           "je_sallocx",
                                           "tc_malloc_size",
                                           "tc_nallocx",
                                           "mi_usable_size",
                                           "mi_good_size",
                                           "_rjem_nallocx",
                                           "_rjem_sallocx",
                                           "_rjem_malloc_usable_size"};

/* A chunk is rounded up, and takes a rest that is too small to split off. One that was mapped by
 * itself has whole pages. */
static uint64_t glibc_slack(const struct block *block)
{
    bool may_be_mapped = page_offset(block->address) <= CHUNK_HEADER && block->size >= page_bytes();
    return may_be_mapped ? page_bytes() : 5 * WORD;
}

/* The usual allocators have at least four size classes for each doubling. Their large ones are
 * evenly spaced, and what lies past one may be the allocator's own lists of blocks. */
static uint64_t size_class_slack(const struct block *block)
{
    if (block->size < LARGE_BLOCK)
        return MAX(block->size / 4, 4 * WORD);
    uint64_t spacing = UINT64_C(1) << (61 - __builtin_clzll(block->size));
    return -block->size % spacing + page_bytes();
}

static bool is_top_chunk(const struct space *space, const struct range_set *allocator_memory,
                         target_addr chunk)
{
    uint64_t size;
    return range_set_holds(allocator_memory, chunk) &&
           space_read(space, chunk + WORD, &size, sizeof size) && size > CHUNK_FLAGS &&
           !page_offset(chunk + (size & ~CHUNK_FLAGS));
}

/* It has no exported name, so it is known by its last bin and its top chunk. */
static struct address_range find_arena_in(const struct space *space,
                                          const struct range_set *allocator_memory,
                                          target_addr start, size_t count)
{
    AUTO_FREE uint64_t *words = memory_alloc(count, WORD);
    if (!space_read(space, start, words, count * WORD))
        return (struct address_range){0};
    for (size_t end = count; end >= FAST_BINS + 2 + 2 * BINS; end--) {
        size_t last_bin = end - 2, top = end - (size_t)2 * BINS - 2;
        if (words[last_bin] == start + last_bin * WORD - CHUNK_HEADER &&
            words[last_bin + 1] == words[last_bin] &&
            is_top_chunk(space, allocator_memory, words[top]))
            return (struct address_range){start + (top - FAST_BINS) * WORD, start + end * WORD};
    }
    return (struct address_range){0};
}

/* A library's full symbol table may be a debug file's, which is slow to find. */
static bool defines(const struct module *module, const char *name)
{
    return (module->is_executable ? image_symbol : image_export)(module->image, name);
}

static struct address_range find_main_arena(const struct space *space,
                                            const struct mapping *mapping,
                                            const struct range_set *allocator_memory)
{
    struct address_range arena = {0};
    size_t count = 0;
    const struct image_segment *segments = defines(mapping->module, "__libc_malloc")
                                               ? image_segments(mapping->module->image, &count)
                                               : NULL;
    for (size_t i = 0; i < count && !arena.end; i++)
        if (segments[i].writable)
            arena = find_arena_in(space, allocator_memory,
                                  (segments[i].address + mapping->bias) & -WORD,
                                  segments[i].file_size / WORD);
    return arena;
}

/* A program that has such a function linked in needs no import to call it. */
static bool asks_for_sizes(const struct module *module)
{
    for (size_t i = 0; i < COUNT_OF(SIZE_QUERIES); i++)
        if (image_imports(module->image, SIZE_QUERIES[i]) ||
            (module->is_executable && defines(module, SIZE_QUERIES[i])))
            return true;
    return false;
}

struct allocator_traits allocator_traits_of(const struct code_map *code,
                                            const struct range_set *allocator_memory)
{
    struct allocator_traits traits = {0};
    bool uses_slack = false;
    array_each(mapping, &code->mappings) {
        if (!mapping->module || !mapping->loaded)
            continue;
        if (!traits.main_arena.end)
            traits.main_arena = find_main_arena(code->space, mapping, allocator_memory);
        uses_slack = uses_slack || asks_for_sizes(mapping->module);
    }
    if (uses_slack)
        traits.slack = traits.main_arena.end ? glibc_slack : size_class_slack;
    return traits;
}
