/* Times the calls of the functions that --slow names. Their entries and exits log stamped events
 * (arch/event.h), as do landings and fiber switches. Such an event is replayed as any other, and a
 * frame of those functions that it pushes or pops takes its time. */
#pragma once

#include "arch/event.h"
#include "launcher/replay/batch.h"

struct frame;

/* A stretch in progress of a call that is timed. */
struct stamped_call {
    size_t depth;   /* Of its frame. */
    uint32_t token; /* Of its arc. */
    uint64_t start_ns, slow_ns;
    uint64_t earlier_ns;      /* A fiber's: its stretches so far. */
    uint64_t stalled_ns;      /* See stamps_note_stall. */
    struct batch_place place; /* Just before its entry. */
    bool is_half_written;     /* Its start was kept with an earlier batch. */
};

struct stamps {
    ARRAY(struct stamped_call) open; /* Outermost first. */
    ARRAY(uint64_t) thresholds;      /* By timing. 0 until it is needed. */
    uint64_t untimed_calls;          /* Those whose end had no stamp, since the last sums. */

    /* While a stamped event is replayed. */
    bool has_event;
    enum event_kind kind;
    uint32_t stack;
    uint64_t now_ns;
    bool is_jump; /* The call goes on out of sight, so its end is not known. */
};

/* The next event to be replayed was stamped at `tick`. False if there is nothing more to replay. */
bool stamps_begin_event(struct shadow_stack *shadow, uint64_t head, const uint64_t *payload,
                        uint64_t tick);
void stamps_end_event(struct shadow_stack *shadow);

/* Just before a frame is pushed for a call, or for one that is resumed. */
void stamps_before_call(struct shadow_stack *shadow, uint32_t tag, uint32_t token);
void stamps_before_resume(struct shadow_stack *shadow, const struct frame *frame);

/* Just before the top frame is popped. `operation` is TOKEN_NOTHING for a return. If this gives
 * true, the next call must follow the pop. */
bool stamps_before_pop(struct shadow_stack *shadow, enum token_operation operation);
void stamps_after_pop(struct shadow_stack *shadow);

/* The thread has been stopped by the launcher, or has waited for room in its ring, for `ticks`.
 * That makes no call slow, and is in no percentile. */
void stamps_note_stall(struct shadow_stack *shadow, uint64_t ticks);

/* The calls that are about to be abandoned had lasted until `tick`. */
void stamps_note_end(struct shadow_stack *shadow, uint64_t tick);

/* How long the call has lasted by the batch's latest mark, without its stalls. */
uint64_t stamps_elapsed_ns(const struct shadow_stack *shadow, const struct stamped_call *call);

/* Forgets the calls whose frames the replay loop has popped, at an exit with no stamp. */
void stamps_drop_ended(struct shadow_stack *shadow);

/* Notes in the recording if some calls could not be timed. */
void stamps_write_note(struct shadow_stack *shadow);

void stamps_free(struct stamps *stamps);
