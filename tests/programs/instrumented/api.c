/* Acts out its arguments, and prints what each call of cyg-profile.h returns. */
#include <cyg-profile.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define CALLED __attribute__((noinline))
#define IS(word) (strcmp(*argv, word) == 0)

static volatile int sink;
static pthread_barrier_t barrier;

CALLED void first(void)
{
    sink += 1;
}

CALLED void second(void)
{
    sink += 2;
}

CALLED void disable_inside(void)
{
    cygprofile_disable();
    sink++;
}

CALLED void *in_thread(void *waits)
{
    if (waits) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    second();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread = 0;
    (void)argc;
    setbuf(stdout, NULL);
    pthread_barrier_init(&barrier, NULL, 2);
    while (*++argv) {
        if (IS("on")) {
            cygprofile_enable();
        } else if (IS("off")) {
            cygprofile_disable();
        } else if (IS("off-inside")) {
            disable_inside();
        } else if (IS("first")) {
            first();
        } else if (IS("many")) {
            for (int i = 0; i < 1500000; i++)
                first();
        } else if (IS("second")) {
            second();
        } else if (IS("name")) {
            printf("%d\n", cygprofile_setfilename(*++argv));
        } else if (IS("show")) {
            printf("%d %s\n", cygprofile_isenabled(), cygprofile_getfilename());
        } else if (IS("pid")) {
            printf("%d\n", getpid());
        } else if (IS("thread")) {
            pthread_create(&thread, NULL, in_thread, NULL);
            pthread_join(thread, NULL);
        } else if (IS("hold-thread")) {
            pthread_create(&thread, NULL, in_thread, &barrier);
            pthread_barrier_wait(&barrier);
        } else if (IS("free-thread")) {
            pthread_barrier_wait(&barrier);
            pthread_join(thread, NULL);
        } else if (IS("fork")) {
            if (fork() == 0) {
                second();
                _exit(0);
            }
            wait(NULL);
        } else if (IS("system")) {
            sink = system("true");
        } else if (IS("plugin")) {
            void (*act)(void) = (void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "act");
            act();
        } else if (IS("until")) {
            for (argv++; access(*argv, F_OK) != 0; usleep(1000))
                first();
        } else if (IS("die")) {
            raise(SIGKILL);
        }
    }
    return 0;
}
