#include "launcher/counting/counter_space.h"

#include <limits.h>

#include "launcher/counting/caller_rules.h"
#include "launcher/counting/thread_counters.h"

struct counter_space *counter_space_open(struct replay *replay, struct code_map *code,
                                         struct arena *arena, const struct counter_space *parent)
{
    struct counter_space *space = NEW(struct counter_space);
    *space = (struct counter_space){.replay = replay, .code = code, .arena = arena};
    /* A target that a stub cannot read is in the last region. */
    space->probed[REGION_COUNT - 1] = true;
    if (parent) {
        memcpy(space->probed, parent->probed, sizeof space->probed);
        array_copy(&space->ranges, &parent->ranges);
        array_copy(&space->modules, &parent->modules);
        space->counter_count = parent->counter_count;
    }
    if (caller_map_open(&space->callers, arena, parent ? &parent->callers : NULL) &&
        arena_hold_counters(arena, counter_space_bytes(space)))
        return space;
    counter_space_close(space);
    return NULL;
}

void counter_space_close(struct counter_space *space)
{
    if (!space)
        return;
    caller_map_close(&space->callers);
    array_free(&space->ranges);
    array_free(&space->modules);
    array_free(&space->discounts);
    free(space);
}

static void announce_rules(struct counter_space *space)
{
    struct thread_counters *thread;
    DL_FOREACH(space->threads, thread)
        thread_counters_forget_rules(thread);
}

static void clear_rules(struct counter_space *space, const struct counted_module *counted)
{
    caller_map_set(&space->callers, &(struct rule_range){counted->start, RULE_ASK}, 1,
                   counted->end);
    announce_rules(space);
}

/* A library that is loaded again has the counters that it had before. */
static bool number_counters(struct counter_space *space, struct module *module, size_t count,
                            uint32_t *first)
{
    array_each(range, &space->ranges)
        if (range->module == module) {
            *first = range->first;
            return true;
        }
    if (count > MAX_COUNTERS - space->counter_count ||
        !arena_hold_counters(space->arena, counter_space_bytes(space) + count * sizeof(uint64_t)))
        return false;
    *first = space->counter_count;
    array_push(&space->ranges, (struct counter_range){*first, module});
    space->counter_count += (uint32_t)count;
    return true;
}

static struct counted_module module_at(struct module *module, target_addr bias)
{
    size_t count;
    const struct image_segment *segments = image_segments(module->image, &count);
    struct counted_module counted = {bias, bias, bias, module};
    if (count) {
        counted.start += segments->address;
        counted.end += segments[count - 1].address + segments[count - 1].memory_size;
    }
    return counted;
}

bool counter_space_add_module(struct counter_space *space, struct module *module, target_addr bias,
                              const struct plan *plan, uint32_t *first_counter)
{
    struct counted_module counted = module_at(module, bias);
    array_insert_by(&space->modules, start, counted);
    clear_rules(space, &counted);
    return !plan || !plan->calls.count ||
           number_counters(space, module, plan->calls.count, first_counter);
}

void counter_space_set_probed(struct counter_space *space, struct module *module, target_addr bias)
{
    if (!module->plan.verdicts)
        return;
    caller_rules_add_module(&space->callers, module, bias);
    const unsigned shift = REGION_BYTE * CHAR_BIT;
    struct counted_module counted = module_at(module, bias);
    for (uint64_t region = counted.start >> shift;
         region <= counted.end >> shift && region - (counted.start >> shift) < REGION_COUNT;
         region++)
        space->probed[region % REGION_COUNT] = true;
    announce_rules(space);
}

void counter_space_remove_module(struct counter_space *space, const struct module *module,
                                 target_addr bias)
{
    array_each(counted, &space->modules) {
        if (counted->module != module || counted->bias != bias)
            continue;
        struct thread_counters *thread;
        DL_FOREACH(space->threads, thread)
            thread_counters_forget_code(thread, counted->start, counted->end);
        clear_rules(space, counted);
        const struct counted_module *end = space->modules.items + --space->modules.count;
        memmove(counted, counted + 1, (size_t)(end - counted) * sizeof *counted);
        return;
    }
}
