#include "launcher/replay/shadow_stack_private.h"

#include <sys/param.h>

#include "launcher/host/state_lock.h"

/* A call that has made so many is kept whatever its time, which bounds the launcher's memory. */
#define MAX_UNDECIDED_WORDS ((size_t)8 << 20)

/* Slow calls of one thread that are closer than this share one span of samples. */
#define JOINED_SPANS_NS NS_PER_MS

bool kept_order_is_slow(const struct shadow_stack *shadow, const struct stamped_call *call)
{
    return call->is_half_written || stamps_elapsed_ns(shadow, call) >= call->slow_ns;
}

static void keep_samples(const struct shadow_stack *shadow, const struct stamped_call *call)
{
    struct replay *replay = shadow->replay;
    struct time_span span = {call->start_ns, shadow->batch.marked_ns};
    state_lock();
    struct slow_span *last = replay->slow_spans.count ? array_last(&replay->slow_spans) : NULL;
    if (last && last->thread == shadow->thread &&
        span.from_ns <= last->span.to_ns + JOINED_SPANS_NS)
        last->span = (struct time_span){MIN(last->span.from_ns, span.from_ns), span.to_ns};
    else
        array_push(&replay->slow_spans, (struct slow_span){shadow->thread, span});
    state_unlock();
}

static void add_call(struct shadow_stack *shadow, const struct stamped_call *call, bool goes_on)
{
    struct kept_order *kept = &shadow->kept;
    while (kept->calls.count && array_last(&kept->calls)->from.words >= call->place.words)
        kept->callers.count = kept->calls.items[--kept->calls.count].first_word;
    size_t first_word = kept->callers.count;
    if (!call->is_half_written)
        batch_list_stack(shadow, call->depth - 1, &kept->callers);
    struct time_span span = {MAX(call->start_ns, shadow->batch.from_ns), shadow->batch.marked_ns};
    array_push(&kept->calls, (struct kept_call){call->place, batch_here(shadow), span, first_word,
                                                kept->callers.count - first_word, goes_on});
    keep_samples(shadow, call);
}

void kept_order_keep(struct shadow_stack *shadow, const struct stamped_call *call)
{
    /* Listing the callers at each level of a deep recursion would take the square of its depth. */
    bool is_inside_slow = call > shadow->stamps.open.items && kept_order_is_slow(shadow, call - 1);
    if (!is_inside_slow)
        add_call(shadow, call, false);
}

bool kept_order_decide(struct shadow_stack *shadow)
{
    stamps_drop_ended(shadow);
    if (!shadow->stamps.open.count)
        return true;
    const struct stamped_call *outermost = shadow->stamps.open.items;
    if (!kept_order_is_slow(shadow, outermost))
        return (size_t)(shadow->at.token - shadow->tokens.items) - outermost->place.words >
               MAX_UNDECIDED_WORDS;
    keep_samples(shadow, outermost); /* While it is blocked, there is no batch to write. */
    return true;
}

/* The kept calls of a batch, each but an unfinished last one followed by a gap. */
static struct events_record extract(const struct kept_order *kept,
                                    const struct events_record *batch, token_array *tokens,
                                    byte_array *values)
{
    struct events_record record = {.thread = batch->thread};
    array_each(call, &kept->calls) {
        if (call->word_count)
            array_append(tokens, kept->callers.items + call->first_word, call->word_count);
        array_append(tokens, batch->tokens + call->from.words, call->to.words - call->from.words);
        if (call->to.values > call->from.values)
            array_append(values, batch->values + call->from.values,
                         call->to.values - call->from.values);
        if (!call->goes_on)
            array_push(tokens, TOKEN_GAP << TOKEN_SHIFT);
        if (call == kept->calls.items) {
            record.span.from_ns = call->span.from_ns;
            record.stands_alone = call->word_count || batch->stands_alone;
        }
        record.span.to_ns = call->goes_on ? batch->span.to_ns : call->span.to_ns;
        record.calls += (uint32_t)(call->to.calls - call->from.calls);
    }
    record.tokens = tokens->items;
    record.token_count = tokens->count;
    record.values = values->items;
    record.values_size = values->count;
    return record;
}

void kept_order_write(struct shadow_stack *shadow, const struct events_record *batch)
{
    struct kept_order *kept = &shadow->kept;
    if (shadow->stamps.open.count)
        add_call(shadow, shadow->stamps.open.items, true);
    array_each(call, &shadow->stamps.open) {
        call->place = (struct batch_place){0};
        call->is_half_written = true;
    }
    AUTO_ARRAY token_array tokens = {0};
    AUTO_ARRAY byte_array values = {0};
    struct events_record slow = extract(kept, batch, &tokens, &values);
    kept->calls.count = kept->callers.count = 0;
    state_lock();
    if (shadow->replay->keep_last_ns)
        recording_hold_back(shadow->replay->writer, batch, &slow,
                            batch->calls ? MIN(batch->span.to_ns, shadow->batch.marked_ns) : 0);
    else
        recording_add_events(shadow->replay->writer, &slow);
    state_unlock();
}

void kept_order_free(struct kept_order *kept)
{
    array_free(&kept->calls);
    array_free(&kept->callers);
}
