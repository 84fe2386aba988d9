#include "launcher/target/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "launcher/target/procfs.h"

#define ESCAPED_NEWLINE "\\012"
#define DELETED " (deleted)"
#define OPEN_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* The text of a link under /proc/TID, allocated, or NULL. */
static char *read_link(tid_t tid, const char *name)
{
    AUTO_FREE char *link = memory_format("/proc/%d/%s", tid, name);
    char text[PATH_MAX] = "";
    return readlink(link, text, sizeof text - 1) > 0 ? memory_string(text) : NULL;
}

static char *unescape(const char *path)
{
    char *plain = memory_string(path), *out = plain;
    for (; *path; out++) {
        bool is_newline = strncmp(path, ESCAPED_NEWLINE, strlen(ESCAPED_NEWLINE)) == 0;
        *out = *(is_newline ? "\n" : path);
        path += is_newline ? strlen(ESCAPED_NEWLINE) : 1;
    }
    *out = '\0';
    return plain;
}

/* Opens a regular file that has `inode`, or any if that is 0. The check comes first, since merely
 * opening a device can act on it. Devices are not compared: under overlayfs and btrfs, maps and
 * stat give different ones. */
static int open_regular(const char *path, uint64_t inode)
{
    struct stat before, after;
    if (stat(path, &before) != 0 || !S_ISREG(before.st_mode) || (inode && before.st_ino != inode))
        return -1;
    int fd = open(path, OPEN_FLAGS);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        memory_report_exhaustion();
    if (fd < 0 || (fstat(fd, &after) == 0 && after.st_ino == before.st_ino))
        return fd;
    close(fd);
    return -1;
}

static int open_in_proc(tid_t tid, const char *name, uint64_t inode)
{
    AUTO_FREE char *path = memory_format("/proc/%d/%s", tid, name);
    return open_regular(path, inode);
}

static int open_in_root(tid_t tid, const char *path, uint64_t inode)
{
    AUTO_FREE char *name = memory_format("root%s", path);
    return open_in_proc(tid, name, inode);
}

int mapped_file_open_path(const char *path, tid_t tid)
{
    return open_in_root(tid, path, 0);
}

/* A file that never had a name, such as a memfd, is often still open in the program. */
static int open_by_descriptor(tid_t tid, const char *shown_path, uint64_t inode)
{
    AUTO_ARRAY number_list descriptors = procfs_list(tid, "fd");
    array_each(descriptor, &descriptors) {
        AUTO_FREE char *name = memory_format("fd/%d", *descriptor);
        AUTO_FREE char *path = read_link(tid, name);
        if (path && strcmp(path, shown_path) == 0)
            return open_in_proc(tid, name, inode);
    }
    return -1;
}

struct mapped_file mapped_file_open(const struct map *map, tid_t tid)
{
    /* Reading this link needs no capability, though following it does. */
    AUTO_FREE char *by_range =
        memory_format("map_files/%" PRIx64 "-%" PRIx64, map->start, map->end);
    char *path = strstr(map->path, ESCAPED_NEWLINE) ? read_link(tid, by_range) : NULL;
    struct mapped_file file = {.path = path ?: unescape(map->path)};

    /* For a process that has only changed its root, the path is as the launcher sees it. */
    if ((file.fd = open_in_root(tid, file.path, map->inode)) >= 0 ||
        (file.fd = open_regular(file.path, map->inode)) >= 0)
        return file;

    size_t stem = strlen(file.path) - strlen(DELETED);
    bool is_deleted = stem < strlen(file.path) && strcmp(file.path + stem, DELETED) == 0;
    file.fd = open_in_proc(tid, "exe", map->inode);
    if (file.fd < 0)
        file.fd = open_in_proc(tid, by_range, 0);
    if (file.fd < 0 && is_deleted)
        file.fd = open_by_descriptor(tid, file.path, map->inode);
    if (is_deleted)
        file.path[stem] = '\0';
    return file;
}
