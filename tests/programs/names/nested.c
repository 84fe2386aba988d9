/* A global function that lies within the stated size of another. */
#include "machine.h"

void outer(void);
void inner(void);

__asm__(".text\n"
        ".globl outer, inner\n"
        ".type outer, @function; outer:\n" BY_MACHINE(
            "call inner; mov $1, %eax\n",
            "str x30, [sp, -16]!; bl inner; ldr x30, [sp], 16\n") "    ret\n"
                                                                  ".type inner, @function; "
                                                                  "inner:\n" BY_MACHINE(
                                                                      "mov $2, %eax\n",
                                                                      "mov w0, 2\n") "    ret\n"
                                                                                     ".size inner, "
                                                                                     ". - inner\n"
                                                                                     "    nop\n"
                                                                                     ".size outer, "
                                                                                     ". - outer\n");

int main(void)
{
    outer();
    inner();
    return 0;
}
