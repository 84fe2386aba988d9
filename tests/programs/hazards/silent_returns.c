/* Calls that follow a return which has no probe. In each case the frame of the function that has
 * returned lies above the stack pointer of what comes next, and so looks as if it were still there.
 * `leaf` and `middle` are such functions. */
#include "hazard.h"

#include <alloca.h>
#include <execinfo.h>
#include <setjmp.h>
#include <sys/time.h>

#define MAX_SIGNALS 400
#define MAX_FRAMES 64

PROBED long middle(long value)
{
    return leaf(value) + leaf(value);
}

PROBED int compare(const void *a, const void *b)
{
    return (int)(middle(*(const long *)a) - middle(*(const long *)b));
}

static long numbers[] = {5, 3, 8, 1, 9, 2, 7, 4, 6, 0};

/* Its tail call leaves the C library running directly above its caller. */
PROBED void sort_by_jump(size_t count)
{
    qsort(numbers, count, sizeof(long), compare);
}

PROBED long above_sort(size_t count)
{
    sort_by_jump(count);
    return leaf(0) + 1;
}

PROBED void callbacks(void)
{
    void (*volatile through_pointer)(void *, size_t, size_t, int (*)(const void *, const void *)) =
        qsort;
    middle(0);
    qsort(numbers, 4, sizeof(long), compare);
    middle(0);
    through_pointer(numbers, 6, sizeof(long), compare);
    above_sort(8);
    qsort(numbers, COUNT_OF(numbers), sizeof(long), compare);
    STAY();
}

PROBED long eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return leaf(a + b + c + d + e + f + g + h) + 1;
}

/* Both call themselves, and then something else with a lower stack pointer. */
PROBED long pushes_arguments(long depth)
{
    return depth ? pushes_arguments(depth - 1) + eight(1, 2, 3, 4, 5, 6, 7, depth) : 0;
}

PROBED long grows(long depth)
{
    long sum = depth ? grows(depth - 1) : 0;
    for (long size = 16; size < 500; size *= 3) {
        char *volatile block = alloca(size);
        sum += middle(block != NULL);
    }
    return sum;
}

PROBED long descend(long depth)
{
    long result = depth ? descend(depth - 1) : 0;
    STAY();
    return result + 1;
}

PROBED void frames(void)
{
    for (int round = 0; round < 3; round++) {
        pushes_arguments(3);
        grows(round);
        descend(254 + round); /* About as many returns as one token holds. */
        descend(600);
    }
}

PROBED void at_exit(void)
{
    middle(0);
    STAY();
}

PROBED long exits_if(long condition)
{
    if (middle(condition) > 2)
        exit(0);
    return leaf(0) + 1;
}

PROBED long above_exit(void)
{
    return exits_if(0) + exits_if(1);
}

PROBED void exiting(void)
{
    atexit(at_exit);
    above_exit();
    STAY();
}

static char *closed_page;
static sigjmp_buf recovery;

PROBED void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    if (number == SIGILL)
        siglongjmp(recovery, 1);
    mprotect(closed_page, 1, PROT_READ);
    middle(0);
    STAY();
}

PROBED long faults_at_once(const volatile char *page)
{
    return *page;
}

PROBED long faults_after_call(long depth)
{
    long sum = depth ? faults_after_call(depth - 1) : middle(0);
    sum += depth == 1 ? *(volatile char *)closed_page : 0;
    return sum + leaf(0);
}

PROBED long traps(long value)
{
    if (middle(value))
        __builtin_trap();
    return 0;
}

PROBED void signals(void)
{
    closed_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, on_signal, 0);
    handle(SIGILL, on_signal, 0);
    handle(SIGUSR1, on_signal, 0);
    faults_at_once(closed_page);
    mprotect(closed_page, 1, PROT_NONE);
    faults_after_call(3);
    middle(0);
    raise(SIGUSR1);
    if (!sigsetjmp(recovery, 1))
        traps(0);
    middle(0);
    STAY();
}

/* The child makes more calls, so that it is the process which a cyglog shows. */
PROBED void forking(void)
{
    middle(0);
    pid_t child = fork();
    if (child)
        CHECK(status_of(child) == 0);
    else
        descend(100);
    STAY();
}

PROBED void waiting(void)
{
    middle(0);
    sleep(1);
    STAY();
}

/* The C library calls both from one place, and the first leaves through a PLT entry that is
 * unbound. */
__attribute__((constructor(101))) PROBED void first_initializer(void)
{
    srand(1);
}

__attribute__((constructor(102))) PROBED void second_initializer(void)
{
    STAY();
}

static volatile int signal_count;
static int depths[MAX_SIGNALS];

PROBED void on_timer(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    void *addresses[MAX_FRAMES];
    if (signal_count < MAX_SIGNALS)
        depths[signal_count++] = backtrace(addresses, MAX_FRAMES);
}

PROBED long tree(long depth)
{
    long sum = depth ? tree(depth - 1) + tree(depth - 1) : middle(0);
    for (volatile int round = 0; round < 20; round++)
        continue;
    return sum + 1;
}

/* Prints how many frames each signal found below this function's. */
PROBED void timer(void)
{
    void *addresses[MAX_FRAMES];
    int own_depth = backtrace(addresses, MAX_FRAMES);
    handle(SIGALRM, on_timer, 0);
    while (signal_count < MAX_SIGNALS) {
        int seen = signal_count;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20 + seen % 50}, NULL);
        while (signal_count == seen)
            tree(3);
    }
    /* The handler and the code that it returns to have a frame each. */
    for (int i = 0; i < MAX_SIGNALS; i++)
        printf("%d\n", depths[i] - own_depth - 2);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } WAYS[] = {{"callbacks", callbacks}, {"frames", frames},   {"exiting", exiting},
                {"signals", signals},     {"forking", forking}, {"timer", timer},
                {"waiting", waiting}};
    for (size_t i = 0; i < COUNT_OF(WAYS); i++)
        if (argc > 1 && strcmp(argv[1], WAYS[i].name) == 0)
            WAYS[i].run();
    return 0;
}
