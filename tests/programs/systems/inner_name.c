/* A function with a sized name inside it, as __read_nocancel is inside an old glibc's read. */
#include "hazards/hazard.h"

long outer(long value);

__asm__(".text\n"
        ".type outer, @function; outer:\n"
        "    sub $8, %rsp\n"
        "    add $1000, %rdi\n"
        ".type inner, @function; inner:\n"
        "    add $1000, %rdi\n"
        ".size inner, . - inner\n"
        "    call leaf\n"
        "    add $8, %rsp\n"
        "    add $1000, %rax\n"
        "    ret\n"
        ".size outer, . - outer\n");

int main(void)
{
    printf("%ld\n", outer(0));
}
