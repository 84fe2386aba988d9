/* A server that knows its own timings. It serves four rounds of ARG requests, and one in each round
 * is slow, each for another cause. For those it prints the cause, the wall-clock time just before
 * the request in microseconds, and in nanoseconds how long the cause and the whole request took. A
 * second thread waits all along, but for the moment in which it holds the lock. At the end the
 * server is idle for a while, and cancels that thread. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))
#define SLOW_NS 150000000L
#define IDLE_MS 100
#define BUFFER_BYTES (4 << 20)
#define PAGE_BYTES 4096

enum cause {
    NONE,
    COMPUTES,
    SLEEPS,
    LOCKS,
    FAULTS
};

static volatile long sink;
static long cause_ns;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked, holding;

INLINE long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

KEEP static void rehash(long until_ns)
{
    while (now_ns(CLOCK_MONOTONIC) < until_ns)
        for (int i = 0; i < 100000; i++)
            sink += i;
}

KEEP static void back_off(void)
{
    usleep(SLOW_NS / 1000);
    sink++;
}

KEEP static void take_lock(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    sink++;
}

KEEP static void fill_buffer(long until_ns)
{
    volatile char *buffer =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (now_ns(CLOCK_MONOTONIC) < until_ns) {
        for (int at = 0; at < BUFFER_BYTES; at += PAGE_BYTES)
            buffer[at] = 1;
        madvise((void *)buffer, BUFFER_BYTES, MADV_DONTNEED);
    }
}

KEEP static void parse(void)
{
    sink++;
}

KEEP static void store(enum cause cause)
{
    if (cause == NONE)
        return;
    long began_ns = now_ns(CLOCK_MONOTONIC);
    if (cause == COMPUTES)
        rehash(began_ns + SLOW_NS);
    else if (cause == SLEEPS)
        back_off();
    else if (cause == LOCKS)
        take_lock();
    else
        fill_buffer(began_ns + SLOW_NS);
    cause_ns = now_ns(CLOCK_MONOTONIC) - began_ns;
}

KEEP static void request(enum cause cause)
{
    parse();
    store(cause);
    sink++;
}

KEEP static void *stand_by(void *unused)
{
    while (sem_wait(&asked) == 0) {
        pthread_mutex_lock(&lock);
        sem_post(&holding);
        usleep(SLOW_NS / 1000);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

KEEP static void await_event(int events, int timeout_ms)
{
    struct epoll_event event;
    sink += epoll_wait(events, &event, 1, timeout_ms);
}

KEEP static void serve(long requests, enum cause cause)
{
    static const char *const names[] = {"", "rehash", "back_off", "take_lock", "fill_buffer"};
    for (long i = 1; i < requests; i++)
        request(NONE);
    if (cause == LOCKS) {
        sem_post(&asked);
        sem_wait(&holding);
    }
    long wall_ns = now_ns(CLOCK_REALTIME), began_ns = now_ns(CLOCK_MONOTONIC);
    request(cause);
    long whole_ns = now_ns(CLOCK_MONOTONIC) - began_ns;
    printf("%s %ld %ld %ld\n", names[cause], wall_ns / 1000, cause_ns, whole_ns);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    sem_init(&asked, 0, 0);
    sem_init(&holding, 0, 0);
    pthread_create(&thread, NULL, stand_by, NULL);
    for (enum cause cause = COMPUTES; cause <= FAULTS; cause++)
        serve(argc > 1 ? strtol(argv[1], NULL, 10) : 1, cause);
    int events = epoll_create1(0);
    for (int i = 0; i < 10; i++)
        await_event(events, i ? 0 : IDLE_MS);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    return 0;
}
