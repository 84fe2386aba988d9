#include "launcher/features/sampling/timeline.h"

#include <sys/param.h>

/* Past this many, samples no longer wait for the names of their frames. */
#define MAX_HELD 1000000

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
                               seen->place->node};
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

static void write_samples(struct timeline *timeline, bool all)
{
    AUTO_ARRAY timed_sample_list samples = {0};
    size_t kept = 0;
    array_each(held, &timeline->held) {
        if (!all && held->node && held->node->is_name_pending) {
            timeline->held.items[kept++] = *held;
            continue;
        }
        give_frame(timeline, held);
        array_push(&samples, held->sample);
        if (samples.count == SAMPLES_PER_CHUNK) {
            recording_add_timed_samples(timeline->replay->writer, &samples);
            samples.count = 0;
        }
    }
    timeline->held.count = kept;
    recording_add_timed_samples(timeline->replay->writer, &samples);
}

void timeline_checkpoint(struct timeline *timeline)
{
    write_samples(timeline, timeline->held.count > MAX_HELD);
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
