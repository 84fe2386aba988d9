#include "report/profile/value_stack.h"

#include "report/recording/marks.h"

void value_stack_start(struct value_stack *stack, const struct profile *profile,
                       const struct profile_recording *recording)
{
    stack->open.count = stack->pending.count = 0;
    value_stack_next_batch(stack);
    if (stack->recording == recording)
        return;
    stack->profile = profile;
    stack->recording = recording;
    free(stack->signatures);
    stack->signatures = memory_alloc(profile->functions.count + 1, sizeof *stack->signatures);
    array_each(signature, &recording->signatures)
        stack->signatures[signature->function] = signature;
}

static bool is_open(const struct value_stack *stack, struct owned_values owned)
{
    return owned.depth < stack->open.count && stack->open.items[owned.depth] == owned.values;
}

/* Of the calls that were open before the batch, those that still are come first, and are not looked
 * at. So a deep stack costs nothing here. */
void value_stack_next_batch(struct value_stack *stack)
{
    size_t kept = stack->owned_before_batch;
    while (kept && !is_open(stack, stack->owned.items[kept - 1]))
        kept--;
    for (size_t i = kept; i < stack->owned.count; i++)
        if (is_open(stack, stack->owned.items[i]))
            stack->owned.items[kept++] = stack->owned.items[i];
        else
            call_values_release(stack->owned.items[i].values);
    stack->owned.count = stack->owned_before_batch = kept;
}

void value_stack_step(struct value_stack *stack, const struct call_event *event, bool pushes)
{
    stack->open.count = event->depth;
    if (pushes)
        array_push(&stack->open, event->values);
}

void value_stack_attach(struct value_stack *stack, struct call_event *event)
{
    const struct signature *signature =
        stack->signatures[stack->profile->arcs.items[event->arc].callee];
    event->values = event->depth < stack->open.count ? stack->open.items[event->depth] : NULL;
    if (signature && event_enters(event) && !event->values) {
        event->values = call_values_new(signature, event->step == STEP_CALL);
        array_push(&stack->owned, (struct owned_values){event->values, event->depth});
    }
    if (!event_enters(event) || event->depth == stack->open.count)
        value_stack_step(stack, event, event_enters(event));
}

/* The fetch belongs to the innermost call of its function among the top few, which share a return.
 * A function that returns results for others fetches those also when none of them has called it. */
static bool read_fetch(struct value_stack *stack, uint32_t word, struct cursor *stream)
{
    uint32_t number = word & VALUES_FETCH_MASK, frames = word >> VALUES_FRAMES_SHIFT;
    if (number >= stack->recording->fetches.count)
        return false;
    struct profile_fetch fetch = stack->recording->fetches.items[number];
    const struct signature *signature = &stack->recording->signatures.items[fetch.signature];
    struct call_values *values = NULL;
    for (size_t depth = stack->open.count; !values && depth && frames; frames--) {
        struct call_values *candidate = stack->open.items[--depth];
        if (candidate && candidate->signature->function == signature->function)
            values = candidate;
    }
    /* A module that was planned twice has two signatures for each function. */
    if (values && !values->fetches.count)
        values->signature = signature;
    call_values_read(values && values->signature == signature ? values : NULL, signature,
                     fetch.index, stream);
    return !stream->failed;
}

bool value_stack_attach_batch(struct value_stack *stack, struct call_event *events, size_t count,
                              struct cursor *stream)
{
    bool valid = true;
    size_t next = 0;
    array_each(pending, &stack->pending) {
        for (; next < pending->index; next++)
            value_stack_attach(stack, &events[next]);
        valid = valid && read_fetch(stack, pending->word, stream);
    }
    for (; next < count; next++)
        value_stack_attach(stack, &events[next]);
    stack->pending.count = 0;
    return valid;
}

void value_stack_free(struct value_stack *stack)
{
    array_each(owned, &stack->owned)
        call_values_release(owned->values);
    array_free(&stack->owned);
    array_free(&stack->open);
    array_free(&stack->pending);
    free(stack->signatures);
}
