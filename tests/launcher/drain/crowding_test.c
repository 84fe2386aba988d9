#include "base/clock.h"
#include "launcher/drain/crowding.h"
#include "tests/unit_support/run_tests.h"

#define RATE 3
#define LONG_STOP_NS NS_PER_S

/* Works in steps of a millisecond, each followed by a stop. Returns the milliseconds kept. */
static uint64_t work(struct crowding *crowding, unsigned ms, uint64_t stop_ns, bool in_program)
{
    uint64_t kept_ns = 0;
    while (ms--) {
        crowding_note_work(crowding, NS_PER_MS);
        kept_ns += crowding_take_wait(crowding, RATE, stop_ns, in_program);
    }
    return kept_ns / NS_PER_MS;
}

START_TEST(work_after_the_first_time_slice_earns_its_wait)
{
    struct crowding crowding = {0};
    ck_assert_uint_eq(work(&crowding, 4, LONG_STOP_NS, true), 0);
    ck_assert_uint_eq(work(&crowding, 100, LONG_STOP_NS, true), 300);
}
END_TEST

START_TEST(no_more_is_kept_than_the_stops_took)
{
    struct crowding crowding = {0};
    ck_assert_uint_eq(work(&crowding, 104, 3 * NS_PER_MS / 2, true), 150);
}
END_TEST

START_TEST(a_stop_in_a_probe_gets_only_what_is_overdue)
{
    struct crowding crowding = {0};
    ck_assert_uint_eq(work(&crowding, 12, LONG_STOP_NS, false), 0);
    ck_assert_uint_eq(work(&crowding, 10, LONG_STOP_NS, false), 30);
    ck_assert_uint_eq(work(&crowding, 1, LONG_STOP_NS, true), 27);
}
END_TEST

START_TEST(what_was_earned_lapses_when_the_crowd_is_gone)
{
    struct crowding crowding = {0};
    work(&crowding, 12, LONG_STOP_NS, false);
    ck_assert_uint_eq(crowding_take_wait(&crowding, 0, LONG_STOP_NS, true), 0);
    ck_assert_uint_eq(work(&crowding, 1, LONG_STOP_NS, true), 3);
}
END_TEST

START_TEST(a_thread_that_mostly_sleeps_earns_nothing)
{
    struct crowding crowding = {0};
    for (int round = 0; round < 10; round++) {
        crowding_note_sleep(&crowding, 50 * NS_PER_MS);
        ck_assert_uint_eq(work(&crowding, 20, LONG_STOP_NS, true), 0);
        ck_assert(!crowding_is_busy(&crowding));
    }
}
END_TEST

START_TEST(a_long_sleep_is_forgotten_after_a_second_of_work)
{
    struct crowding crowding = {0};
    crowding_note_sleep(&crowding, 3600 * NS_PER_S);
    work(&crowding, 1000, LONG_STOP_NS, true);
    ck_assert(crowding_is_busy(&crowding));
}
END_TEST

int main(void)
{
    return RUN_TESTS(
        "crowding", work_after_the_first_time_slice_earns_its_wait,
        no_more_is_kept_than_the_stops_took, a_stop_in_a_probe_gets_only_what_is_overdue,
        what_was_earned_lapses_when_the_crowd_is_gone, a_thread_that_mostly_sleeps_earns_nothing,
        a_long_sleep_is_forgotten_after_a_second_of_work);
}
