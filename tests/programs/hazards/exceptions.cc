/* Frames left by a throw are closed, also when the next call lies deeper than they did. */
#include "hazard.h"

#include <stdexcept>

static long comparisons;

struct guard {
    __attribute__((always_inline)) ~guard()
    {
        leaf(0);
    }
};

PROBED void thrower(long value)
{
    if (value >= 0)
        throw std::runtime_error("thrown");
}

PROBED void with_destructor(long value)
{
    guard cleanup;
    thrower(value);
}

PROBED void rethrower(long value)
{
    try {
        with_destructor(value);
    } catch (...) {
        leaf(0);
        throw;
    }
}

PROBED long stack_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i,
                            long j, long k, long l, long m, long n)
{
    return a + b + c + d + e + f + g + h + i + j + k + l + m + n;
}

PROBED int compare(const void *a, const void *b)
{
    comparisons++;
    return *static_cast<const int *>(a) - *static_cast<const int *>(b);
}

PROBED long catcher(long value)
{
    try {
        rethrower(value);
    } catch (const std::exception &) {
        value++;
    }
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof(int), compare);
    try {
        thrower(value);
    } catch (const std::runtime_error &) {
        value++;
    }
    return stack_arguments(value, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0) + numbers[0];
}

int main()
{
    long rounds = scaled(300);
    for (long i = 0; i < rounds; i++)
        CHECK(catcher(i) == i + 3);
    expect("main", "catcher", rounds);
    expect("catcher", "rethrower", rounds);
    expect("rethrower", "with_destructor", rounds);
    expect("with_destructor", "thrower", rounds);
    expect("catcher", "thrower", rounds);
    expect("with_destructor", "leaf", rounds);
    expect("rethrower", "leaf", rounds);
    expect("catcher", "stack_arguments", rounds);
    expect(VIA_LIBC("catcher"), "compare", comparisons);
}
