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
    bool readable, writable, executable, shared;
    const char *path; /* Empty for anonymous memory. mapped_file.h gives the true one. */
};

typedef struct {
    struct map *items; /* By address. */
    size_t count, capacity;
    ARRAY(char *) texts; /* They hold the paths. */
} map_list;

/* Replaces `maps`. False, leaving it as it was, if the thread is gone or may not be read. */
bool maps_read(map_list *maps, tid_t tid);

/* The same, but what lies beyond the file that is mapped at `last` may be left as it was. Then
 * `*kept_from` is where that starts, and otherwise UINT64_MAX. The kernel's work grows with the
 * lines that are read. */
bool maps_read_up_to(map_list *maps, tid_t tid, target_addr last, target_addr *kept_from);

const struct map *maps_find(const map_list *maps, target_addr address);

/* Notes memory that the launcher has just had mapped. */
void maps_add(map_list *maps, target_addr start, target_addr end);

void maps_free(map_list *maps);
