/* library_entry calls library_helper 5 times, and the constructor calls it once. */
static volatile int total;

__attribute__((noipa)) static void library_helper(int value)
{
    total += value;
}

__attribute__((constructor)) static void library_start(void)
{
    library_helper(1);
    total++;
}

int library_entry(int value)
{
    for (int i = 0; i < 5; i++)
        library_helper(value);
    return total;
}
