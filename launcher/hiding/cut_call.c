#include "launcher/hiding/cut_call.h"

#include <errno.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "launcher/hiding/descriptor.h"
#include "launcher/target/space.h"

/* The kernel's MAX_RW_COUNT: no call moves more. */
#define MOST_BYTES UINT64_C(0x7ffff000)

/* With one of these flags io_uring's timeout is absolute, or is not where we can find it. */
#define URING_OTHER_TIMEOUTS (1U << 5 | 1U << 6)

/* With any other flag, a call on a socket may be short by design, or cannot be split. */
#define PLAIN_FLAGS (MSG_WAITALL | MSG_NOSIGNAL | MSG_MORE | MSG_DONTROUTE | MSG_CMSG_CLOEXEC)

enum waiting {
    WAIT_NEVER,
    WAIT_FOREVER,
    WAIT_MILLISECONDS, /* These three have their timeout in an argument. */
    WAIT_TIMESPEC,
    WAIT_URING,
    WAIT_RECEIVING, /* These three take it from a socket. */
    WAIT_SENDING,
    WAIT_CONNECTING,
};

enum data {
    DATA_NONE,
    DATA_BUFFER,  /* An address, and then its size. */
    DATA_VECTOR,  /* An array of iovec, and then its length. */
    DATA_MESSAGE, /* A msghdr. */
    DATA_COUNT,   /* Only a size: the kernel moves the offsets on. */
};

/* Numbers are those of arguments. */
struct call_rule {
    long number;
    enum waiting waiting;
    uint8_t timeout;
    int timeout_error;
    enum data data;
    uint8_t data_at, fd, flags; /* No call has its flags first, so 0 is none. */
    unsigned whole_on; /* The descriptor kinds on which it moves every byte. 0 if it takes none. */
};

#define WAITS(call, how, argument, error)                                                          \
    {                                                                                              \
        .number = SYS_##call, .waiting = (how), .timeout = (argument), .timeout_error = (error)    \
    }
#define MOVES(call, how, what, kinds, ...)                                                         \
    {                                                                                              \
        .number = SYS_##call, .waiting = (how), .timeout_error = EAGAIN, .data = (what),           \
        .whole_on = (kinds), __VA_ARGS__                                                           \
    }
#define SINKS (DESCRIPTOR_PIPE | DESCRIPTOR_TERMINAL | DESCRIPTOR_STREAM)

static const struct call_rule RULES[] = {
    WAITS(epoll_wait, WAIT_MILLISECONDS, 3, 0),
    WAITS(epoll_pwait, WAIT_MILLISECONDS, 3, 0),
    WAITS(epoll_pwait2, WAIT_TIMESPEC, 3, 0),
    WAITS(rt_sigtimedwait, WAIT_TIMESPEC, 2, EAGAIN),
    WAITS(semop, WAIT_FOREVER, 0, 0),
    WAITS(semtimedop, WAIT_TIMESPEC, 3, EAGAIN),
    WAITS(io_getevents, WAIT_TIMESPEC, 4, 0),
    /* The kernel does restart this one, but with its whole timeout. */
    WAITS(io_pgetevents, WAIT_TIMESPEC, 4, 0),
    WAITS(io_uring_enter, WAIT_URING, 4, ETIME),
    WAITS(accept, WAIT_RECEIVING, 0, EAGAIN),
    WAITS(accept4, WAIT_RECEIVING, 0, EAGAIN),
    WAITS(recvmmsg, WAIT_RECEIVING, 0, EAGAIN),
    WAITS(sendmmsg, WAIT_SENDING, 0, EAGAIN),
    WAITS(connect, WAIT_CONNECTING, 0, EINPROGRESS),
    MOVES(read, WAIT_RECEIVING, DATA_BUFFER, DESCRIPTOR_GENERATOR, .data_at = 1),
    MOVES(pread64, WAIT_NEVER, DATA_BUFFER, DESCRIPTOR_GENERATOR, .data_at = 1),
    MOVES(readv, WAIT_RECEIVING, DATA_VECTOR, DESCRIPTOR_GENERATOR, .data_at = 1),
    MOVES(recvfrom, WAIT_RECEIVING, DATA_BUFFER, DESCRIPTOR_STREAM, .data_at = 1, .flags = 3),
    MOVES(recvmsg, WAIT_RECEIVING, DATA_MESSAGE, DESCRIPTOR_STREAM, .data_at = 1, .flags = 2),
    MOVES(write, WAIT_SENDING, DATA_BUFFER, SINKS, .data_at = 1),
    MOVES(writev, WAIT_SENDING, DATA_VECTOR, SINKS, .data_at = 1),
    MOVES(sendto, WAIT_SENDING, DATA_BUFFER, DESCRIPTOR_STREAM, .data_at = 1, .flags = 3),
    MOVES(sendmsg, WAIT_SENDING, DATA_MESSAGE, DESCRIPTOR_STREAM, .data_at = 1, .flags = 2),
    MOVES(sendfile, WAIT_SENDING, DATA_COUNT, DESCRIPTOR_STREAM | DESCRIPTOR_FILE, .data_at = 3),
    MOVES(copy_file_range, WAIT_NEVER, DATA_COUNT, DESCRIPTOR_FILE, .data_at = 4, .fd = 2),
    MOVES(getrandom, WAIT_NEVER, DATA_BUFFER, 0, .data_at = 0),
};

