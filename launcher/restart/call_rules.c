#include "launcher/restart/call_rules.h"

#include <errno.h>
#include <sys/syscall.h>

#include "launcher/restart/descriptor.h"

#define WAITS(call, source, argument, error, ...)                                                  \
    {                                                                                              \
        .number = SYS_##call, .timeout = (source), .timeout_at = (argument),                       \
        .timeout_error = (error), __VA_ARGS__                                                      \
    }
#define MOVES(call, source, what, argument, kinds, ...)                                            \
    WAITS(call, source, 0, EAGAIN, .data = (what), .data_at = (argument), .whole_on = (kinds),     \
          __VA_ARGS__)

#define SINKS (DESCRIPTOR_PIPE | DESCRIPTOR_TERMINAL | DESCRIPTOR_STREAM | DESCRIPTOR_MEMORY)

/* Into a pipe these calls move only what fits. */
#define SPLICE_SINKS ((SINKS & ~DESCRIPTOR_PIPE) | DESCRIPTOR_FILE)

#define SOCKETS (DESCRIPTOR_STREAM | DESCRIPTOR_SOCKET)

static const struct call_rule RULES[] = {
    WAITS(epoll_wait, TIMEOUT_MILLISECONDS, 3, 0),
    WAITS(epoll_pwait, TIMEOUT_MILLISECONDS, 3, 0),
    WAITS(epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0),
    WAITS(select, TIMEOUT_TIMEVAL, 4, 0, .updates_timeout = true, .has_fd_sets = true),
    WAITS(pselect6, TIMEOUT_TIMESPEC, 4, 0, .updates_timeout = true, .has_fd_sets = true),
    WAITS(ppoll, TIMEOUT_TIMESPEC, 2, 0, .updates_timeout = true),
    WAITS(rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, EAGAIN),
    WAITS(semop, TIMEOUT_NONE, 0, 0),
    WAITS(semtimedop, TIMEOUT_TIMESPEC, 3, EAGAIN),
    WAITS(io_getevents, TIMEOUT_TIMESPEC, 4, 0, .data = DATA_EVENTS, .data_at = 1),
    /* The kernel does repeat this one, but with its whole timeout. */
    WAITS(io_pgetevents, TIMEOUT_TIMESPEC, 4, 0, .data = DATA_EVENTS, .data_at = 1),
    WAITS(io_uring_enter, TIMEOUT_URING, 4, ETIME, .data = DATA_SUBMISSIONS, .data_at = 1),
    WAITS(accept, TIMEOUT_RECEIVING, 0, EAGAIN),
    WAITS(accept4, TIMEOUT_RECEIVING, 0, EAGAIN),
    WAITS(connect, TIMEOUT_SENDING, 0, EINPROGRESS),

    MOVES(read, TIMEOUT_RECEIVING, DATA_BUFFER, 1, DESCRIPTOR_MEMORY),
    MOVES(readv, TIMEOUT_RECEIVING, DATA_VECTOR, 1, DESCRIPTOR_MEMORY),
    MOVES(preadv2, TIMEOUT_RECEIVING, DATA_VECTOR, 1, DESCRIPTOR_MEMORY, .file_flags_at = 5),
    MOVES(recvfrom, TIMEOUT_RECEIVING, DATA_BUFFER, 1, DESCRIPTOR_STREAM, .message_flags_at = 3),
    MOVES(recvmsg, TIMEOUT_RECEIVING, DATA_MESSAGE, 1, DESCRIPTOR_STREAM, .message_flags_at = 2),
    MOVES(recvmmsg, TIMEOUT_RECEIVING, DATA_MESSAGES, 1, SOCKETS, .message_flags_at = 3),
    MOVES(write, TIMEOUT_SENDING, DATA_BUFFER, 1, SINKS),
    MOVES(writev, TIMEOUT_SENDING, DATA_VECTOR, 1, SINKS),
    MOVES(pwritev2, TIMEOUT_SENDING, DATA_VECTOR, 1, SINKS, .file_flags_at = 5),
    MOVES(sendto, TIMEOUT_SENDING, DATA_BUFFER, 1, DESCRIPTOR_STREAM, .message_flags_at = 3),
    MOVES(sendmsg, TIMEOUT_SENDING, DATA_MESSAGE, 1, DESCRIPTOR_STREAM, .message_flags_at = 2),
    MOVES(sendmmsg, TIMEOUT_SENDING, DATA_MESSAGES, 1, SOCKETS, .message_flags_at = 3),

    /* The devices that these can be cut short on take no notice of the offset. */
    MOVES(pread64, TIMEOUT_RECEIVING, DATA_BUFFER, 1, DESCRIPTOR_MEMORY),
    MOVES(preadv, TIMEOUT_RECEIVING, DATA_VECTOR, 1, DESCRIPTOR_MEMORY),
    MOVES(pwrite64, TIMEOUT_SENDING, DATA_BUFFER, 1, DESCRIPTOR_MEMORY),
    MOVES(pwritev, TIMEOUT_SENDING, DATA_VECTOR, 1, DESCRIPTOR_MEMORY),

    MOVES(sendfile, TIMEOUT_SENDING, DATA_SIZE, 3, SPLICE_SINKS),
    MOVES(splice, TIMEOUT_SENDING, DATA_SIZE, 4, SPLICE_SINKS, .fd_at = 2),
    MOVES(copy_file_range, TIMEOUT_SENDING, DATA_SIZE, 4, DESCRIPTOR_FILE, .fd_at = 2),
    MOVES(getrandom, TIMEOUT_NONE, DATA_BUFFER, 0, 0),
    MOVES(getdents, TIMEOUT_NONE, DATA_BUFFER, 1, 0),
    MOVES(getdents64, TIMEOUT_NONE, DATA_BUFFER, 1, 0),
};

const struct call_rule *call_rule_for(long number)
{
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (RULES[i].number == number)
            return &RULES[i];
    return NULL;
}
