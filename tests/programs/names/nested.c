/* A global function that lies within the stated size of another. */
#include "machine.h"

void outer(void);
void inner(void);

#define CALL_INNER BY_MACHINE("call inner", "str x30, [sp, -16]!; bl inner; ldr x30, [sp], 16")
#define GIVE(number) BY_MACHINE("mov $" #number ", %eax", "mov w0, " #number)
#define OUTER CALL_INNER "; " GIVE(1) "; ret\n"
#define INNER GIVE(2) "; ret\n"

__asm__(".text\n"
        ".globl outer, inner\n"
        ".type outer, @function; outer: " OUTER ".type inner, @function; inner: " INNER
        ".size inner, . - inner\n"
        "    nop\n"
        ".size outer, . - outer\n");

int main(void)
{
    outer();
    inner();
    return 0;
}
