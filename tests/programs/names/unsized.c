/* Spends its time in a function that has neither a size nor an unwind table. */
void spin(void);

__asm__(".text\n"
        "    nop\n"
        ".globl spin; .type spin, @function; spin:\n"
        "    mov $300000000, %ecx\n"
        "1:  dec %ecx\n"
        "    jnz 1b\n"
        "    ret\n");

int main(void)
{
    spin();
    return 0;
}
