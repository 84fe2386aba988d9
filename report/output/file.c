#include "report/output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/memory.h"

bool file_copy(int from, int to)
{
    ssize_t size;
    for (off_t offset = 0; (size = sendfile(to, from, &offset, INT32_MAX)) > 0;)
        continue;
    return size == 0;
}

static int nameless_file(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, PRIVATE_FILE);
    if (fd >= 0)
        return fd;
    /* Some file systems, such as NFS, have no O_TMPFILE. */
    AUTO_FREE char *name = memory_format("%s/.cygreport-XXXXXX", folder);
    fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0)
        (void)unlink(name);
    return fd;
}

int file_start_draft(const char *path)
{
    AUTO_FREE char *copy = memory_string(path);
    int fd = nameless_file(dirname(copy));
    /* A file may be writable in a folder that is not. */
    return fd >= 0 ? fd : nameless_file(getenv("TMPDIR") ?: P_tmpdir);
}

/* Fails also where the new file would lack something of the old: its other names, its owner or its
 * access control list. */
static bool rename_over(int draft, int old, const char *path, mode_t mode)
{
    struct stat status;
    if (fstat(old, &status) != 0 || status.st_nlink != 1 ||
        fgetxattr(old, "system.posix_acl_access", NULL, 0) > 0 ||
        fchown(draft, status.st_uid, status.st_gid) != 0 || fchmod(draft, mode) != 0)
        return false;
    AUTO_FREE char *link = memory_format("/proc/self/fd/%d", draft);
    AUTO_FREE char *name = memory_format("%s.%d.new", path, getpid());
    if (linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) != 0)
        return false;
    if (rename(name, path) == 0)
        return true;
    (void)unlink(name);
    return false;
}

/* The room is reserved before the first old byte is lost, where the file system can do that. */
static int copy_over(int draft, int old, mode_t mode)
{
    struct stat status;
    off_t size = lseek(draft, 0, SEEK_END);
    if (size < 0 || fstat(old, &status) != 0 ||
        (size && fallocate(old, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP) ||
        ((status.st_mode & ACCESSPERMS) != mode && fchmod(old, mode) != 0))
        return -1;
    return file_copy(draft, old) ? ftruncate(old, size) : -1;
}

int file_commit_draft(int draft, int old, const char *path, mode_t mode)
{
    return rename_over(draft, old, path, mode) ? 0 : copy_over(draft, old, mode);
}
