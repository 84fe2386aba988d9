#include "launcher/features/heap/sites.h"

#include "launcher/features/heap/allocators.h"
#include "launcher/replay/call_paths.h"

/* The number of a call path is that of its node in the tree. */
struct search {
    struct sites *sites;
    struct shadow_stack *shadow;
};

void sites_forget_addresses(struct sites *sites)
{
    sites_free(sites);
    table_init(&sites->known_nodes);
    table_init(&sites->known_sites);
}

void sites_free(struct sites *sites)
{
    free(sites->known_nodes.slots);
    free(sites->known_sites.slots);
}

static struct code_place place_of_call(const struct sites *sites, target_addr returns_to)
{
    struct code_place place = {.address = returns_to - 1, .function = NO_INDEX};
    const struct mapping *mapping = code_map_find(sites->code, place.address);
    if (!mapping || !mapping->module)
        return place;
    place.module = mapping->module;
    place.address -= mapping->bias;
    uint32_t function = image_function_at(place.module->image, place.address);
    if (function != NO_INDEX)
        place.function = module_function_record(sites->code->modules, place.module, function);
    return place;
}

/* The call was made outside the caller if that made a tail call, or called code that has no probes.
 * Its node then has no address. */
static uint32_t new_node(const struct search *search, struct caller caller, target_addr returns_to)
{
    struct code_place place = place_of_call(search->sites, returns_to);
    uint32_t function = call_paths_function_record(search->shadow, caller);
    if (place.function != function)
        place = (struct code_place){.function = function};
    return bounded_tree_child(search->sites->tree, caller.path, &place);
}

static uint32_t new_site(const struct search *search, struct caller caller, target_addr returns_to)
{
    const struct sites *sites = search->sites;
    struct code_place call = place_of_call(sites, returns_to);
    if (!sites->is_pool && call.module &&
        allocators_hold(call.module, sites->first_watch_id, call.address))
        return SITE_IN_ALLOCATOR;
    uint32_t node = caller.path, function = call_paths_function_record(search->shadow, caller);
    if (function != NO_INDEX && function != call.function)
        node = new_node(search, caller, returns_to);
    node = bounded_tree_child(sites->tree, node, &call);
    return heap_site(sites->heap, bounded_tree_record(sites->tree, node));
}

static inline uint32_t
look_up(struct table *known,
        uint32_t (*work_out)(const struct search *, struct caller, target_addr),
        const struct search *search, struct caller caller, target_addr returns_to)
{
    uint64_t key = (uint64_t)caller.path << 32 | caller.tag;
    const struct slot *slot = table_probe(known->slots, known->shift, key, returns_to);
    if (slot)
        return slot->value;
    uint32_t answer = work_out(search, caller, returns_to);
    return table_add(known, (struct slot){key, returns_to, .value = answer})->value;
}

static uint32_t name_path(void *context, struct caller caller, target_addr returns_to)
{
    const struct search *search = context;
    return look_up(&search->sites->known_nodes, new_node, search, caller, returns_to);
}

uint32_t sites_find(struct sites *sites, struct shadow_stack *shadow, uint32_t stack,
                    target_addr returns_to)
{
    struct search search = {sites, shadow};
    struct caller caller = call_paths_find_caller(shadow, stack, returns_to, name_path, &search);
    return look_up(&sites->known_sites, new_site, &search, caller, returns_to);
}
