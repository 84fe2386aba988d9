#include "launcher/target/activity.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "launcher/target/procfs.h"

/* Descriptors that are left for the rest of the launcher. */
#define SPARE_DESCRIPTORS 512

#define STAT_STATE_FIELD 3
#define STAT_START_FIELD 22
#define STAT_CORE_FIELD 39

struct activity activity_of(pid_t pid, tid_t tid)
{
    return (struct activity){pid, tid, -1, -1};
}

void activity_close(struct activity *activity)
{
    cleanup_close(&activity->schedstat_fd);
    cleanup_close(&activity->stat_fd);
    *activity = activity_of(activity->pid, activity->tid);
}

static bool may_keep(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur;
}

/* Under task/, since /proc/TID/stat sums over all of the process's threads. */
static bool read_file(const struct activity *activity, const char *name, int *kept, char *text,
                      size_t size)
{
    int fd = *kept;
    if (fd < 0) {
        char path[64];
        (void)snprintf(path, sizeof path, "task/%d/%s", activity->tid, name);
        fd = procfs_open(activity->pid, path, O_RDONLY);
        if (fd < 0)
            return false;
        if (may_keep(fd))
            *kept = fd;
    }
    ssize_t length = pread(fd, text, size - 1, 0);
    if (*kept != fd)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

struct cpu_use activity_cpu_use(struct activity *activity)
{
    char text[80], *rest;
    if (!read_file(activity, "schedstat", &activity->schedstat_fd, text, sizeof text))
        return (struct cpu_use){0};
    struct cpu_use use = {.ns = strtoull(text, &rest, 10)};
    use.waited_ns = strtoull(rest, &rest, 10);
    use.arrivals = strtoull(rest, NULL, 10);
    return use;
}

/* `fields` is the space before the state. */
static uint64_t stat_field(const char *fields, int wanted)
{
    for (int number = STAT_STATE_FIELD; fields && number < wanted; number++)
        fields = strchr(fields + 1, ' ');
    return fields ? strtoull(fields, NULL, 10) : 0;
}

bool activity_run_state(struct activity *activity, struct run_state *out)
{
    char text[1024];
    if (!read_file(activity, "stat", &activity->stat_fd, text, sizeof text))
        return false;
    /* The name may itself hold spaces and brackets. */
    const char *name = strchr(text, '('), *field = strrchr(text, ')');
    if (!name || !field || field < name || !field[1])
        return false;
    (void)snprintf(out->name, sizeof out->name, "%.*s", (int)(field - name - 1), name + 1);
    out->runnable = field[2] == 'R';
    out->stopped = field[2] == 't';
    out->core = stat_field(field + 1, STAT_CORE_FIELD);
    out->started_ns =
        stat_field(field + 1, STAT_START_FIELD) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    return true;
}

bool activity_blocked_call(const struct activity *activity, struct blocked_call *out)
{
    char text[256], *rest;
    AUTO_CLOSE int fd = -1;
    if (!read_file(activity, "syscall", &fd, text, sizeof text))
        return false;
    *out = (struct blocked_call){.number = strtol(text, &rest, 10)};
    /* The arguments come first, if there are any. */
    while (*rest == ' ') {
        out->sp = out->pc;
        out->pc = strtoull(rest + 1, &rest, 16);
    }
    return out->pc != 0;
}

double activity_last_run(const struct activity *activity)
{
    char text[512];
    AUTO_CLOSE int fd = -1;
    const char *line = read_file(activity, "sched", &fd, text, sizeof text)
                           ? strstr(text, "\nse.exec_start   ")
                           : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtod(colon + 1, NULL) : 0;
}

uint64_t activity_preemptions(const struct activity *activity)
{
    AUTO_FREE char *status = procfs_read(activity->tid, "status", NULL);
    return procfs_field(status, "nonvoluntary_ctxt_switches", 10, 0);
}
