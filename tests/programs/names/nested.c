/* A global function that lies within the stated size of another. */
void outer(void);
void inner(void);

__asm__(".text\n"
        ".globl outer, inner\n"
        ".type outer, @function; outer:\n"
        "    call inner\n"
        "    mov $1, %eax\n"
        "    ret\n"
        ".type inner, @function; inner:\n"
        "    mov $2, %eax\n"
        "    ret\n"
        ".size inner, . - inner\n"
        "    nop\n"
        ".size outer, . - outer\n");

int main(void)
{
    outer();
    inner();
    return 0;
}
