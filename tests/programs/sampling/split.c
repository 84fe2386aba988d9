/* split SCENE [MS]: spends 60, 30 and 10 per cent of its CPU time in sixty, thirty and ten. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "burn.h"

#define BUSY_THREADS 8
#define IDLE_THREADS 1000
#define PERIOD (1000 * MS / 3989)

static int64_t total = 300 * MS;
static void (*work)(int64_t ns);

NOINLINE static void compute(int64_t ns)
{
    burn(ns);
}

NOINLINE static void in_vdso(int64_t ns)
{
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + ns; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 1000; i++)
            now(CLOCK_MONOTONIC);
}

NOINLINE static void in_plt(int64_t ns)
{
    static const char *volatile text = "";
    static volatile size_t length;
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + ns; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 10000; i++)
            length += strlen(text);
}

NOINLINE static void in_kernel(int64_t ns)
{
    static char buffer[1 << 18];
    int fd = open("/dev/urandom", O_RDONLY);
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + ns; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        if (read(fd, buffer, sizeof buffer) < 0)
            abort();
    close(fd);
}

/* Each of the three owns a fixed part of every period of the clock. */
NOINLINE static void in_own_phase(int64_t ns)
{
    int64_t start = ns > PERIOD / 2 ? 0 : ns > PERIOD / 5 ? PERIOD * 6 / 10 : PERIOD * 9 / 10;
    while ((uint64_t)(now(CLOCK_MONOTONIC) % PERIOD - start) < (uint64_t)ns)
        continue;
}

NOINLINE static void sixty(int64_t ns)
{
    work(ns * 6 / 10);
    KEEP_FRAME();
}

NOINLINE static void thirty(int64_t ns)
{
    work(ns * 3 / 10);
    KEEP_FRAME();
}

NOINLINE static void ten(int64_t ns)
{
    work(ns / 10);
    KEEP_FRAME();
}

static void plain(void)
{
    sixty(total);
    thirty(total);
    ten(total);
    KEEP_FRAME();
}

static int compare(const void *a, const void *b)
{
    plain();
    return *(const int *)a - *(const int *)b;
}

static void through_libc(void)
{
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof pair[0], compare);
}

static void handle(int signal)
{
    (void)signal;
    plain();
}

static void through_signal(void)
{
    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    if (raise(SIGUSR1) != 0)
        abort();
}

NOINLINE static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        plain();
    KEEP_FRAME();
}

static void deep(void)
{
    descend(1000);
}

static void very_deep(void)
{
    descend(100000);
}

static void *busy_thread(void *name)
{
    pthread_setname_np(pthread_self(), name);
    plain();
    return NULL;
}

static void busy_threads(void)
{
    pthread_t threads[BUSY_THREADS];
    total = total * 2 / 3;
    for (int i = 0; i < BUSY_THREADS; i++)
        pthread_create(&threads[i], NULL, busy_thread, i ? "worker" : "odd) R (name");
    for (int i = 0; i < BUSY_THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *idle_thread(void *unused)
{
    pause();
    return unused;
}

static void idle_threads(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 16);
    pthread_t thread;
    for (int i = 0; i < IDLE_THREADS; i++)
        if (pthread_create(&thread, &attributes, idle_thread, NULL) != 0)
            abort();
    plain();
}

/* In step with the clock, at the period of -F 3989. */
static void periodic(void)
{
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + total; now(CLOCK_THREAD_CPUTIME_ID) < end;) {
        sixty(PERIOD);
        thirty(PERIOD);
        ten(PERIOD);
    }
}

/* The kernel's share comes in calls of about a sample period. */
static void with_kernel(void)
{
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + total; now(CLOCK_THREAD_CPUTIME_ID) < end;) {
        int64_t start = now(CLOCK_THREAD_CPUTIME_ID);
        work = in_kernel;
        thirty(MS);
        int64_t round = (now(CLOCK_THREAD_CPUTIME_ID) - start) * 10 / 3;
        work = compute;
        sixty(round);
        ten(round);
    }
}

static void make_short_calls(int64_t ns)
{
    (void)ns;
    for (int i = 0; i < 8; i++)
        getppid();
}

static const volatile char *next_page;
static long page_size;

