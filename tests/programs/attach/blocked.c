/* Threads that wait in system calls for longer than a test takes. It says "ready", and on SIGTERM
 * "ok". With an argument, it first installs a seccomp filter that kills on memfd_create and mmap.
 */
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static struct timespec hour = {3600, 0};
static int pipe_fds[2], futex_word;

static void *wait_in(void *call)
{
    struct epoll_event event;
    long result = 0;
    switch (*(const char *)call) {
    case 'e':
        result = epoll_wait(epoll_create1(0), &event, 1, 3600000);
        break;
    case 'r':
        result = read(pipe_fds[0], &event, 1);
        break;
    case 'n':
        result = nanosleep(&hour, NULL);
        break;
    default:
        result = syscall(SYS_futex, &futex_word, FUTEX_WAIT, 0, &hour);
        break;
    }
    dprintf(STDOUT_FILENO, "wrong: %s returned %ld\n", (const char *)call, result);
    _exit(1);
}

static int forbid_mapping(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program);
}

int main(int argc, char **argv)
{
    (void)argv;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    if (pipe(pipe_fds) < 0)
        return 2;
    static char *calls[] = {"epoll_wait", "read", "nanosleep", "futex"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, wait_in, calls[i]);
    }
    setbuf(stdout, NULL); /* An old glibc would map a buffer. */
    if (argc > 1 && forbid_mapping() != 0)
        return 2;
    printf("ready %d\n", getpid());
    int signal = sigtimedwait(&term, NULL, &hour);
    printf(signal == SIGTERM ? "ok\n" : "wrong: sigtimedwait\n");
    return 0;
}
