#include "launcher/replay/shadow_stack_private.h"

#include <sys/param.h>

#include "launcher/host/state_lock.h"

/* A stack deeper than this is written only once the calls since the last one outnumber its frames
 * several times. Otherwise deep recursion would make the file grow with the square of its depth. */
#define SMALL_STACK 256
#define WORDS_PER_FRAME 4

/* Clocks are paired again once they have drifted this far apart, in ticks << COST_SHIFT. */
#define NOTABLE_DRIFT (4096 << COST_SHIFT)

/* --keep-last drops whole batches, so it cuts the time to keep into this many. */
#define BATCHES_PER_KEPT_TIME 8

static size_t word_count(const struct shadow_stack *shadow)
{
    return (size_t)(shadow->at.token - shadow->tokens.items);
}

static bool is_empty(const struct shadow_stack *shadow)
{
    return word_count(shadow) == shadow->batch.empty_words && !shadow->at.returns;
}

static void add_words(struct shadow_stack *shadow, const void *bytes, size_t size)
{
    shadow_reserve_words(shadow, size / sizeof(uint32_t));
    shadow->at.token = mempcpy(shadow->at.token, bytes, size);
    shadow->batch.mark_words += size / sizeof(uint32_t);
}

void batch_add_mark(struct shadow_stack *shadow, enum token_operation operation,
                    const void *payload, size_t size)
{
    shadow_write_operation(shadow, operation);
    shadow->batch.mark_words++;
    add_words(shadow, payload, size);
}

uint64_t batch_add_stamp(struct shadow_stack *shadow, uint64_t run_ns, bool is_bound)
{
    struct batch *batch = &shadow->batch;
    batch->marked_ns = MAX(batch->marked_ns, run_ns);
    uint64_t stamp = batch->marked_ns | (is_bound ? STAMP_IS_BOUND : 0);
    batch_add_mark(shadow, TOKEN_STAMP, &stamp, sizeof stamp);
    return batch->marked_ns;
}

struct batch_place batch_here(struct shadow_stack *shadow)
{
    if (shadow->at.returns) {
        shadow_write_operation(shadow, TOKEN_NOTHING);
        shadow->batch.mark_words++;
    }
    return (struct batch_place){word_count(shadow), word_count(shadow) - shadow->batch.mark_words,
                                shadow->values.count};
}

bool batch_is_old(const struct shadow_stack *shadow)
{
    uint64_t keep_ns = shadow->replay->keep_last_ns;
    return keep_ns &&
           shadow->batch.marked_ns - shadow->batch.from_ns > keep_ns / BATCHES_PER_KEPT_TIME;
}

void shadow_switch_log(struct shadow_stack *shadow, uint32_t log)
{
    shadow->batch.log = log;
    batch_add_mark(shadow, TOKEN_LOG, &log, sizeof log);
}

/* Of the times at which a thread was found in one place, only the first and the last say anything.
 */
static void add_time(struct shadow_stack *shadow, uint64_t run_ns)
{
    struct batch *batch = &shadow->batch;
    bool was_empty = is_empty(shadow);
    batch->marked_ns = MAX(batch->marked_ns, run_ns);
    if (word_count(shadow) != batch->times_end || shadow->at.returns) {
        batch->times_in_a_row = 0;
        batch->still_since_ns = batch->marked_ns;
    }
    if (was_empty)
        batch->from_ns = batch->marked_ns;
    if (batch->times_in_a_row == 2) {
        memcpy((uint8_t *)shadow->at.token - sizeof run_ns, &batch->marked_ns, sizeof run_ns);
        return;
    }
    batch_add_mark(shadow, TOKEN_TIME, &batch->marked_ns, sizeof run_ns);
    batch->times_in_a_row++;
    batch->times_end = word_count(shadow);
    if (was_empty)
        batch->empty_words = word_count(shadow);
}

void shadow_expect_time(struct shadow_stack *shadow, uint64_t run_ns)
{
    shadow->batch.next_ns = run_ns;
}

void shadow_mark_time(struct shadow_stack *shadow, uint64_t run_ns)
{
    add_time(shadow, run_ns);
    if (batch_is_old(shadow))
        batch_write(shadow);
}

static void pair_clocks(struct shadow_stack *shadow, uint64_t clock, uint64_t offset)
{
    struct batch *batch = &shadow->batch;
    uint64_t tick = ((clock << (COST_SHIFT + UNIT_SHIFT)) + offset) >> COST_SHIFT;
    batch->marked_ns = MAX(batch->marked_ns, run_clock_ns(&batch->run_clock, shadow->replay, tick));
    batch->paired_offset = offset;
    array_push(&batch->clocks, (struct clocks_mark){clock, batch->marked_ns});
}

void batch_pair_clocks(struct shadow_stack *shadow, uint64_t clock, uint64_t offset)
{
    if (llabs((int64_t)(offset - shadow->batch.paired_offset)) > NOTABLE_DRIFT)
        pair_clocks(shadow, clock, offset);
}

