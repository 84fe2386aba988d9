#include "base/memory.h"
#include "report/diff/diff.h"
#include "tests/unit_support/made_recording.h"
#include "tests/unit_support/random.h"
#include "tests/unit_support/run_tests.h"

static char *report_of(const char *script, bool timed, format_writer *write, struct view view)
{
    struct made_recording made;
    made_start(&made, 2);
    made.run.timed = timed;
    AUTO_FREE char *copy = memory_string(script);
    char *second = copy;
    made_events(&made, 0, strsep(&second, "|"));
    made_events(&made, 1, second ? second : "");
    struct profile *profile = made_finish(&made);
    char *text = made_report(profile, write, &view);
    profile_free(profile);
    close(made.fd);
    return text;
}

/* `expected` has the sign, the level and the function of each line, as in "+0a -1a". */
static void assert_cyglog(const char *script, const char *expected)
{
    AUTO_FREE char *log = report_of(script, false, format_cyglog, (struct view){0});
    char brief[256] = "", *at = brief;
    for (char *line = log; *line; line++) {
        char sign = *line;
        long level = strtol(line + 1, &line, 10), function = strtol(line, &line, 16) / 0x1000 - 1;
        ck_assert_int_eq(strtol(line, &line, 16), 0x10 + function);
        at += sprintf(at, "%s%c%ld%c", at > brief ? " " : "", sign, level, (int)('a' + function));
    }
    ck_assert_str_eq(brief, expected);
}

START_TEST(a_cyglog_is_balanced_whatever_happens_to_the_frames)
{
    assert_cyglog("ab))|c)", "+0a +1b -2b -1a +0c -1c");
    assert_cyglog("^a^bc)))d)", "+0c -1c -0b --1a +-2d --1d");
    assert_cyglog("^ab//", "+0b -1b");
    assert_cyglog("ab/c)^b))", "+0a +1b +1c -2c -2b -1a");
    assert_cyglog("abc//)", "+0a +1b +2c -1a -3c -2b");
    assert_cyglog("ab/)|c^bd)))", "+0a +1b -1a -2b +0c +2d -3d -1c");
    assert_cyglog("abc", "+0a +1b +2c -3c -2b -1a");
}
END_TEST

START_TEST(a_trace_folds_runs_of_equal_calls)
{
    AUTO_FREE char *trace = report_of("ab)b)b)cd))e)cd))e))", true, format_trace, (struct view){0});
    ck_assert_str_eq(trace, "# thread 100 (t) of process 100\n"
                            "          a {\n"
                            "    1 ns    b\n"
                            "    2 ns    ... 2 more times\n"
                            "            c {\n"
                            "    1 ns      d\n"
                            "    3 ns    } c\n"
                            "    1 ns    e\n"
                            "    4 ns    ... last 4 lines, 1 more time\n"
                            "   19 ns  } a\n");
}
END_TEST

/* The script that a trace stands for. */
static char *unfold(char *trace)
{
    ARRAY(char) script = {0};
    AUTO_ARRAY ARRAY(size_t) starts = {0};
    strsep(&trace, "\n");
    for (char *line; *(line = strsep(&trace, "\n"));) {
        size_t start = script.count, span = 1;
        line += strspn(line, " 0123456789:");
        if (*line == '.') {
            line += strlen("... ");
            if (*line == 'l')
                span = strtoul(line + strlen("last "), &line, 10), line += strlen(" lines, ");
            size_t from = starts.items[starts.count - span];
            for (size_t left = strtoul(line, NULL, 10) * (start - from); left; left--)
                array_push(&script, script.items[from++]);
        } else {
            if (*line != '}')
                array_push(&script, *line);
            if (!strchr(line, '{'))
                array_push(&script, ')');
        }
        array_push(&starts, start);
    }
    array_push(&script, '\0');
    return script.items;
}

START_TEST(a_folded_trace_loses_no_call)
{
    for (uint64_t round = 1; round <= 200; round++) {
        AUTO_ARRAY ARRAY(char) script = {0};
        uint64_t seed = round;
        size_t events = round % 50 ? 400 : 300000, deepest = 1 + round % 4;
        for (size_t i = 0, depth = 0; i < events || depth; i++) {
            bool enters = !depth || (i < events && depth < deepest && random_below(&seed, 2));
            array_push(&script, enters ? (char)('a' + random_below(&seed, 2)) : ')');
            depth += enters ? 1 : -1;
        }
        array_push(&script, '\0');
        AUTO_FREE char *trace = report_of(script.items, false, format_trace, (struct view){0});
        AUTO_FREE char *unfolded = unfold(trace);
        ck_assert_msg(!strcmp(unfolded, script.items), "seed %d", (int)round);
    }
}
END_TEST

static void assert_tree(const struct profile *profile, struct tree_options options,
                        const char *expected)
{
    struct call_tree tree;
    ck_assert_ptr_null(call_tree_build(profile, &options, &tree));
    char brief[256] = "", *at = brief;
    array_each(node, &tree.nodes)
        at += sprintf(at, "%u%s%s=%d ", node->depth, tree_node_label(profile, node),
                      node->recursive ? "*" : "", (int)node->total);
    ck_assert_str_eq(brief, expected);
    call_tree_free(&tree);
}

