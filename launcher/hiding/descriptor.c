#include "launcher/hiding/descriptor.h"

#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "launcher/target/procfs.h"

/* From the kernel's devices.txt. */
enum {
    MINOR_ZERO = 5,
    MINOR_FULL = 7,
    MINOR_RANDOM = 8,
    MINOR_URANDOM = 9,
    USB_SERIAL_MAJOR = 188
};

static enum descriptor_kind device_kind(dev_t device)
{
    switch (major(device)) {
    case MEM_MAJOR:
        return minor(device) == MINOR_ZERO ||
                       (minor(device) >= MINOR_FULL && minor(device) <= MINOR_URANDOM)
                   ? DESCRIPTOR_GENERATOR
                   : DESCRIPTOR_OTHER;
    case TTY_MAJOR:
    case TTYAUX_MAJOR:
    case UNIX98_PTY_SLAVE_MAJOR ... UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT - 1:
    case USB_SERIAL_MAJOR:
        return DESCRIPTOR_TERMINAL;
    default:
        return DESCRIPTOR_OTHER;
    }
}

static int socket_option(int fd, int name)
{
    int value = -1;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof(value)});
    return value;
}

/* A socket cannot be opened through /proc. */
static struct descriptor examine_socket(pid_t pid, int fd, ino_t inode, bool sending)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    AUTO_CLOSE int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    struct stat file;
    if (fstat(copy, &file) != 0 || file.st_ino != inode)
        return (struct descriptor){.kind = DESCRIPTOR_SOCKET};

    struct timeval timeout = {0};
    getsockopt(copy, SOL_SOCKET, sending ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout,
               &(socklen_t){sizeof(timeout)});
    struct pollfd state = {.fd = copy};
    poll(&state, 1, 0);
    return (struct descriptor){
        .kind = socket_option(copy, SO_TYPE) == SOCK_STREAM ? DESCRIPTOR_STREAM : DESCRIPTOR_SOCKET,
        .local = socket_option(copy, SO_DOMAIN) == AF_UNIX,
        .broken = state.revents & (sending ? POLLERR | POLLHUP : POLLERR),
        .timeout_ns = clock_ns_of((struct timespec){timeout.tv_sec, timeout.tv_usec * 1000}),
    };
}

struct descriptor descriptor_examine(const struct thread *thread, int fd, bool sending)
{
    AUTO_FREE char *path = memory_format("/proc/%d/fd/%d", thread->tid, fd);
    struct stat file;
    switch (stat(path, &file) == 0 ? file.st_mode & S_IFMT : 0) {
    case S_IFSOCK:
        return examine_socket(thread->process->pid, fd, file.st_ino, sending);
    case S_IFCHR:
        return (struct descriptor){.kind = device_kind(file.st_rdev)};
    case S_IFIFO:
        return (struct descriptor){.kind = DESCRIPTOR_PIPE};
    case S_IFREG:
        return (struct descriptor){.kind = DESCRIPTOR_FILE};
    default:
        return (struct descriptor){.kind = DESCRIPTOR_OTHER};
    }
}

bool descriptor_blocks(const struct thread *thread, int fd)
{
    AUTO_FREE char *name = memory_format("fdinfo/%d", fd);
    AUTO_FREE char *info = procfs_read(thread->tid, name, NULL);
    return !(procfs_field(info, "flags", 8, O_NONBLOCK) & O_NONBLOCK);
}
