#include "report/profile/load.h"

#include <inttypes.h>
#include <sys/param.h>

#include "report/profile/excerpt.h"
#include "report/profile/latency.h"
#include "report/profile/load_private.h"
#include "report/profile/probed.h"

/* Tables that were written ahead of their checkpoint do not say when that was. */
static void find_sums_span(struct load *load, struct recording_reader *reader, uint64_t offset,
                           struct chunk_header header)
{
    bool is_known = load->sums_span.to_ns && header.span.from_ns == load->sums_span.from_ns &&
                    load->sums_span.to_ns != load->sums_span.from_ns;
    if (!is_known)
        load->sums_span = header.span;
    while (!is_known && load->profile->has_window &&
           load->sums_span.to_ns == UNTIL_NEXT_CHECKPOINT) {
        offset = recording_next_chunk(reader, offset, &header);
        if (recording_read_header(reader, offset, &header) != CHUNK_GOOD)
            break;
        if (header.kind == CHUNK_TABLES)
            load->sums_span.to_ns = header.span.to_ns;
    }
    load->takes_sums = excerpt_takes_checkpoint(load->profile, load->sums_span);
}

static struct error *read_chunks(struct load *load)
{
    struct recording_reader *reader = load->reader;
    struct chunk_header header;
    for (;; load->offset = recording_next_chunk(reader, load->offset, &header)) {
        uint64_t offset = load->offset;
        load->state = recording_read_header(reader, offset, &header);
        if (load->state == CHUNK_GOOD && header.kind == CHUNK_TABLES)
            load->state = recording_read_body(reader, offset, &header);
        if (load->state != CHUNK_GOOD || header.kind == CHUNK_END)
            return NULL;
        struct profile_chunk chunk = {offset, header.span, header.calls,
                                      header.flags & CHUNK_STANDS_ALONE};
        if (header.kind == CHUNK_EVENTS || header.kind == CHUNK_PACKED_EVENTS)
            array_push(&load->event_chunks, (struct event_chunk){header.thread, chunk});
        if (header.kind == CHUNK_SAMPLES)
            array_push(&load->recording->sample_chunks, chunk);
        if (header.kind == CHUNK_TABLES) {
            find_sums_span(load, reader, offset, header);
            load_tables(load, &reader->content);
            load->checkpoint =
                header.span.to_ns == UNTIL_NEXT_CHECKPOINT ? load->checkpoint : offset;
        }
        if (load->invalid)
            return error_new("%s is damaged: the tables at byte %" PRIu64 " are not valid",
                             reader->path, offset);
    }
}

/* The events of a timed recording that lacks its end say more than its tallies. Returns whether
 * they have given the calls and times. */
static bool prefer_events(struct load *load)
{
    struct run_record *run = &load->recording->run;
    if (!load->recording->cut || !run->timed || run->whole_from_ns)
        return false;
    struct time_span reach = {0, run->wall_ns};
    struct error *error =
        event_sums_add_growing(load->profile, &load->settled, load->checkpoint, &reach);
    if (error) {
        error_free(error);
        return false;
    }
    run->wall_ns = reach.to_ns; /* Events are also written between checkpoints. */
    return true;
}

static void add_tally_sums(const struct load *load)
{
    const struct run_record *run = &load->recording->run;
    AUTO_FREE struct {
        uint64_t self, total;
    } *ticks = memory_alloc(run->timed ? load->profile->functions.count : 0, sizeof *ticks);
    array_each(sum, &load->tallies) {
        struct profile_arc *arc = &load->profile->arcs.items[sum->arc];
        arc->calls += sum->calls;
        if (run->timed) {
            uint64_t scale = tick_scale(run);
            arc->self_ns += ticks_add_as_ns(&ticks[arc->callee].self, sum->self_ticks, scale);
            arc->total_ns += ticks_add_as_ns(&ticks[arc->callee].total, sum->total_ticks, scale);
        }
    }
}

static void add_latencies(const struct load *load, bool only_chosen)
{
    array_each(sum, &load->tallies) {
        const struct profile_arc *arc = &load->profile->arcs.items[sum->arc];
        struct profile_function *function = &load->profile->functions.items[arc->callee];
        if ((function->chosen || !only_chosen) && arc->caller != CALLER_UNKNOWN)
            latency_add(function, sum, tick_scale(&load->recording->run));
    }
}

