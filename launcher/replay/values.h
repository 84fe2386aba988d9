/* Takes the events of fetches (arch/fetch.h) to the recording: a token that says which fetch it
 * was, and its values in a stream of their own. What they mean is left to the report. */
#pragma once

#include <sys/param.h>

#include "launcher/replay/shadow_stack_private.h"

/* The most that one event adds to the stream, at ten bytes to a word. */
#define VALUES_MAX_GROWTH ((VALUE_MAX_WORDS + 2) * 10)

static inline bool event_is_fetch(uint64_t head)
{
    return event_kind_of(head) == EVENT_VALUE && value_form_of(event_id_of(head)) != FORM_CAPTURE;
}

ALWAYS_INLINE uint8_t *values_put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

/* Writes the size that comes before a text, and returns how much of the text is kept. */
ALWAYS_INLINE size_t values_put_text_size(uint8_t **at, size_t size, size_t available, bool is_cut)
{
    size_t kept = MIN(MIN(size, available), VALUE_MAX_TEXT);
    *at = values_put_number(*at, kept * 2 + (is_cut || kept < size));
    return kept;
}

/* The payload of an event of FORM_WORDS or FORM_TEXT, which is not empty. Text is copied in whole
 * words, and what lies past its end is overwritten by the next values. */
ALWAYS_INLINE uint8_t *values_put_payload(uint8_t *at, uint32_t id, const uint64_t *payload)
{
    const uint64_t *end = payload + value_count_of(id);
    if (value_form_of(id) == FORM_WORDS) {
        do
            at = values_put_number(at, *payload);
        while (++payload < end);
        return at;
    }
    size_t size = values_put_text_size(
        &at, (uint32_t)*payload, (size_t)(end - payload - 1) * sizeof *payload, *payload >> 32);
    for (size_t done = 0; done < size; done += sizeof *payload)
        memcpy(at + done, ++payload, sizeof *payload);
    return at + size;
}

/* How many frames have the top one's stack pointer. Tail calls leave several there, and a result
 * may be for any of them. */
ALWAYS_INLINE uint32_t frames_at_top(const struct frame *top)
{
    uint32_t frames = 1;
    while (__builtin_expect(top[-(int)frames].stack == top->stack, 0) && frames < UINT8_MAX)
        frames++;
    return frames;
}

/* Needs at most TOKEN_MAX_RETURNS returns pending. */
ALWAYS_INLINE void position_write_fetch(struct position *at, uint32_t id, uint32_t frames)
{
    position_write_token(at, TOKEN_VALUES << TOKEN_SHIFT);
    *at->token++ = frames << VALUES_FRAMES_SHIFT | id >> VALUE_NUMBER_SHIFT;
}

/* The stream of values while the replay loop runs, which keeps this in registers. */
struct value_output {
    uint8_t *at, *last_start; /* No event may start to write past that. */
    size_t fetches;
};

/* The stream must have items. */
ALWAYS_INLINE struct value_output values_begin_output(const struct shadow_stack *shadow)
{
    uint8_t *start = shadow->values.items;
    return (struct value_output){start + shadow->values.count,
                                 start + shadow->values.capacity - VALUES_MAX_GROWTH, 0};
}

ALWAYS_INLINE void values_end_output(struct shadow_stack *shadow, struct value_output output)
{
    shadow->values.count = (size_t)(output.at - shadow->values.items);
    shadow->batch.mark_words += 2 * output.fetches;
}

/* Whether the event is a fetch of words or text, at this stack pointer, for which there is room. */
ALWAYS_INLINE bool values_are_ordinary(uint64_t head, uint32_t stack,
                                       const struct value_output *output)
{
    uint32_t id = event_id_of(head);
    return event_kind_of(head) == EVENT_VALUE && event_stack_of(head) == stack &&
           (value_form_of(id) == FORM_WORDS || value_form_of(id) == FORM_TEXT) &&
           value_count_of(id) && output->at <= output->last_start;
}

/* Takes such an event, and returns its end, before any tick. */
ALWAYS_INLINE const uint64_t *position_write_values(struct position *at,
                                                    struct value_output *output,
                                                    const uint64_t *event, uint32_t frames)
{
    uint32_t id = event_id_of(*event);
    output->at = values_put_payload(output->at, id, event + 1);
    output->fetches++;
    position_write_fetch(at, id, frames);
    return event + 1 + value_count_of(id);
}

/* Any event of a fetch. */
void shadow_on_fetch(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload);
