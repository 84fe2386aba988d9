#include "launcher/target/thread.h"
#include "tests/unit_support/run_tests.h"

/* No thread has this id, so the kernel adds no waits to those that the test sets. */
#define NO_TID (-1)

START_TEST(waits_for_a_core_are_shared_out_whole_and_the_launchers_part_fits_in_each)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 200; round++) {
        struct thread thread = {.activity = activity_of(NO_TID, NO_TID)};
        struct activity launcher = activity_of(NO_TID, NO_TID);
        uint64_t left_ns = 10 * NS_PER_MS + (uint64_t)nrand48(seed) % NS_PER_MS;
        thread.delays.core_waits.left = (struct core_wait){left_ns, left_ns - (uint64_t)round % 3};
        while (left_ns >= DELAYS_SHORTEST_CORE_WAIT_NS) {
            uint64_t gap_ns = 1 + (uint64_t)nrand48(seed) % NS_PER_MS;
            struct core_wait wait = delays_take_core_wait(&thread, &launcher, gap_ns, true);
            ck_assert_uint_eq(wait.ns, gap_ns < left_ns ? gap_ns : left_ns);
            ck_assert_uint_le(wait.for_launcher_ns, wait.ns);
            left_ns -= wait.ns;
        }
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS("delays",
                     waits_for_a_core_are_shared_out_whole_and_the_launchers_part_fits_in_each);
}
