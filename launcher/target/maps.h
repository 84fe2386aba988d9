/* /proc/PID/maps. */
#pragma once

#include "base/array.h"
#include "base/types.h"

struct address_range {
    target_addr start, end;
};

struct map {
    target_addr start, end;
    uint64_t offset, inode;
    bool writable, executable, shared;
    const char *path; /* Empty for anonymous memory. mapped_file.h gives the true one. */
};

typedef struct {
    struct map *items; /* By address. */
    size_t count, capacity;
    char *text; /* Holds the paths. */
} map_list;

/* Replaces `maps`. False, leaving it as it was, if the thread is gone or may not be read. */
bool maps_read(map_list *maps, tid_t tid);

const struct map *maps_find(const map_list *maps, target_addr address);

/* Notes memory that the launcher has just had mapped. */
void maps_add(map_list *maps, target_addr start, target_addr end);

void maps_free(map_list *maps);
