#include "launcher/features/heap/sites.h"

#include "launcher/features/heap/frame_tree.h"
#include "launcher/features/heap/heap.h"
#include "launcher/modules/code_map.h"
#include "launcher/replay/shadow_stack_private.h"

/* What a slot of the heap's cache answers. A plain tag has these bits free. */
enum question {
    ASKS_NODE = FRAME_UNSURE,
    ASKS_SITE = FRAME_BINDING,
};

static struct call_place place_before(const struct space *space, target_addr returns_to)
{
    struct call_place place = {NULL, returns_to - 1, NO_INDEX};
    const struct mapping *mapping = code_map_find(space->code, place.address);
    if (!mapping || !mapping->module)
        return place;
    place.module = mapping->module;
    place.address -= mapping->bias;
    uint32_t function = image_function_at(place.module->image, place.address);
    if (function != NO_INDEX)
        place.function = module_function_record(space->code->modules, place.module, function);
    return place;
}

/* Where the function of `frame` is, if a call that is in progress was made at `call`. That is
 * elsewhere if the function made a tail call, or called code that has no probes. */
static struct call_place place_of(struct shadow_stack *shadow, const struct frame *frame,
                                  struct call_place call)
{
    uint32_t function = shadow_function_record(shadow, frame->tag);
    return call.function == function ? call : (struct call_place){.function = function};
}

static uint32_t new_node(struct shadow_stack *shadow, uint32_t node, const struct frame *caller,
                         target_addr returns_to)
{
    struct call_place place = place_of(shadow, caller, place_before(shadow->space, returns_to));
    return frame_tree_child(shadow->replay->heap_frames, node, &place);
}

static uint32_t new_site(struct shadow_stack *shadow, uint32_t node, const struct frame *caller,
                         target_addr returns_to)
{
    struct frame_tree *tree = shadow->replay->heap_frames;
    struct call_place call = place_before(shadow->space, returns_to);
    if (call.module && watches_in_allocator(call.module, call.address))
        return SITE_IN_ALLOCATOR;
    if (frame_is_function(caller) && shadow_function_record(shadow, caller->tag) != call.function)
        node = new_node(shadow, node, caller, returns_to);
    node = frame_tree_child(tree, node, &call);
    return heap_site(shadow->space->heap, frame_tree_record(tree, node));
}

/* For a call to `returns_to` while `caller`, whose own callers are `node`, was the top frame. */
ALWAYS_INLINE uint32_t ask(struct shadow_stack *shadow, enum question question, uint32_t node,
                           const struct frame *caller, target_addr returns_to)
{
    struct table *cache = heap_address_cache(shadow->space->heap);
    uint64_t key = key_of(node, frame_plain_tag(caller) | question);
    const struct slot *slot = table_probe(cache->slots, cache->shift, key, returns_to);
    if (slot)
        return slot->value;
    uint32_t answer =
        (question == ASKS_NODE ? new_node : new_site)(shadow, node, caller, returns_to);
    return table_add(cache, (struct slot){key, returns_to, .value = answer})->value;
}

/* Instrumented code reports its inlined functions too. In a stack, source lines show those. */
static bool is_inlined(const struct frame *frame)
{
    return frame->tag & FRAME_HOOKED && !frame->outermost;
}

static const struct frame *host_of(const struct frame *frame)
{
    while (is_inlined(frame))
        frame--;
    return frame;
}

/* The node of the callers of `frame`, given that of the frame before. A stack ends at a barrier. */
static uint32_t next_node(struct shadow_stack *shadow, uint32_t node, const struct frame *frame)
{
    if (is_inlined(frame))
        return node;
    const struct frame *caller = host_of(frame - 1);
    if (!frame_is_function(frame) || !frame_is_function(caller))
        return FRAME_TREE_ROOT;
    /* A tail call has its caller's return address. */
    return ask(shadow, ASKS_NODE, node, caller, frame->stack == caller->stack ? 0 : frame->site);
}

/* A call writes its frame anew, so a frame that still has its mark has kept all its callers. */
static uint32_t node_of(struct shadow_stack *shadow, node_array *nodes, size_t depth)
{
    struct frame *frames = shadow->frames.items;
    array_reserve(nodes, depth + 1);
    size_t known = depth;
    while (known && !(frames[known].token & TOKEN_HAS_NODE))
        known--;
    uint32_t node = known ? nodes->items[known] : FRAME_TREE_ROOT;
    while (known++ < depth) {
        node = nodes->items[known] = next_node(shadow, node, &frames[known]);
        frames[known].token |= TOKEN_HAS_NODE;
    }
    return node;
}

/* Passes over the allocator's own frames, and those that have returned without an event. */
static const struct frame *calling_frame(const struct shadow_stack *shadow, uint32_t stack,
                                         target_addr returns_to)
{
    const struct frame *frame = shadow->at.top;
    while (frame_is_function(frame) && stack_distance(frame->stack, stack) <= 0)
        frame--;
    uint32_t id =
        frame->tag & FRAME_UNSURE ? shadow_probed_id_at(shadow, returns_to - 1) : NO_INDEX;
    while (id != NO_INDEX && frame->tag & FRAME_UNSURE && event_id_of(frame->tag) != id)
        frame--;
    return host_of(frame);
}

uint32_t sites_find(struct shadow_stack *shadow, node_array *nodes, uint32_t stack,
                    target_addr returns_to)
{
    const struct frame *caller = calling_frame(shadow, stack, returns_to);
    uint32_t node = node_of(shadow, nodes, (size_t)(caller - shadow->frames.items));
    return ask(shadow, ASKS_SITE, node, caller, returns_to);
}
