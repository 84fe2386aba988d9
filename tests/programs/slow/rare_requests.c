/* rare_requests COUNT: a server that knows its own timings. Four of its COUNT requests are slow,
 * each for another cause, and it prints a line of JSON for each. With a COUNT of 0 it serves until
 * SIGTERM, and SIGUSR2 makes the next request compute for long. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define SLOW_US 40000
#define FAULTED_BYTES (96 << 20)
#define FIELDS 4

enum cause {
    NO_CAUSE,
    COMPUTING,
    SLEEPING,
    LOCKING,
    FAULTING,
    CAUSE_COUNT
};

static const char *const CAUSES[] = {"", "compute_long", "sleep_long", "wait_for_lock",
                                     "touch_pages"};

static volatile long sink;
static volatile sig_atomic_t is_asked, is_ending;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_locked;
static volatile sig_atomic_t is_wanted;

static inline __attribute__((always_inline)) long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP static void compute_long(void)
{
    long until = now_ns(CLOCK_THREAD_CPUTIME_ID) + SLOW_US * 1000L;
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) < until)
        for (int i = 0; i < 100000; i++)
            sink += i;
}

KEEP static void sleep_long(void)
{
    usleep(SLOW_US);
    sink++;
}

KEEP static void wait_for_lock(void)
{
    is_wanted = 1;
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    sink++;
}

KEEP static void touch_pages(void)
{
    volatile char *pages =
        mmap(NULL, FAULTED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        abort();
    madvise((void *)pages, FAULTED_BYTES, MADV_NOHUGEPAGE);
    for (long i = 0; i < FAULTED_BYTES; i += 4096)
        pages[i] = 1;
}

KEEP static void parse_field(long number)
{
    sink += number;
}

KEEP static void request(enum cause cause)
{
    static void (*const work[])(void) = {NULL, compute_long, sleep_long, wait_for_lock,
                                         touch_pages};
    for (long i = 0; i < FIELDS; i++)
        parse_field(i);
    if (cause)
        work[cause]();
    sink++;
}

static void *hold_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    sem_post(&is_locked);
    while (!is_wanted)
        usleep(1000);
    usleep(2 * SLOW_US);
    pthread_mutex_unlock(&lock);
    return unused;
}

KEEP static void serve_slowly(enum cause cause)
{
    pthread_t holder = 0;
    if (cause == LOCKING) {
        pthread_create(&holder, NULL, hold_lock, NULL);
        sem_wait(&is_locked);
    }
    long began = now_ns(CLOCK_REALTIME), start = now_ns(CLOCK_MONOTONIC);
    request(cause);
    long ns = now_ns(CLOCK_MONOTONIC) - start;
    printf("{\"cause\": \"%s\", \"ns\": %ld, \"began\": %ld}\n", CAUSES[cause], ns, began / 1000);
    (void)fflush(stdout);
    if (holder)
        pthread_join(holder, NULL);
}

static void note_signal(int signal)
{
    *(signal == SIGTERM ? &is_ending : &is_asked) = 1;
}

static void serve_until_ended(void)
{
    (void)signal(SIGTERM, note_signal);
    (void)signal(SIGUSR2, note_signal);
    printf("ready %d\n", getpid());
    (void)fflush(stdout);
    while (!is_ending) {
        for (int i = 0; i < 1000; i++)
            request(NO_CAUSE);
        usleep(1000);
        if (is_asked) {
            is_asked = 0;
            serve_slowly(COMPUTING);
        }
    }
    puts("ok");
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    sem_init(&is_locked, 0, 0);
    if (!count)
        serve_until_ended();
    for (enum cause cause = COMPUTING; count && cause < CAUSE_COUNT; cause++) {
        serve_slowly(cause);
        for (long i = 1; i < count / (CAUSE_COUNT - 1); i++)
            request(NO_CAUSE);
    }
    return 0;
}
