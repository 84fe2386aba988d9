#include "report/profile/timed_samples.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/pool.h"
#include "report/recording/reader.h"

static uint64_t share_of(uint64_t whole, uint64_t part, uint64_t of)
{
    return (uint64_t)((unsigned __int128)whole * part / of);
}

void timed_sample_cut(struct timed_sample *sample, struct time_span span)
{
    uint64_t length = sample->to_ns - sample->from_ns;
    if (!length)
        return;
    uint64_t start = MAX(span.from_ns, sample->from_ns) - sample->from_ns;
    uint64_t end = MIN(span.to_ns, sample->to_ns) - sample->from_ns;
    uint64_t *figures[] = {&sample->ns, &sample->count, &sample->summed_ns};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        *figures[i] = share_of(*figures[i], end, length) - share_of(*figures[i], start, length);
    sample->to_ns = sample->from_ns + end;
    sample->from_ns += start;
}

bool timed_sample_falls_in(struct timed_sample *sample, struct time_span span)
{
    bool is_measured_delay = sample->state == SAMPLE_PROFILER && !sample->count;
    if (sample->state != SAMPLE_BLOCKED && sample->state != SAMPLE_RUNNABLE && !is_measured_delay)
        return sample->to_ns >= span.from_ns && sample->to_ns < span.to_ns;
    if (sample->to_ns <= span.from_ns || sample->from_ns >= span.to_ns)
        return false;
    timed_sample_cut(sample, span);
    return true;
}

/* Gives the sample the profile's numbers. False if it names a record that the recording lacks. */
static bool renumber(const struct profile_recording *recording, struct timed_sample *sample)
{
    if (sample->thread >= recording->thread_count ||
        (sample->frame != NO_INDEX && sample->frame >= recording->frames.count))
        return false;
    sample->thread += recording->first_thread;
    if (sample->frame != NO_INDEX)
        sample->frame = recording->frames.items[sample->frame];
    return true;
}

struct visit {
    const struct profile *profile;
    const struct profile_recording *recording;
    struct time_span span;
    sample_visitor *visit;
    void *context;
};

static bool visit_chunk(const struct visit *visit, const byte_array *message)
{
    struct obstack *pool = pool_new();
    AUTO_ARRAY timed_sample_list samples = {0};
    bool valid = sample_lists_unpack(message, pool, &samples);
    for (size_t i = 0; valid && i < samples.count; i++) {
        struct timed_sample *sample = &samples.items[i];
        if (!renumber(visit->recording, sample)) {
            valid = visit->recording->partial; /* Its last tables were never written. */
        } else if (visit->profile->threads.items[sample->thread].selected &&
                   timed_sample_falls_in(sample, visit->span)) {
            visit->visit(visit->context, sample);
        }
    }
    pool_free(pool);
    return valid;
}

struct error *timed_samples_visit(const struct profile *profile,
                                  const struct profile_recording *recording, struct time_span span,
                                  sample_visitor *visit, void *context)
{
    CLEANUP(recording_reader_free) struct recording_reader file = {0};
    array_each(chunk, &recording->sample_chunks) {
        if (chunk->span.to_ns < span.from_ns || chunk->span.from_ns >= span.to_ns)
            continue;
        if (!file.path)
            TRY(recording_open(&file, recording->path));
        if (recording_read_chunk(&file, chunk->offset) != CHUNK_GOOD ||
            !visit_chunk(&(struct visit){profile, recording, span, visit, context}, &file.content))
            return error_new("%s is damaged: the samples at byte %" PRIu64 " are not valid",
                             recording->path, chunk->offset);
    }
    return NULL;
}

struct thread_samples {
    struct obstack *strings;
    uint32_t thread;
    struct time_span span;
    timed_sample_list *samples;
};

static void collect(void *context, const struct timed_sample *sample)
{
    const struct thread_samples *wanted = context;
    if (sample->thread != wanted->thread)
        return;
    array_push(wanted->samples, *sample);
    struct timed_sample *added = array_last(wanted->samples);
    timed_sample_cut(added, wanted->span);
    added->count = sample->count;
    added->waits_in = sample->waits_in ? pool_string(wanted->strings, sample->waits_in) : NULL;
}

static int compare_times(const void *left, const void *right)
{
    const struct timed_sample *a = left, *b = right;
    return a->to_ns != b->to_ns ? COMPARE(a->to_ns, b->to_ns) : COMPARE(a->state, b->state);
}

struct error *timed_samples_read(const struct profile *profile, uint32_t thread,
                                 struct time_span span, timed_sample_list *samples)
{
    size_t first = samples->count;
    TRY(timed_samples_visit(profile, profile_recording_of(profile, thread), span, collect,
                            &(struct thread_samples){profile->strings, thread, span, samples}));
    if (samples->count > first)
        qsort(samples->items + first, samples->count - first, sizeof *samples->items,
              compare_times);
    return NULL;
}
