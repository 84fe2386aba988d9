/* A little of everything that a recording can hold. With an argument, it ends in a crash. */
#include "hazards/hazard.h"

PROBED void *with_arguments(int size, double factor, const char *text)
{
    void *block = malloc((size_t)(size * factor) + strlen(text));
    STAY();
    return block;
}

PROBED void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile long round = 0; round < 100000; round++)
            continue;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 100; i++)
        free(with_arguments(16, 2.5, "abroad"));
    spin();
    return argc > 1 ? *argv[argc] : 0;
}
