/* Something of each kind that an export must carry: known counts, recursion, two threads, time in
 * the program and in libc, and allocations that are freed or leaked. */
#include <pthread.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline, used))

static volatile unsigned long sink;
static void *volatile kept;
static long effort = 1;

KEEP static void spin(long rounds)
{
    while (rounds--)
        sink++;
}

KEEP static void price(void)
{
    spin(100000 * effort);
    sink++;
}

KEEP static void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        price();
    sink++;
}

KEEP static int compare(const void *left, const void *right)
{
    spin(25000 * effort);
    return *(const int *)left - *(const int *)right;
}

KEEP static void sort(void)
{
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    sink += (unsigned long)pair[0];
}

KEEP static void *reserve(size_t size)
{
    void *block = malloc(size); /* the allocation */
    kept = block;
    return block;
}

KEEP static void leak(void)
{
    (void)reserve(1000);
    sink++;
}

KEEP static void borrow(void)
{
    free(reserve(50000));
    sink++;
}

KEEP static void *ship(void *unused)
{
    for (int i = 0; i < 100; i++)
        price();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        effort = strtol(argv[1], NULL, 10);
    for (int i = 0; i < 200; i++) {
        descend(3);
        sort();
        borrow();
    }
    for (volatile int i = 0; i < 7; i++)
        leak();
    pthread_t thread;
    return pthread_create(&thread, NULL, ship, NULL) || pthread_join(thread, NULL);
}
