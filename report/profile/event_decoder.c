#include "report/profile/event_decoder.h"

#include <inttypes.h>
#include <sys/param.h>

/* A batch ends after a whole token, which is at most its returns and one more event. */
#define BATCH_ROOM (BATCH_EVENTS + TOKEN_MAX_RETURNS + 1)

void event_decoder_start(struct event_decoder *decoder, const struct profile *profile,
                         uint32_t thread, size_t chunk)
{
    decoder->thread = &profile->threads.items[thread];
    decoder->recording = profile_recording_of(profile, thread);
    decoder->scale = decoder->recording->run.timed ? tick_scale(&decoder->recording->run) : 0;
    decoder->tokens = decoder->batch_start = cursor_over(NULL, 0);
    decoder->next_chunk = chunk;
    decoder->end_chunk = decoder->thread->event_chunks.count;
    decoder->batch.count = decoder->stack.count = decoder->clocks.count = 0;
    decoder->now_ticks = decoder->batch_from_ns = decoder->marked_ns = 0;
    decoder->next_mark = NULL;
    decoder->next_clocks = decoder->log = decoder->next_log = 0;
    decoder->resuming = decoder->stopped = decoder->ends_early = decoder->has_stamp = false;
    decoder->has_values = decoder->wants_values && decoder->recording->signatures.count;
    if (decoder->has_values)
        value_stack_start(&decoder->value_stack, profile, decoder->recording);
}

static void fail(struct event_decoder *decoder, struct error *error)
{
    error_keep_first(&decoder->failure, error);
    decoder->stopped = decoder->ends_early = true;
}

static void fail_as_damaged(struct event_decoder *decoder)
{
    fail(decoder,
         error_new("%s is damaged after byte %" PRIu64 ", so the events of thread %d are partial",
                   decoder->recording->path,
                   decoder->thread->event_chunks.items[decoder->next_chunk - 1].offset,
                   decoder->thread->tid));
}

/* Takes what follows a token. It has `failed` set if the chunk ends too soon. */
static struct cursor take_payload(struct cursor *tokens, enum token_operation operation)
{
    size_t size = mark_size(operation);
    struct cursor ahead = *tokens;
    if (operation == TOKEN_STACK)
        size += cursor_unsigned(&ahead, sizeof(uint32_t)) * sizeof(uint32_t);
    const uint8_t *bytes = cursor_take(tokens, size);
    return tokens->failed ? (struct cursor){.failed = true} : cursor_over(bytes, size);
}

/* Moves past the next mark. TOKEN_NOTHING if there is none. */
static enum token_operation find_mark(struct cursor *tokens, struct cursor *payload)
{
    while (cursor_left(tokens) >= sizeof(uint32_t)) {
        uint32_t operation = (uint32_t)cursor_unsigned(tokens, sizeof operation) >> TOKEN_SHIFT;
        if (operation < TOKEN_FIRST_ARC && mark_size(operation)) {
            *payload = take_payload(tokens, operation);
            return operation;
        }
    }
    return TOKEN_NOTHING;
}

static void collect_clocks(struct event_decoder *decoder)
{
    decoder->clocks.count = decoder->next_clocks = 0;
    struct cursor tokens = decoder->tokens, payload;
    for (enum token_operation operation; (operation = find_mark(&tokens, &payload));)
        if (operation == TOKEN_CLOCKS && !payload.failed)
            array_append(&decoder->clocks, payload.at, 1);
}

static void read_next_chunk(struct event_decoder *decoder)
{
    if (decoder->next_chunk >= decoder->end_chunk) {
        decoder->stopped = true;
        decoder->ends_early = decoder->end_chunk < decoder->thread->event_chunks.count;
        return;
    }
    struct recording_reader *file = &decoder->file;
    if (file->path != decoder->recording->path) {
        struct error *error = recording_open(file, decoder->recording->path);
        if (error) {
            fail(decoder, error);
            return;
        }
    }
    const struct profile_chunk *chunk = &decoder->thread->event_chunks.items[decoder->next_chunk++];
    if (recording_read_chunk(file, chunk->offset) != CHUNK_GOOD) {
        fail_as_damaged(decoder);
        return;
    }
    decoder->tokens = cursor_over(file->content.items, file->content.count);
    decoder->ticks = cursor_over(file->ticks.items, file->ticks.count);
    decoder->values = cursor_over(file->values.items, file->values.count);
    decoder->marked_ns = MAX(decoder->marked_ns, chunk->span.from_ns);
    decoder->next_mark = NULL;
    decoder->chunks_read++;
    if (decoder->scale && decoder->recording->has_run_clock)
        collect_clocks(decoder);
}

