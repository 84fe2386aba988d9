/* Callers that know what their callee leaves alone. Enough calls to go round a ring many times. */
#include "hazard.h"

long keeps_everything(long flags), fills_red_zone(long value);
long jumps_over_red_zone(long value), calls_over_red_zone(long value, long index);

/* gcc's -fipa-ra keeps the caller's values in the scratch registers that this does not use. */
__attribute__((noinline, used)) static long known_callee(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value * 1000 + 1000;
}

PROBED long knowing_caller(long a, long b, long c, long d, double e)
{
    return known_callee(a) + a * b + c * d + (long)e;
}

int main(void)
{
    long rounds = scaled(100000);
    for (long i = 0; i < rounds; i++) {
        errno = EDOM;
        CHECK(keeps_everything(i) == 0);
        CHECK(fills_red_zone(i) == 16 * i);
        CHECK(jumps_over_red_zone(i) == i);
        CHECK(calls_over_red_zone(i, 1) == i);
        CHECK(knowing_caller(i, 2, i, 3, 7.0) == 1005 * i + 1007);
        CHECK(errno == EDOM);
    }
    expect("keeps_everything", "touches_nothing", rounds);
    expect("fills_red_zone", "sums_red_zone", rounds);
    expect("jumps_over_red_zone", "reads_red_zone", rounds);
    expect("calls_over_red_zone", "needs_no_stack", rounds);
    expect("knowing_caller", "known_callee", rounds);
}
