/* The calls that call stubs log. Such an event names its call site, and the site's id leads
 * straight to the slot that counts its arc. */
#pragma once

#include "arch/event.h"

struct shadow_stack;

/* The part of a frame that is the same for all calls along an arc, so that it is copied in one
 * piece. */
struct call_origin {
    uint32_t token, timing;
    target_addr site;
};

/* All that a call from one site needs. The event's head and a frame's both hold a tag and a stack
 * pointer, and the stack pointer at a site is a fixed distance from that of the caller's entry. So
 * one addition gives the head of the caller's frame, and another that of the callee's. */
struct site_slot {
    uint32_t tag;   /* Of the site's events. Of another kind if the slot is free. */
    uint32_t calls; /* Since they were last moved to the shadow stack's table. */
    uint64_t to_caller, to_callee;
    struct call_origin origin;
    uint32_t callee_tag;
    uint8_t padding[20];
};

_Static_assert(sizeof(struct site_slot) == 64, "a tag is masked to give the offset of a slot");

/* A direct-mapped cache in front of that table. It doubles when sites keep evicting each other, so
 * a thread that makes few calls needs little memory in a large program. */
struct site_cache {
    struct site_slot *slots;
    uint32_t mask;      /* Of the offset in bytes. */
    uint32_t evictions; /* Since it last grew. */
};

static inline struct site_slot *site_cache_slot(struct site_slot *slots, uint32_t mask,
                                                uint32_t tag)
{
    const unsigned to_offset = EVENT_KIND_BITS + CALL_NUMBER_SHIFT - __builtin_ctz(sizeof *slots);
    return (struct site_slot *)((uint8_t *)slots + (tag >> to_offset & mask));
}

void site_cache_init(struct site_cache *cache);

/* Moves the counts in the cache to the shadow stack's table. With `forget`, also empties it. */
void shadow_flush_sites(struct shadow_stack *shadow, bool forget);

/* An EVENT_CALL that the replay loop has handed on. */
void shadow_on_call(struct shadow_stack *shadow, uint64_t head);
