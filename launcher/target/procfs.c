#include "launcher/target/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/memory.h"

#define STAT_STATE_FIELD 3
#define STAT_HEAP_START_FIELD 47

#define READ_SIZE 8192

int procfs_open(tid_t tid, const char *name, int flags)
{
    AUTO_FREE char *path = memory_format("/proc/%d/%s", tid, name);
    int fd = open(path, flags | O_CLOEXEC);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        memory_report_exhaustion();
    return fd;
}

/* A new descriptor gets the lowest free number, so that tells how many are in use. */
bool procfs_may_keep(int fd, enum descriptor_use use)
{
    struct rlimit limit;
    return fd >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + use < limit.rlim_cur;
}

/* /proc/self leads nowhere if the launcher has no id in the namespace of this /proc. If that is an
 * outer namespace, NSpid lists several ids, which may happen to be equal. */
struct error *procfs_check_namespace(void)
{
    char self[16] = "";
    bool is_own =
        readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
    AUTO_FREE char *status = is_own ? procfs_read(getpid(), "status", NULL) : NULL;
    const char *ids = status ? strstr(status, "\nNSpid:\t") : NULL;
    if (ids) {
        ids += strlen("\nNSpid:\t");
        is_own = ids[strcspn(ids, "\t\n")] != '\t';
    }
    return is_own ? NULL
                  : error_new("/proc is missing or belongs to another pid namespace; mount one for "
                              "this namespace, as with unshare --mount-proc or nsenter --mount");
}

char *procfs_read(tid_t tid, const char *name, size_t *size)
{
    AUTO_CLOSE int fd = procfs_open(tid, name, O_RDONLY);
    if (fd < 0)
        return NULL;
    AUTO_ARRAY ARRAY(char) text = {0};
    ssize_t length;
    do {
        array_reserve(&text, READ_SIZE);
        length = read(fd, text.items + text.count, text.capacity - text.count);
        if (length < 0)
            return NULL;
        text.count += (size_t)length;
    } while (length);
    text.items[text.count] = '\0';
    if (size)
        *size = text.count;
    return TAKE(text.items);
}

uint64_t procfs_field(const char *text, const char *key, int base, uint64_t missing)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return strtoull(line + length + 1, NULL, base);
    }
    return missing;
}

/* NSpid lists the id in each namespace, the innermost last. */
pid_t procfs_inner_id(const char *status, pid_t missing)
{
    const char *line = status ? strstr(status, "\nNSpid:") : NULL;
    const char *last = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : missing;
}

char procfs_state(const char *status)
{
    static const char key[] = "\nState:\t";
    const char *line = status ? strstr(status, key) : NULL;
    return *(line ? line + strlen(key) : "X");
}

number_list procfs_list(tid_t tid, const char *name)
{
    number_list numbers = {0};
    int fd = procfs_open(tid, name, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return numbers;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            array_push(&numbers, (int)strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return numbers;
}

uint64_t procfs_thread_limit(void)
{
    AUTO_FREE char *threads = procfs_read(getpid(), "../sys/kernel/threads-max", NULL);
    AUTO_FREE char *ids = procfs_read(getpid(), "../sys/kernel/pid_max", NULL);
    return MIN(threads ? strtoull(threads, NULL, 10) : UINT64_MAX,
               ids ? strtoull(ids, NULL, 10) : UINT64_MAX);
}

char *procfs_command(pid_t pid)
{
    size_t size;
    char *text = procfs_read(pid, "cmdline", &size);
    if (!text)
        return memory_string("");
    while (size && !text[size - 1])
        size--;
    for (size_t i = 0; i < size; i++)
        if (!text[i])
            text[i] = ' ';
    return text;
}

uint64_t procfs_stat_field(const char *fields, int wanted)
{
    for (int number = STAT_STATE_FIELD; fields && number < wanted; number++)
        fields = strchr(fields + 1, ' ');
    return fields ? strtoull(fields, NULL, 10) : 0;
}

target_addr procfs_heap_start(tid_t tid)
{
    AUTO_FREE char *stat = procfs_read(tid, "stat", NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    return name_end ? procfs_stat_field(name_end + 1, STAT_HEAP_START_FIELD) : 0;
}
