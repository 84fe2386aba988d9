#include "launcher/host/bus_error.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/kernel.h"

static void (*take_sent)(const siginfo_t *info);

static void map_zeros(const siginfo_t *info)
{
    uintptr_t address = (uintptr_t)info->si_addr;
    char *page = (char *)info->si_addr - (address - page_floor(address));
    if (info->si_code != BUS_ADRERR ||
        mmap(page, 1, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED) {
        sigaction(SIGBUS, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        (void)raise(SIGBUS);
    }
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)context;
    int saved = errno;
    (info->si_code <= 0 ? take_sent : map_zeros)(info);
    errno = saved;
}

void bus_error_read_zeros(void (*on_sent)(const siginfo_t *info))
{
    take_sent = on_sent;
    sigaction(
        SIGBUS,
        &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESTART},
        NULL);

    /* The launcher may have inherited it blocked, and a fault would then kill it. */
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}
