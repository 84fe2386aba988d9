#include "report/profile/events.h"

#include <sys/param.h>

#include "base/memory.h"
#include "report/profile/event_decoder.h"

/* Where the reading of a thread is, relative to the profile's window. */
enum window_place {
    BEFORE_WINDOW,
    IN_WINDOW,
    PAST_EDGES, /* All that is left is handed out as it is. */
};

struct event_reader {
    const struct profile *profile;
    struct progress *progress;
    uint64_t chunks_total;
    struct event_decoder decoder;
    size_t next; /* The first event of the decoder's batch that was not handed out. */
    struct call_event previous; /* The last event of the batch before. */
    enum window_place place;

    /* With --inside. */
    uint32_t base_depth; /* Of the outermost call of a chosen function, or NO_INDEX outside one. */
    struct call_event chosen[BATCH_EVENTS];
};

struct error *events_require(const struct profile *profile)
{
    if (profile->run.counts_only)
        return error_new(
            "this needs the order of calls, which the recording lacks; record without --counts");
    return profile->run.probed ? NULL : error_new("the recording has no calls; record without -S");
}

struct event_reader *events_open(const struct profile *profile, struct progress *progress)
{
    struct event_reader *reader = NEW(struct event_reader);
    reader->profile = profile;
    reader->progress = progress;
    array_each(thread, &profile->threads)
        reader->chunks_total += thread->selected ? thread->event_chunks.count : 0;
    return reader;
}

bool events_have_values(const struct profile *profile)
{
    array_each(recording, &profile->recordings)
        if (recording->signatures.count)
            return true;
    return false;
}

void events_want_values(struct event_reader *reader)
{
    reader->decoder.wants_values = true;
}

void events_want_ticks(struct event_reader *reader)
{
    reader->decoder.wants_ticks = true;
}

/* How many of the thread's chunks begin before `ns`. */
static size_t chunks_before(const struct profile_thread *thread, uint64_t ns)
{
    return ns ? array_count_up_to(&thread->event_chunks, span.from_ns, ns - 1) : 0;
}

/* The first chunk that may have events from `ns` on. A chunk that was cut between two marks of
 * time overlaps the next. */
static size_t first_chunk_from(const struct profile_thread *thread, uint64_t ns)
{
    size_t chunk = MAX(chunks_before(thread, ns), 1) - 1;
    while (chunk && thread->event_chunks.items[chunk - 1].span.to_ns >= ns)
        chunk--;
    return chunk;
}

/* Starts at the last chunk that stands alone up to `chunk`, or later if the window does. */
static void start_within(struct event_reader *reader, uint32_t index, size_t chunk)
{
    const struct profile *profile = reader->profile;
    const struct profile_thread *thread = &profile->threads.items[index];
    chunk = MAX(chunk, first_chunk_from(thread, profile->window.from_ns));
    while (chunk && !thread->event_chunks.items[chunk].stands_alone)
        chunk--;
    event_decoder_start(&reader->decoder, profile, index, chunk);
    reader->next = 0;
    reader->previous = (struct call_event){0};
    reader->place = profile->has_window ? BEFORE_WINDOW : PAST_EDGES;
    reader->base_depth = NO_INDEX;
}

void events_start(struct event_reader *reader, uint32_t thread)
{
    start_within(reader, thread, 0);
}

void events_start_at(struct event_reader *reader, uint32_t thread, uint64_t run_ns)
{
    const struct profile *profile = reader->profile;
    start_within(
        reader, thread,
        first_chunk_from(&profile->threads.items[thread], MIN(run_ns, profile->window.to_ns)));
}

void events_start_near_end(struct event_reader *reader, uint32_t index, uint64_t calls)
{
    const struct profile *profile = reader->profile;
    const struct profile_thread *thread = &profile->threads.items[index];
    /* Nothing says how many of a chunk's calls are inside the chosen functions. */
    size_t chunk = profile->has_inside ? 0 : chunks_before(thread, profile->window.to_ns);
    for (uint64_t found = 0; chunk && found < calls;) {
        const struct profile_chunk *earlier = &thread->event_chunks.items[--chunk];
        found += earlier->span.to_ns <= profile->window.to_ns ? earlier->calls : 0;
    }
    start_within(reader, index, MIN(chunk, MAX(thread->event_chunks.count, 1) - 1));
}

void events_start_between(struct event_reader *reader, uint32_t thread, size_t first, size_t end)
{
    start_within(reader, thread, first);
    reader->decoder.end_chunk = end;
}

uint32_t events_log(const struct event_reader *reader)
{
    return reader->decoder.log;
}

struct time_span events_span(struct event_reader *reader)
{
    struct event_decoder *decoder = &reader->decoder;
    if (!decoder->scale || !decoder->batch.count)
        return event_decoder_span(decoder);
    return (struct time_span){decoder->batch.items->run_ns, array_last(&decoder->batch)->run_ns};
}

