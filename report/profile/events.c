#include "report/profile/events.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/cursor.h"
#include "report/recording/reader.h"

/* A batch stays in the processor's first cache, or nearly. */
#define BATCH_EVENTS 768

struct event_reader {
    const struct profile *profile;
    struct progress *progress;
    struct recording_reader file;
    const struct profile_recording *recording;
    const struct profile_thread *thread;
    size_t next_chunk;
    uint64_t chunks_done, chunks_total;
    struct cursor tokens, ticks;
    uint64_t now_ticks, scale; /* `scale` is 0 without timestamps. */
    ARRAY(uint32_t) stack;     /* Of arcs. */
    uint32_t log, next_log;
    bool resuming, stopped;
    bool ends_early; /* Some of the thread's events were not read. */
    struct error *failure;
    /* A batch ends after a whole token, which is at most its returns and one more event. */
    struct call_event batch[BATCH_EVENTS + TOKEN_MAX_RETURNS + 1];
};

struct error *events_require(const struct profile *profile)
{
    return profile->run.probed ? NULL : error_new("the recording has no calls; record without -S");
}

struct event_reader *events_open(const struct profile *profile, struct progress *progress)
{
    struct event_reader *reader = NEW(struct event_reader);
    reader->profile = profile;
    reader->progress = progress;
    reader->stopped = true;
    array_each(thread, &profile->threads)
        reader->chunks_total += thread->selected ? thread->event_chunks.count : 0;
    return reader;
}

void events_start(struct event_reader *reader, uint32_t thread)
{
    const struct profile *profile = reader->profile;
    reader->thread = &profile->threads.items[thread];
    reader->recording =
        &profile->recordings.items[profile->processes.items[reader->thread->process].recording];
    reader->scale = reader->recording->run.timed ? tick_scale(&reader->recording->run) : 0;
    reader->tokens = cursor_over(NULL, 0);
    reader->next_chunk = reader->stack.count = reader->now_ticks = 0;
    reader->log = reader->next_log = 0;
    reader->resuming = reader->stopped = reader->ends_early = false;
}

uint32_t events_log(const struct event_reader *reader)
{
    return reader->log;
}

void events_stop(struct event_reader *reader)
{
    reader->stopped = reader->ends_early = true;
}

static void fail(struct event_reader *reader, struct error *error)
{
    error_keep_first(&reader->failure, error);
    events_stop(reader);
}

static void fail_as_damaged(struct event_reader *reader)
{
    fail(reader,
         error_new("%s is damaged after byte %" PRIu64 ", so the events of thread %d are partial",
                   reader->recording->path,
                   reader->thread->event_chunks.items[reader->next_chunk - 1],
                   reader->thread->tid));
}

static void read_next_chunk(struct event_reader *reader)
{
    if (reader->next_chunk == reader->thread->event_chunks.count) {
        reader->stopped = true;
        return;
    }
    struct recording_reader *file = &reader->file;
    if (file->path != reader->recording->path) {
        struct error *error = recording_open(file, reader->recording->path);
        if (error) {
            fail(reader, error);
            return;
        }
    }
    uint64_t offset = reader->thread->event_chunks.items[reader->next_chunk++];
    struct chunk_header header;
    if (recording_read_header(file, offset, &header) != CHUNK_GOOD ||
        recording_read_body(file, offset, &header) != CHUNK_GOOD) {
        fail_as_damaged(reader);
        return;
    }
    reader->tokens = cursor_over(file->content.items, file->content.count);
    reader->ticks = cursor_over(file->ticks.items, file->ticks.count);
    progress_update(reader->progress, reader->chunks_done++, reader->chunks_total);
}

/* Field by field: gcc builds a whole struct on the stack, and stalls on copying it. */
static void set_event(struct call_event *event, uint32_t arc, size_t depth, enum event_step step)
{
    event->arc = arc;
    event->depth = (uint32_t)depth;
    event->step = step;
    event->ns = 0;
}

/* Decodes tokens into the batch, without times. Its state is in locals, as the stores of events
 * could otherwise alias it. Sets `valid` to false at a token that cannot be. */
