/* Prints 100 times STEP. The constant is in an instruction that runs in a stub, so the plan of a
 * build with another STEP would give another sum. */
#include <stdio.h>

#include "machine.h"
#include "startup/filler.h"

#ifndef STEP
#define STEP 1000
#endif

__attribute__((noipa)) static long add(long sum)
{
    return sum + STEP;
}

/* It has no room for a probe, so its plan holds a reason. */
__asm__(".text\n.type cramped, @function\ncramped:" BY_MACHINE(
    "syscall", "svc 0") "\nret\n.size cramped, . - cramped");

int main(void)
{
    long sum = 0;
    for (int i = 0; i < 100; i++)
        sum = add(sum);
    printf("%ld\n", sum);
    return 0;
}
