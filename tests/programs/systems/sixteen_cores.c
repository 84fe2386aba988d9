/* Preloaded, it makes a process believe that it may use sixteen cores. */
#include <sched.h>

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *mask)
{
    (void)pid;
    CPU_ZERO_S(size, mask);
    for (size_t core = 0; core < 16; core++)
        CPU_SET_S(core, size, mask);
    return 0;
}