static size_t decode_tokens(struct event_reader *reader, bool *valid)
{
    array_reserve(&reader->stack, COUNT_OF(reader->batch));
    uint32_t *stack = reader->stack.items;
    size_t depth = reader->stack.count, count = 0;
    const uint32_t *arcs = reader->recording->arcs.items;
    const size_t arc_count = reader->recording->arcs.count;
    struct cursor tokens = reader->tokens;
    struct call_event *batch = reader->batch;
    enum event_step entry = reader->resuming ? STEP_RESUME : STEP_CALL;

    while (count < BATCH_EVENTS && cursor_left(&tokens) >= sizeof(uint32_t)) {
        uint32_t token = (uint32_t)cursor_unsigned(&tokens, sizeof token);
        uint32_t returns = token & TOKEN_MAX_RETURNS, operation = token >> TOKEN_SHIFT;
        if (returns > depth) {
            *valid = false;
            break;
        }
        for (; returns; returns--) {
            depth--;
            set_event(&batch[count++], stack[depth], depth, STEP_RETURN);
        }
        if (operation >= TOKEN_FIRST_ARC && operation - TOKEN_FIRST_ARC < arc_count) {
            stack[depth] = arcs[operation - TOKEN_FIRST_ARC];
            set_event(&batch[count++], stack[depth], depth, entry);
            depth++;
            entry = STEP_CALL;
        } else if (operation == TOKEN_RESUME) {
            entry = STEP_RESUME;
        } else if ((operation == TOKEN_SUSPEND || operation == TOKEN_ABANDON) && depth) {
            depth--;
            set_event(&batch[count++], stack[depth], depth,
                      operation == TOKEN_SUSPEND ? STEP_SUSPEND : STEP_ABANDON);
        } else if (operation == TOKEN_LOG) {
            reader->next_log = (uint32_t)cursor_unsigned(&tokens, sizeof token);
            break;
        } else if (operation != TOKEN_NOTHING) {
            *valid = false;
            break;
        }
    }
    reader->stack.count = depth;
    reader->tokens = tokens;
    reader->resuming = entry == STEP_RESUME;
    return count;
}

static void add_times(struct event_reader *reader, size_t count)
{
    struct cursor ticks = reader->ticks;
    uint64_t now = reader->now_ticks, scale = reader->scale;
    for (size_t i = 0; i < count; i++) {
        now += cursor_uleb(&ticks);
        reader->batch[i].ns = ticks_to_ns(now, scale);
    }
    reader->ticks = ticks;
    reader->now_ticks = now;
}

static size_t read_batch(struct event_reader *reader)
{
    bool valid = true;
    reader->log = reader->next_log;
    size_t count = decode_tokens(reader, &valid);
    if (reader->scale)
        add_times(reader, count);
    if (!valid && reader->recording->partial)
        reader->stopped = true; /* The arcs of its last events were never written. */
    else if (!valid || reader->ticks.failed)
        fail_as_damaged(reader);
    else if (reader->stack.count > EVENTS_MAX_DEPTH)
        fail(reader, error_new("thread %d of %s is over the limit of %" PRIu32 " nested calls",
                               reader->thread->tid, reader->recording->path, EVENTS_MAX_DEPTH));
    return count;
}

size_t events_read(struct event_reader *reader, const struct call_event **events)
{
    *events = reader->batch;
    size_t count = 0;
    while (!count && !reader->stopped) {
        if (cursor_left(&reader->tokens) < sizeof(uint32_t))
            read_next_chunk(reader);
        else
            count = read_batch(reader);
    }
    if (count)
        return count;
    reader->log = reader->next_log;
    if (reader->recording->cut && !reader->ends_early)
        reader->now_ticks = MAX(reader->now_ticks, reader->thread->open_until_ticks);
    for (; count < BATCH_EVENTS && reader->stack.count; count++) {
        size_t depth = --reader->stack.count;
        set_event(&reader->batch[count], reader->stack.items[depth], depth, STEP_SUSPEND);
        reader->batch[count].ns = ticks_to_ns(reader->now_ticks, reader->scale);
    }
    return count;
}

struct error *events_close(struct event_reader *reader)
{
    struct error *failure = reader->failure;
    progress_clear(reader->progress);
    recording_reader_free(&reader->file);
    array_free(&reader->stack);
    free(reader);
    return failure;
}
