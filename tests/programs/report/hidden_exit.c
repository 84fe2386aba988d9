/* `opaque` holds bytes that cannot be decoded, so the planner cannot be sure of its exits. */
#include <unistd.h>

#include "machine.h"

__attribute__((noipa)) static int opaque(int value)
{
    __asm__ volatile(BY_MACHINE(".fill 8, 1, 0x90; test %0, %0; jns 1f; .byte 0x06; 1:",
                                "tbz %w0, 31, 1f; .inst 0x02000000; 1:")
                     :
                     : "r"(value)
                     : "cc");
    return value;
}

int main(void)
{
    int result = opaque(0);
    usleep(1000);
    return result;
}
