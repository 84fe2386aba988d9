/* Passes pointers that cannot be read, with SIGSEGV and SIGBUS blocked, where a fault would cost
 * the program its handlers even if a tracer took the signal away.
 *
 * "once" does so once. "unseen" unmaps a page by an instruction of its own, with nothing blocked.
 * "serve" repeats it all under a timer until SIGTERM, while another thread keeps changing mappings.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "machine.h"
#include "values/keep.h"

#define PAGE ((size_t)getpagesize())

static volatile sig_atomic_t is_over;

static void require(int holds, const char *what)
{
    if (holds)
        return;
    printf("%s\n", what);
    exit(1);
}

/* The numbers show whether its probes have left the registers alone. */
KEEP long take(const char *what, const char *text, long a, long b, long c, long d, long e)
{
    USE(what);
    USE(text);
    return a + 2 * b + 3 * c + 4 * d + 5 * e;
}

static void pass(const char *what, const char *text)
{
    require(take(what, text, 1, 2, 3, 4, 5) == 55, "a register was changed");
}

static char *pages(size_t count, const char *text)
{
    char *start =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, "mmap failed");
    return memcpy(start, text, strlen(text));
}

static void pass_edges(void)
{
    char *page = pages(2, "");
    memcpy(page + PAGE - 3, "across", 7);
    mprotect(page + PAGE, PAGE, PROT_READ);
    pass("across two mappings", page + PAGE - 3);
    mprotect(page + PAGE, PAGE, PROT_NONE);
    pass("unterminated", page + PAGE - 3);
    pass("protected", page + PAGE);
    page[PAGE - 1] = '\0';
    pass("at the end", page + PAGE - 3);
    munmap(page, 2 * PAGE);

    int file = memfd_create("short", 0);
    require(write(file, "file", 5) == 5, "write failed");
    page = mmap(NULL, 3 * PAGE, PROT_READ, MAP_SHARED, file, 0);
    pass("in a file", page);
    pass("past the file", page + PAGE);
    require(ftruncate(file, 0) == 0, "ftruncate failed");
    pass("truncated", page);
    munmap(page, 3 * PAGE);
    close(file);
}

static void pass_all(void)
{
    pass("null", NULL);
    pass("small", (const char *)8);
    pass("wild", (const char *)0xdeadbeefdeadbeef);
    char *page = pages(1, "here");
    pass("mapped", page);
    munmap(page, PAGE);
    pass("unmapped", page);
    page = pages(1, "again");
    pass("mapped again", page);
    syscall(SYS_munmap, page, PAGE);
    pass("unmapped by number", page);

    char *volatile block = malloc(64 << 20);
    pass("allocated", memcpy(block, "block", 6));
    free(block);
    pass("freed", block);
    pass_edges();
}

static void pass_unseen(void)
{
    char *page = pages(1, "here");
    pass("mapped", page);
    bare_syscall(SYS_munmap, (long)page, (long)PAGE);
    pass("unmapped unseen", page);
}

static void on_signal(int signal)
{
    require(signal != SIGSEGV && signal != SIGBUS, "the program got a fault");
    is_over |= signal == SIGTERM;
}

static void *change_mappings(void *unused)
{
    while (!is_over) {
        munmap(pages(1, ""), PAGE);
        usleep(50);
    }
    return unused;
}

static void serve(void)
{
    pthread_t changer;
    pthread_create(&changer, NULL, change_mappings, NULL);
    struct timeval period = {.tv_usec = 2000 * strtol(getenv("PATIENCE") ?: "1", NULL, 10)};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    printf("ready %d\n", getpid());
    fflush(stdout);
    char *forbidden = pages(1, "");
    mprotect(forbidden, PAGE, PROT_NONE);
    while (!is_over) {
        pass("protected", forbidden);
        pass("small", (const char *)8);
        pass_edges();
    }
    pthread_join(changer, NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "once";
    static const int SIGNALS[] = {SIGSEGV, SIGBUS, SIGTERM, SIGALRM};
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++)
        signal(SIGNALS[i], on_signal);
    sigset_t blocked;
    sigemptyset(&blocked);
    if (strcmp(mode, "unseen") != 0) {
        sigaddset(&blocked, SIGSEGV);
        sigaddset(&blocked, SIGBUS);
    }
    sigprocmask(SIG_BLOCK, &blocked, NULL);

    (strcmp(mode, "serve") == 0 ? serve : strcmp(mode, "unseen") == 0 ? pass_unseen : pass_all)();

    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    for (size_t i = 0; i < 2; i++)
        require(signal(SIGNALS[i], SIG_DFL) == on_signal &&
                    sigismember(&now, SIGNALS[i]) == sigismember(&blocked, SIGNALS[i]),
                "a handler or the mask was changed");
    puts("ok");
    return 0;
}
