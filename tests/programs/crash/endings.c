/* Says "ready PID", waits for a line or the end of its input, does some work, and then ends in the
 * way that its argument names. A comment names each line that a stack must show. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define ROUNDS 1000

struct account {
    long id, owner, balance;
};

static volatile long sink;
static void (*volatile no_callback)(void);
static struct account accounts[1];

KEEP static struct account *find(long id)
{
    return id < ROUNDS ? accounts : NULL;
}

static inline __attribute__((always_inline)) void add(struct account *account, long amount)
{
    account->balance += amount; /* line of add */
}

KEEP static void credit(struct account *account)
{
    add(account, sink); /* line of credit */
    sink++;
}

KEEP static void serve(long id)
{
    credit(find(id)); /* line of serve */
    sink++;
}

KEEP static void fault_after_return(void)
{
    sink = ((volatile struct account *)find(ROUNDS))->owner;
}

KEEP static void give_up(void)
{
    sink = (long)find(0);
    abort(); /* line of give_up */
}

KEEP static void check(void)
{
    assert(find(ROUNDS));
}

// NOLINTNEXTLINE(misc-no-recursion): it is meant to overflow the stack.
KEEP static void descend(void)
{
    volatile char room[200];
    room[0] = 1;
    if (sink >= 0)
        descend();
    sink += room[0];
}

KEEP static void call_back(void)
{
    no_callback();
    sink++;
}

KEEP static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    serve(ROUNDS);
    return unused;
}

KEEP static void await_worker(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    sink++;
}

KEEP static void on_fault(int signal)
{
    for (int i = 0; i < signal; i++)
        serve(i);
    abort();
}

KEEP static void fault_in_child(void)
{
    if (fork() == 0)
        serve(ROUNDS);
    wait(NULL);
}

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "";
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("ready %d\n", getpid());
    (void)fflush(stdout);
    (void)getchar();
    for (long id = 0; id < ROUNDS; id++)
        serve(id);

    if (strstr(ending, "handled"))
        (void)signal(SIGSEGV, on_fault);
    if (strstr(ending, "fault"))
        serve(ROUNDS); /* line of main */
    else if (strstr(ending, "overflow"))
        descend();
    else if (!strcmp(ending, "returned"))
        fault_after_return();
    else if (!strcmp(ending, "abort"))
        give_up();
    else if (!strcmp(ending, "assert"))
        check();
    else if (!strcmp(ending, "wild"))
        call_back();
    else if (!strcmp(ending, "thread"))
        await_worker();
    else if (!strcmp(ending, "child"))
        fault_in_child();
    else if (!strcmp(ending, "term"))
        (void)raise(SIGTERM);
    return !strcmp(ending, "status") ? 128 + SIGSEGV : 0;
}
