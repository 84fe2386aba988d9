/* Branches, jump tables and computed gotos that land where a probe would like to be. */
#include "hazard.h"

int early_loop(int count), shared_return(int value), table(int choices), label_address(int count);

PROBED long compiled_switch(long choice, long value)
{
    switch (choice) {
    case 0:
        value *= 3; /* fall through */
    case 1:
        value ^= 5; /* fall through */
    case 2:
        value++; /* fall through */
    case 3:
        return value;
    case 4:
        return -value;
    case 5:
        return leaf(value);
    case 6:
        return value << 2;
    }
    return 0;
}

PROBED long interpret(const unsigned char *code, long value)
{
    static void *const labels[] = {&&stop, &&add, &&twice, &&call};
add:
    value++;
    goto *labels[*code++];
twice:
    value *= 2;
    goto *labels[*code++];
call:
    value = leaf(value);
    goto *labels[*code++];
stop:
    return value;
}

int main(void)
{
    long rounds = 8 * scaled(200), sum = 0;
    for (long i = 0; i < rounds; i++) {
        CHECK(early_loop(4) == 10);
        CHECK(shared_return(i) == 1 + i % 2);
        CHECK(table(i % 3) == 1 + i % 3 && table(3 | 3 << 2 | 1 << 4) == 4);
        CHECK(label_address(3) == 3);
        CHECK(interpret((const unsigned char[]){1, 2, 3, 1, 0}, i) == 2 * i + 6);
        sum += compiled_switch(i % 8, i);
    }
    printf("%ld\n", sum);
    expect("main", "early_loop", rounds);
    expect("main", "shared_return", rounds);
    expect("main", "table", 2 * rounds);
    expect("main", "label_address", rounds);
    expect("main", "interpret", rounds);
    expect("main", "compiled_switch", rounds);
    expect("interpret", "leaf", rounds);
    expect("compiled_switch", "leaf", rounds / 8);
}
