/* IFUNC resolvers, marks for indirect branches, data among the code, and instructions that a
 * decoder may not know. */
#include "hazard.h"
#include "machine.h"

long marked(long value), undecodable(long value), newer_instructions(long value);
long data_inside(long index), data_after(long index);
void skips_prefix(long *counter, long locked);

static long resolutions;

PROBED long implementation(long value)
{
    return value + 5;
}

__attribute__((noinline)) long (*resolver(void))(long)
{
    resolutions++;
    return implementation;
}

long chosen(long value) __attribute__((ifunc("resolver")));

/* The planner leaves a function alone if it sees its bytes being read. */
static const void *volatile marked_code = (const void *)marked;

int main(void)
{
    long rounds = 16 * scaled(100), sum = 0, counter = 0;
    CHECK(memcmp(marked_code, BY_MACHINE("\xf3\x0f\x1e\xfa", "\x5f\x24\x03\xd5"), 4) == 0);
    for (long i = 0; i < rounds; i++) {
        CHECK(chosen(i) == i + 5);
        CHECK(marked(i) == i + 1000);
        CHECK(undecodable(i) == i + 1000);
        CHECK(newer_instructions(i) == i + 1000);
        CHECK(data_after(i % 16) == 0x90);
        sum += data_inside(i % 16);
        skips_prefix(&counter, i);
        leaf(i);
    }
    CHECK(counter == rounds);
    printf("%ld\n", sum);
    expect(VIA_LIBC(NOBODY), "resolver", resolutions);
    expect("main", "implementation", rounds);
    expect("main", "marked", rounds);
    expect("main", "data_inside", rounds);
    expect("main", "data_after", rounds);
    expect(IF_PROBED, "undecodable", rounds);
    expect("main", "newer_instructions", rounds);
    expect(IF_PROBED, "skips_prefix", rounds);
    expect("main", "leaf", rounds);
}
