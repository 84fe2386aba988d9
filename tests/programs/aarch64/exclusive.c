/* Two threads add to one word with exclusive loads and stores. A processor may fail the store for
 * ever if other stores come between the two, but an emulator does not. So this also checks that the
 * instructions between them are still the program's own. */
#include "hazards/hazard.h"

void add_from_entry(long *word);
void add_after_entry(long *word);
void add_or_leave(long *word);
void add_past_return(long *word);

enum {
    ROUNDS = 2000,
    THREADS = 2
};

static void (*const ADDERS[])(long *) = {add_from_entry, add_after_entry, add_or_leave,
                                         add_past_return};
static long sum;

PROBED void *add(void *unused)
{
    for (long i = 0; i < scaled(ROUNDS); i++)
        for (size_t adder = 0; adder < COUNT_OF(ADDERS); adder++)
            ADDERS[adder](&sum);
    return unused;
}

/* The address goes through text, where no analysis of the code can follow it. */
static void print_pair(void (*adder)(long *))
{
    const uint32_t exclusive = 0x3f800000, is_exclusive = 0x08000000, loads = 1 << 22;
    char text[32];
    snprintf(text, sizeof text, "%lx", (uintptr_t)adder);
    const uint32_t *word = (const uint32_t *)strtoul(text, NULL, 16);
    for (int skipped = 0; (*word & exclusive) != is_exclusive; word++)
        CHECK(++skipped < 2);
    do
        if (word[-1] >> 24 != 0xb6) /* What a tbz skips is not on the way to the store. */
            printf("%08x\n", *word);
    while ((*word++ & (exclusive | loads)) != is_exclusive);
}

int main(void)
{
    pthread_t other = start_thread_at(add, NULL);
    add(NULL);
    join(other);
    long calls = THREADS * scaled(ROUNDS);
    CHECK(sum == calls * (long)COUNT_OF(ADDERS));
    for (size_t adder = 0; adder < COUNT_OF(ADDERS); adder++)
        print_pair(ADDERS[adder]);
    expect(IF_PROBED, "add_from_entry", calls);
    expect("add", "add_after_entry", calls);
    expect("add", "add_or_leave", calls);
    expect("add", "add_past_return", calls);
}
