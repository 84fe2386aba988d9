/* Works out the rules of the caller map. Those of a module's probed functions and its PLT are known
 * in advance. That of any other code is learnt when a thread first meets it on its stack. */
#pragma once

#include "launcher/counting/caller_map.h"
#include "launcher/modules/code_map.h"

/* Whether calls of the function are counted. */
static inline bool module_is_probed(const struct module *module, uint32_t function)
{
    enum coverage coverage = module_coverage(module, function);
    return coverage != COVERAGE_OUT_OF_SCOPE && coverage != COVERAGE_SKIPPED;
}

/* Adds those of a module that has its probes at `bias`. */
void caller_rules_add_module(struct caller_map *map, const struct module *module, target_addr bias);

/* The rule for the return address `pc` on the stack of a waiting thread, whose function has this
 * stack pointer and frame pointer. Adds it to the map, with those of the frames above that are new
 * too. */
uint64_t caller_rules_learn(struct caller_map *map, struct code_map *code, tid_t tid,
                            target_addr pc, target_addr sp, target_addr frame);

/* RULE_READABLE if a walk may read that page, which is then noted in the map. */
uint64_t caller_rules_learn_page(struct caller_map *map, struct code_map *code, tid_t tid,
                                 target_addr page);
