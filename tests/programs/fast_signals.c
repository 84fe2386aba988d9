/* A signal that comes back sooner than a tracer can deliver it. The program must get through its
 * work, see its own mask throughout, and lose no signal that does not merge. */
#include "hazards/hazard.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/time.h>

#define PERIOD_US 25
#define CALLS 300000

static volatile long ticks, overruns, progress;
static volatile bool stop_in_handler, stopped;
static sigjmp_buf loop;

static void set_interval(long first_us, long period_us)
{
    struct itimerval setting = {{0, period_us}, {0, first_us}};
    CHECK(setitimer(ITIMER_REAL, &setting, NULL) == 0);
}

PROBED void on_tick(int number, siginfo_t *info, void *context)
{
    CHECK(!sigismember(&((ucontext_t *)context)->uc_sigmask, number));
    __atomic_add_fetch(&ticks, 1, __ATOMIC_RELAXED);
    if (info->si_code == SI_TIMER)
        overruns += info->si_overrun;
    CHECK(getpid() > 0);
    if (stop_in_handler) {
        set_interval(0, 0);
        stopped = true;
    }
}

static void jump_out(int number, siginfo_t *info, void *context)
{
    siglongjmp(loop, 1);
}

static void raise_again(int number, siginfo_t *info, void *context)
{
    if (++ticks < 200)
        raise(number);
}

static void check_mask(void)
{
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGALRM));
    char status[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    CHECK(read(fd, status, sizeof status - 1) > 0 && close(fd) == 0);
    CHECK(strstr(status, "SigBlk:\t0000000000000000"));
}

static void work(void)
{
    for (long i = 0; i < CALLS;) {
        i = leaf(i);
        if (i % (CALLS / 10) == 0)
            check_mask();
    }
}

static void fork_children(void)
{
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (child == 0) {
            check_mask();
            _exit(3);
        }
        CHECK(status_of(child) == 3);
    }
}

static timer_t start_timer(int number, long first_ns, long period_ns)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, period_ns}, {0, first_ns}}, NULL) == 0);
    return timer;
}

static void run_interval_timer(int flags)
{
    handle(SIGALRM, on_tick, SA_RESTART | flags);
    set_interval(PERIOD_US, PERIOD_US);
    work();
    fork_children();
    for (long wanted = ticks + 20; ticks < wanted;)
        STAY();

    /* A tick that was still held back now would be fatal. */
    for (stop_in_handler = true; !stopped;)
        STAY();
    signal(SIGALRM, SIG_DFL);
}

/* Every expiry is either delivered or counted as an overrun. */
static void run_two_timers(void)
{
    const long period_ns = 2000L * PERIOD_US;
    handle(SIGRTMIN, on_tick, 0);
    signal(SIGALRM, SIG_IGN);
    set_interval(PERIOD_US, PERIOD_US);
    timer_t timer = start_timer(SIGRTMIN, period_ns, period_ns);
    double start = seconds();
    work();
    long expiries = (long)((seconds() - start) * 1e9) / period_ns;
    for (long wanted = ticks + 2; ticks < wanted;)
        STAY();
    timer_delete(timer);
    set_interval(0, 0);
    CHECK(ticks + overruns >= expiries);
}

static void run_jumps(void)
{
    handle(SIGALRM, jump_out, 0);
    if (!sigsetjmp(loop, 1))
        set_interval(PERIOD_US, PERIOD_US);
    while (progress < 10L * CALLS)
        progress++;
    mask_signal(SIG_BLOCK, SIGALRM);
}

/* All of these are delivered before the program goes on. */
static void run_backlogs(void)
{
    handle(SIGUSR1, raise_again, 0);
    raise(SIGUSR1);
    CHECK(ticks == 200);

    handle(SIGRTMIN, on_tick, 0);
    mask_signal(SIG_BLOCK, SIGRTMIN);
    for (int i = 0; i < 100; i++)
        start_timer(SIGRTMIN, 1, 0);
    usleep(20000);
    for (int i = 0; i < 100; i++)
        raise(SIGRTMIN);
    mask_signal(SIG_UNBLOCK, SIGRTMIN);
    CHECK(ticks == 400);
}

static void run_until_told(void)
{
    handle(SIGALRM, on_tick, SA_RESTART);
    set_interval(PERIOD_US, PERIOD_US);
    dprintf(1, "pid %d\n", getpid());
    while (access("stop", F_OK) != 0)
        work();
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "interval") == 0)
        run_interval_timer(0);
    else if (strcmp(argv[1], "nested") == 0)
        run_interval_timer(SA_NODEFER);
    else if (strcmp(argv[1], "two-timers") == 0)
        run_two_timers();
    else if (strcmp(argv[1], "jumps") == 0)
        run_jumps();
    else if (strcmp(argv[1], "backlogs") == 0)
        run_backlogs();
    else
        run_until_told();
    printf("%ld\n", ticks);
}
