#include "launcher/target/seccomp.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/kernel.h"
#include "launcher/rings/arena.h"
#include "launcher/target/procfs.h"

#define UNKNOWN_COUNT UINT64_MAX

static uint64_t count_filters(const char *status)
{
    if (status && procfs_field(status, "Seccomp", 10, 0) == 0)
        return 0;
    uint64_t count = procfs_field(status, "Seccomp_filters", 10, 0);
    return count ? count : UNKNOWN_COUNT;
}

/* A refusal does no harm; only a kill or a trap does. */
static bool own_filters_let_calls_pass(void)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        // NOLINTBEGIN(clang-analyzer-unix.Vfork)
        int fd = memfd_create(ARENA_NAME, MFD_CLOEXEC);
        void *shared = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        void *code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
        madvise(shared, PAGE_BYTES, MADV_DONTDUMP);
        munmap(shared, PAGE_BYTES);
        munmap(code, PAGE_BYTES);
        close(fd);
        // NOLINTEND(clang-analyzer-unix.Vfork)
        _exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool seccomp_allows_injection(const char *status)
{
    /* The launcher's own filters never change, so they are tried once. */
    static enum {
        UNTRIED,
        PASS,
        FAIL
    } own_filters;

    uint64_t count = count_filters(status);
    if (count == 0)
        return true;
    AUTO_FREE char *own_status = procfs_read(getpid(), "status", NULL);
    if (count == UNKNOWN_COUNT || count != count_filters(own_status))
        return false;
    if (own_filters == UNTRIED)
        own_filters = own_filters_let_calls_pass() ? PASS : FAIL;
    return own_filters == PASS;
}
