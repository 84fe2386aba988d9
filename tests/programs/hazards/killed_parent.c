/* A process is killed as it forks, when the kernel no longer tells a tracer of the child. The child
 * must run all the same: the pipe that it holds closes only when it has ended. */
#include "hazard.h"

PROBED void fork_for_ever(int ready)
{
    signal(SIGCHLD, SIG_IGN);
    CHECK(write(ready, "", 1) == 1);
    for (;;)
        if (fork() == 0)
            _exit(leaf(-1));
}

PROBED void one_round(long round)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t parent = fork();
    if (parent == 0)
        fork_for_ever(ends[1]);
    close(ends[1]);
    CHECK(read(ends[0], &(char){0}, 1) == 1);
    usleep(200 + round * 37 % 500);
    kill(parent, SIGKILL);
    CHECK(status_of(parent) == 128 + SIGKILL);
    CHECK(read(ends[0], &(char){0}, 1) == 0);
    close(ends[0]);
}

int main(void)
{
    long rounds = 60;
    for (long i = 0; i < rounds; i++)
        one_round(i);
    expect("main", "one_round", rounds);
    expect("one_round", "fork_for_ever", rounds);
}
