/* Hand-written code that leaves no free memory below its stack pointer. */
#include "hazard.h"

long multiply_in_rsp(long value, long times);
long pop_pair(const long *pair);
long pop_and_go_on(const long *pair);
long pop_by_label(const long *pair);
void switch_by_pushes(long *from, long *to);
long keep_deep(long value);

enum {
    MIDDLE = 64,
    UNTOUCHED = 21
};

/* Each is used from its middle, so that there is something to damage below. */
static long table[2 * MIDDLE], contexts[2][2 * MIDDLE];

static void assert_untouched(const long *words, long value)
{
    for (int i = 0; i < MIDDLE; i++)
        CHECK(words[i] == value);
}

PROBED void compute(long rounds)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        table[i] = UNTOUCHED;
    for (long i = 0; i < rounds; i = leaf(i)) {
        CHECK(multiply_in_rsp(i, 3) == 3 * i);
        CHECK(pop_pair(table + MIDDLE) == 2L * UNTOUCHED);
        CHECK(pop_and_go_on(table + MIDDLE) == 2L * UNTOUCHED);
        CHECK(pop_by_label(table + MIDDLE) == 2L * UNTOUCHED);
        CHECK(keep_deep(i) == 2 * i);
    }
    assert_untouched(table, UNTOUCHED);
    expect("compute", "leaf", rounds);
    expect("compute", "multiply_in_rsp", rounds);
    expect("compute", "pop_pair", rounds);
    expect("compute", "pop_and_go_on", rounds);
    expect("compute", "pop_by_label", rounds);
    expect("compute", "keep_deep", rounds);
}

/* The switch keeps only rbx, so the compiler must keep nothing in the others. */
#define SWITCH(from, to)                                                                           \
    do {                                                                                           \
        long *saved = contexts[from] + MIDDLE, *loaded = contexts[to] + MIDDLE;                    \
        __asm__ volatile("sub $128, %%rsp; push %%rbp; call switch_by_pushes; pop %%rbp;"          \
                         "add $128, %%rsp"                                                         \
                         : "+D"(saved), "+S"(loaded)                                               \
                         :                                                                         \
                         : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14",     \
                           "r15", "memory", "cc");                                                 \
    } while (0)

PROBED void fiber(void)
{
    for (;;) {
        leaf(0);
        SWITCH(1, 0);
    }
}

PROBED void alternate(long rounds)
{
    static _Alignas(16) long stack[4096];
    contexts[1][MIDDLE] = (long)fiber;
    contexts[1][MIDDLE + 2] = (long)&stack[COUNT_OF(stack) - 1];
    for (long i = 0; i < rounds; i = leaf(i))
        SWITCH(0, 1);
    assert_untouched(contexts[0], 0);
    assert_untouched(contexts[1], 0);
    expect("alternate", "leaf", rounds);
    expect("fiber", "leaf", rounds);
}

int main(void)
{
    compute(scaled(1000));
    alternate(scaled(1000));
}
