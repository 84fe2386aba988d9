/* Turns the chunks of one thread into batches of events. Only events.c uses it, which leaves out
 * what the user did not ask for. */
#pragma once

#include "base/cursor.h"
#include "report/profile/value_stack.h"
#include "report/recording/marks.h"
#include "report/recording/reader.h"

/* A batch of this size stays in the processor's first cache, or nearly. */
#define BATCH_EVENTS 768

struct event_decoder {
    /* The events last decoded. A batch ends at each mark, so its events share a log and a span. */
    ARRAY(struct call_event) batch;
    uint32_t log;
    struct error *failure; /* The first. */
    bool wants_values, wants_ticks;
    size_t end_chunk; /* The first that is not read. event_decoder_start sets it past the last. */

    /* The rest is private. */
    struct recording_reader file;
    const struct profile_recording *recording;
    const struct profile_thread *thread;
    size_t next_chunk;
    uint64_t chunks_read;
    struct cursor tokens, ticks;
    ARRAY(uint32_t) stack; /* Of arcs, after the batch. */
    uint32_t next_log;
    bool resuming, stopped;
    bool ends_early; /* Some of the thread's events were not read. */

    bool has_values; /* They are wanted, and the recording has some. */
    struct cursor values;
    struct value_stack value_stack;

    /* With timestamps. */
    uint64_t now_ticks, scale;        /* `scale` is 0 without them. */
    ARRAY(struct clocks_mark) clocks; /* The chunk's. */
    size_t next_clocks;               /* The first of them that is not before `now_ticks`. */

    /* Without timestamps. */
    struct cursor batch_start; /* In `tokens`. */
    uint64_t batch_from_ns, marked_ns;
    const uint8_t *next_mark; /* What the last search for the next time found, and that time. */
    uint64_t next_mark_ns;
    bool has_stamp; /* For the next event. */
    uint64_t stamp;
};

/* Moves to a thread's first chunk, or to one that stands alone. A zeroed decoder is ready for it.
 */
void event_decoder_start(struct event_decoder *decoder, const struct profile *profile,
                         uint32_t thread, size_t chunk);

/* Replaces the batch. False at the thread's end. */
bool event_decoder_read(struct event_decoder *decoder);

/* Between which times the calls of the batch began, if they have no timestamps. */
struct time_span event_decoder_span(struct event_decoder *decoder);

/* Replaces the batch's events before `index` by the resumption of the calls that are open there.
 * `edge` gives those their times. Returns how many there are. */
size_t event_decoder_begin_at(struct event_decoder *decoder, size_t index, struct call_event edge);

/* Replaces all of the thread's events from `index` on by the suspension of the open calls. */
void event_decoder_end_at(struct event_decoder *decoder, size_t index, struct call_event edge);

/* Leaves `failure` to the caller. */
void event_decoder_free(struct event_decoder *decoder);