START_TEST(a_tree_folds_recursion_and_keeps_its_total_when_capped)
{
    struct made_recording made;
    made_start(&made, 1);
    made.run.timed = true;
    made_events(&made, 0, "abab)c)))d))");
    struct profile *profile = made_finish(&made);
    assert_tree(profile, (struct tree_options){.weight = WEIGHT_CALLS},
                "0[all]=6 1a*=6 2b=2 2c=1 2d=1 ");
    assert_tree(profile, (struct tree_options){.weight = WEIGHT_TIME},
                "0[all]=11 1a=11 2b*=7 3a=4 4c=1 2d=1 ");
    assert_tree(profile, (struct tree_options){.weight = WEIGHT_CALLS, .max_nodes = 3},
                "0[all]=6 1a*=6 2b=2 2[other]=2 ");
    assert_tree(profile, (struct tree_options){.weight = WEIGHT_CALLS, .reverse = true},
                "0[all]=6 1a*=2 1b=2 2a*=2 1c=1 2a*=1 1d=1 2a*=1 ");
    profile_free(profile);
}
END_TEST

/* The weight of a function's nodes, but for those under another node of it. */
static uint64_t total_in_tree(const struct call_tree *tree, uint32_t function)
{
    uint64_t total = 0;
    for (uint32_t at = 0; at != NO_INDEX;) {
        bool matches = tree->nodes.items[at].function == function;
        total += matches ? tree->nodes.items[at].total : 0;
        at = call_tree_next(tree, at, !matches);
    }
    return total;
}

/* Each event of a made recording takes one tick, so counting events gives the right times. */
START_TEST(the_tree_and_the_sums_give_each_function_its_time_on_the_stack)
{
    for (uint64_t round = 1; round <= 100; round++) {
        uint64_t seed = round, self[MADE_FUNCTIONS] = {0}, total[MADE_FUNCTIONS] = {0};
        char script[301] = "", stack[sizeof script];
        for (size_t i = 0, depth = 0; i < sizeof script - 1; i++) {
            for (int function = 0; function < MADE_FUNCTIONS && depth; function++) {
                self[function] += stack[depth - 1] == 'a' + function;
                total[function] += memchr(stack, 'a' + function, depth) != NULL;
            }
            if (depth && random_below(&seed, 2))
                script[i] = random_below(&seed, 4) ? ')' : '/', depth--;
            else
                script[i] = stack[depth++] = (char)('a' + random_below(&seed, MADE_FUNCTIONS));
        }
        struct made_recording made;
        made_start(&made, 1);
        made.run.timed = true;
        made_events(&made, 0, script);
        profile_free(made_finish(&made));
        /* Without its end, a recording is summed from its events. */
        ck_assert_int_eq(ftruncate(made.fd, lseek(made.fd, 0, SEEK_END) - 1), 0);
        struct profile *profile;
        ck_assert_ptr_null(
            profile_load((const char *[]){made.path}, 1, &(struct profile_filter){0}, &profile));
        CLEANUP(call_tree_free) struct call_tree tree;
        ck_assert_ptr_null(
            call_tree_build(profile, &(struct tree_options){.weight = WEIGHT_TIME}, &tree));
        for (uint32_t function = 0; function < MADE_FUNCTIONS; function++) {
            ck_assert_uint_eq(profile->functions.items[function].self_ns, self[function]);
            ck_assert_uint_eq(profile->functions.items[function].total_ns, total[function]);
            ck_assert_uint_eq(total_in_tree(&tree, function), total[function]);
        }
        array_each(node, &tree.nodes)
            if (node->depth)
                self[node->function] -= node->self;
        ck_assert_mem_eq(self, (uint64_t[MADE_FUNCTIONS]){0}, sizeof self);
        profile_free(profile);
        close(made.fd);
    }
}
END_TEST

/* Samples of a stack such as "abc", which is a calling b calling c. */
static void add_samples(struct made_recording *made, const char *stack, uint64_t count)
{
    uint32_t frame = NO_INDEX;
    for (; *stack; stack++)
        frame = recording_add_frame(made->writer,
                                    &(struct frame_record){frame, 0, *stack - 'a', *stack});
    recording_add_sample(made->writer,
                         &(struct sample_record){0, frame, count, .ns = count * 1000});
    made->run.sample_hz = 997;
}

START_TEST(recursion_counts_once_and_overhead_not_at_all)
{
    struct made_recording made;
    made_start(&made, 1);
    add_samples(&made, "abab", 5);
    add_samples(&made, "ab", 2);
    add_samples(&made, "ac", 3);
    add_samples(&made, "", 100);
    struct profile *profile = made_finish(&made);
    const struct profile_function *a = profile->functions.items, *b = a + 1;
    ck_assert(profile->sample_count == 10 && profile->overhead_samples == 100);
    ck_assert(a->total_samples == 10 && a->self_samples == 0 && a->total_ns == 10000);
    ck_assert(b->total_samples == 7 && b->self_samples == 7 && profile->total_ns == 10000);
    const struct profile_edge *a_to_b = profile->edges.items, *b_to_a = a_to_b + 2;
    ck_assert(a_to_b->samples == 7 && a_to_b->outer_samples == 7);
    ck_assert(b_to_a->samples == 5 && b_to_a->outer_samples == 0);
    profile_free(profile);
}
END_TEST

