/* Runs each program that a line of its input names, by fork and then by posix_spawn, and then
 * becomes the one that its argument names. It calls leaf until the first line comes. */
#include "hazards/hazard.h"

#include <poll.h>
#include <spawn.h>

int main(int argc, char **argv)
{
    dprintf(1, "ready %d\n", getpid());
    while (poll(&(struct pollfd){0, POLLIN}, 1, 1) != 1)
        leaf(0);
    for (char path[256]; scanf("%255s", path) == 1;) {
        pid_t child = fork();
        if (child == 0) {
            execl(path, "forked", NULL);
            _exit(1);
        }
        CHECK(status_of(child) == 0);
        CHECK(posix_spawn(&child, path, NULL, NULL, (char *[]){"spawned", NULL}, environ) == 0);
        CHECK(status_of(child) == 0);
    }
    execl(argv[1], "itself", NULL);
    return 1;
}
