/* The names that a JIT gives its code in perf-PID.map: lines of "START SIZE NAME", in hex. */
#pragma once

#include <stdio.h>

#include "base/types.h"

struct perf_map;

struct perf_map_entry {
    target_addr start;
    uint64_t size;
    char *name;
};

/* Reads the lines that cover any of `addresses`, so that memory does not grow with the file. Lines
 * that make no sense are passed over. */
struct perf_map *perf_map_read(FILE *file, const target_addr *addresses, size_t count);

/* The last line that covers `address`, which is one of those given, or NULL. */
const struct perf_map_entry *perf_map_find(const struct perf_map *map, target_addr address);

void perf_map_free(struct perf_map *map);
