#include "report/profile/events.h"
#include "report/recording/marks.h"
#include "tests/unit_support/made_recording.h"
#include "tests/unit_support/random.h"
#include "tests/unit_support/run_tests.h"

#define STEPS 20000
#define NS_PER_STEP 10

/* A thread that makes one call or one return every NS_PER_STEP, with no timestamps. */
struct history {
    struct made_recording made;
    ARRAY(uint32_t) stack, tokens;
    uint32_t calls_before[STEPS + 1]; /* By step. */
    uint64_t batch_from_ns, marked_ns;
    bool stands_alone;
};

static void add_mark(struct history *history, enum token_operation operation, const void *payload)
{
    array_push(&history->tokens, (uint32_t)operation << TOKEN_SHIFT);
    array_append(&history->tokens, payload, mark_size(operation) / sizeof(uint32_t));
}

static void add_time(struct history *history, uint64_t now_ns)
{
    history->marked_ns = now_ns;
    add_mark(history, TOKEN_TIME, &now_ns);
}

/* The next one's span begins at the last mark, so the two overlap. */
static void next_chunk(struct history *history, uint64_t now_ns, bool stands_alone)
{
    recording_add_events(history->made.writer,
                         &(struct events_record){.tokens = history->tokens.items,
                                                 .token_count = history->tokens.count,
                                                 .span = {history->batch_from_ns, now_ns},
                                                 .stands_alone = history->stands_alone});
    history->made.run.wall_ns = now_ns;
    recording_checkpoint(history->made.writer, &history->made.run);
    history->tokens.count = 0;
    history->batch_from_ns = history->marked_ns;
    history->stands_alone = stands_alone;
    if (stands_alone)
        add_mark(history, TOKEN_STACK, &(struct stack_mark){.depth = history->stack.count});
    for (size_t i = 0; i < history->stack.count && stands_alone; i++)
        array_push(&history->tokens, history->stack.items[i]);
}

static void make_history(struct history *history, uint64_t *seed)
{
    made_start(&history->made, 1);
    for (uint64_t step = 0; step < STEPS; step++) {
        uint64_t now_ns = step * NS_PER_STEP;
        if (!random_below(seed, 50))
            add_time(history, now_ns);
        if (!random_below(seed, 300))
            next_chunk(history, now_ns, random_below(seed, 3));
        bool calls = !history->stack.count || random_below(seed, 100) < 53;
        uint32_t arc = random_below(seed, MADE_FUNCTIONS);
        if (calls)
            array_push(&history->stack, arc);
        else
            history->stack.count--;
        array_push(&history->tokens, calls ? (TOKEN_FIRST_ARC + arc) << TOKEN_SHIFT : 1);
        history->calls_before[step + 1] = history->calls_before[step] + calls;
    }
    next_chunk(history, (uint64_t)STEPS * NS_PER_STEP, false);
    profile_free(made_finish(&history->made));
}

static uint32_t calls_in(const struct history *history, struct time_span span)
{
    return history->calls_before[(span.to_ns + NS_PER_STEP - 1) / NS_PER_STEP] -
           history->calls_before[(span.from_ns + NS_PER_STEP - 1) / NS_PER_STEP];
}

static bool events_nest(const struct profile *profile)
{
    AUTO_ARRAY ARRAY(uint32_t) stack = {0};
    struct event_reader *reader = events_open(profile, NULL);
    const struct call_event *events;
    bool nests = true;
    events_start(reader, 0);
    for (size_t count; nests && (count = events_read(reader, &events));)
        for (const struct call_event *event = events; nests && event < events + count; event++) {
            if (event_enters(event))
                array_push(&stack, event->arc);
            nests = stack.count == event->depth + 1 && *array_last(&stack) == event->arc;
            stack.count -= !event_enters(event);
        }
    ck_assert_ptr_null(events_close(reader));
    return nests && !stack.count;
}

START_TEST(any_window_nests_and_holds_just_the_calls_between_its_bounds)
{
    static struct history history;
    uint64_t seed = 1;
    make_history(&history, &seed);
    for (unsigned round = 0; round < 300; round++) {
        struct profile_filter filter = {0};
        uint32_t from_ns = random_below(&seed, STEPS * NS_PER_STEP - 1);
        filter.window.from_ns = from_ns;
        filter.window.to_ns =
            from_ns + 1 + random_below(&seed, STEPS * NS_PER_STEP - from_ns) % 30000;
        if (round % 3 == 0)
            array_push(&filter.inside, "b");
        struct profile *profile;
        ck_assert_ptr_null(profile_load((const char *[]){history.made.path}, 1, &filter, &profile));
        ck_assert_msg(events_nest(profile), "round %u", round);
        ck_assert_uint_le(profile->calls, calls_in(&history, profile->reach));
        if (!filter.inside.count)
            ck_assert_uint_ge(profile->calls, calls_in(&history, filter.window));
        ck_assert_uint_lt(profile->reach.to_ns - profile->reach.from_ns,
                          filter.window.to_ns - filter.window.from_ns + 10000);
        profile_free(profile);
        array_free(&filter.inside);
    }
    array_free(&history.stack);
    array_free(&history.tokens);
}
END_TEST

int main(void)
{
    return RUN_TESTS("events", any_window_nests_and_holds_just_the_calls_between_its_bounds);
}
