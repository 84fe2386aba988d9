#include "report/diff/gate.h"
#include "tests/unit_support/made_recording.h"
#include "tests/unit_support/run_tests.h"

#define SAMPLE_NS (10 * NS_PER_MS)

/* A whole run with few, heavy samples, as on a busy machine. They are dealt out to the threads. */
static struct profile *run_of(unsigned samples, unsigned in_probes, unsigned threads)
{
    struct made_recording made;
    made_start(&made, threads);
    made.run.probed = false;
    made.run.sample_hz = 100;
    made.run.has_exit_status = true;
    uint32_t frame = recording_add_frame(made.writer, &(struct frame_record){.parent = NO_INDEX});
    for (unsigned i = 0; i < samples + in_probes; i++)
        recording_add_sample(made.writer,
                             &(struct sample_record){i % threads, i < samples ? frame : NO_INDEX,
                                                     .count = 1, .ns = SAMPLE_NS});
    return made_finish(&made);
}

static bool fails(struct profile *base, struct profile *now)
{
    struct profile_filter filter = {0};
    struct diff *diff;
    ck_assert_ptr_null(diff_new(base, now, &filter, &diff));
    CLEANUP(verdict_free) struct verdict verdict = {0};
    struct gate gate = {.percent = 10, .looks_at[GATE_TIME] = true};
    ck_assert_ptr_null(gate_judge(&gate, diff, &verdict));
    diff_free(diff);
    profile_free(base);
    profile_free(now);
    return verdict.failed;
}

START_TEST(few_samples_show_a_slowdown_if_chance_has_no_part_in_their_sum)
{
    ck_assert(fails(run_of(40, 0, 1), run_of(60, 0, 1)));
    ck_assert(!fails(run_of(40, 0, 1), run_of(46, 0, 1)));
}
END_TEST

START_TEST(samples_in_probes_and_short_threads_are_noise)
{
    ck_assert(!fails(run_of(40, 100, 1), run_of(60, 80, 1)));
    ck_assert(!fails(run_of(40, 0, 60), run_of(60, 0, 60)));
}
END_TEST

int main(void)
{
    return RUN_TESTS("gate", few_samples_show_a_slowdown_if_chance_has_no_part_in_their_sum,
                     samples_in_probes_and_short_threads_are_noise);
}
