/* A function with a sized name inside it, as __read_nocancel is inside an old glibc's read. */
#include "hazards/hazard.h"

long outer(long value);

__asm__(".text\n"
        ".type outer, @function; outer:\n" BY_MACHINE("sub $8, %rsp; add $1000, %rdi\n", "str x30, "
                                                                                         "[sp, "
                                                                                         "-16]!; "
                                                                                         "add x0, "
                                                                                         "x0, "
                                                                                         "1000\n") ".type inner, @function; inner:\n" BY_MACHINE(
            "add $1000, %rdi\n",
            "add x0, x0, 1000\n") ".size inner, . - inner\n" BY_MACHINE("call leaf; add $8, %rsp; "
                                                                        "add $1000, %rax\n",
                                                                        "bl leaf; ldr x30, [sp], "
                                                                        "16; add x0, x0, 1000\n") "    ret\n"
                                                                                                  ".size outer, . - outer\n");

int main(void)
{
    printf("%ld\n", outer(0));
}