static struct call_event event_before(const struct event_reader *reader, size_t index)
{
    return index ? reader->decoder.batch.items[index - 1] : reader->previous;
}

/* The edge of the window at `run_ns`, which comes just before the batch's event at `index`. */
static struct call_event edge_at(const struct event_reader *reader, size_t index, uint64_t run_ns)
{
    if (!reader->decoder.scale)
        return (struct call_event){.at_gap = true};
    struct call_event before = event_before(reader, index);
    uint64_t ns = before.ns + (run_ns - MIN(before.run_ns, run_ns));
    return (struct call_event){.timed = true,
                               .at_gap = true,
                               .ns = MIN(ns, reader->decoder.batch.items[index].ns),
                               .run_ns = run_ns};
}

/* The index of the batch's first event from `index` on whose time is at least `ns`. */
static size_t first_timed_from(const struct event_decoder *decoder, size_t index, uint64_t ns)
{
    while (index < decoder->batch.count && decoder->batch.items[index].timed &&
           decoder->batch.items[index].run_ns < ns)
        index++;
    return index;
}

/* Without timestamps, a batch is in the window if any of its calls may be. */
static void cut_to_window(struct event_reader *reader)
{
    struct event_decoder *decoder = &reader->decoder;
    struct time_span window = reader->profile->window, span = events_span(reader);
    size_t first = 0;
    if (reader->place == BEFORE_WINDOW) {
        reader->next = span.to_ns < window.from_ns ? decoder->batch.count
                                                   : first_timed_from(decoder, 0, window.from_ns);
        if (reader->next == decoder->batch.count)
            return;
        struct call_event edge = edge_at(reader, reader->next, window.from_ns);
        first = event_decoder_begin_at(decoder, reader->next, edge);
        reader->next = 0;
        reader->place = IN_WINDOW;
    }
    if ((decoder->scale ? span.to_ns : span.from_ns) < window.to_ns)
        return;
    size_t end = first_timed_from(decoder, first, window.to_ns);
    if (end == decoder->batch.count)
        return;
    event_decoder_end_at(decoder, end, edge_at(reader, end, window.to_ns));
    reader->place = PAST_EDGES;
}

static bool read_batch(struct event_reader *reader)
{
    struct event_decoder *decoder = &reader->decoder;
    uint64_t chunks_done = decoder->chunks_read;
    reader->previous = event_before(reader, decoder->batch.count);
    reader->next = 0;
    if (!event_decoder_read(decoder))
        return false;
    if (decoder->chunks_read != chunks_done)
        progress_update(reader->progress, chunks_done, reader->chunks_total);
    if (reader->place != PAST_EDGES)
        cut_to_window(reader);
    if (progress_is_cancelled(reader->progress) && !decoder->stopped)
        events_stop(reader);
    return true;
}

/* Copies the events that are inside a chosen function to `chosen`, and returns how many. */
static size_t choose_inside(struct event_reader *reader, const struct call_event *events,
                            size_t count)
{
    const struct profile *profile = reader->profile;
    size_t kept = 0;
    for (const struct call_event *event = events; event < events + count; event++) {
        if (reader->base_depth == NO_INDEX) {
            if (!profile->functions.items[profile->arcs.items[event->arc].callee].chosen)
                continue;
            reader->base_depth = event->depth;
        }
        reader->chosen[kept] = *event;
        reader->chosen[kept++].depth -= reader->base_depth;
        if (event->depth == reader->base_depth && !event_enters(event))
            reader->base_depth = NO_INDEX;
    }
    return kept;
}

size_t events_read(struct event_reader *reader, const struct call_event **events)
{
    struct event_decoder *decoder = &reader->decoder;
    size_t count = 0;
    while (!count && (reader->next < decoder->batch.count || read_batch(reader))) {
        *events = decoder->batch.items + reader->next;
        count = MIN(decoder->batch.count - reader->next, BATCH_EVENTS);
        reader->next += count;
        if (reader->profile->has_inside) {
            count = choose_inside(reader, *events, count);
            *events = reader->chosen;
        }
    }
    return count;
}

void events_stop(struct event_reader *reader)
{
    struct call_event last = event_before(reader, reader->next);
    event_decoder_end_at(&reader->decoder, reader->next,
                         (struct call_event){.timed = reader->decoder.scale != 0,
                                             .at_gap = true,
                                             .ns = reader->decoder.scale ? last.ns : 0,
                                             .run_ns = last.run_ns});
    reader->place = PAST_EDGES;
}

struct error *events_close(struct event_reader *reader)
{
    struct error *failure = reader->decoder.failure;
    progress_clear(reader->progress);
    event_decoder_free(&reader->decoder);
    free(reader);
    return failure;
}
