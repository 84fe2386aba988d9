/* For -fsplit-stack: a recursion that outgrows several stack segments. */
#include <stdio.h>

__attribute__((noinline, weak)) long descend(long depth)
{
    volatile long room[64];
    room[depth % 64] = depth;
    return depth ? descend(depth - 1) ^ room[depth % 64] : 0;
}

int main(void)
{
    printf("%ld\n", descend(20000));
}
