/* A program that traces its own children, in each of the ways that debuggers do. */
#include "hazard.h"

#include <sys/ptrace.h>

static void continue_to_exit(pid_t child, int expected)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
    CHECK(ptrace(PTRACE_CONT, child, NULL, NULL) == 0);
    CHECK(status_of(child) == expected);
}

PROBED void ask_to_be_traced(char *self)
{
    CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    execl(self, self, "traced", NULL);
    _exit(1);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return 5;
    pid_t child = fork();
    if (child == 0)
        ask_to_be_traced(argv[0]);
    continue_to_exit(child, 5);

    if (!getenv("HAZARD_SLOW")) {
        child = vfork();
        if (child == 0)
            ask_to_be_traced(argv[0]);
        continue_to_exit(child, 5);
    }

    int go[2];
    CHECK(pipe(go) == 0);
    child = fork();
    if (child == 0)
        _exit(read(go[0], &(char){0}, 1) + 5);
    CHECK(ptrace(PTRACE_ATTACH, child, NULL, NULL) == 0);
    CHECK(write(go[1], "", 1) == 1);
    continue_to_exit(child, 6);
    expect("main", "leaf", leaf(0));
    return 0;
}
