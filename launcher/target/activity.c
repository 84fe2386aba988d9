#include "launcher/target/activity.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "launcher/target/procfs.h"

#define STAT_MINOR_FAULTS_FIELD 10
#define STAT_USER_FIELD 14
#define STAT_SYSTEM_FIELD 15
#define STAT_START_FIELD 22
#define STAT_CORE_FIELD 39

/* Counting a thread's sleeps takes a long file, so it is not done for shorter waits. */
#define LONG_WAIT_NS (5 * NS_PER_MS)

struct activity activity_of(pid_t pid, tid_t tid)
{
    return (struct activity){pid, tid, .schedstat_fd = -1, .stat_fd = -1};
}

void activity_close(struct activity *activity)
{
    cleanup_close(&activity->schedstat_fd);
    cleanup_close(&activity->stat_fd);
    *activity = activity_of(activity->pid, activity->tid);
}

/* Reads the thread's file `name` into `text`. `*kept` is its descriptor or -1, and is set if the
 * file may stay open. The path is /proc/PID/task/TID, since /proc/TID/stat sums over all of the
 * process's threads. */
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
        if (procfs_may_keep(fd, DESCRIPTOR_SAVES_TIME))
            *kept = fd;
    }
    ssize_t length = pread(fd, text, size - 1, 0);
    if (*kept != fd)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static uint64_t stat_time_ns(const char *fields, int wanted)
{
    return procfs_stat_field(fields, wanted) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* One of the times, in milliseconds, at the top of the file sched. 0 if the kernel has none. */
static double sched_field(const struct activity *activity, const char *key)
{
    char text[512];
    AUTO_CLOSE int fd = -1;
    const char *line =
        read_file(activity, "sched", &fd, text, sizeof text) ? strstr(text, key) : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtod(colon + 1, NULL) : 0;
}

/* The file sched has the CPU time as exactly as schedstat does, but a kernel may lack it too. The
 * last resort is stat, which counts in steps of 10 ms. */
static uint64_t cpu_ns_without_schedstat(struct activity *activity)
{
    double ms = sched_field(activity, "\nse.sum_exec_runtime   ");
    char text[1024];
    if (ms > 0 || !read_file(activity, "stat", &activity->stat_fd, text, sizeof text))
        return (uint64_t)(ms * NS_PER_MS);
    const char *name_end = strrchr(text, ')'), *fields = name_end ? name_end + 1 : NULL;
    return stat_time_ns(fields, STAT_USER_FIELD) + stat_time_ns(fields, STAT_SYSTEM_FIELD);
}

/* A kernel that keeps no scheduler statistics has no schedstat, or one that holds zeros. */
struct cpu_use activity_cpu_use(struct activity *activity)
{
    char text[80] = "", *rest;
    read_file(activity, "schedstat", &activity->schedstat_fd, text, sizeof text);
    struct cpu_use use = {.ns = strtoull(text, &rest, 10)};
    use.waited_ns = strtoull(rest, &rest, 10);
    use.arrivals = strtoull(rest, NULL, 10);
    if (!use.arrivals)
        use.ns = cpu_ns_without_schedstat(activity);
    return use;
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
    out->faults = procfs_stat_field(field + 1, STAT_MINOR_FAULTS_FIELD);
    out->core = procfs_stat_field(field + 1, STAT_CORE_FIELD);
    out->started_ns = stat_time_ns(field + 1, STAT_START_FIELD);
    return true;
}

bool activity_blocked_call(const struct activity *activity, struct blocked_call *out)
{
    char text[256], *rest;
    AUTO_CLOSE int fd = -1;
    if (!read_file(activity, "syscall", &fd, text, sizeof text))
        return false;
    *out = (struct blocked_call){.number = strtol(text, &rest, 10)};
    /* The line ends with the stack pointer and the PC, after any arguments of the call. */
    for (size_t i = 0; *rest == ' '; i++) {
        out->sp = out->pc;
        out->pc = strtoull(rest + 1, &rest, 16);
        if (i < BLOCKED_CALL_ARGUMENTS)
            out->arguments[i] = out->pc;
    }
    return out->pc != 0;
}

double activity_last_run_ms(const struct activity *activity)
{
    return sched_field(activity, "\nse.exec_start   ");
}

static uint64_t status_count(const struct activity *activity, const char *key)
{
    AUTO_FREE char *status = procfs_read(activity->tid, "status", NULL);
    return procfs_field(status, key, 10, 0);
}

uint64_t activity_sleeps(const struct activity *activity)
{
    return status_count(activity, "voluntary_ctxt_switches");
}

uint64_t activity_preemptions(const struct activity *activity)
{
    return status_count(activity, "nonvoluntary_ctxt_switches");
}

bool activity_is_runnable(struct activity *activity)
{
    struct run_state state;
    return activity_run_state(activity, &state) && state.runnable;
}

void activity_note_blocked(struct activity *activity, uint64_t now_ns, uint64_t arrivals)
{
    struct seen_wait *wait = &activity->wait;
    if (wait->arrivals != arrivals)
        *wait = (struct seen_wait){now_ns, .arrivals = arrivals};
    if (wait->sleeps || now_ns < wait->ns + LONG_WAIT_NS)
        return;
    uint64_t sleeps = activity_sleeps(activity);
    if (activity_cpu_use(activity).arrivals == arrivals)
        wait->sleeps = sleeps;
}

/* The wait that was seen is the one that this stop ended only if the thread has not slept since,
 * but for the stop. A single arrival on a core proves that too, but a thread that is preempted on
 * its way to the stop has more. */
uint64_t activity_blocked_since(struct activity *activity)
{
    struct seen_wait wait = activity->wait;
    bool is_same = wait.sleeps ? activity_sleeps(activity) <= wait.sleeps + 1
                               : activity_cpu_use(activity).arrivals <= wait.arrivals + 1;
    return wait.arrivals && is_same ? wait.ns : 0;
}