/* A call's buffers, in order. */
struct pieces {
    size_t count;
    struct iovec items[IOV_MAX];
};

static const struct call_rule *rule_for(long number)
{
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (RULES[i].number == number)
            return &RULES[i];
    return NULL;
}

static bool read_pieces(const struct cut_call *call, struct space *space, struct pieces *pieces)
{
    const uint64_t *data = &call->original.arguments[call->rule->data_at];
    target_addr vector = data[0];
    pieces->count = data[1];
    if (call->rule->data == DATA_BUFFER || call->rule->data == DATA_COUNT) {
        pieces->count = 1;
        pieces->items[0] = call->rule->data == DATA_BUFFER
                               ? (struct iovec){(void *)data[0], data[1]}
                               : (struct iovec){NULL, data[0]};
        return true;
    }
    if (call->rule->data == DATA_MESSAGE) {
        struct msghdr message;
        /* Control messages that are received mark boundaries at which even MSG_WAITALL stops. */
        if (!space_read(space, data[0], &message, sizeof(message)) ||
            (call->rule->waiting == WAIT_RECEIVING && message.msg_controllen > 0))
            return false;
        vector = (target_addr)message.msg_iov;
        pieces->count = message.msg_iovlen;
    }
    return pieces->count <= IOV_MAX &&
           space_read(space, vector, pieces->items, pieces->count * sizeof(struct iovec));
}

static uint64_t size_asked(const struct cut_call *call, struct space *space)
{
    struct pieces pieces;
    if (call->rule->data == DATA_NONE || !read_pieces(call, space, &pieces))
        return 0;
    uint64_t size = 0;
    for (size_t i = 0; i < pieces.count; i++) {
        if (pieces.items[i].iov_len >= MOST_BYTES - size)
            return MOST_BYTES;
        size += pieces.items[i].iov_len;
    }
    return size;
}

static uint64_t flags_of(const struct cut_call *call)
{
    return call->rule->flags ? (uint32_t)call->original.arguments[call->rule->flags] : 0;
}

static bool flags_ask_for_all(const struct cut_call *call)
{
    uint64_t flags = flags_of(call);
    if (flags & ~(uint64_t)PLAIN_FLAGS)
        return false;
    return !call->rule->flags || call->rule->waiting == WAIT_SENDING || flags & MSG_WAITALL;
}

static uint64_t timespec_at(struct space *space, target_addr address)
{
    struct timespec time;
    if (!address || !space_read(space, address, &time, sizeof(time)) || time.tv_sec > INT_MAX)
        return NO_TIMEOUT;
    return clock_ns_of(time);
}

static uint64_t timeout_argument(const struct cut_call *call, struct space *space)
{
    const uint64_t *argument = &call->original.arguments[call->rule->timeout];
    struct io_uring_getevents_arg extended;
    switch (call->rule->waiting) {
    case WAIT_MILLISECONDS:
        return (int)*argument < 0 ? NO_TIMEOUT : (uint32_t)*argument * NS_PER_MS;
    case WAIT_TIMESPEC:
        return timespec_at(space, *argument);
    case WAIT_URING:
        if ((argument[-1] & (IORING_ENTER_EXT_ARG | URING_OTHER_TIMEOUTS)) ==
                IORING_ENTER_EXT_ARG &&
            space_read(space, *argument, &extended, sizeof(extended)))
            return timespec_at(space, extended.ts);
        return NO_TIMEOUT;
    default:
        return NO_TIMEOUT;
    }
}

