/* Takes the events of fetches (arch/fetch.h) to the recording: a token that says which fetch it
 * was, and its values in a stream of their own. What they mean is left to the report. */
#pragma once

#include "launcher/replay/shadow_stack_private.h"

/* The most that one event adds to the stream, at ten bytes to a word. */
#define VALUES_MAX_GROWTH ((VALUE_MAX_WORDS + 2) * 10)

static inline bool event_is_fetch(uint64_t head)
{
    return event_kind_of(head) == EVENT_VALUE && value_form_of(event_id_of(head)) != FORM_CAPTURE;
}

/* Whether position_write_values can take an EVENT_VALUE that is at the top frame's stack pointer.
 */
ALWAYS_INLINE bool values_are_ordinary(const struct shadow_stack *shadow, const uint64_t *event,
                                       const uint64_t *end)
{
    uint32_t id = event_id_of(*event), count = value_count_of(id);
    return (value_form_of(id) == FORM_WORDS || value_form_of(id) == FORM_TEXT) && count &&
           event + count < end &&
           shadow->values.capacity - shadow->values.count >= VALUES_MAX_GROWTH;
}

ALWAYS_INLINE uint8_t *values_put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

/* Text of `size` bytes, of which `available` can be read. */
uint8_t *values_put_text(uint8_t *at, const void *text, size_t size, size_t available, bool is_cut);

/* Writes the token for a fetch at the top frame's stack pointer. Tail calls leave several frames
 * there, and a result may be for any of them. Needs at most TOKEN_MAX_RETURNS returns pending. */
ALWAYS_INLINE void position_write_fetch(struct position *at, struct shadow_stack *shadow,
                                        uint32_t id)
{
    uint32_t frames = 1;
    while (__builtin_expect(at->top[-(int)frames].stack == at->top->stack, 0) && frames < UINT8_MAX)
        frames++;
    position_write_token(at, TOKEN_VALUES << TOKEN_SHIFT);
    *at->token++ = frames << VALUES_FRAMES_SHIFT | id >> VALUE_NUMBER_SHIFT;
    shadow->batch.mark_words += 2;
}

ALWAYS_INLINE void position_write_values(struct position *at, struct shadow_stack *shadow,
                                         uint32_t id, const uint64_t *payload)
{
    uint8_t *out = shadow->values.items + shadow->values.count;
    uint32_t count = value_count_of(id);
    if (value_form_of(id) == FORM_WORDS)
        for (uint32_t i = 0; i < count; i++)
            out = values_put_number(out, payload[i]);
    else
        out = values_put_text(out, payload + 1, (uint32_t)payload[0], (count - 1) * sizeof *payload,
                              payload[0] >> 32);
    shadow->values.count = (size_t)(out - shadow->values.items);
    position_write_fetch(at, shadow, id);
}

/* Any event of a fetch. */
void shadow_on_fetch(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload);