/* Field by field: gcc builds a whole struct on the stack, and stalls on copying it. */
static void set_event(struct call_event *event, uint32_t arc, size_t depth, enum event_step step)
{
    event->arc = arc;
    event->depth = (uint32_t)depth;
    event->step = step;
    event->timed = event->at_gap = event->is_bound = false;
    event->ns = event->run_ns = 0;
    event->values = NULL;
}

#define NO_MARK TOKEN_NOTHING
#define INVALID_TOKEN TOKEN_FIRST_ARC

/* Decodes tokens into the batch, without times. Its state is in locals, as the stores of events
 * could otherwise alias it. Returns the operation of the mark that ended the batch, NO_MARK, or
 * INVALID_TOKEN. */
static enum token_operation decode_tokens(struct event_decoder *decoder)
{
    array_reserve(&decoder->stack, BATCH_ROOM);
    array_reserve(&decoder->batch, BATCH_ROOM);
    uint32_t *stack = decoder->stack.items;
    size_t depth = decoder->stack.count, count = 0;
    const uint32_t *arcs = decoder->recording->arcs.items;
    const size_t arc_count = decoder->recording->arcs.count;
    struct cursor tokens = decoder->tokens;
    struct call_event *batch = decoder->batch.items;
    enum event_step entry = decoder->resuming ? STEP_RESUME : STEP_CALL;
    enum token_operation ended_by = NO_MARK;

    while (count < BATCH_EVENTS && cursor_left(&tokens) >= sizeof(uint32_t)) {
        uint32_t token = (uint32_t)cursor_unsigned(&tokens, sizeof token);
        uint32_t returns = token & TOKEN_MAX_RETURNS, operation = token >> TOKEN_SHIFT;
        if (returns > depth) {
            ended_by = INVALID_TOKEN;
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
        } else if (operation == TOKEN_VALUES) {
            uint32_t word = (uint32_t)cursor_unsigned(&tokens, sizeof word);
            if (decoder->has_values)
                array_push(&decoder->value_stack.pending,
                           (struct pending_fetch){(uint32_t)count, word});
        } else if (operation != TOKEN_NOTHING) {
            ended_by = MIN(operation, INVALID_TOKEN);
            break;
        }
    }
    decoder->batch.count = count;
    decoder->stack.count = depth;
    decoder->tokens = tokens;
    decoder->resuming = entry == STEP_RESUME;
    return ended_by;
}

/* The run's clock as a function of the thread's, up to `until_ticks`. */
struct clock_line {
    uint64_t from_ticks, until_ticks, from_ns;
    uint64_t scale; /* As tick_scale. */
};

/* With no pair of clocks on both sides of `ticks`, the two are taken to run at one rate. */
static struct clock_line clock_line_at(struct event_decoder *decoder, uint64_t ticks)
{
    const struct clocks_mark *pairs = decoder->clocks.items;
    size_t count = decoder->clocks.count;
    if (!count)
        return (struct clock_line){0, UINT64_MAX, 0, decoder->scale};
    size_t next = MAX(decoder->next_clocks, 1);
    while (next < count && pairs[next].ticks < ticks)
        next++;
    decoder->next_clocks = next;
    struct clocks_mark before = pairs[next - 1];
    struct clock_line line = {before.ticks, UINT64_MAX, before.run_ns, decoder->scale};
    if (next < count) {
        line.until_ticks = pairs[next].ticks;
        line.scale = (uint64_t)(((unsigned __int128)(pairs[next].run_ns - before.run_ns) << 32) /
                                MAX(line.until_ticks - before.ticks, 1));
    }
    return line;
}

static inline void set_times(struct call_event *event, uint64_t ticks, uint64_t scale,
                             const struct clock_line *line)
{
    event->timed = true;
    event->ns = ticks_to_ns(ticks, scale);
    event->run_ns = line->from_ns + ticks_to_ns(ticks - line->from_ticks, line->scale);
}

static uint64_t duration_scale(const struct event_decoder *decoder)
{
    return decoder->wants_ticks ? UNIT_SCALE : decoder->scale;
}

