#include "base/cores.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/types.h"

/* The most that Linux can be built for. It refuses a mask that is shorter than its own. */
#define MAX_CORES 8192

/* A process is in one group of each hierarchy. These are the paths of the two that can limit its
 * CPU time: that of version 1's cpu controller, and that of version 2. Either may be NULL. */
struct groups {
    char *version_1, *version_2;
};

static FILE *open_in(const char *folder, const char *name)
{
    AUTO_FREE char *path = memory_format("%s/%s", folder, name);
    return fopen(path, "re");
}

static bool next_line(FILE *file, char **line, size_t *size)
{
    if (!file || getline(line, size, file) <= 0)
        return false;
    *strchrnul(*line, '\n') = '\0';
    return true;
}

static bool lists_cpu(char *names)
{
    for (const char *name; (name = strsep(&names, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Each line is ID:CONTROLLERS:PATH, where version 2 names no controllers. */
static struct groups read_groups(const char *proc)
{
    struct groups groups = {0};
    AUTO_FCLOSE FILE *file = open_in(proc, "cgroup");
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; next_line(file, &line, &size);) {
        char *path = line;
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (path && !*controllers && !groups.version_2)
            groups.version_2 = memory_string(path);
        else if (path && lists_cpu(controllers) && !groups.version_1)
            groups.version_1 = memory_string(path);
    }
    return groups;
}

/* The number at `index` in the first line of a file, or 0. */
static long long read_number(const char *folder, const char *name, unsigned index)
{
    AUTO_FCLOSE FILE *file = open_in(folder, name);
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    char *rest = next_line(file, &line, &size) ? line : NULL;
    while (index--)
        strsep(&rest, " ");
    return rest ? strtoll(rest, NULL, 10) : 0;
}

/* Version 1 writes -1 for no quota, and version 2 writes "max". */
static unsigned quota_of(const char *folder, bool is_version_2)
{
    long long quota = read_number(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0)
        return UINT_MAX;
    long long period = is_version_2 ? read_number(folder, "cpu.max", 1)
                                    : read_number(folder, "cpu.cfs_period_us", 0);
    return period > 0 ? (unsigned)MIN((quota - 1) / period + 1, UINT_MAX) : UINT_MAX;
}

/* The least quota from `group` up to `root`, which is the group that is mounted at `mount_point`.
 * A group outside the reader's namespace has a path that starts with "/..". */
static unsigned quota_in_mount(const char *group, const char *root, const char *mount_point,
                               bool is_version_2)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (!group || strncmp(group, root, length) != 0 || (group[length] && group[length] != '/') ||
        strncmp(group + length, "/../", strlen("/../")) == 0 || strcmp(group + length, "/..") == 0)
        return UINT_MAX;
    AUTO_FREE char *folder = memory_format("%s%s", mount_point, group + length);
    unsigned least = quota_of(folder, is_version_2);
    for (char *slash; (slash = strrchr(folder + strlen(mount_point), '/'));) {
        *slash = '\0';
        unsigned quota = quota_of(folder, is_version_2);
        least = MIN(least, quota);
    }
    return least;
}

/* In a path, mountinfo has a backslash and three octal digits for a space, and for a few more. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; to++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(is_escape ? (from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7) : *from);
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return path;
}

static unsigned quota_in_mount_line(const struct groups *groups, char *line)
{
    enum {
        ROOT = 3,
        MOUNT_POINT,
        FIXED_FIELDS
    };
    char *fields[FIXED_FIELDS];
    for (size_t i = 0; i < FIXED_FIELDS; i++)
        fields[i] = strsep(&line, " ");

    /* After a dash come the type of the file system, its source and its options. */
    for (const char *field; (field = strsep(&line, " ")) && strcmp(field, "-") != 0;)
        continue;
    const char *type = strsep(&line, " ");
    strsep(&line, " ");
    if (!line)
        return UINT_MAX;
    bool is_version_2 = strcmp(type, "cgroup2") == 0;
    if (!is_version_2 && !(strcmp(type, "cgroup") == 0 && lists_cpu(line)))
        return UINT_MAX;
    return quota_in_mount(is_version_2 ? groups->version_2 : groups->version_1,
                          unescape(fields[ROOT]), unescape(fields[MOUNT_POINT]), is_version_2);
}

unsigned cores_in_quota(const char *proc)
{
    struct groups groups = read_groups(proc);
    AUTO_FCLOSE FILE *mounts = open_in(proc, "mountinfo");
    AUTO_FREE char *line = NULL;
    unsigned least = UINT_MAX;
    for (size_t size = 0; next_line(mounts, &line, &size);) {
        unsigned quota = quota_in_mount_line(&groups, line);
        least = MIN(least, quota);
    }
    free(groups.version_1);
    free(groups.version_2);
    return least;
}

static unsigned available;

static void count_cores(void)
{
    cpu_set_t mask[MAX_CORES / CPU_SETSIZE];
    unsigned in_mask =
        sched_getaffinity(0, sizeof mask, mask) == 0 ? (unsigned)CPU_COUNT_S(sizeof mask, mask) : 1;
    unsigned quota = cores_in_quota("/proc/self");
    available = MIN(in_mask, quota);
}

unsigned cores_available(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_cores);
    return available;
}
