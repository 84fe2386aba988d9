/* Calls and tail calls between code that is far apart: with a gap of memory between, or with the
 * megabytes that FILLER gives. */
#include "aarch64/timer.h"

#define FAR __attribute__((section(".far")))
#define TEXT(number) #number
#define SKIP(megabytes) ".skip " TEXT(megabytes) " << 20;"

#ifdef FILLER
__asm__(".pushsection .filler, \"ax\", @progbits;" SKIP(FILLER) ".popsection");
#endif

FAR PROBED long far_leaf(long value)
{
    STAY();
    return value + 2;
}

PROBED long jumps_up(long value)
{
    return far_leaf(value);
}

FAR PROBED long jumps_down(long value)
{
    return leaf(value + 1);
}

FAR PROBED long far_caller(long value)
{
    return leaf(value) + jumps_up(value) + far_leaf(value) + getpagesize() % 2;
}

int main(void)
{
    start_timer(do_nothing);
    long rounds = scaled(5000), sum = 0;
    for (long i = 0; i < rounds; i++)
        sum += far_caller(i) + jumps_down(i);
    printf("%ld\n", sum);
    expect("main", "far_caller", rounds);
    expect("main", "jumps_down", rounds);
    expect("jumps_down", "leaf", rounds);
    expect("far_caller", "leaf", rounds);
    expect("far_caller", "jumps_up", rounds);
    expect("far_caller", "far_leaf", rounds);
    expect("jumps_up", "far_leaf", rounds);
}
