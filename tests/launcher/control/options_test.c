#include "base/clock.h"
#include "launcher/control/options.h"
#include "tests/unit_support/run_tests.h"

#define WORDS(...) ((char *[]){"cyglaunch", __VA_ARGS__, NULL})

static struct error *parse(char **argv, struct options *options)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    return options_parse(argc, argv, options);
}

START_TEST(options_end_at_the_program)
{
    struct options options;
    char **argv = WORDS("-tf", "a*", "--function=b", "ls", "-q", "--bad");
    ck_assert_ptr_null(parse(argv, &options));
    ck_assert(options.scope.timed && !options.quiet);
    ck_assert_uint_eq(options.sample_hz, 997);
    ck_assert_uint_eq(options.scope.functions.count, 2);
    ck_assert_str_eq(options.scope.functions.items[1].pattern, "b");
    ck_assert_str_eq(options.output, ".");
    ck_assert_str_eq(options.argv[0], "ls");
    ck_assert_str_eq(options.argv[2], "--bad");
    options_free(&options);
}
END_TEST

START_TEST(breakpoints_never_takes_the_next_word)
{
    struct options options;
    char **argv = WORDS("--breakpoints", "all");
    ck_assert_ptr_null(parse(argv, &options));
    ck_assert_int_eq(options.scope.breakpoints, BREAKPOINTS_WHERE_NEEDED);
    ck_assert_str_eq(options.argv[0], "all");
    ck_assert_ptr_null(parse(WORDS("--breakpoints=all", "ls"), &options));
    ck_assert_int_eq(options.scope.breakpoints, BREAKPOINTS_ALL);
}
END_TEST

static const struct {
    char *text;
    uint64_t ms;
} durations[] = {{"2", 2000}, {"1.5s", 1500}, {"200ms", 200}, {"3m", 180000}, {"1H", 3600000}};

START_TEST(durations_have_units)
{
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        struct options options;
        ck_assert_ptr_null(parse(WORDS("-p", "12", "-d", durations[i].text), &options));
        ck_assert_uint_eq(options.duration_ns, durations[i].ms * NS_PER_MS);
        ck_assert_int_eq(options.pids.items[0], 12);
        ck_assert_ptr_null(options.argv);
        options_free(&options);
    }
}
END_TEST

static const struct {
    char **argv;
    const char *cause;
} mistakes[] = {
    {WORDS("-q"), "give a program"},
    {WORDS("--bad=1", "ls"), "unknown option --bad;"},
    {WORDS("-qZt", "ls"), "unknown option -Z"},
    {WORDS("--wa", "ls"), "--wall or --wait-all"},
    {WORDS("--times=1", "ls"), "--times takes no value"},
    {WORDS("-o"), "--output needs a value"},
    {WORDS("-o", "", "ls"), "empty"},
    {WORDS("-f", "", "ls"), "empty"},
    {WORDS("-F", "-1", "ls"), "--frequency: '-1' is not"},
    {WORDS("-F", "10001", "ls"), "from 0 to 10000"},
    {WORDS("-F", "1k", "ls"), "'1k' is not"},
    {WORDS("-p", "0"), "'0' is not"},
    {WORDS("-p", "4294967297"), "is not"},
    {WORDS("--tree", "ls"), "--tree needs -p"},
    {WORDS("-p", "5", "ls"), "not both"},
    {WORDS("-d", "0", "ls"), "not a time"},
    {WORDS("-d", "nan", "ls"), "not a time"},
    {WORDS("-d", "1e30", "ls"), "not a time"},
    {WORDS("-d", "2x", "ls"), "not a time"},
    {WORDS("--breakpoints=some", "ls"), "'some'"},
    {WORDS("-St", "ls"), "--times needs probes"},
    {WORDS("-Sf", "main", "ls"), "choose probes"},
    {WORDS("-SF0", "ls"), "nothing"},
    {WORDS("--wall", "-F0", "ls"), "--wall needs samples"},
    {WORDS("--no-children", "--wait-all", "ls"), "does not follow"},
};

START_TEST(mistakes_are_named)
{
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct options options;
        struct error *error = parse(mistakes[i].argv, &options);
        ck_assert_msg(error, "accepted, but expected: %s", mistakes[i].cause);
        ck_assert_msg(strstr(error->message, mistakes[i].cause), "got: %s", error->message);
        error_free(error);
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS("options", options_end_at_the_program, breakpoints_never_takes_the_next_word,
                     durations_have_units, mistakes_are_named);
}
