/* Displaced instructions that address memory from the program counter. */
#include "hazard.h"

long load(void), shuffle(void), *address(void), call_through(long value);
void add_immediate(void);
extern long cell;

int main(void)
{
    long rounds = scaled(1000);
    for (long i = 0; i < rounds; i++) {
        CHECK(load() == 1000 * i);
        add_immediate();
        CHECK(address() == &cell);
        CHECK(shuffle() == 77);
        CHECK(call_through(i) == i + 1);
    }
    const char *const names[] = {"load", "add_immediate", "address", "shuffle", "call_through"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect("main", names[i], rounds);
    expect("call_through", "leaf", rounds);
}
