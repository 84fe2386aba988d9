/* Spends its time in a function that has neither a size nor an unwind table. */
#include "machine.h"

void spin(void);

__asm__(".text\n"
        "    nop\n"
        ".globl spin; .type spin, @function; spin:\n" BY_MACHINE(
            "mov $300000000, %ecx; 1: dec %ecx; jnz 1b\n",
            "mov x1, 0x12000000; 1: subs x1, x1, 1; b.ne 1b\n") "    ret\n");

int main(void)
{
    spin();
    return 0;
}
