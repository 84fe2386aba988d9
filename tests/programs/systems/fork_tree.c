/* 511 processes, all alive at once. Each leaf in turn loads a library and handles a signal. */
#include "hazards/hazard.h"

#include <dlfcn.h>

static int ready[2], go[2];

PROBED void on_signal(int number, siginfo_t *info, void *context)
{
}

PROBED void grow(int depth) // NOLINT(misc-no-recursion)
{
    alarm(60); /* If one fails, the others would wait for ever. */
    for (int i = 0; depth && i < 2; i++)
        if (fork() == 0) {
            grow(depth - 1);
            _exit(0);
        }
    if (!depth) {
        CHECK(write(ready[1], "", 1) == 1 && read(go[0], &(char){0}, 1) == 1);
        CHECK(dlopen("./libfirst.so", RTLD_NOW));
        raise(SIGUSR2);
        CHECK(write(go[1], "", 1) == 1);
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

int main(void)
{
    handle(SIGUSR2, on_signal, 0);
    CHECK(pipe(ready) == 0 && pipe(go) == 0);
    pid_t root = fork();
    if (root == 0) {
        grow(8);
        _exit(0);
    }
    for (int i = 0; i < 256; i++)
        CHECK(read(ready[0], &(char){0}, 1) == 1);
    CHECK(write(go[1], "", 1) == 1);
    printf("status %d\n", status_of(root));
}