START_TEST(rounding_never_puts_self_time_above_the_total)
{
    struct made_recording made;
    made_start(&made, 1);
    made.run.timed = true;
    made.run.tick_hz = 4 * (uint64_t)MADE_TICK_HZ;
    static const uint64_t self[] = {4, 4, 6}, total[] = {7, 7, 0};
    for (uint32_t i = 0; i < COUNT_OF(self); i++) {
        uint32_t arc = recording_add_arc(made.writer, &(struct arc_record){.site = 0x100 + i});
        recording_add_tally(made.writer,
                            &(struct tally_record){0, arc, 1, self[i], total[i], .min_ticks = 1});
    }
    struct profile *profile = made_finish(&made);
    ck_assert(profile->functions.items[0].self_ns == 3 &&
              profile->functions.items[0].total_ns == 3);
    profile_free(profile);
}
END_TEST

START_TEST(the_heap_peak_is_that_of_the_process_that_had_most)
{
    struct made_recording made;
    made_start(&made, 1);
    made.run.heap = true;
    recording_add_process(made.writer, &(struct process_record){.pid = 200});
    recording_add_heap_site(made.writer,
                            &(struct heap_site_record){0, NO_INDEX, 1, 10, 1, 10, 10, NULL, 0});
    recording_add_heap_site(made.writer,
                            &(struct heap_site_record){0, NO_INDEX, 3, 30, 1, 10, 20, NULL, 0});
    recording_add_heap_site(made.writer,
                            &(struct heap_site_record){1, NO_INDEX, 1, 50, 0, 0, 50, NULL, 0});
    struct profile *profile = made_finish(&made);
    ck_assert(profile->has_heap && profile->heap.allocations == 4 && profile->heap.bytes == 80);
    ck_assert(profile->heap.peak_bytes == 50 && profile->heap.live_bytes == 10);
    profile_free(profile);
}
END_TEST

START_TEST(a_heap_with_no_allocator_is_unknown)
{
    struct made_recording made;
    made_start(&made, 1);
    made.run.heap = true;
    struct profile *profile = made_finish(&made);
    AUTO_FREE char *json = made_report(profile, format_json, &(struct view){0});
    AUTO_FREE char *text = made_report(profile, format_text, &(struct view){0});
    ck_assert(strstr(json, "\"allocations\": null") && strstr(text, "no allocator was found"));
    profile_free(profile);
}
END_TEST

START_TEST(a_diff_tells_noise_from_change)
{
    struct profile *profiles[2];
    for (uint64_t i = 0; i < 2; i++) {
        struct made_recording made;
        made_start(&made, 1);
        add_samples(&made, "a", 10000 + 300 * i);
        add_samples(&made, "b", 100 + 100 * i);
        profiles[i] = made_finish(&made);
    }
    struct diff *diff;
    ck_assert_ptr_null(diff_new(profiles[0], profiles[1], &(struct profile_filter){0}, &diff));
    char text[2000];
    FILE *out = fmemopen(text, sizeof text, "w");
    ck_assert_ptr_null(diff_print(diff, &(struct view){0}, false, out));
    ck_assert_int_eq(fclose(out), 0);
    ck_assert_msg(strstr(text, "   100 us   200 us   +100 us          0       =  b\n"
                               "  10.0 ms  10.3 ms  ~+300 us          0       =  a (noise)\n"),
                  "%s", text);
    diff_free(diff);
    profile_free(profiles[0]);
    profile_free(profiles[1]);
}
END_TEST

START_TEST(a_slow_export_draws_a_progress_bar_and_wipes_it)
{
    char text[200] = "";
    struct progress progress = {.terminal = fmemopen(text, sizeof text, "w")};
    progress_update(&progress, 0, 4);
    ck_assert(!progress.drawn);
    progress.next_draw_ns = 1;
    progress_update(&progress, 1, 4);
    progress_clear(&progress);
    ck_assert_int_eq(fclose(progress.terminal), 0);
    ck_assert_str_eq(text, "\r[##########                              ] 25%\r\033[K");
}
END_TEST

int main(void)
{
    return RUN_TESTS("profile", a_cyglog_is_balanced_whatever_happens_to_the_frames,
                     a_trace_folds_runs_of_equal_calls, a_folded_trace_loses_no_call,
                     a_tree_folds_recursion_and_keeps_its_total_when_capped,
                     the_tree_and_the_sums_give_each_function_its_time_on_the_stack,
                     recursion_counts_once_and_overhead_not_at_all,
                     rounding_never_puts_self_time_above_the_total,
                     the_heap_peak_is_that_of_the_process_that_had_most,
                     a_heap_with_no_allocator_is_unknown, a_diff_tells_noise_from_change,
                     a_slow_export_draws_a_progress_bar_and_wipes_it);
}
