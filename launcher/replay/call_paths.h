/* Tells a capture listener by which calls the thread came to a watched function. The listener gives
 * each path of calls a number. The shadow stack remembers the numbers of its frames, so each call
 * costs constant time however deep the stack is. Only one listener of a stack can use this. */
#pragma once

#include "launcher/replay/shadow_stack.h"

/* The number of the path that has no calls. */
#define CALL_PATH_EMPTY 0

/* A function on the shadow stack, and how it was reached. */
struct caller {
    uint32_t path; /* The number of the calls that led to it. */
    uint32_t tag;  /* Stands for the function, or for none. Never 0. */
};

/* Returns the number of the path that goes on with a call from `caller`. That call returns to
 * `returns_to`, which is 0 for a tail call. */
typedef uint32_t call_path_namer(void *context, struct caller caller, target_addr returns_to);

/* The innermost function above a watched one that was entered with this stack pointer, as an event
 * has it, and this return address. A path starts anew in a signal handler. */
struct caller call_paths_find_caller(struct shadow_stack *shadow, uint32_t stack,
                                     target_addr returns_to, call_path_namer *name, void *context);

/* The record of the caller's function, or NO_INDEX if it has none. */
uint32_t call_paths_function_record(struct shadow_stack *shadow, struct caller caller);
