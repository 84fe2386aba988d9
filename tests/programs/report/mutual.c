/* Does all its work at the bottom of a recursion through two functions. */
#define KEEP __attribute__((noipa))

static volatile long sink;

static void even(int depth);

KEEP static void odd(int depth)
{
    even(depth - 1);
    sink++;
}

KEEP static void even(int depth)
{
    if (depth)
        odd(depth - 1);
    for (long i = 0; !depth && i < 100000000; i++)
        sink++;
    sink++;
}

int main(void)
{
    even(4);
    return 0;
}
