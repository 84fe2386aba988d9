/* Five megabytes of functions, and an array that takes most of a jump's reach. */
#include "machine.h"

__asm__(".macro function; .globl f\\@; .type f\\@, @function; f\\@:"
        ".rept 8; nop; .endr; ret; .balign 1024;"
        ".size f\\@, . - f\\@; .endm; .text; .rept 5000; function; .endr");

void f4999(void);

char array[BY_MACHINE(1700U, 80U) << 20];

int main(void)
{
    for (int i = 0; i < 7; i++)
        f4999();
    return array[0];
}
