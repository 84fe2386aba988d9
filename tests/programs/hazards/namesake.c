/* A library function that returns, though its name is nearly that of the C library's __assert_fail.
 * With LIBRARY defined, this file is that library. */
#ifdef LIBRARY
int failures;

void assert_fail(void)
{
    failures++;
}
#else
#include "hazard.h"

void assert_fail(void);

PROBED long check(long has_failed)
{
    if (has_failed)
        assert_fail();
    return leaf(0) + 1;
}

PROBED int compare(const void *a, const void *b)
{
    return a != b;
}

int main(void)
{
    long pair[2] = {0};
    check(1);
    qsort(pair, COUNT_OF(pair), sizeof *pair, compare);
}
#endif
