#include "launcher/counting/thread_counters.h"

#include <sys/param.h>

#include "launcher/counting/caller_rules.h"
#include "launcher/counting/counted_arcs.h"

#define FIRST_MASK (ARC_TABLE_FIRST_SIZE - ARC_ENTRY_SIZE)

static uint64_t *counter_at(const struct thread_counters *counters, uint32_t index)
{
    return (uint64_t *)counters->header - 1 - index;
}

static struct arc_entry *table_of(const struct thread_counters *counters)
{
    return (struct arc_entry *)(counters->ring->header + 1);
}

static uint32_t largest_mask(const struct ring *ring)
{
    return MIN(ring->segments * RING_SEGMENT_SIZE, ARC_TABLE_LARGEST_SIZE) - ARC_ENTRY_SIZE;
}

static uint32_t entry_count(const struct thread_counters *counters)
{
    uint32_t mask = __atomic_load_n(&counters->header->table_mask, __ATOMIC_RELAXED);
    return MIN(mask, largest_mask(counters->ring)) / ARC_ENTRY_SIZE + 1;
}

struct thread_counters *thread_counters_open(struct counter_space *space, struct ring *ring,
                                             uint32_t thread_record)
{
    struct thread_counters *counters = NEW(struct thread_counters);
    *counters = (struct thread_counters){.space = space,
                                         .ring = ring,
                                         .header = (struct counter_header *)ring->header - 1,
                                         .thread = thread_record};
    *counters->header = (struct counter_header){.table_mask = FIRST_MASK,
                                                .largest_mask = largest_mask(ring),
                                                .map = caller_map_address(&space->callers)};
    memcpy(counters->header->probed, space->probed, sizeof space->probed);
    DL_APPEND(space->threads, counters);
    return counters;
}

/* Goes through a list of known counts in order of index, and adds those that are new. */
struct summing {
    struct thread_counters *counters;
    known_counts *known;
    size_t next;
    known_counts added;
};

/* NULL if it is new. */
static struct known_count *find_known(struct summing *summing, uint32_t index)
{
    const known_counts *known = summing->known;
    while (summing->next < known->count && known->items[summing->next].index < index)
        summing->next++;
    return summing->next < known->count && known->items[summing->next].index == index
               ? &known->items[summing->next]
               : NULL;
}

static struct known_count *add_known(struct summing *summing, uint32_t index, uint32_t arc)
{
    array_push(&summing->added, (struct known_count){index, arc, .calls = 0});
    return array_last(&summing->added);
}

static int compare_indices(const void *a, const void *b)
{
    return COMPARE(((const struct known_count *)a)->index, ((const struct known_count *)b)->index);
}

static void finish_summing(struct summing *summing)
{
    if (!summing->added.count)
        return;
    bool needs_sorting = summing->known->count;
    array_append(summing->known, summing->added.items, summing->added.count);
    if (needs_sorting)
        array_sort(summing->known, compare_indices);
    array_free(&summing->added);
}

static void write_calls(const struct thread_counters *counters, struct known_count *known,
                        uint64_t calls)
{
    struct replay *replay = counters->space->replay;
    if (calls <= known->calls)
        return;
    if (known->arc == NO_INDEX) {
        replay->lost_events++;
    } else if (known->arc != ARC_LEFT_OUT) {
        recording_add_tally(replay->writer, &(struct tally_record){.thread = counters->thread,
                                                                   .arc = known->arc,
                                                                   .calls = calls - known->calls,
                                                                   .min_ticks = UINT64_MAX});
        replay->calls += calls - known->calls;
    }
    known->calls = calls;
}

static void take_discounts(struct counter_space *space, struct known_count *known, uint64_t calls)
{
    for (size_t i = space->discounts.count; i-- && known->calls < calls;)
        if (space->discounts.items[i] == known->index) {
            space->discounts.items[i] = space->discounts.items[--space->discounts.count];
            known->calls++;
        }
}

static void sum_counter_range(struct summing *summing, uint32_t first, uint32_t end)
{
    struct thread_counters *counters = summing->counters;
    for (uint32_t index = first; index < end; index++) {
        uint64_t calls = __atomic_load_n(counter_at(counters, index), __ATOMIC_RELAXED);
        if (!calls)
            continue;
        struct known_count *known =
            find_known(summing, index)
                ?: add_known(summing, index, counted_arc_of_counter(counters->space, index));
        take_discounts(counters->space, known, calls);
        write_calls(counters, known, calls);
    }
}

