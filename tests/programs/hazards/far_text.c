/* Code that is spread too widely for one stub area to reach. */
#include "hazard.h"

extern long (*far_pointer)(long value);

int main(void)
{
    long rounds = scaled(1000);
    for (long i = 0; i < rounds; i = leaf(i))
        CHECK(far_pointer(i) == i + 42);
    expect("main", "leaf", rounds);
    expect(IF_PROBED, "far_away", rounds);
}
