/* A landing pad right after a return, where it looks like room for a probe. */
#include "hazard.h"

extern "C" int swallow(void (*function)());

static long round_number;

PROBED void sometimes_throw()
{
    if (round_number % 2)
        throw 1;
}

int main()
{
    long rounds = scaled(200);
    for (; round_number < rounds; round_number = leaf(round_number))
        CHECK(swallow(sometimes_throw) == round_number % 2);
    expect("main", "swallow", rounds);
    expect("swallow", "sometimes_throw", rounds);
    expect("main", "leaf", rounds);
}
