/* A filter that kills on any call that the program does not make itself. It survives an exec. */
#include "hazard.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define VERDICT(verdict) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##verdict)
#define RULE(call, verdict) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), VERDICT(verdict)

static struct sock_filter only_exit[] = {
    LOAD_NUMBER,
    RULE(exit_group, ALLOW),
    VERDICT(KILL_PROCESS),
};
static struct sock_filter no_shared_memory[] = {
    LOAD_NUMBER,
    RULE(memfd_create, KILL_PROCESS),
    RULE(ftruncate, KILL_PROCESS),
    VERDICT(ALLOW),
};

static void install(struct sock_filter *rules, size_t count)
{
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, rules}) == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return 5;
    pid_t child = fork();
    if (child == 0) {
        install(no_shared_memory, COUNT_OF(no_shared_memory));
        execl(argv[0], argv[0], "filtered", NULL);
        _exit(1);
    }
    CHECK(status_of(child) == 5);
    long rounds = scaled(1000000);
    expect("main", "leaf", rounds);
    install(only_exit, COUNT_OF(only_exit));
    for (long i = 0; i < rounds;)
        i = leaf(i);
    _exit(0);
}
