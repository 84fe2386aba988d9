/* What the threads of one address space share under --counts (arch/counters.h): the numbers of
 * their counters, the caller map, and which module is where. */
#pragma once

#include "launcher/counting/caller_map.h"
#include "launcher/replay/replay.h"

/* The counters from `first` on belong to the call sites of this module's plan. */
struct counter_range {
    uint32_t first;
    struct module *module;
};

/* The code map forgets a module as soon as it is gone. This lasts until its calls are summed. */
struct counted_module {
    target_addr start, end, bias;
    struct module *module;
};

struct counter_space {
    struct replay *replay;
    struct code_map *code;
    struct arena *arena;
    struct caller_map callers;
    ARRAY(struct counter_range) ranges;
    uint32_t counter_count;
    ARRAY(struct counted_module) modules; /* By address. */
    ARRAY(uint32_t) discounts;            /* Counters that have counted one call twice. */
    uint8_t probed[REGION_COUNT];         /* As in struct counter_header. */
    struct thread_counters *threads;
};

/* NULL if the arena has no room. With a `parent`, it is for a fork child. */
struct counter_space *counter_space_open(struct replay *replay, struct code_map *code,
                                         struct arena *arena, const struct counter_space *parent);

/* Accepts NULL. */
void counter_space_close(struct counter_space *space);

/* Call it for each module that is new in the space. With a `plan`, it gives the number of the first
 * counter, and is false if there is no room for them all. Threads may then need larger rings. */
bool counter_space_add_module(struct counter_space *space, struct module *module, target_addr bias,
                              const struct plan *plan, uint32_t *first_counter);

/* Tells the runtime which of the module's code has probes. Call it before that code is patched. */
void counter_space_set_probed(struct counter_space *space, struct module *module, target_addr bias);

/* For a module that is unmapped: sums the calls that have its addresses, and forgets those. */
void counter_space_remove_module(struct counter_space *space, const struct module *module,
                                 target_addr bias);

/* How much memory a thread needs below its ring's header. */
static inline size_t counter_space_bytes(const struct counter_space *space)
{
    return COUNTER_HEADER_SIZE + space->counter_count * sizeof(uint64_t);
}
