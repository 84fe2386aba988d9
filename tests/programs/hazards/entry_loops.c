/* A loop back to a function's first byte is not a call. */
#include "hazard.h"

int short_loop(int count);
long long_loop(long count, long sum);

struct link {
    const struct link *next;
};

PROBED const struct link *last(const struct link *link)
{
    const struct link *before;
    do {
        before = link;
        link = link->next;
    } while (link);
    return before;
}

int main(void)
{
    const struct link c = {NULL}, b = {&c}, a = {&b};
    long rounds = scaled(1000);
    for (long i = 0; i < rounds; i++) {
        CHECK(short_loop(7) == 0);
        CHECK(long_loop(3, i) == i + 3000);
        CHECK(last(&a) == &c);
    }
    expect("main", "short_loop", rounds);
    expect("main", "long_loop", rounds);
    expect("main", "last", rounds);
    expect("long_loop", "leaf", 2 * rounds);
}
