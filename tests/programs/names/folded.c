/* Two functions with the same code, for a linker to fold. Only `left` is called, 1000 times. */
static volatile long total;

__attribute__((noinline)) void left(int rounds)
{
    for (int i = 0; i < rounds; i++)
        total += i;
}

__attribute__((noinline)) void other(int rounds)
{
    for (int i = 0; i < rounds; i++)
        total += i;
}

/* The name that a library would use for it inside. */
extern __typeof__(left) inner_name __asm__("__lib_left") __attribute__((alias("left")));

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < 1000; i++)
        (argc > 1 ? other : left)(10000);
    return 0;
}
