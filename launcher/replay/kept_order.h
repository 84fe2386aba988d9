/* With --slow or --keep-last, the order of calls is kept only in part. Every call still gets its
 * token. When a batch is full, the slow calls in it are copied to the recording, each with its
 * callers. With --keep-last, the writer also holds the whole batch back for a while. */
#pragma once

#include "launcher/replay/stamps.h"

/* A slow call in the present batch. */
struct kept_call {
    struct batch_place from, to;
    struct time_span span;
    size_t first_word, word_count; /* In `callers`. None if it began in an earlier batch. */
    bool goes_on;                  /* In the next batch. */
};

struct kept_order {
    ARRAY(struct kept_call) calls;
    token_array callers; /* A TOKEN_STACK for each call. */
};

/* Whether the call has been slow by the time of the batch's latest mark. */
bool kept_order_is_slow(const struct shadow_stack *shadow, const struct stamped_call *call);

/* Keeps the tokens from the call's entry up to the present. */
void kept_order_keep(struct shadow_stack *shadow, const struct stamped_call *call);

/* Before a batch is closed. False while the batch holds the start of a call that may yet turn out
 * to be slow. */
bool kept_order_decide(struct shadow_stack *shadow);

/* Writes what is to be kept of the batch that has just been closed. */
void kept_order_write(struct shadow_stack *shadow, const struct events_record *batch);

void kept_order_free(struct kept_order *kept);
