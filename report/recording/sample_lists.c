#include "report/recording/sample_lists.h"

#include <sys/param.h>

#include "base/index_map.h"
#include "report/recording/pool_allocator.h"
#include "report/recording/timed_samples.pb-c.h"

#define EACH_LIST(apply)                                                                           \
    apply(threads) apply(frames) apply(kinds) apply(waits) apply(ends) apply(times) apply(counts)  \
        apply(weights)

struct time_span sample_lists_pack(const timed_sample_list *samples, byte_array *message)
{
    struct obstack *pool = pool_new();
    Stored__TimedSamples lists = STORED__TIMED_SAMPLES__INIT;
#define ALLOCATE(list)                                                                             \
    lists.n_##list = samples->count;                                                               \
    lists.list = pool_alloc(pool, samples->count * sizeof *lists.list);
    EACH_LIST(ALLOCATE)

    CLEANUP(index_map_free) struct index_map numbers = {0};
    AUTO_ARRAY ARRAY(const char *) names = {0};
    struct time_span span = {UINT64_MAX, 0};
    for (size_t i = 0; i < samples->count; i++) {
        const struct timed_sample *sample = &samples->items[i];
        lists.threads[i] = sample->thread;
        lists.frames[i] = sample->frame + 1;
        lists.kinds[i] = 2 * sample->state + sample->truncated;
        lists.waits[i] = (uint32_t)index_map_text(&numbers, sample->waits_in);
        if (lists.waits[i] > names.count)
            array_push(&names, sample->waits_in);
        lists.ends[i] = (int64_t)(sample->to_ns - (i ? sample[-1].to_ns : 0));
        lists.times[i] = sample->ns;
        lists.counts[i] = sample->count;
        lists.weights[i] = sample->summed_ns == sample->ns ? 0 : sample->summed_ns + 1;
        span.from_ns = MIN(span.from_ns, sample->from_ns);
        span.to_ns = MAX(span.to_ns, sample->to_ns);
    }
    lists.n_wait_names = names.count;
    lists.wait_names = (char **)names.items;
    stored__timed_samples__pack(
        &lists, array_extend(message, stored__timed_samples__get_packed_size(&lists)));
    pool_free(pool);
    return span;
}

bool sample_lists_unpack(const byte_array *message, struct obstack *pool,
                         timed_sample_list *samples)
{
    ProtobufCAllocator allocator = pool_allocator(pool);
    const Stored__TimedSamples *lists =
        stored__timed_samples__unpack(&allocator, message->count, message->items);
    samples->count = 0;
#define DIFFERS(list) || lists->n_##list != lists->n_threads
    if (!lists EACH_LIST(DIFFERS))
        return false;
    uint64_t to_ns = 0;
    for (size_t i = 0; i < lists->n_threads; i++) {
        if (lists->kinds[i] / 2 > SAMPLE_PROFILER || lists->waits[i] > lists->n_wait_names)
            return false;
        to_ns += (uint64_t)lists->ends[i];
        array_push(samples,
                   (struct timed_sample){
                       .thread = lists->threads[i],
                       .frame = lists->frames[i] - 1,
                       .state = lists->kinds[i] / 2,
                       .truncated = lists->kinds[i] % 2,
                       .waits_in = lists->waits[i] ? lists->wait_names[lists->waits[i] - 1] : NULL,
                       .from_ns = to_ns - MIN(lists->times[i], to_ns),
                       .to_ns = to_ns,
                       .ns = lists->times[i],
                       .uncut_ns = lists->times[i],
                       .count = lists->counts[i],
                       .summed_ns = lists->weights[i] ? lists->weights[i] - 1 : lists->times[i],
                   });
    }
    return true;
}
