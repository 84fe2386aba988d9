/* A program that looks at its own return addresses sees the original ones. */
#include "hazard.h"

#include <execinfo.h>

void outer(void (*callback)(void));
extern char outer_resumes[];

static void *in_main;

PROBED void inspect(void)
{
    void *frames[16];
    CHECK(__builtin_return_address(0) == outer_resumes);
    CHECK(backtrace(frames, COUNT_OF(frames)) >= 4);
    CHECK(frames[1] == outer_resumes);
    CHECK(frames[3] == in_main);
}

PROBED void middle(void)
{
    in_main = __builtin_return_address(0);
    outer(inspect);
    STAY();
}

int main(void)
{
    long rounds = scaled(200);
    for (long i = 0; i < rounds; i++)
        middle();
    expect("main", "middle", rounds);
    expect("middle", "outer", rounds);
    expect("outer", "inspect", rounds);
}
