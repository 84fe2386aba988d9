/* One thread is nearly always in a wait that no stop can end: as the parent of a vfork child. The
 * child needs the other thread to be running. It says "ready", runs until SIGTERM, and says "ok".
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool stopping;
static atomic_long beats;

static void on_stop(int signal)
{
    (void)signal;
    stopping = 1;
}

static void *beat(void *unused)
{
    for (;; beats++)
        usleep(1000);
    return unused;
}

static _Noreturn void wait_for_beats(void)
{
    alarm(20);
    for (long end = beats + 50; beats < end;)
        usleep(1000);
    _exit(0);
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_stop, .sa_flags = SA_RESTART}, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, beat, NULL);
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    while (!stopping) {
        // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
        if (vfork() == 0)
            wait_for_beats();
        // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
        wait(NULL);
    }
    dprintf(STDOUT_FILENO, "ok\n");
}
