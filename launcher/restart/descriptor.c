#include "launcher/restart/descriptor.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "launcher/target/inject.h"
#include "launcher/target/procfs.h"

/* From the kernel's devices.txt. */
enum {
    MINOR_NULL = 3,
    MINOR_ZERO = 5,
    MINOR_FULL = 7,
    MINOR_URANDOM = 9,
    MINOR_PTMX = 2,
    USB_SERIAL_MAJOR = 188,
    OTHER_SERIAL_MAJOR = 204,
    HYPERVISOR_CONSOLE_MAJOR = 229,
};

#define VTIME_NS (100 * NS_PER_MS)

/* Since Linux 5.11 a terminal is read in parts of this size, and only the first is waited for. */
#define TERMINAL_PART 64

/* Calls on the descriptor are made on the launcher's copy of it, or else by the thread. */
struct inquiry {
    int fd, copy;
    struct injection *injection;
};

/* What such a call writes. */
struct answer {
    union {
        struct stat file;
        struct termios terminal;
        struct timeval time;
        int number;
    };
    socklen_t size;
};

/* The address at which the call finds the answer. */
static target_addr place(const struct inquiry *inquiry, struct answer *answer)
{
    *answer = (struct answer){.size = sizeof answer->time};
    return inquiry->copy >= 0 ? (target_addr)answer
                              : inject_bytes(inquiry->injection, answer, sizeof *answer);
}

/* `call` has all its arguments but the descriptor. Returns its result, or -1. */
static int64_t ask(const struct inquiry *inquiry, struct remote_call call, struct answer *answer,
                   target_addr placed)
{
    const uint64_t *rest = &call.arguments[1];
    if (inquiry->copy >= 0)
        return syscall(call.number, inquiry->copy, rest[0], rest[1], rest[2], rest[3]);
    call.arguments[0] = (uint64_t)inquiry->fd;
    int64_t result = inject_call(inquiry->injection, call);
    struct space *space = inquiry->injection->thread->process->space;
    return result >= 0 && (!answer || space_read(space, placed, answer, sizeof *answer)) ? result
                                                                                         : -1;
}

/* All zero, its size too, if it cannot be had. */
static struct answer socket_option(const struct inquiry *inquiry, unsigned name)
{
    struct answer answer;
    target_addr at = place(inquiry, &answer);
    struct remote_call call = {SYS_getsockopt,
                               {0, SOL_SOCKET, name, at, at + offsetof(struct answer, size)}};
    return ask(inquiry, call, &answer, at) == 0 ? answer : (struct answer){0};
}

static void examine_socket(const struct inquiry *inquiry, bool sending, struct descriptor *socket)
{
    if (socket_option(inquiry, SO_TYPE).number == SOCK_STREAM)
        socket->kind = DESCRIPTOR_STREAM;
    socket->local = socket_option(inquiry, SO_DOMAIN).number == AF_UNIX;
    struct timeval time = socket_option(inquiry, sending ? SO_SNDTIMEO : SO_RCVTIMEO).time;
    socket->timeout_ns = clock_ns_of((struct timespec){time.tv_sec, time.tv_usec * 1000});
    if (!sending && socket->kind == DESCRIPTOR_STREAM) {
        socket->least = (uint32_t)socket_option(inquiry, SO_RCVLOWAT).number;
        struct answer offset = socket_option(inquiry, SO_PEEK_OFF);
        socket->has_peek_offset = offset.size && offset.number >= 0;
    }
    struct pollfd state = {.fd = inquiry->copy};
    poll(&state, 1, 0);

    /* POLLERR alone may only mean that a notice is queued, as for MSG_ZEROCOPY. */
    socket->broken = state.revents & POLLHUP && (sending || state.revents & POLLERR);
}

static void examine_terminal(const struct inquiry *inquiry, struct descriptor *terminal)
{
    struct answer answer;
    target_addr at = place(inquiry, &answer);
    if (ask(inquiry, (struct remote_call){SYS_ioctl, {0, TCGETS, at}}, &answer, at) < 0 ||
        answer.terminal.c_lflag & ICANON)
        return;
    terminal->least = MIN(answer.terminal.c_cc[VMIN], TERMINAL_PART);
    terminal->takes_only_least = answer.terminal.c_cc[VMIN] > TERMINAL_PART;
    terminal->timeout_ns = answer.terminal.c_cc[VTIME] * VTIME_NS;
}

