#include "launcher/target/pagemap.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/kernel.h"

#define PAGES_PER_LOOK 512

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61)

static bool is_wanted(uint64_t entry, uint64_t unwanted)
{
    return entry & (PAGE_PRESENT | PAGE_SWAPPED) && !(entry & unwanted);
}

static struct page_run next_run(int pagemap, target_addr start, target_addr end, uint64_t unwanted)
{
    uint64_t entries[PAGES_PER_LOOK];
    size_t count = MIN(PAGES_PER_LOOK, (end - start) / page_bytes()), first = 0;
    ssize_t size = pread(pagemap, entries, count * sizeof *entries,
                         (off_t)(start / page_bytes() * sizeof *entries));
    if (size <= 0)
        return (struct page_run){end, end};
    count = (size_t)size / sizeof *entries;
    while (first < count && !is_wanted(entries[first], unwanted))
        first++;
    size_t last = first;
    while (last < count && is_wanted(entries[last], unwanted))
        last++;
    return (struct page_run){start + first * page_bytes(), start + last * page_bytes()};
}

struct page_run pagemap_next_written(int pagemap, target_addr start, target_addr end)
{
    return next_run(pagemap, start, end, PAGE_OF_FILE);
}

struct page_run pagemap_next_touched(int pagemap, target_addr start, target_addr end)
{
    return next_run(pagemap, start, end, 0);
}
