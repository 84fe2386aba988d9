/* The caller map of an address space: for each address of code, the rule by which the runtime finds
 * a caller there (arch/counters.h). The launcher keeps its own copy, and never reads the target's.
 */
#pragma once

#include "arch/counters.h"
#include "launcher/rings/arena.h"

typedef ARRAY(struct rule_range) rule_list;

struct caller_map {
    struct arena *arena;
    rule_list ranges;
    uint32_t version;
    /* The last is the target's copy. A thread may still be searching one that was outgrown. */
    ARRAY(struct arena_pages) memory;
};

/* It starts as a copy of `parent`, or with NULL, as all RULE_ASK. False if there is no room. */
bool caller_map_open(struct caller_map *map, struct arena *arena, const struct caller_map *parent);
void caller_map_close(struct caller_map *map);

/* Where the target has it. Any change can move it. */
target_addr caller_map_address(const struct caller_map *map);

uint64_t caller_map_rule(const struct caller_map *map, target_addr address);

/* Replaces the rules from the start of the first of `ranges` up to `end`. If the arena has no room,
 * that part becomes RULE_ASK, or stays as it is. */
void caller_map_set(struct caller_map *map, const struct rule_range *ranges, size_t count,
                    target_addr end);