void shadow_pair_clocks(struct shadow_stack *shadow)
{
    if (shadow->timed)
        batch_pair_clocks(shadow, shadow->at.clock, shadow->at.offset);
}

void batch_list_stack(const struct shadow_stack *shadow, size_t depth, token_array *words)
{
    struct stack_mark mark = {0, shadow->batch.log, shadow->at.clock_written};
    array_push(words, TOKEN_STACK << TOKEN_SHIFT);
    size_t mark_at = words->count;
    (void)array_extend(words, sizeof mark / sizeof *words->items);
    for (size_t i = 1; i <= depth; i++)
        if (frame_is_function(&shadow->frames.items[i])) {
            array_push(words, arc_of_token(shadow->frames.items[i].token));
            mark.depth++;
        }
    memcpy(words->items + mark_at, &mark, sizeof mark);
}

static void open_batch(struct shadow_stack *shadow)
{
    struct batch *batch = &shadow->batch;
    size_t depth = (size_t)(shadow->at.top - shadow->frames.items);
    batch->from_ns = batch->marked_ns;
    batch->mark_words = batch->times_end = batch->times_in_a_row = 0;
    batch->stands_alone =
        depth <= SMALL_STACK || batch->words_since_stack >= WORDS_PER_FRAME * depth;
    if (batch->stands_alone) {
        batch->words_since_stack = 0;
        AUTO_ARRAY token_array stack = {0};
        batch_list_stack(shadow, depth, &stack);
        add_words(shadow, stack.items, stack.count * sizeof *stack.items);
    }
    batch->empty_words = word_count(shadow);
    if (shadow->timed) {
        batch->clocks.items[0] = *array_last(&batch->clocks);
        batch->clocks.count = 1;
    } else {
        add_time(shadow, batch->from_ns);
    }
}

void batch_start(struct shadow_stack *shadow)
{
    struct batch *batch = &shadow->batch;
    if (shadow->timed) {
        array_push(&batch->clocks, (struct clocks_mark){0});
        batch->paired_offset = shadow->at.offset;
    } else {
        batch->marked_ns = replay_now_ns(shadow->replay);
    }
    open_batch(shadow);
}

/* Pending returns get a token of their own, since their times are in the batch. Returns a time by
 * which all of the batch's events had happened. */
static uint64_t close_batch(struct shadow_stack *shadow)
{
    struct batch *batch = &shadow->batch;
    size_t words = batch_here(shadow).words;
    if (!shadow->timed)
        return words == batch->times_end
                   ? batch->still_since_ns
                   : MAX(batch->next_ns ?: replay_now_ns(shadow->replay), batch->marked_ns);
    pair_clocks(shadow, shadow->at.clock, shadow->at.offset);
    array_each(clocks, &batch->clocks)
        batch_add_mark(shadow, TOKEN_CLOCKS, clocks, sizeof *clocks);
    return batch->marked_ns;
}

static void put_out(struct shadow_stack *shadow, const struct events_record *events)
{
    struct batch *batch = &shadow->batch;
    if (replay_keeps_part(shadow->replay)) {
        kept_order_write(shadow, events);
        return;
    }
    if (batch->compressor) {
        array_push(&batch->compressed, compress_events(batch->compressor, events));
        return;
    }
    state_lock();
    recording_add_events(shadow->replay->writer, events);
    state_unlock();
}

void shadow_keep_batches(struct shadow_stack *shadow, struct compressor *compressor)
{
    shadow->batch.compressor = compressor;
}

void shadow_write_kept_batches(struct shadow_stack *shadow)
{
    struct batch *batch = &shadow->batch;
    array_each(chunk, &batch->compressed)
        recording_add_compressed_events(shadow->replay->writer, *chunk);
    array_free(&batch->compressed);
    batch->compressor = NULL;
}

void batch_write(struct shadow_stack *shadow)
{
    struct batch *batch = &shadow->batch;
    batch->is_overdue = !kept_order_decide(shadow);
    if (batch->is_overdue || is_empty(shadow))
        return;
    uint64_t to_ns = close_batch(shadow);
    size_t words = word_count(shadow);
    put_out(shadow, &(struct events_record){
                        .thread = shadow->thread,
                        .tokens = shadow->tokens.items,
                        .token_count = words,
                        .ticks = shadow->ticks.items,
                        .ticks_size = (size_t)(shadow->at.ticks - shadow->ticks.items),
                        .span = {batch->from_ns, to_ns},
                        .calls = (uint32_t)(words - batch->mark_words),
                        .stands_alone = batch->stands_alone,
                        .values = shadow->values.items,
                        .values_size = shadow->values.count,
                    });
    shadow->tokens_written += words;
    batch->words_since_stack += words - batch->mark_words;
    shadow->at.token = shadow->tokens.items;
    shadow->at.ticks = shadow->ticks.items;
    shadow->values.count = 0;
    open_batch(shadow);
}
