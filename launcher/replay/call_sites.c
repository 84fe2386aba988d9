#include "launcher/replay/shadow_stack_private.h"

#define FIRST_SIZE 32

/* An eviction costs as much as clearing this many slots. */
#define SLOTS_PER_EVICTION 16

/* A free slot's tag must match no event that leads to the slot. Only for the first can that be 0.
 */
static void free_slot(const struct site_cache *cache, struct site_slot *slot)
{
    slot->tag = slot == cache->slots ? UINT32_MAX : 0;
}

static bool is_free(const struct site_slot *slot)
{
    return event_kind_of(slot->tag) != EVENT_CALL;
}

static size_t size_of(const struct site_cache *cache)
{
    return cache->mask / sizeof *cache->slots + 1;
}

static struct site_cache cache_of_size(size_t size)
{
    struct site_cache cache = {memory_alloc(size, sizeof *cache.slots),
                               (uint32_t)((size - 1) * sizeof *cache.slots), 0};
    free_slot(&cache, cache.slots);
    return cache;
}

void site_cache_init(struct site_cache *cache)
{
    *cache = cache_of_size(FIRST_SIZE);
}

static void flush(struct shadow_stack *shadow, struct site_slot *cached)
{
    if (!cached->calls)
        return;
    uint64_t key = key_of(KEY_SITE, 0);
    struct slot *sum =
        table_find(&shadow->table, key, cached->origin.token)
            ?: table_add(&shadow->table,
                         (struct slot){key, cached->origin.token, .value = cached->origin.token});
    sum->calls += cached->calls;
    cached->calls = 0;
}

void shadow_flush_sites(struct shadow_stack *shadow, bool forget)
{
    struct site_cache *cache = &shadow->sites;
    for (struct site_slot *slot = cache->slots; slot < cache->slots + size_of(cache); slot++) {
        flush(shadow, slot);
        if (forget)
            free_slot(cache, slot);
    }
}

static void grow(struct site_cache *cache)
{
    struct site_cache old = *cache;
    *cache = cache_of_size(2 * size_of(&old));
    for (const struct site_slot *slot = old.slots; slot < old.slots + size_of(&old); slot++)
        if (!is_free(slot))
            *site_cache_slot(cache->slots, cache->mask, slot->tag) = *slot;
    free(old.slots);
}

static struct site_slot *take_slot(struct shadow_stack *shadow, uint32_t tag)
{
    struct site_cache *cache = &shadow->sites;
    struct site_slot *slot = site_cache_slot(cache->slots, cache->mask, tag);
    if (!is_free(slot) && slot->tag != tag &&
        ++cache->evictions > size_of(cache) / SLOTS_PER_EVICTION) {
        grow(cache);
        slot = site_cache_slot(cache->slots, cache->mask, tag);
    }
    flush(shadow, slot);
    return slot;
}

/* The call's frame is on top. If the one below is not the caller's own, as after an attach that
 * could not unwind, the slot is given a caller's head of 0. No frame has that, so the
 * site's calls never take the fastest path. The same goes for an odd stack pointer, which a frame
 * cannot hold. */
static void remember(struct shadow_stack *shadow, uint64_t head, uint32_t caller)
{
    const struct frame *frame = shadow->at.top;
    bool has_caller = frame_plain_tag(frame - 1) == event_tag(EVENT_ENTER, caller) &&
                      event_stack_of(head) % 2 == 0;
    *take_slot(shadow, (uint32_t)head) =
        (struct site_slot){.tag = (uint32_t)head,
                           .to_caller = (has_caller ? frame[-1].head : 0) - head,
                           .to_callee = frame->head - head,
                           .origin = {frame->token, .site = frame->site},
                           .callee_tag = frame_plain_tag(frame)};
}

static void on_direct_call(struct shadow_stack *shadow, uint64_t head)
{
    const struct module *module;
    const struct call_site *site =
        modules_find_call(shadow->replay->modules, call_number_of(event_id_of(head)), &module);
    if (!site) {
        shadow->lost_events++;
        return;
    }
    uint32_t stack = stack_of_call(head);
    shadow_pop_through(shadow, stack);
    if (shadow_on_enter(shadow, event_tag(EVENT_ENTER, module->first_id + site->callee), stack,
                        site->end + shadow_bias_of(shadow, module)))
        remember(shadow, head, module->first_id + site->caller);
}

/* Without the frame that is left, as after an attach that could not unwind, the return address is
 * not known. */
static void on_tail_call(struct shadow_stack *shadow, uint32_t callee, uint32_t stack)
{
    shadow_pop_through(shadow, stack - 1);
    struct frame *top = shadow->at.top;
    bool has_frame = top->stack == stack;
    if (has_frame)
        top->tag = frame_plain_tag(top);
    shadow_on_enter(shadow, event_tag(EVENT_ENTER, callee), stack, has_frame ? top->site : 0);
}

void shadow_on_call(struct shadow_stack *shadow, uint64_t head)
{
    uint32_t id = event_id_of(head), stack = stack_of_call(head);
    switch (call_kind_of(id)) {
    case CALL_TAIL:
        on_tail_call(shadow, call_number_of(id), stack);
        break;
    case CALL_FINAL:
        shadow_pop_through(shadow, stack);
        shadow_keep_top(shadow);
        break;
    default:
        on_direct_call(shadow, head);
        break;
    }
}
