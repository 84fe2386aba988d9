/* A function with a sized name inside it, as __read_nocancel is inside an old glibc's read. */
#include "hazards/hazard.h"
#include "machine.h"

long outer(long value);

#define MAKE_FRAME BY_MACHINE("sub $8, %rsp", "str x30, [sp, -16]!")
#define DROP_FRAME BY_MACHINE("add $8, %rsp", "ldr x30, [sp], 16")
#define CALL_LEAF BY_MACHINE("call leaf", "bl leaf")
#define ADD_TO_ARGUMENT BY_MACHINE("add $1000, %rdi", "add x0, x0, 1000")
#define ADD_TO_RESULT BY_MACHINE("add $1000, %rax", "add x0, x0, 1000")

__asm__(".text\n"
        ".type outer, @function; outer: " MAKE_FRAME "; " ADD_TO_ARGUMENT "\n"
        ".type inner, @function; inner: " ADD_TO_ARGUMENT "\n"
        ".size inner, . - inner\n"
        "    " CALL_LEAF "; " DROP_FRAME "; " ADD_TO_RESULT "; ret\n"
        ".size outer, . - outer\n");

int main(void)
{
    printf("%ld\n", outer(0));
}
