/* Does little but call exec from a thread other than the first, with more threads alive. It says
 * "ready", runs until the file "stop" appears, and says "ok". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *rest(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *start_again(void *path)
{
    execl(path, path, "again", NULL);
    abort();
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (argc == 1)
        dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    if (access("stop", F_OK) == 0)
        return dprintf(STDOUT_FILENO, "ok\n") < 0;
    pthread_t thread;
    for (int i = 0; i < 8; i++)
        pthread_create(&thread, NULL, rest, NULL);
    pthread_create(&thread, NULL, start_again, argv[0]);
    rest(NULL);
}
