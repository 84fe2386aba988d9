#include "launcher/host/bus_error.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/kernel.h"

static void map_zeros(int number, siginfo_t *info, void *context)
{
    (void)context;
    /* Somebody has sent it, as a rule to the whole process group. */
    if (info->si_code <= 0)
        return;
    int saved = errno;
    uintptr_t address = (uintptr_t)info->si_addr;
    char *page = (char *)info->si_addr - (address - page_floor(address));
    if (info->si_code != BUS_ADRERR ||
        mmap(page, 1, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED) {
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        (void)raise(number);
    }
    errno = saved;
}

void bus_error_read_zeros(void)
{
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = map_zeros, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
}
