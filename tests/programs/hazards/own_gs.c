/* A program that keeps its own data behind the GS base, as Wine does. */
#include "hazard.h"

#include <asm/prctl.h>

int main(void)
{
    static long block[1024] = {42};
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, block) == 0);
    long rounds = scaled(100000);
    for (long i = 0; i < rounds; i = leaf(i)) {
        long first;
        __asm__ volatile("mov %%gs:0, %0" : "=r"(first));
        CHECK(first == 42);
    }
    for (size_t i = 1; i < COUNT_OF(block); i++)
        CHECK(block[i] == 0);
    expect(IF_PROBED, "leaf", rounds);
}
