#include "launcher/target/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "launcher/target/procfs.h"
#include "symbols/image.h"

/* 0, or why the file cannot be executed. */
static int check_access(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOTDIR ? ENOENT : errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0 ? 0 : EACCES;
}

static struct error *search_path(const char *name, char **path)
{
    const char *variable = getenv("PATH");
    AUTO_FREE char *folders = memory_string(variable ? variable : "/bin:/usr/bin");
    AUTO_FREE char *denied = NULL;
    for (char *rest = folders, *folder; *name && (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *candidate = memory_format("%s/%s", *folder ? folder : ".", name);
        int problem = check_access(candidate);
        if (!problem) {
            *path = TAKE(candidate);
            return NULL;
        }
        if (problem == EACCES && !denied && access(candidate, F_OK) == 0)
            denied = TAKE(candidate);
    }
    if (denied) {
        errno = EACCES;
        return error_errno("cannot run %s", denied);
    }
    struct error *error =
        check_access(name) == 0
            ? error_new("%s: not found on PATH; for the one in this folder, write ./%s", name, name)
            : error_new("%s: not found on PATH", name);
    error->errnum = ENOENT;
    return error;
}

bool program_gains_privileges(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (geteuid() == 0 || stat(path, &status) < 0 ||
        (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getegid()) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

static struct error *check_contents(const char *path)
{
    if (program_gains_privileges(path))
        return error_new("%s is setuid, setgid or has capabilities, which it would lose under "
                         "ptrace; profile a plain copy, or run as root",
                         path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot read %s", path);
    char start[128] = "";
    ssize_t length = read(fd, start, sizeof start - 1);
    if (memcmp(start, ELFMAG, SELFMAG) != 0) {
        close(fd);
        /* As in a shell, a file with no #! line is a script unless its first line has a NUL. */
        bool is_binary = !strchr(start, '\n') && (ssize_t)strlen(start) < length;
        return is_binary ? error_new("%s is not a Linux program for this machine", path) : NULL;
    }
    struct image *image;
    TRY(image_open_briefly(fd, path, &image));
    const char *loader = image_interpreter(image);
    struct error *error =
        loader && access(loader, F_OK) < 0
            ? error_new("cannot run %s: its dynamic loader %s is missing", path, loader)
            : NULL;
    image_close(image);
    return error;
}

struct error *program_find(const char *name, char **path)
{
    AUTO_FREE char *found = NULL;
    if (strchr(name, '/')) {
        if ((errno = check_access(name)))
            return error_errno("cannot run %s", name);
        found = memory_string(name);
    } else {
        TRY(search_path(name, &found));
    }
    TRY(check_contents(found));
    *path = TAKE(found);
    return NULL;
}

char *program_path_of(tid_t tid)
{
    static const char DELETED[] = " (deleted)";
    AUTO_FREE char *link = memory_format("/proc/%d/exe", tid);
    char path[PATH_MAX] = "";
    if (readlink(link, path, sizeof path - 1) <= 0)
        return NULL;
    size_t stem = strlen(path) - strlen(DELETED);
    if (stem < strlen(path) && strcmp(path + stem, DELETED) == 0)
        path[stem] = '\0';
    return memory_string(path);
}

char *program_run_as(const struct space *space, tid_t tid)
{
    size_t size = 0;
    AUTO_FREE char *vector = procfs_read(tid, "auxv", &size);
    Elf64_auxv_t entry;
    for (size_t at = 0; at + sizeof entry <= size; at += sizeof entry) {
        memcpy(&entry, vector + at, sizeof entry);
        if (entry.a_type != AT_EXECFN)
            continue;
        char path[PATH_MAX] = "";
        return space_read_some(space, entry.a_un.a_val, path, sizeof path - 1) ? memory_string(path)
                                                                               : NULL;
    }
    return NULL;
}
