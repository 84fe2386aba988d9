/* Gives the events of a thread their values. Only event_decoder.c uses it.
 *
 * A call's two events share one struct call_values, which fills up as its fetches are read. */
#pragma once

#include "report/profile/call_values.h"
#include "report/profile/events.h"

/* A TOKEN_VALUES that comes just before the batch's event at `index`. */
struct pending_fetch {
    uint32_t index, word;
};

struct owned_values {
    struct call_values *values;
    uint32_t depth;
};

/* A zeroed one is ready for value_stack_start. */
struct value_stack {
    ARRAY(struct pending_fetch) pending;

    /* The rest is private. */
    const struct profile *profile;
    const struct profile_recording *recording;
    const struct signature **signatures; /* By function. */
    ARRAY(struct call_values *) open;    /* By depth. */
    ARRAY(struct owned_values) owned;    /* In the order in which their calls began. */
    size_t owned_before_batch;
};

void value_stack_start(struct value_stack *stack, const struct profile *profile,
                       const struct profile_recording *recording);

/* Lets go of the values of the calls that ended in the last batch. */
void value_stack_next_batch(struct value_stack *stack);

/* Sets the values of the next event, and follows it. */
void value_stack_attach(struct value_stack *stack, struct call_event *event);

/* The same for a whole batch, among which it reads the pending fetches. False if one is not valid.
 */
bool value_stack_attach_batch(struct value_stack *stack, struct call_event *events, size_t count,
                              struct cursor *stream);

/* Follows an event that has its values already, forwards or backwards. */
void value_stack_step(struct value_stack *stack, const struct call_event *event, bool pushes);

void value_stack_free(struct value_stack *stack);