/* Reading a page that the thread has never written would give it memory, so those are skipped. */
static void sum_counters(struct thread_counters *counters)
{
    size_t room = counters->ring->counter_bytes - COUNTER_HEADER_SIZE;
    const uint64_t *top = (uint64_t *)counters->header;
    size_t size = MIN(counters->space->counter_count * sizeof *top, room);
    AUTO_ARRAY arena_page_list written =
        arena_written_parts(counters->space->arena, (uint8_t *)counters->header - size, size);
    struct summing summing = {counters, .known = &counters->counters};
    for (size_t i = written.count; i--;) {
        uint32_t end = (uint32_t)(top - (uint64_t *)written.items[i].start);
        sum_counter_range(&summing, end - (uint32_t)(written.items[i].size / sizeof *top), end);
    }
    finish_summing(&summing);
}

static void sum_entries(struct thread_counters *counters)
{
    struct summing summing = {counters, .known = &counters->entries};
    const struct arc_entry *table = table_of(counters);
    for (uint32_t index = 0, count = entry_count(counters); index < count; index++) {
        struct arc_entry entry = {.callee =
                                      __atomic_load_n(&table[index].callee, __ATOMIC_ACQUIRE)};
        if (!entry.callee)
            continue;
        entry.site = table[index].site;
        entry.caller = table[index].caller;
        struct known_count *known =
            find_known(&summing, index)
                ?: add_known(&summing, index, counted_arc_of_entry(counters->space, &entry));
        write_calls(counters, known, __atomic_load_n(&table[index].calls, __ATOMIC_RELAXED));
    }
    finish_summing(&summing);
}

void thread_counters_sum(struct thread_counters *counters)
{
    sum_counters(counters);
    sum_entries(counters);
}

/* For a thread that is not counting just now. */
static void empty_table(struct thread_counters *counters)
{
    sum_entries(counters);
    memset(table_of(counters), 0, entry_count(counters) * sizeof(struct arc_entry));
    counters->header->table_load = 0;
    counters->entries.count = 0;
}

void thread_counters_close(struct thread_counters *counters)
{
    sum_counters(counters);
    empty_table(counters);
    array_each(known, &counters->counters)
        *counter_at(counters, known->index) = 0;
    DL_DELETE(counters->space->threads, counters);
    array_free(&counters->counters);
    array_free(&counters->entries);
    free(counters);
}

static void point_at_map(struct thread_counters *counters)
{
    __atomic_store_n(&counters->header->map, caller_map_address(&counters->space->callers),
                     __ATOMIC_RELEASE);
}

bool thread_counters_serve(struct thread_counters *counters, tid_t tid, uint32_t request)
{
    struct counter_space *space = counters->space;
    struct counter_header *header = counters->header;
    if (request == REQUEST_TABLE)
        empty_table(counters);
    if (request != REQUEST_RULE && request != REQUEST_PAGE)
        return request == REQUEST_TABLE;
    target_addr map = caller_map_address(&space->callers);
    header->answer =
        request == REQUEST_PAGE
            ? caller_rules_learn_page(&space->callers, space->code, tid, header->asked_address)
            : caller_rules_learn(&space->callers, space->code, tid, header->asked_address,
                                 header->asked_stack, header->asked_frame);
    struct thread_counters *each;
    if (map != caller_map_address(&space->callers))
        DL_FOREACH(space->threads, each)
            point_at_map(each);
    return true;
}

void thread_counters_forget_rules(struct thread_counters *counters)
{
    point_at_map(counters);
    memcpy(counters->header->probed, counters->space->probed, sizeof counters->header->probed);
    for (size_t i = 0; i < COUNT_OF(counters->header->cache); i++)
        __atomic_store_n(&counters->header->cache[i].start, 0, __ATOMIC_RELAXED);
}

/* The thread runs on, but it cannot be counting a call of code that is gone. So those entries can
 * be made free, which keeps them out of the way of a library that is loaded again and again. An arc
 * whose entry lay behind one of them gets a second entry. */
void thread_counters_forget_code(struct thread_counters *counters, target_addr start,
                                 target_addr end)
{
    sum_entries(counters);
    size_t kept = 0;
    array_each(known, &counters->entries) {
        struct arc_entry *entry = &table_of(counters)[known->index];
        if (counted_entry_is_within(entry, start, end)) {
            entry->calls = 0;
            __atomic_store_n(&entry->callee, 0, __ATOMIC_RELEASE);
        } else {
            counters->entries.items[kept++] = *known;
        }
    }
    counters->entries.count = kept;
}
