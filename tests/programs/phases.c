/* phases MILLISECONDS ROUNDS: works in three phases of that length, with a pause of the same length
 * after each. A step of work takes ROUNDS rounds. For each phase it prints a line of JSON with its
 * steps, and when it began and ended in microseconds since 1970. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile long sink;
static long rounds, length_us;

static inline __attribute__((always_inline)) long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

KEEP static void shared_work(void)
{
    for (long i = 0; i < rounds; i++)
        sink += i;
}

#define PHASE(name, mark)                                                                          \
    KEEP static void name##_step(void)                                                             \
    {                                                                                              \
        shared_work();                                                                             \
        sink += (mark);                                                                            \
    }                                                                                              \
                                                                                                   \
    KEEP static void name(void)                                                                    \
    {                                                                                              \
        long began = now_us(), ended, steps = 0;                                                   \
        do {                                                                                       \
            name##_step();                                                                         \
            steps++;                                                                               \
        } while ((ended = now_us()) < began + length_us);                                          \
        printf("{\"name\": \"%s\", \"steps\": %ld, \"began\": %ld, \"ended\": %ld}\n", #name,      \
               steps, began, ended);                                                               \
    }

PHASE(first, 1)
PHASE(second, 2)
PHASE(third, 3)

KEEP static void rest(void)
{
    usleep((useconds_t)length_us);
    sink++;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    length_us = strtol(argv[1], NULL, 10) * 1000;
    rounds = strtol(argv[2], NULL, 10);
    first();
    rest();
    second();
    rest();
    third();
    rest();
    return 0;
}
