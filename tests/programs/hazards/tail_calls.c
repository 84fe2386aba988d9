/* A tail call from f to g is the arc f to g, and both have left when g returns. */
#include "hazard.h"

long direct(long value), conditional(long value), by_memory(long value), is_even(long value);
long by_register(long value, long (*target)(long));

int main(void)
{
    long rounds = 2 * scaled(1000), chain = scaled(500000);
    for (long i = 0; i < rounds; i++) {
        CHECK(direct(i) == i + 11);
        CHECK(conditional(i) == (i % 2 ? i + 1 : -1));
        CHECK(by_register(i, leaf) == i + 21);
        CHECK(by_memory(i) == i + 31);
        leaf(i);
    }
    CHECK(is_even(2 * chain));
    leaf(0);
    expect("main", "direct", rounds);
    expect("main", "conditional", rounds);
    expect("main", "by_register", rounds);
    expect("main", "by_memory", rounds);
    expect("direct", "leaf", rounds);
    expect("conditional", "leaf", rounds / 2);
    expect("by_register", "leaf", rounds);
    expect("by_memory", "leaf", rounds);
    expect("main", "leaf", rounds + 1);
    expect("main", "is_even", 1);
    expect("is_even", "is_odd", chain);
    expect("is_odd", "is_even", chain);
}
