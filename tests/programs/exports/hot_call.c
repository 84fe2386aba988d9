/* Spends its time on a few instructions, and makes many calls from one site. */
static volatile long sink;

__attribute__((noinline)) static void tick(void)
{
    __asm__ volatile("");
}

__attribute__((noinline)) static void burn(void)
{
    for (long i = 0; i < 400000000; i++)
        sink = i;
}

int main(void)
{
    for (long i = 0; i < 10000000; i++)
        tick();
    burn();
    return 0;
}
