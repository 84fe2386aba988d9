/* Preloaded into cyglaunch, makes /proc behave as on kernels that the tests cannot boot.
 *
 * MISSING_FILES   names under /proc, each between slashes, that do not exist
 * MISSING_FIELD   a line that status does not have
 * FORCE_PTRACE    proc_mem.force_override=ptrace: a write needs the file's own thread alive */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

__attribute__((constructor)) static void spare_the_program(void)
{
    unsetenv("LD_PRELOAD");
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    char name[256];
    snprintf(name, sizeof name, "/%s/", basename(path));
    if (strncmp(path, "/proc/", 6) != 0 || !strstr(getenv("MISSING_FILES") ?: "", name))
        return NEXT(open)(path, flags, mode);
    errno = ENOENT;
    return -1;
}

ssize_t read(int fd, void *out, size_t size)
{
    ssize_t length = NEXT(read)(fd, out, size);
    const char *field = getenv("MISSING_FIELD");
    char *line = field && length > 0 ? memmem(out, length, field, strlen(field)) : NULL;
    if (line)
        *line = '#';
    return length;
}

static int has_left_its_memory(int fd)
{
    char link[64], path[256] = "", byte;
    int tid;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0 ||
        sscanf(path, "/proc/%d/me%c", &tid, &byte) != 2)
        return 0;
    snprintf(link, sizeof link, "/proc/%d/exe", tid);
    return readlink(link, path, sizeof path) < 0;
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    if (!getenv("FORCE_PTRACE") || !has_left_its_memory(fd))
        return NEXT(pwrite)(fd, bytes, size, offset);
    errno = EIO;
    return -1;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
