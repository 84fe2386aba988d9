/* The frames of code that was built with -finstrument-functions. What the replay loop needs of them
 * is inline. */
#pragma once

#include "launcher/replay/shadow_stack_private.h"

ALWAYS_INLINE uint32_t tag_of_record(uint32_t record)
{
    return (record + 1) << EVENT_KIND_BITS | FRAME_HOOKED;
}

ALWAYS_INLINE bool frame_is_hooked(const struct frame *frame, uint32_t function)
{
    return frame->tag & FRAME_HOOKED && frame->function == function;
}

/* The stack pointer of the function's body, which is above that of any call that it makes. */
ALWAYS_INLINE uint32_t stack_of_hook(uint64_t head)
{
    return (uint32_t)event_stack_for(stack_of_event(head) +
                                     (event_id_of(head) & ~(uint32_t)HOOK_OUTERMOST));
}

ALWAYS_INLINE bool hook_is_outermost(uint64_t head)
{
    return event_id_of(head) & HOOK_OUTERMOST;
}

/* Whether the function is inlined in `top`, or was tail-called by it. It then takes that frame's
 * stack pointer: its own may be lower for a while, by arguments that are yet to be popped. */
ALWAYS_INLINE bool hook_shares_frame(const struct frame *top, uint64_t head, target_addr site)
{
    /* Comparing the sites comes last: in recursion, its result cannot be predicted. */
    if (hook_is_outermost(head) && (__builtin_expect(top->tag & FRAME_HOOKED, 1) ||
                                    (top->tag & FRAME_BINDING) == FRAME_UNSURE))
        return false;
    return top->site == site && frame_is_function(top);
}

ALWAYS_INLINE void frame_mark_hooked(struct frame *frame, uint64_t head, target_addr function)
{
    frame->function = (uint32_t)function;
    frame->outermost = hook_is_outermost(head);
    frame->adopted = false;
}

/* The `address` of a hooked call's slot. Its key has only the low half of the function, so the high
 * half goes into the unused top bits of the site. It is inverted, so that no probed call can match.
 */
ALWAYS_INLINE uint64_t hook_address(target_addr function, target_addr site)
{
    return site ^ ~function >> 32 << 48;
}

void shadow_on_hook_enter(struct shadow_stack *shadow, uint64_t head, target_addr function,
                          target_addr site);
void shadow_on_hook_exit(struct shadow_stack *shadow, uint32_t function);

/* As shadow_adopt_call. False if the function does not report to hooks. */
bool shadow_adopt_hooked(struct shadow_stack *shadow, uint32_t id, target_addr stack,
                         target_addr site);

/* After a landing with this id: ends the inlined calls that it shows to have been left. */
void shadow_end_inlined(struct shadow_stack *shadow, uint32_t land_id);
