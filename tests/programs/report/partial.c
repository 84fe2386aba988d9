/* Makes 1,000 calls of `leaf`, after doing what its argument says. */
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static volatile int sink;

KEEP static void leaf(void)
{
    sink++;
}

static void wait_for_input(void)
{
    char byte;
    sink = (int)read(STDIN_FILENO, &byte, 1);
}

/* Returns in the child, once the parent has ended. */
static void become_daemon(void)
{
    int ends[2];
    if (pipe(ends) != 0 || fork())
        _exit(0);
    close(ends[1]);
    char byte;
    sink = (int)read(ends[0], &byte, 1);
    wait_for_input();
}

/* Returns in the child, and the parent waits for it. */
static void become_child(void)
{
    if (fork()) {
        wait(NULL);
        _exit(0);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "wait"))
        wait_for_input();
    if (!strcmp(mode, "daemon"))
        become_daemon();
    if (!strcmp(mode, "child") || !strcmp(mode, "traced"))
        become_child();
    if (!strcmp(mode, "traced"))
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    for (int i = 0; i < 1000; i++)
        leaf();
    if (!strcmp(mode, "crash"))
        (void)raise(SIGKILL);
    return 0;
}
