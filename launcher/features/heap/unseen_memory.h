/* Notices that a process's memory has grown far beyond the allocations that were seen, as it does
 * with an allocator that is not known. */
#pragma once

#include "launcher/features/heap/kinds.h"

/* Of one address space. */
struct unseen_memory {
    pid_t pid;
    bool is_watched;      /* Its allocators have probes. Without this it is not looked at. */
    uint64_t first_bytes; /* What it had when the probes came. */
    uint64_t looked_at;   /* What it had when its mappings were last read. */
    uint64_t growth;      /* The most that those have shown. */
};

/* The probes are about to come, or the process has just begun. */
void unseen_memory_begin(struct unseen_memory *unseen, pid_t pid);

/* `tid` is one of its threads. */
void unseen_memory_look(struct unseen_memory *unseen, tid_t tid, struct kinds *kinds);

/* Writes a note if there is a reason to. All its events must have been replayed. */
void unseen_memory_report(const struct unseen_memory *unseen, struct kinds *kinds);
