/* The body of a unit test's main. */
#pragma once

#include <check.h>

static inline int run_tests(const char *name, const TTest *const *tests, size_t count)
{
    TCase *group = tcase_create(name);
    tcase_set_timeout(group, 120);
    for (size_t i = 0; i < count; i++)
        tcase_add_test(group, tests[i]);
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, group);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}

#define RUN_TESTS(name, ...)                                                                       \
    ({                                                                                             \
        const TTest *const all_tests[] = {__VA_ARGS__};                                            \
        run_tests(name, all_tests, sizeof all_tests / sizeof all_tests[0]);                        \
    })
