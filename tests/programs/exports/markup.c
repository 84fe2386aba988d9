/* Has markup in a line of its source, in a thread's name, and in the values of a slow call. Its
 * functions have the names of orders.c, which tests replace with hostile ones. */
#include <sys/prctl.h>
#include <time.h>

#define KEEP __attribute__((noipa))

static volatile long sink;

KEEP static void spin(void)
{
    while (clock() < CLOCKS_PER_SEC / 20)
        for (int i = 0; i < 100000; i++)
            sink++; /* </script><img src=x onerror=alert(1)><!--<script> */
}

KEEP static void price(void)
{
    sink++;
}

KEEP static void descend(void)
{
    sink++;
}

KEEP static void compare(void)
{
    sink++;
}

KEEP static void sort(void)
{
    sink++;
}

KEEP static void quote(const char *text)
{
    sink += *text;
}

KEEP static void handle(const char *text)
{
    quote(text);
    spin();
    price();
    descend();
    compare();
    sort();
    sink++;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_NAME, "<img src=x>");
    handle(argv[argc - 1]);
    return 0;
}
