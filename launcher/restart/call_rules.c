#include "launcher/restart/call_rules.h"

#include <errno.h>
#include <sys/syscall.h>

#include "arch/machine.h"
#include "launcher/restart/descriptor.h"

#define WAITS(call, source, argument, error, ...)                                                  \
    {                                                                                              \
        .number = (call), .timeout = (source), .timeout_at = (argument), .timeout_error = (error), \
        __VA_ARGS__                                                                                \
    }
#define MOVES(call, source, what, argument, kinds, ...)                                            \
    WAITS(call, source, 0, EAGAIN, .data = (what), .data_at = (argument), .whole_on = (kinds),     \
          __VA_ARGS__)

#define SINKS (DESCRIPTOR_PIPE | DESCRIPTOR_TERMINAL | DESCRIPTOR_STREAM | DESCRIPTOR_MEMORY)

/* Into a pipe these calls move only what fits. */
#define SPLICE_SINKS ((SINKS & ~DESCRIPTOR_PIPE) | DESCRIPTOR_FILE)

#define SOCKETS (DESCRIPTOR_STREAM | DESCRIPTOR_SOCKET)

static const struct call_rule RULES[] = {
    WAITS(LEGACY_SYSCALL(epoll_wait), TIMEOUT_MILLISECONDS, 3, 0),
    WAITS(SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 3, 0),
    WAITS(SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0),
    WAITS(LEGACY_SYSCALL(select), TIMEOUT_TIMEVAL, 4, 0, .updates_timeout = true,
          .has_fd_sets = true),
    WAITS(SYS_pselect6, TIMEOUT_TIMESPEC, 4, 0, .updates_timeout = true, .has_fd_sets = true),
    WAITS(SYS_ppoll, TIMEOUT_TIMESPEC, 2, 0, .updates_timeout = true),
    WAITS(SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, EAGAIN),
    WAITS(SYS_semop, TIMEOUT_NONE, 0, 0),
    WAITS(SYS_semtimedop, TIMEOUT_TIMESPEC, 3, EAGAIN),
    WAITS(SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0, .data = DATA_EVENTS, .data_at = 1),
    /* The kernel does repeat this one, but with its whole timeout. */
    WAITS(SYS_io_pgetevents, TIMEOUT_TIMESPEC, 4, 0, .data = DATA_EVENTS, .data_at = 1),
    WAITS(SYS_io_uring_enter, TIMEOUT_URING, 4, ETIME, .data = DATA_SUBMISSIONS, .data_at = 1),
    WAITS(SYS_accept, TIMEOUT_RECEIVING, 0, EAGAIN),
    WAITS(SYS_accept4, TIMEOUT_RECEIVING, 0, EAGAIN),
    WAITS(SYS_connect, TIMEOUT_SENDING, 0, EINPROGRESS),

    MOVES(SYS_read, TIMEOUT_RECEIVING, DATA_BUFFER, 1, DESCRIPTOR_MEMORY),
    MOVES(SYS_readv, TIMEOUT_RECEIVING, DATA_VECTOR, 1, DESCRIPTOR_MEMORY),
    MOVES(SYS_preadv2, TIMEOUT_RECEIVING, DATA_VECTOR, 1, DESCRIPTOR_MEMORY, .file_flags_at = 5),
    MOVES(SYS_recvfrom, TIMEOUT_RECEIVING, DATA_BUFFER, 1, DESCRIPTOR_STREAM,
          .message_flags_at = 3),
    MOVES(SYS_recvmsg, TIMEOUT_RECEIVING, DATA_MESSAGE, 1, DESCRIPTOR_STREAM,
          .message_flags_at = 2),
    MOVES(SYS_recvmmsg, TIMEOUT_RECEIVING, DATA_MESSAGES, 1, SOCKETS, .message_flags_at = 3),
    MOVES(SYS_write, TIMEOUT_SENDING, DATA_BUFFER, 1, SINKS),
    MOVES(SYS_writev, TIMEOUT_SENDING, DATA_VECTOR, 1, SINKS),
    MOVES(SYS_pwritev2, TIMEOUT_SENDING, DATA_VECTOR, 1, SINKS, .file_flags_at = 5),
    MOVES(SYS_sendto, TIMEOUT_SENDING, DATA_BUFFER, 1, DESCRIPTOR_STREAM, .message_flags_at = 3),
    MOVES(SYS_sendmsg, TIMEOUT_SENDING, DATA_MESSAGE, 1, DESCRIPTOR_STREAM, .message_flags_at = 2),
    MOVES(SYS_sendmmsg, TIMEOUT_SENDING, DATA_MESSAGES, 1, SOCKETS, .message_flags_at = 3),

    /* The devices that these can be cut short on take no notice of the offset. */
    MOVES(SYS_pread64, TIMEOUT_RECEIVING, DATA_BUFFER, 1, DESCRIPTOR_MEMORY),
    MOVES(SYS_preadv, TIMEOUT_RECEIVING, DATA_VECTOR, 1, DESCRIPTOR_MEMORY),
    MOVES(SYS_pwrite64, TIMEOUT_SENDING, DATA_BUFFER, 1, DESCRIPTOR_MEMORY),
    MOVES(SYS_pwritev, TIMEOUT_SENDING, DATA_VECTOR, 1, DESCRIPTOR_MEMORY),

    MOVES(SYS_sendfile, TIMEOUT_SENDING, DATA_SIZE, 3, SPLICE_SINKS),
    MOVES(SYS_splice, TIMEOUT_SENDING, DATA_SIZE, 4, SPLICE_SINKS, .fd_at = 2),
    MOVES(SYS_copy_file_range, TIMEOUT_SENDING, DATA_SIZE, 4, DESCRIPTOR_FILE, .fd_at = 2),
    MOVES(SYS_getrandom, TIMEOUT_NONE, DATA_BUFFER, 0, 0),
    MOVES(LEGACY_SYSCALL(getdents), TIMEOUT_NONE, DATA_BUFFER, 1, 0),
    MOVES(SYS_getdents64, TIMEOUT_NONE, DATA_BUFFER, 1, 0),
};

const struct call_rule *call_rule_for(long number)
{
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (RULES[i].number == number)
            return &RULES[i];
    return NULL;
}