static enum descriptor_kind device_kind(dev_t device)
{
    switch (major(device)) {
    case MEM_MAJOR:
        return minor(device) == MINOR_NULL || minor(device) == MINOR_ZERO ||
                       (minor(device) >= MINOR_FULL && minor(device) <= MINOR_URANDOM)
                   ? DESCRIPTOR_MEMORY
                   : DESCRIPTOR_OTHER;
    case TTY_MAJOR:
    case TTYAUX_MAJOR:
    case UNIX98_PTY_SLAVE_MAJOR ... UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT - 1:
    case USB_ACM_MAJOR:
    case USB_SERIAL_MAJOR:
    case OTHER_SERIAL_MAJOR:
    case HYPERVISOR_CONSOLE_MAJOR:
        return DESCRIPTOR_TERMINAL;
    default:
        return DESCRIPTOR_OTHER;
    }
}

static enum descriptor_kind kind_of(const struct stat *file)
{
    switch (file->st_mode & S_IFMT) {
    case S_IFSOCK:
        return DESCRIPTOR_SOCKET;
    case S_IFCHR:
        return device_kind(file->st_rdev);
    case S_IFIFO:
        return DESCRIPTOR_PIPE;
    case S_IFREG:
    case S_IFBLK:
        return DESCRIPTOR_FILE;
    default:
        return DESCRIPTOR_OTHER;
    }
}

static bool find_file(const struct inquiry *inquiry, const struct thread *thread, struct stat *file)
{
    AUTO_FREE char *path = memory_format("/proc/%d/fd/%d", thread->tid, inquiry->fd);
    if (stat(path, file) == 0)
        return true;
    struct answer answer;
    target_addr at = place(inquiry, &answer);
    bool found = ask(inquiry, (struct remote_call){SYS_fstat, {0, at}}, &answer, at) == 0;
    *file = answer.file;
    return found;
}

static char *read_info(const struct thread *thread, int fd)
{
    AUTO_FREE char *name = memory_format("fdinfo/%d", fd);
    return procfs_read(thread->tid, name, NULL);
}

static bool blocks(const struct inquiry *inquiry, const struct thread *thread)
{
    AUTO_FREE char *info = read_info(thread, inquiry->fd);
    uint64_t flags =
        info ? procfs_field(info, "flags", 8, O_NONBLOCK)
             : (uint64_t)ask(inquiry, (struct remote_call){SYS_fcntl, {0, F_GETFL}}, NULL, 0);
    return !(flags & O_NONBLOCK);
}

/* A socket cannot be opened through /proc, and opening a terminal has effects. The thread may have
 * a table of descriptors other than its leader's. */
static int copy_of(pid_t pid, int fd, const struct stat *file)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    struct stat found;
    if (fstat(copy, &found) == 0 && found.st_ino == file->st_ino && found.st_dev == file->st_dev)
        return copy;
    cleanup_close(&copy);
    return -1;
}

struct descriptor descriptor_examine(struct thread *thread, int fd, bool sending)
{
    INJECTION(injection, thread, false);

    /* Another thread may still be in the code that a killed launcher injected. */
    struct remote_code stale;
    if (inject_find_stale_code(thread->process->space, &stale))
        injection.state = INJECTION_REFUSED;
    struct inquiry inquiry = {fd, -1, &injection};
    struct stat file;
    if (!find_file(&inquiry, thread, &file))
        return (struct descriptor){.kind = DESCRIPTOR_UNKNOWN};
    struct descriptor found = {.kind = kind_of(&file)};
    found.blocks = found.kind & (DESCRIPTOR_PIPE | DESCRIPTOR_TERMINAL | DESCRIPTOR_SOCKET) &&
                   blocks(&inquiry, thread);

    /* The master of a pseudoterminal shows the settings of its other end. */
    bool reads_terminal = found.kind == DESCRIPTOR_TERMINAL && !sending &&
                          file.st_rdev != makedev(TTYAUX_MAJOR, MINOR_PTMX);
    if (!found.blocks || !(reads_terminal || found.kind == DESCRIPTOR_SOCKET))
        return found;
    AUTO_CLOSE int copy = copy_of(thread->process->pid, fd, &file);
    inquiry.copy = copy;
    if (reads_terminal)
        examine_terminal(&inquiry, &found);
    else
        examine_socket(&inquiry, sending, &found);
    return found;
}

bool descriptor_lacks_completions(const struct thread *thread, int fd, uint32_t wanted)
{
    AUTO_FREE char *info = read_info(thread, fd);
    uint64_t tail = procfs_field(info, "CqTail", 10, UINT64_MAX);
    uint32_t count = (uint32_t)(tail - procfs_field(info, "CqHead", 10, 0));
    if (tail == UINT64_MAX || count >= wanted || count > procfs_field(info, "CqMask", 16, 0))
        return false;
    for (const char *at = info; (at = strstr(at, " res:"));) {
        at += strlen(" res:");
        long result = strtol(at, NULL, 10);
        if (result == 0 || result == -ETIME || result == -ECANCELED)
            return false;
    }
    return true;
}
