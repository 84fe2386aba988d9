/* Prints what a process inherits, then closes every descriptor and leaves its folder. */
#include "hazard.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/resource.h>

static void print_inheritance(void)
{
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "_=", 2) != 0)
            puts(*variable);
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    const char *const fields[] = {"Umask",  "Threads",      "SigPnd",     "ShdPnd", "SigBlk",
                                  "SigIgn", "Cpus_allowed", "NoNewPrivs", "Seccomp"};
    char line[4096];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof(line), status))
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (strncmp(line, fields[i], strlen(fields[i])) == 0)
                fputs(line, stdout);
    fclose(status);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        printf("limit %d: %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    printf("%s, nice %d, policy %d, personality %d\n", getcwd(line, sizeof(line)),
           getpriority(PRIO_PROCESS, 0), sched_getscheduler(0), personality(0xffffffff));
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

PROBED void *count(void *calls)
{
    for (long i = 0; i < (long)calls;)
        i = leaf(i);
    return NULL;
}

int main(void)
{
    long calls = scaled(200000);
    print_inheritance();
    fflush(stdout);
    expect("count", "leaf", 2 * calls);
    closefrom(0);
    CHECK(chdir("/") == 0);
    count((void *)calls);
    join(start_thread_at(count, (void *)calls));
    for (int fd = 0; fd <= 3; fd++)
        CHECK(open("/dev/null", O_RDONLY) == fd);
}
