#include "launcher/target/seccomp.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "launcher/target/arena_file.h"
#include "launcher/target/procfs.h"

static bool read_filters(const struct thread *thread, seccomp_filters *filters)
{
    for (;;) {
        long length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread->tid, filters->count, NULL);
        if (length <= 0)
            return errno == ENOENT;
        seccomp_filter filter = {0};
        long read = ptrace(PTRACE_SECCOMP_GET_FILTER, thread->tid, filters->count,
                           array_extend(&filter, (size_t)length));
        array_push(filters, filter);
        if (read != length)
            return false;
    }
}

static ino_t user_namespace_of(tid_t tid)
{
    AUTO_FREE char *path = memory_format("/proc/%d/ns/user", tid);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* Adding a filter takes no_new_privs, which stays set, or else CAP_SYS_ADMIN. Where the launcher's
 * bounding set lacks that, a process gets it only in a new user namespace. */
static bool can_have_added_filter(tid_t tid, const char *status, const char *launchers_status)
{
    return procfs_field(status, "NoNewPrivs", 10, 1) ||
           procfs_field(launchers_status, "CapBnd", 16, UINT64_MAX) >> CAP_SYS_ADMIN & 1 ||
           user_namespace_of(tid) != user_namespace_of(getpid());
}

/* Whether the thread has the launcher's filters and no others. Filters are inherited and never
 * removed, so equal counts show that. /proc has the counts only since Linux 5.9. */
static bool has_only_launchers_filters(tid_t tid, const char *status, bool is_unstarted)
{
    AUTO_FREE char *launchers_status = procfs_read(getpid(), "status", NULL);
    if (procfs_field(launchers_status, "Seccomp", 10, 0) != SECCOMP_MODE_FILTER)
        return false;
    uint64_t count = procfs_field(status, "Seccomp_filters", 10, 0);
    if (count)
        return count == procfs_field(launchers_status, "Seccomp_filters", 10, 0);
    return is_unstarted || !can_have_added_filter(tid, status, launchers_status);
}

/* Makes the calls that would be injected, in a child of the launcher, and sees whether it survives.
 * A refusal does no harm; only a kill or a trap does. The child does not share the launcher's
 * memory, since before Linux 5.16 a core dump ends every process that does. */
static bool try_launchers_filters(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        int fd = memfd_create(ARENA_NAME, MFD_CLOEXEC);
        void *shared = mmap(NULL, page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        void *code = mmap(NULL, page_bytes(), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
        madvise(shared, page_bytes(), MADV_DONTDUMP);
        munmap(shared, page_bytes());
        munmap(code, page_bytes());
        close(fd);
        _exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool launchers_filters_let_calls_pass(void)
{
    /* The launcher's own filters never change, so they are tried once. */
    static bool is_tried, passes;
    if (!is_tried)
        passes = try_launchers_filters();
    is_tried = true;
    return passes;
}

bool seccomp_read(const struct thread *thread, const char *status, bool is_unstarted,
                  seccomp_filters *out)
{
    uint64_t mode = procfs_field(status, "Seccomp", 10, SECCOMP_MODE_DISABLED);
    if (!status || mode != SECCOMP_MODE_FILTER)
        return status && mode == SECCOMP_MODE_DISABLED;
    return read_filters(thread, out) ||
           (has_only_launchers_filters(thread->tid, status, is_unstarted) &&
            launchers_filters_let_calls_pass());
}

bool seccomp_allows(const seccomp_filters *filters, const struct remote_call *call, target_addr pc)
{
    struct seccomp_data data = {
        .nr = (int)call->number, .arch = SYSCALL_AUDIT_ARCH, .instruction_pointer = pc};
    memcpy(data.args, call->arguments, sizeof data.args);
    array_each(filter, filters)
        if (!seccomp_filter_allows(filter, &data))
            return false;
    return true;
}

void seccomp_free(seccomp_filters *filters)
{
    array_each(filter, filters)
        array_free(filter);
    array_free(filters);
}
