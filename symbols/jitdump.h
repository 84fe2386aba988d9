/* The file jit-PID.dump, in which a JIT logs where it puts each function, and when. The format is
 * that of tools/perf/Documentation/jitdump-specification.txt in Linux. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/types.h"

/* A moment on both of the clocks that a jitdump may use. Which one it does use is not known until
 * the JIT has flushed the header. */
struct jitdump_time {
    uint64_t monotonic_ns, ticks;
};

/* A place in a file that may still grow. All but `fd` start zeroed. */
struct jitdump_reader {
    int fd;
    uint64_t offset;
    bool uses_ticks;
};

/* A record that loads or moves a function. */
struct jitdump_code {
    uint64_t offset; /* Of the record, so it is not 0. */
    uint64_t time, index;
    target_addr start;
    uint64_t size;
    target_addr moved_from; /* 0 for a load. */
    uint64_t name_offset;   /* 0 for a move whose load is not known. */
};

/* False at the end, or at a record that is cut or too short to step over. It can be called again
 * when the file has grown. Records that make no sense are passed over. */
bool jitdump_next(struct jitdump_reader *reader, struct jitdump_code *code);

/* `time` as the records would state it. Valid once a record has been read. */
uint64_t jitdump_clock(const struct jitdump_reader *reader, struct jitdump_time time);

struct jitdump_query {
    target_addr address;
    struct jitdump_time time;
    struct jitdump_code code; /* The answer. Zeroed if no function was there at that time. */
};

/* Answers all queries at once, so that memory does not grow with the file. */
void jitdump_answer(int fd, struct jitdump_query *queries, size_t count);

/* Allocated, or NULL if it has none. Only the start of an overlong name is kept. */
char *jitdump_name(int fd, const struct jitdump_code *code);