static void read_new_page(int64_t ns)
{
    (void)ns;
    (void)*next_page;
    next_page += page_size;
}

static void spin_rounds(int64_t rounds)
{
    spin((int)rounds);
}

/* The time of one call of `function`, from the fastest of many batches. */
static double measure(void (*function)(int64_t), int64_t argument)
{
    const int batch = 20;
    int64_t fastest = INT64_MAX;
    for (int i = 0; i < 200; i++) {
        int64_t start = now(CLOCK_MONOTONIC);
        for (int call = 0; call < batch; call++)
            function(argument);
        fastest = MIN(fastest, now(CLOCK_MONOTONIC) - start);
    }
    return (double)fastest / batch;
}

/* The kernel's share comes in pieces that are far shorter than an interrupt between cores takes. */
static void with_short_entries(void)
{
    void (*enter_kernel)(int64_t) = work;
    double kernel_ns = measure(enter_kernel, 0), spin_ns = measure(spin_rounds, 1000) / 1000;
    int64_t round = (int64_t)(kernel_ns / spin_ns * 10 / 3);
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + total; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 1000; i++) {
            work = enter_kernel;
            thirty(0);
            work = spin_rounds;
            sixty(round);
            ten(round);
        }
}

/* Pages that are only read take no memory. */
static void with_faults(void)
{
    const size_t size = (size_t)64 << 30;
    void *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        abort();
    madvise(pages, size, MADV_NOHUGEPAGE);
    next_page = pages;
    page_size = getpagesize();
    with_short_entries();
}

#define MAPPED_SIZE (1900 << 10)

static void *mapped;

static void unmap(int64_t ns)
{
    (void)ns;
    munmap(mapped, MAPPED_SIZE);
}

/* The kernel's share comes in calls during which many kernels keep the core. */
static void with_unmapping(void)
{
    double spin_ns = measure(spin_rounds, 1000) / 1000;
    int64_t round = 0;
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + total; now(CLOCK_THREAD_CPUTIME_ID) < end;) {
        mapped =
            mmap(NULL, MAPPED_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        work = spin_rounds;
        sixty(round);
        int64_t start = now(CLOCK_THREAD_CPUTIME_ID);
        work = unmap;
        thirty(0);
        round = (int64_t)((double)(now(CLOCK_THREAD_CPUTIME_ID) - start) / spin_ns * 10 / 3);
        work = spin_rounds;
        ten(round);
    }
}

/* A round has ten equal pieces, and a sleep comes after every eleventh. So it has no fixed place in
 * the round, where it would decide which function runs when a busy machine has a core to spare. */
static void with_sleeps(void)
{
    const int64_t round = 2 * MS, end = now(CLOCK_THREAD_CPUTIME_ID) + total;
    for (int piece = 0; now(CLOCK_THREAD_CPUTIME_ID) < end; piece++) {
        if (piece % 11 == 0)
            usleep(1000);
        if (piece % 10 < 6)
            sixty(round / 6);
        else if (piece % 10 < 9)
            thirty(round / 3);
        else
            ten(round);
    }
}

static const struct {
    const char *name;
    void (*run)(void), (*work)(int64_t);
} scenes[] = {
    {"plain", plain, compute},
    {"vdso", plain, in_vdso},
    {"plt", plain, in_plt},
    {"libc", through_libc, compute},
    {"signal", through_signal, compute},
    {"deep", deep, compute},
    {"very-deep", very_deep, compute},
    {"threads", busy_threads, compute},
    {"idle", idle_threads, compute},
    {"periodic", periodic, in_own_phase},
    {"kernel", with_kernel, NULL},
    {"short-calls", with_short_entries, make_short_calls},
    {"faults", with_faults, read_new_page},
    {"unmapping", with_unmapping, NULL},
    {"sleeps", with_sleeps, compute},
};

int main(int argc, char **argv)
{
    if (argc > 2)
        total = strtol(argv[2], NULL, 10) * MS;
    /* An emulator takes fewer samples, and longer to start. */
    total *= strtol(getenv("PATIENCE") ?: "1", NULL, 10);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof scenes[0]; i++)
        if (strcmp(argv[1], scenes[i].name) == 0) {
            work = scenes[i].work;
            scenes[i].run();
            return 0;
        }
    return 2;
}
