/* Its first thread exits. Another then loads a library, and waits for its own code to be restored.
 * With an argument, it first makes itself undumpable, and does not wait. */
#include "hazards/hazard.h"

#include <dlfcn.h>
#include <sys/prctl.h>

static pthread_t first;

static void *carry_on(void *undumpable)
{
    join(first);
    if (undumpable)
        CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    void *library = dlopen("./libfirst.so", RTLD_NOW);
    CHECK(library);
    long (*work)(long) = dlsym(library, "first_work");
    for (long i = 0; i < 10; i++)
        work(i);

    /* cyglaunch lets go of a child that outlives the program. */
    CHECK(kill(getppid(), SIGTERM) == 0);
    for (char status[4096] = ""; !strstr(status, "TracerPid:\t0"); usleep(1000)) {
        FILE *file = fopen("/proc/thread-self/status", "r");
        CHECK(file && fread(status, 1, sizeof status - 1, file));
        fclose(file);
    }
    /* The address is hidden from the planner, which would otherwise leave the function alone. */
    const uint8_t *code = dlsym(RTLD_DEFAULT, "leaf");
    printf("%s %ld\n", code[0] == 0xe9 ? "patched" : "restored", leaf(1));
    exit(0);
}

int main(int argc, char **argv)
{
    if (fork())
        pause();
    first = pthread_self();
    start_thread_at(carry_on, argv[1]);
    pthread_exit(NULL);
}
