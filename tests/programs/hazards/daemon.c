/* A daemon outlives the program, in probed code and in a wait. With "counted" it ends by itself.
 * Otherwise it runs until the file "release" appears, and then tells whether it is still traced. */
#include "hazard.h"

#include <sys/epoll.h>

static _Atomic bool started, stop;

PROBED void *serve(void *unused)
{
    for (long i = 0; !stop; i++) {
        CHECK(leaf(i) == i + 1);
        started = true;
    }
    return NULL;
}

PROBED long before_leaving(long value)
{
    return value + 1000;
}

static void report_tracer(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r"), *verdict = fopen("verdict.new", "w");
    while (fgets(line, sizeof(line), status))
        if (strncmp(line, "TracerPid", 9) == 0)
            fputs(line, verdict);
    CHECK(fclose(verdict) == 0 && rename("verdict.new", "verdict") == 0);
}

int main(int argc, char **argv)
{
    int ready[2];
    CHECK(pipe(ready) == 0);
    if (fork() != 0) {
        close(ready[1]);
        CHECK(read(ready[0], &(char){0}, 1) == 0);
        expect("main", "before_leaving", 1);
        return before_leaving(0) != 1000;
    }
    setsid();
    if (fork() != 0)
        _exit(0);
    alarm(20);
    if (argc > 1) {
        close(ready[1]);
        usleep(50000);
        for (long i = 0; i < 1000;)
            i = leaf(i);
        expect("main", "leaf", 1000);
        return 3;
    }
    pthread_t server = start_thread_at(serve, NULL);
    while (!started)
        usleep(100);
    close(ready[1]);
    for (int poller = epoll_create1(0); access("release", F_OK) != 0;)
        CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, 10) == 0);
    stop = true;
    join(server);
    report_tracer();
}
