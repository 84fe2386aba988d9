/* Needs ever more of its profiler: with "children", a descriptor for each of many processes; with
 * "threads", memory for each of many busy threads. Its own limits are lifted first. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT 100

static volatile unsigned sink;
static pthread_barrier_t all_deep;

__attribute__((noinline)) static void dive(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        dive(depth - 1);
    else
        pthread_barrier_wait(&all_deep);
    sink++;
}

static void *run_thread(void *unused)
{
    dive(100000);
    return unused;
}

static int run_threads(void)
{
    pthread_t threads[COUNT];
    pthread_barrier_init(&all_deep, NULL, COUNT);
    for (int i = 0; i < COUNT; i++)
        if (pthread_create(&threads[i], NULL, run_thread, NULL))
            return 0;
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
    return COUNT;
}

static int run_children(void)
{
    int fds[2], status, good = 0;
    if (pipe(fds) < 0)
        return 0;
    for (int i = 0; i < COUNT; i++)
        if (fork() == 0) {
            char byte;
            close(fds[1]);
            _exit(read(fds[0], &byte, 1) == 0 ? 0 : 1);
        }
    close(fds[1]);
    while (wait(&status) > 0)
        good += status == 0;
    return good;
}

int main(int argc, char **argv)
{
    struct rlimit space;
    getrlimit(RLIMIT_AS, &space);
    space.rlim_cur = space.rlim_max;
    setrlimit(RLIMIT_AS, &space);
    printf("%d ended well\n",
           argc > 1 && strcmp(argv[1], "threads") == 0 ? run_threads() : run_children());
    return 0;
}