static void add_times(struct event_decoder *decoder)
{
    struct cursor ticks = decoder->ticks;
    uint64_t now = decoder->now_ticks, scale = duration_scale(decoder);
    struct clock_line line = clock_line_at(decoder, now);
    struct call_event *end = decoder->batch.items + decoder->batch.count;
    for (struct call_event *event = decoder->batch.items; event < end; event++) {
        now += cursor_uleb(&ticks);
        if (now > line.until_ticks)
            line = clock_line_at(decoder, now);
        set_times(event, now, scale, &line);
    }
    decoder->ticks = ticks;
    decoder->now_ticks = now;
}

static void add_stamp(struct event_decoder *decoder)
{
    struct call_event *event = decoder->batch.items;
    event->timed = true;
    event->is_bound = decoder->stamp & STAMP_IS_BOUND;
    event->ns = event->run_ns = decoder->stamp & ~STAMP_IS_BOUND;
    decoder->has_stamp = false;
}

/* A model for events that happen at the thread's present time, but have no token. */
static struct call_event present_edge(struct event_decoder *decoder, bool at_gap)
{
    struct call_event edge = {.at_gap = at_gap};
    if (decoder->scale) {
        struct clock_line line = clock_line_at(decoder, decoder->now_ticks);
        set_times(&edge, decoder->now_ticks, duration_scale(decoder), &line);
    }
    return edge;
}

static void add_edge(struct event_decoder *decoder, struct call_event edge, size_t depth,
                     enum event_step step)
{
    edge.arc = decoder->stack.items[depth];
    edge.depth = (uint32_t)depth;
    edge.step = step;
    if (decoder->has_values)
        value_stack_attach(&decoder->value_stack, &edge);
    array_push(&decoder->batch, edge);
}

static void resume_all(struct event_decoder *decoder, struct call_event edge)
{
    for (size_t depth = 0; depth < decoder->stack.count; depth++)
        add_edge(decoder, edge, depth, STEP_RESUME);
}

static void suspend_all(struct event_decoder *decoder, struct call_event edge)
{
    while (decoder->stack.count)
        add_edge(decoder, edge, --decoder->stack.count, STEP_SUSPEND);
}

/* A reader that has come through the events before the mark knows the stack already. */
static bool take_stack(struct event_decoder *decoder, struct cursor payload)
{
    struct stack_mark mark;
    memcpy(&mark, cursor_take(&payload, sizeof mark), sizeof mark);
    decoder->next_log = mark.log;
    decoder->now_ticks = MAX(decoder->now_ticks, mark.ticks);
    if (decoder->stack.count)
        return decoder->stack.count == mark.depth;
    while (cursor_left(&payload)) {
        uint64_t arc = cursor_unsigned(&payload, sizeof(uint32_t));
        if (arc >= decoder->recording->arcs.count) {
            decoder->stack.count = 0;
            return false;
        }
        array_push(&decoder->stack, decoder->recording->arcs.items[arc]);
    }
    if (!decoder->batch.count)
        decoder->log = mark.log;
    resume_all(decoder, present_edge(decoder, true));
    return true;
}

/* False if it is not valid. */
static bool take_mark(struct event_decoder *decoder, enum token_operation operation)
{
    struct cursor payload = take_payload(&decoder->tokens, operation);
    if (payload.failed)
        return false;
    switch (operation) {
    case TOKEN_LOG:
        decoder->next_log = (uint32_t)cursor_unsigned(&payload, sizeof(uint32_t));
        return true;
    case TOKEN_STACK:
        return take_stack(decoder, payload);
    case TOKEN_GAP:
        suspend_all(decoder, present_edge(decoder, true));
        return true;
    case TOKEN_TIME:
        decoder->marked_ns = cursor_unsigned(&payload, sizeof(uint64_t));
        return true;
    case TOKEN_STAMP:
        decoder->stamp = cursor_unsigned(&payload, sizeof(uint64_t));
        decoder->marked_ns = decoder->stamp & ~STAMP_IS_BOUND;
        decoder->has_stamp = true;
        return true;
    default:
        return operation == TOKEN_CLOCKS || operation == NO_MARK;
    }
}

