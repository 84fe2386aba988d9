#include "launcher/features/sampling/timeline.h"

#include <sys/param.h>

/* Past this many, samples no longer wait for the names of their frames, and the oldest are dropped.
 */
#define MAX_HELD 1000000

/* A call is known to be slow at the first checkpoint after it has become so. */
#define DECISION_MARGIN_NS (2 * NS_PER_S)

/* Keeps a chunk far below its limit. */
#define SAMPLES_PER_CHUNK 65536

/* A thread that stays in one wait needs only one sample between two checkpoints. */
static bool prolong(struct held_sample *last, const struct held_sample *next)
{
    struct timed_sample *sample = &last->sample;
    if (next->sample.state != SAMPLE_BLOCKED || sample->state != SAMPLE_BLOCKED ||
        sample->thread != next->sample.thread || last->node != next->node ||
        sample->waits_in != next->sample.waits_in || sample->to_ns != next->sample.from_ns)
        return false;
    sample->to_ns = next->sample.to_ns;
    sample->ns += next->sample.ns;
    sample->count += next->sample.count;
    sample->summed_ns += next->sample.summed_ns;
    return true;
}

void timeline_add(struct timeline *timeline, struct thread_timeline *thread,
                  const struct observation *seen)
{
    uint64_t to_ns = seen->at_ns - MIN(timeline->replay->first_ns, seen->at_ns);
    struct held_sample held = {{.thread = seen->place->thread,
                                .frame = NO_INDEX,
                                .state = seen->state,
                                .truncated = seen->place->truncated,
                                .waits_in = seen->place->waits_in,
                                .from_ns = to_ns - MIN(seen->ns, to_ns),
                                .to_ns = to_ns,
                                .ns = seen->ns,
                                .count = seen->count,
                                .summed_ns = seen->summed_ns},
                               .node = seen->place->node};
    if (thread->last < timeline->held.count && prolong(&timeline->held.items[thread->last], &held))
        return;
    thread->last = timeline->held.count;
    array_push(&timeline->held, held);
}

static void give_frame(const struct timeline *timeline, struct held_sample *held)
{
    if (held->node)
        held->sample.frame = stacks_frame_record(timeline->stacks, TAKE(held->node));
}

static int compare_spans(const void *left, const void *right)
{
    const struct slow_span *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                  : COMPARE(a->span.from_ns, b->span.from_ns);
}

/* Drops the spans that end before `ns`, sorts the rest, and joins those that overlap. */
static void tidy_slow_spans(struct replay *replay, uint64_t ns)
{
    array_sort(&replay->slow_spans, compare_spans);
    struct slow_span *spans = replay->slow_spans.items;
    size_t count = 0;
    array_each(next, &replay->slow_spans) {
        struct slow_span *last = count ? &spans[count - 1] : NULL;
        if (last && last->thread == next->thread && next->span.from_ns <= last->span.to_ns)
            last->span.to_ns = MAX(last->span.to_ns, next->span.to_ns);
        else if (next->span.to_ns >= ns)
            spans[count++] = *next;
    }
    replay->slow_spans.count = count;
}

static int compare_with_span(const void *key, const void *item)
{
    const struct timed_sample *sample = key;
    const struct slow_span *slow = item;
    if (sample->thread != slow->thread)
        return COMPARE(sample->thread, slow->thread);
    return sample->to_ns < slow->span.from_ns ? -1 : sample->from_ns > slow->span.to_ns;
}

static bool is_in_slow_call(const struct replay *replay, const struct timed_sample *sample)
{
    return replay->slow_spans.count &&
           bsearch(sample, replay->slow_spans.items, replay->slow_spans.count,
                   sizeof *replay->slow_spans.items, compare_with_span);
}

/* A sample from before this time that is not in a slow call by now never will be, and is not among
 * the last either. */
static uint64_t decided_before(const struct replay *replay, bool is_last)
{
    uint64_t held_ns = replay->keep_last_ns, now_ns = replay_now_ns(replay);
    array_each(glob, &replay->modules->scope->slow)
        held_ns = MAX(held_ns, is_last ? 0 : glob->slow_ns + DECISION_MARGIN_NS);
    return now_ns - MIN(held_ns, now_ns);
}

static void write_samples(struct timeline *timeline, bool is_last)
{
    struct replay *replay = timeline->replay;
    uint64_t decided_ns = decided_before(replay, is_last);
    size_t kept = 0, excess = timeline->held.count - MIN(timeline->held.count, MAX_HELD);
    AUTO_ARRAY timed_sample_list samples = {0};
    tidy_slow_spans(replay, 0);
    array_each(held, &timeline->held) {
        held->is_wanted = held->is_wanted || !replay_keeps_part(replay) ||
                          is_in_slow_call(replay, &held->sample) ||
                          (is_last && replay->keep_last_ns && held->sample.to_ns >= decided_ns);
        bool waits = held->is_wanted ? held->node && held->node->is_name_pending && !excess
                                     : held->sample.to_ns >= decided_ns &&
                                           held >= timeline->held.items + excess;
        if (waits && !is_last) {
            timeline->held.items[kept++] = *held;
        } else if (held->is_wanted) {
            give_frame(timeline, held);
            array_push(&samples, held->sample);
        } else {
            recording_note_dropped(replay->writer, held->sample.to_ns);
        }
        if (samples.count == SAMPLES_PER_CHUNK) {
            recording_add_timed_samples(replay->writer, &samples);
            samples.count = 0;
        }
    }
    timeline->held.count = kept;
    recording_add_timed_samples(replay->writer, &samples);
    tidy_slow_spans(replay, decided_ns);
}

void timeline_checkpoint(struct timeline *timeline)
{
    write_samples(timeline, false);
}

void timeline_leave_tree(struct timeline *timeline)
{
    array_each(held, &timeline->held)
        give_frame(timeline, held);
}

void timeline_finish(struct timeline *timeline)
{
    write_samples(timeline, true);
    array_free(&timeline->held);
}
