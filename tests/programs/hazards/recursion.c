/* Deep recursion, direct and mutual, with time spent at the bottom. */
#include "hazard.h"

PROBED long down(long depth)
{
    if (depth == 0) {
        for (double end = seconds() + 0.03; seconds() < end;)
            STAY();
        return 0;
    }
    long below = down(depth - 1);
    STAY();
    return below + 1;
}

long pong(long depth);

PROBED long ping(long depth)
{
    return depth ? leaf(pong(depth - 1)) : 0;
}

PROBED long pong(long depth)
{
    return ping(depth) + 1;
}

int main(void)
{
    long depth = scaled(100000);
    CHECK(down(depth) == depth);
    CHECK(ping(depth / 2) == depth / 2 * 2);
    expect("main", "down", 1);
    expect("down", "down", depth);
    expect("main", "ping", 1);
    expect("ping", "pong", depth / 2);
    expect("pong", "ping", depth / 2);
    expect("ping", "leaf", depth / 2);
}