static void examine_descriptor(const struct thread *thread, struct cut_call *call)
{
    const struct call_rule *rule = call->rule;
    int fd = (int)call->original.arguments[rule->fd];
    struct descriptor target = descriptor_examine(thread, fd, rule->waiting != WAIT_RECEIVING);
    call->on_socket = target.kind & (DESCRIPTOR_STREAM | DESCRIPTOR_SOCKET);
    if (target.timeout_ns)
        call->timeout_ns = target.timeout_ns;
    call->timeout_renews = target.local && rule->waiting == WAIT_SENDING;
    if (target.local)
        call->timeout_result = -EAGAIN;
    bool never_waits = target.kind & (DESCRIPTOR_FILE | DESCRIPTOR_GENERATOR);
    if (!(target.kind & rule->whole_on) || target.broken ||
        !(never_waits || descriptor_blocks(thread, fd)))
        call->size = 0;
}

bool cut_call_examine(struct thread *thread, struct cut_call *call)
{
    const struct registers *registers = thread_registers(thread);
    const struct call_rule *rule = rule_for(registers_syscall(registers));
    int64_t result = registers_result(registers);
    bool failed = result == -EINTR || result == -ERESTARTNOHAND;
    if (!rule || !(failed || (result > 0 && rule->data != DATA_NONE)))
        return false;

    struct space *space = thread->process->space;
    *call = (struct cut_call){
        .rule = rule, .original.number = rule->number, .timeout_result = -rule->timeout_error};
    for (unsigned i = 0; i < COUNT_OF(call->original.arguments); i++)
        call->original.arguments[i] = registers_syscall_argument(registers, i);
    call->size = flags_ask_for_all(call) ? size_asked(call, space) : 0;
    if (!failed && (uint64_t)result >= call->size)
        return false;
    /* The child of an undumpable process cannot be read, but a failure speaks for itself. */
    if (space->memory_fd < 0 ? !failed : !registers_follow_syscall(registers, space_read, space))
        return false;

    call->timeout_ns = timeout_argument(call, space);
    bool waits_on_socket = rule->waiting >= WAIT_RECEIVING;
    if (waits_on_socket || rule->whole_on)
        examine_descriptor(thread, call);
    if (failed)
        return waits_on_socket ? call->on_socket : rule->waiting != WAIT_NEVER;
    return call->size > 0;
}

/* One buffer at a time, because a shorter vector would have to be put in the target's memory. */
static struct remote_call move_piece(const struct cut_call *call, target_addr buffer, uint64_t size)
{
    const struct call_rule *rule = call->rule;
    struct remote_call piece = call->original;
    bool sending = rule->waiting == WAIT_SENDING;
    if (rule->data == DATA_COUNT) {
        piece.arguments[rule->data_at] = size;
        return piece;
    }
    /* A send that has moved some bytes raises no SIGPIPE. */
    if (call->on_socket)
        return (struct remote_call){
            sending ? SYS_sendto : SYS_recvfrom,
            {piece.arguments[0], buffer, size, flags_of(call) | (sending ? MSG_NOSIGNAL : 0)}};
    if (rule->data == DATA_VECTOR)
        piece.number = sending ? SYS_write : SYS_read;
    piece.arguments[rule->data_at] = buffer;
    piece.arguments[rule->data_at + 1] = size;
    return piece;
}

bool cut_call_rest(const struct cut_call *call, struct space *space, uint64_t done,
                   struct remote_call *rest)
{
    *rest = call->original;
    if (done == 0)
        return true;
    struct pieces pieces;
    if (done >= call->size || !read_pieces(call, space, &pieces))
        return false;
    uint64_t skipped = done, left = call->size - done;
    for (size_t i = 0; i < pieces.count; skipped -= pieces.items[i++].iov_len) {
        if (skipped < pieces.items[i].iov_len) {
            uint64_t size = pieces.items[i].iov_len - skipped;
            *rest = move_piece(call, (target_addr)pieces.items[i].iov_base + skipped,
                               size < left ? size : left);
            return true;
        }
    }
    return false;
}