static void read_batch(struct event_decoder *decoder)
{
    decoder->log = decoder->next_log;
    decoder->batch_start = decoder->tokens;
    decoder->batch_from_ns = decoder->marked_ns;
    enum token_operation ended_by = decode_tokens(decoder);
    if (decoder->scale)
        add_times(decoder);
    else if (decoder->has_stamp && decoder->batch.count)
        add_stamp(decoder);
    bool valid = !decoder->has_values ||
                 value_stack_attach_batch(&decoder->value_stack, decoder->batch.items,
                                          decoder->batch.count, &decoder->values);
    valid &= take_mark(decoder, ended_by);
    if (!valid && decoder->recording->partial)
        decoder->stopped = true; /* The arcs of its last events were never written. */
    else if (!valid || decoder->ticks.failed)
        fail_as_damaged(decoder);
    else if (decoder->stack.count > EVENTS_MAX_DEPTH)
        fail(decoder, error_new("thread %d of %s is over the limit of %" PRIu32 " nested calls",
                                decoder->thread->tid, decoder->recording->path, EVENTS_MAX_DEPTH));
}

bool event_decoder_read(struct event_decoder *decoder)
{
    decoder->batch.count = 0;
    value_stack_next_batch(&decoder->value_stack);
    while (!decoder->batch.count && !decoder->stopped) {
        if (cursor_left(&decoder->tokens) < sizeof(uint32_t))
            read_next_chunk(decoder);
        else
            read_batch(decoder);
    }
    if (decoder->batch.count)
        return true;
    decoder->log = decoder->next_log;
    decoder->batch_start = cursor_over(NULL, 0);
    decoder->batch_from_ns = decoder->marked_ns;
    if (decoder->recording->cut && !decoder->ends_early)
        decoder->now_ticks = MAX(decoder->now_ticks, decoder->thread->open_until_ticks);
    suspend_all(decoder, present_edge(decoder, false));
    return decoder->batch.count;
}

static void find_next_time(struct event_decoder *decoder)
{
    struct cursor tokens = decoder->batch_start, payload;
    enum token_operation found;
    while ((found = find_mark(&tokens, &payload)) && found != TOKEN_TIME && found != TOKEN_STAMP)
        continue;
    decoder->next_mark = tokens.at;
    decoder->next_mark_ns =
        found ? cursor_unsigned(&payload, sizeof(uint64_t)) & ~STAMP_IS_BOUND
              : decoder->thread->event_chunks.items[decoder->next_chunk - 1].span.to_ns;
}

struct time_span event_decoder_span(struct event_decoder *decoder)
{
    uint64_t from_ns = decoder->batch_from_ns;
    if (!decoder->recording->has_run_clock || !decoder->batch_start.at)
        return (struct time_span){from_ns, MAX(from_ns, decoder->recording->run.wall_ns)};
    if (!decoder->next_mark || decoder->next_mark <= decoder->batch_start.at)
        find_next_time(decoder);
    return (struct time_span){from_ns, MAX(from_ns, decoder->next_mark_ns)};
}

static void step_stack(struct event_decoder *decoder, const struct call_event *event, bool pushes)
{
    decoder->stack.items[event->depth] = event->arc;
    decoder->stack.count = event->depth + pushes;
    if (decoder->has_values)
        value_stack_step(&decoder->value_stack, event, pushes);
}

/* Leaves the batch and the stack as they were before the event at `index`. */
static void take_back(struct event_decoder *decoder, size_t index)
{
    while (decoder->batch.count > index) {
        const struct call_event *event = &decoder->batch.items[--decoder->batch.count];
        step_stack(decoder, event, !event_enters(event));
    }
}

size_t event_decoder_begin_at(struct event_decoder *decoder, size_t index, struct call_event edge)
{
    AUTO_ARRAY ARRAY(struct call_event) rest = {0};
    array_append(&rest, decoder->batch.items + index, decoder->batch.count - index);
    take_back(decoder, index);
    decoder->batch.count = 0;
    resume_all(decoder, edge);
    size_t resumed = decoder->batch.count;
    array_each(event, &rest) {
        array_push(&decoder->batch, *event);
        step_stack(decoder, event, event_enters(event));
    }
    return resumed;
}

void event_decoder_end_at(struct event_decoder *decoder, size_t index, struct call_event edge)
{
    take_back(decoder, index);
    suspend_all(decoder, edge);
    decoder->stopped = decoder->ends_early = true;
}

void event_decoder_free(struct event_decoder *decoder)
{
    recording_reader_free(&decoder->file);
    array_free(&decoder->batch);
    array_free(&decoder->stack);
    array_free(&decoder->clocks);
    value_stack_free(&decoder->value_stack);
}
