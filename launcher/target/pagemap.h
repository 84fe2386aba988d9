/* /proc/PID/pagemap, for searches of a process's memory. Only a page that the process has written
 * is worth reading, and reading any other would make the kernel bring it in. */
#pragma once

#include "base/types.h"

/* A run of pages. */
struct page_run {
    target_addr start, end;
};

/* Looks at some of the pages from `start` to `end`, through the open file `pagemap`, and returns
 * the first run of written ones. That is empty if there is none. Either way, go on from its end. */
struct page_run pagemap_next_written(int pagemap, target_addr start, target_addr end);

/* The same for shared memory, where a written page looks like one that was only read. */
struct page_run pagemap_next_touched(int pagemap, target_addr start, target_addr end);
