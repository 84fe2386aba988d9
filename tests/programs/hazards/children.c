/* Every way to make a child or a new image. Inherited frames are callers, but not new calls. */
#include "hazard.h"

#include <fcntl.h>
#include <spawn.h>

static char *self;

PROBED int in_child(long calls)
{
    for (long i = 0; i < calls;)
        i = leaf(i);
    return (int)calls;
}

PROBED void by_fork(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(in_child(1));
    CHECK(status_of(child) == 1);
}

PROBED void by_vfork(void)
{
    pid_t child = vfork();
    if (child == 0) {
        in_child(2);
        execl(self, self, "3", NULL);
        _exit(0);
    }
    leaf(0);
    CHECK(status_of(child) == 3);
}

PROBED void by_spawn(char *path, char *argument, int status)
{
    pid_t child;
    CHECK(posix_spawn(&child, path, NULL, NULL, (char *[]){path, argument, NULL}, environ) == 0);
    CHECK(status_of(child) == status);
}

PROBED void *exec_here(void *unused)
{
    execl(self, self, "6", NULL);
    _exit(0);
}

PROBED void by_exec_in_thread(void)
{
    pid_t child = fork();
    if (child == 0)
        join(start_thread_at(exec_here, NULL));
    CHECK(status_of(child) == 6);
}

int main(int argc, char **argv)
{
    self = argv[0];
    if (argc > 1)
        _exit(in_child(atol(argv[1])));
    by_fork();
    by_vfork();
    by_spawn(self, "4", 4);
    by_exec_in_thread();
    int script = open("script", O_WRONLY | O_CREAT | O_TRUNC, 0700);
    dprintf(script, "#!%s 7\n", self);
    close(script);
    by_spawn("./script", NULL, 7);
    pid_t none;
    int failure = posix_spawn(&none, "./missing", NULL, NULL, argv, environ);
    CHECK(failure ? failure == ENOENT : status_of(none) == 127); /* That is glibc before 2.24. */

    expect(VIA_LIBC(NOBODY), "main", 5);
    expect("main", "by_fork", 1);
    expect("main", "by_vfork", 1);
    expect("main", "by_spawn", 2);
    expect("by_fork", "in_child", 1);
    expect("by_vfork", "in_child", 1);
    expect("main", "in_child", 4);
    expect("in_child", "leaf", 1 + 2 + 3 + 4 + 6 + 7);
    expect("by_vfork", "leaf", 1);
    expect(VIA_LIBC(NOBODY), "exec_here", 1);
}
