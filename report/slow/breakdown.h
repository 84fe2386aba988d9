/* Where the time of one call went, as a tree. Its events give the calls under it, with their times
 * if all are timed. Its samples give the rest: the functions that have no probes or no timestamps,
 * and whether the thread was computing, blocked, or waiting for a core. */
#pragma once

#include "base/index_map.h"
#include "base/memory.h"
#include "report/formats/call_label.h"
#include "report/profile/timed_samples.h"
#include "report/slow/choice.h"

enum part_kind {
    PART_FUNCTION,
    /* The others are leaves. */
    PART_COMPUTING,
    PART_BLOCKED,
    PART_RUNNABLE,
    PART_PROFILER,
    PART_UNSAMPLED,
};

struct part {
    enum part_kind kind;
    uint32_t function;                  /* Of a PART_FUNCTION. */
    const char *waits_in;               /* Of a PART_BLOCKED: the system call, or NULL. */
    uint32_t parent;                    /* A lower index. NO_INDEX for part 0, the call itself. */
    uint32_t first_child, next_sibling; /* The longest first, then NO_INDEX. */
    uint32_t depth;
    uint64_t calls; /* 0 if only samples saw it. */
    uint64_t ns;
    bool is_exact; /* `ns` is from timestamps. */
};

struct breakdown {
    ARRAY(struct call_label) callers; /* The outermost first. Kept. */
    ARRAY(struct call_label) valued;  /* The first few calls under it that have values. Kept. */
    uint64_t valued_count;            /* Of all of those. */
    ARRAY(struct part) parts;
    struct index_map paths;
    bool overflows; /* The call has more paths than the tree holds. */
    bool has_samples;
};

/* `reader` must be open on the profile. `breakdown` must be freed even on failure. */
MUST_CHECK struct error *breakdown_build(const struct profile *profile, struct event_reader *reader,
                                         const struct slow_call *call, struct breakdown *breakdown);

/* What the thread did in a part that is no function: "blocked in futex". The caller frees it. */
NEVER_NULL char *part_describe_state(const struct part *part);

void breakdown_free(struct breakdown *breakdown);