/* Adds the calls, their times, and the samples of a window. */
static struct error *add_figures(struct load *load)
{
    struct profile *profile = load->profile;
    TRY(excerpt_prepare(load->merge, load->filter));
    bool by_time = profile->has_window && excerpt_is_in_order(profile);
    profile->sums_by_checkpoint |= profile->has_window && !by_time;
    if (by_time)
        TRY(excerpt_add_samples(load->merge));
    else
        array_each(sample, &load->samples)
            merge_sample(load->merge, sample);
    /* Under --slow the kept calls are the slow ones, whose percentiles would say nothing of the
     * function. The tallies have all calls, but only of a chosen function are those all inside. */
    bool keeps_only_slow = load->recording->run.stamped && !excerpt_is_in_order(profile);
    if (profile->has_inside && keeps_only_slow)
        add_latencies(load, true);
    if (by_time || profile->has_inside)
        return event_sums_add(profile, !keeps_only_slow, &profile->reach);
    if (load->recording->run.timed || load->recording->run.stamped)
        add_latencies(load, false);
    if (prefer_events(load))
        return NULL;
    add_tally_sums(load);
    if (load->recording->run.timed)
        waiting_mark_threads(profile, &load->thread_times, tick_scale(&load->recording->run));
    return NULL;
}

struct error *load_begin(struct merge *merge, struct recording_reader *reader, const char *path,
                         const struct profile_filter *filter, struct load **out)
{
    struct profile *profile = merge->profile;
    *out = NULL;
    path = merge_text(merge, path);
    TRY(recording_open(reader, path));
    array_push(&profile->recordings,
               (struct profile_recording){.path = path,
                                          .run = {.command = "", .host = ""},
                                          .has_run_clock = reader->version > 1,
                                          .first_thread = (uint32_t)profile->threads.count});
    *out = NEW(struct load);
    **out = (struct load){.merge = merge,
                          .profile = profile,
                          .filter = filter,
                          .recording = array_last(&profile->recordings),
                          .heap = heap_load_start(merge),
                          .reader = reader,
                          .offset = FIRST_CHUNK_OFFSET};
    return read_chunks(*out);
}

bool load_may_grow(const struct load *load)
{
    return load->state == CHUNK_CUT_OFF;
}

struct error *load_read_more(struct load *load, bool *grew)
{
    uint64_t offset = load->offset;
    struct error *error = recording_measure(load->reader) ?: read_chunks(load);
    *grew = load->offset != offset || !load_may_grow(load);
    return error;
}

static void mark_cut(const struct load *load)
{
    const char *path = load->recording->path;
    AUTO_FREE char *why =
        load_may_grow(load)
            ? memory_format("%s is cut off, or is still being written", path)
            : memory_format("%s is damaged after byte %" PRIu64, path, load->offset);
    load->recording->partial = merge_text(load->merge, why);
    load->recording->cut = true;
}

static void write_to(struct load *load, struct merge *merge)
{
    load->merge = merge;
    load->profile = merge->profile;
    load->recording = array_last(&merge->profile->recordings);
}

struct error *load_finish(struct load *load, struct merge *merge)
{
    struct merge *own = load->merge;
    write_to(load, merge);
    if (load->state != CHUNK_GOOD)
        mark_cut(load);
    merge_end_lines(merge);
    heap_load_merge(&load->heap, merge);
    completeness_judge(merge, load->recording, &load->evidence);
    array_copy(&load->recording->arcs, &load->arcs);
    array_copy(&load->recording->frames, &load->frames);
    load->recording->thread_count = (uint32_t)load->threads.count;
    struct profile_thread *threads = load->profile->threads.items;
    array_each(chunk, &load->event_chunks)
        if (chunk->thread < load->threads.count)
            array_push(&threads[load->threads.items[chunk->thread]].event_chunks, chunk->chunk);
    struct error *error = add_figures(load);
    write_to(load, own);
    return error;
}

void load_free(struct load *load)
{
    if (!load)
        return;
    renumbering *tables[] = {&load->modules, &load->functions, &load->processes,
                             &load->threads, &load->arcs,      &load->frames};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        array_free(tables[i]);
    array_free(&load->evidence.losses);
    thread_times_free(&load->thread_times);
    array_each(sum, &load->tallies)
        durations_free(&sum->durations);
    array_free(&load->module_has_probes);
    array_free(&load->tallies);
    array_free(&load->samples);
    heap_load_free(&load->heap);
    array_free(&load->event_chunks);
    event_sums_free(&load->settled);
    free(load);
}
