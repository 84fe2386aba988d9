/* A cold part belongs to its parent, and a jump into the middle of a function is no call of it. */
#include "hazard.h"

long split(long value), lender(long value), borrower(long value);
long runs_on(long value), run_into(long value);

PROBED __attribute__((cold)) long rare(long value)
{
    return value * 2;
}

PROBED long compiled_split(long value)
{
    if (__builtin_expect(value % 4 == 0, 0))
        value = rare(value) - rare(value / 2);
    return leaf(value) - 1;
}

int main(void)
{
    long rounds = 4 * scaled(500);
    for (long i = 0; i < rounds; i++) {
        CHECK(split(i) == i + 1);
        CHECK(compiled_split(i) == i);
        CHECK(lender(i) == i + 1101);
        CHECK(borrower(i) == i + 1110);
        CHECK(runs_on(i) == i + 2000 && run_into(i) == i + 1000);
        leaf(i);
    }
    expect("main", "split", rounds);
    expect("main", "compiled_split", rounds);
    expect("compiled_split", "rare", rounds / 2);
    expect(IF_PROBED, "lender", rounds);
    expect("main", "borrower", rounds);
    expect("main", "runs_on", rounds);
    expect("split", "leaf", rounds / 2);
    expect("compiled_split", "leaf", rounds);
    expect("main", "leaf", rounds);
}
