/* One of 10,000 requests sleeps for 20 ms, and makes the same calls as the others. Of 100 naps, two
 * last 20 ms and the rest 1 ms. The last call exits after 1 ms. */
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define SHORT_US 1000
#define LONG_US 20000

static volatile long sink;

KEEP static void store(int id)
{
    if (id == 6000)
        usleep(LONG_US);
    sink++;
}

KEEP static void request(int id)
{
    store(id);
    sink++;
}

KEEP static void nap(int id)
{
    usleep(id % 50 == 25 ? LONG_US : SHORT_US);
    sink++;
}

KEEP static void tick(void)
{
    sink++;
}

KEEP static void leave(void)
{
    usleep(SHORT_US);
    _exit(0);
}

int main(void)
{
    for (int id = 0; id < 10000; id++)
        request(id);
    for (int id = 0; id < 100; id++)
        nap(id);
    tick();
    leave();
}
