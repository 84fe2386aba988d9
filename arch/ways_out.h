/* A quick look at where a function passes control on to, without planning its module. It reads the
 * bytes in order and proves nothing, so it serves only to choose what to watch. */
#pragma once

#include "arch/planner.h"

/* A call, or a jump that leaves the function. */
struct way_out {
    link_addr address; /* Of code, or of the slot that holds the code's address. */
    bool is_slot, is_call;
};

struct ways_out {
    ARRAY(struct way_out) known;
    bool has_other_jumps; /* To an address that it computes or loads, as from a jump table. */
    bool has_stores;      /* Of the kind that CAPTURE_STORES logs. */
    bool has_own_result;  /* On some path with no call, it returns what may not be zero. */
    /* If it runs straight to one jump: by the position of each argument, counted from 1, the
     * position in which it passes that on unchanged. Otherwise 0. */
    uint8_t passed_as[1 + WATCH_MAX_ARGUMENTS];
};

/* Of `input`, only the segments are read. The caller frees `known`. */
struct ways_out ways_out_of(const struct planner_input *input, link_addr start, uint64_t size);
