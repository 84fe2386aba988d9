/* Follows the stack pointer along every path through a function, and lists the calls on the way. */
#pragma once

#include "arch/planner/backend/stack_use.h"

/* What the walk has proved of a function. */
struct stack_depths {
    /* It leaves only with the stack pointer and the return address that it came with. */
    bool is_balanced;
    /* All its calls have one stack pointer, and it never has a lower one. */
    bool is_level;
    /* It can go on to return after an exception or a longjmp has landed in it. */
    bool resumes;
    bool calls_out;      /* It makes a system call, or an indirect call outside cleanup code. */
    bool has_data_below; /* It refers to memory below its stack pointer. */
    bool calls;
};

/* The state in which the paths so far arrive at a place that a jump can lead to. */
struct arrival {
    link_addr address;
    const struct part *part;
    struct stack_pointers pointers;
    bool is_reached, is_walked, in_cleanup;
};

/* Memory that is used again for each function. */
struct depth_walker {
    struct code *code;
    ARRAY(struct arrival) arrivals; /* By address. */
    ARRAY(uint32_t) pending;
};

/* Also adds the function's direct calls and its direct jumps out to the code's `calls`. */
struct stack_depths stack_depth_walk(struct depth_walker *walker, const struct part *owner);

void depth_walker_free(struct depth_walker *walker);
