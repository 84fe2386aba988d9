#include "launcher/restart/remainder.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "launcher/target/space.h"

/* The kernel's MAX_RW_COUNT: no call moves more. */
#define MOST_BYTES UINT64_C(0x7ffff000)

/* A call's buffers, in order, without the empty ones at the end of a vector. */
struct buffers {
    target_addr vector; /* Where the items are in the target, if there are several. */
    size_t count;
    struct iovec items[IOV_MAX];
    bool takes_control; /* They are read from a Unix socket, with room for control messages. */
};

static bool read_vector(struct space *space, target_addr vector, size_t count,
                        struct buffers *buffers)
{
    if (count > IOV_MAX || !space_read(space, vector, buffers->items, count * sizeof(struct iovec)))
        return false;
    while (count && !buffers->items[count - 1].iov_len)
        count--;
    buffers->vector = vector;
    buffers->count = count;
    buffers->takes_control = false;
    return true;
}

static bool read_message(const struct cut_call *call, struct space *space, target_addr address,
                         struct buffers *buffers)
{
    struct msghdr message;
    if (!space_read(space, address, &message, sizeof(message)) ||
        !read_vector(space, (target_addr)message.msg_iov, message.msg_iovlen, buffers))
        return false;

    buffers->takes_control = message.msg_control && call->local &&
                             call->rule->timeout == TIMEOUT_RECEIVING && !call->peeks;
    return true;
}

static bool read_buffers(const struct cut_call *call, struct space *space, struct buffers *buffers)
{
    const uint64_t *data = &call->original.arguments[call->rule->data_at];
    if (call->rule->data == DATA_VECTOR)
        return read_vector(space, data[0], data[1], buffers);
    if (call->rule->data == DATA_MESSAGE)
        return read_message(call, space, data[0], buffers);
    buffers->vector = 0;
    buffers->count = 1;
    buffers->takes_control = false;
    buffers->items[0] = (struct iovec){(void *)data[0], data[1]};
    return true;
}

static uint64_t total_size(const struct buffers *buffers)
{
    uint64_t size = 0;
    for (size_t i = 0; i < buffers->count; i++)
        size += MIN(buffers->items[i].iov_len, MOST_BYTES - size);
    return size;
}

uint64_t remainder_size_asked(const struct cut_call *call, struct space *space)
{
    const uint64_t *data = &call->original.arguments[call->rule->data_at];
    struct buffers buffers;
    switch (call->rule->data) {
    case DATA_BUFFER:
    case DATA_VECTOR:
    case DATA_MESSAGE:
        return read_buffers(call, space, &buffers) ? total_size(&buffers) : 0;
    case DATA_SIZE:
    case DATA_EVENTS:
        return MIN(data[0], MOST_BYTES);
    case DATA_MESSAGES:
        return MIN((uint32_t)data[1], call->rule->number == SYS_sendmmsg ? IOV_MAX : MOST_BYTES);
    default:
        return 0;
    }
}

struct remote_call remainder_move_buffer(const struct cut_call *call, struct iovec buffer,
                                         bool last)
{
    const struct call_rule *rule = call->rule;
    struct remote_call move = call->original;
    bool sending = rule->timeout == TIMEOUT_SENDING;

    /* A send that has moved some bytes raises no SIGPIPE, is connected by now, and has had its one
     * notice of MSG_ZEROCOPY. */
    uint64_t flags = rule->message_flags_at ? move.arguments[rule->message_flags_at] : 0;
    flags = (flags & ~(uint64_t)(MSG_FASTOPEN | MSG_ZEROCOPY)) | (sending ? MSG_NOSIGNAL : 0);
    if (call->past_mark && !call->needs_waking)
        flags |= MSG_DONTWAIT;

    /* These two mark the last byte of a call. */
    if (!last)
        flags &= ~(uint64_t)(MSG_OOB | MSG_EOR);
    if (call->on_socket && !call->keeps_number)
        return (struct remote_call){
            sending ? SYS_sendto : SYS_recvfrom,
            {move.arguments[0], (target_addr)buffer.iov_base, buffer.iov_len, flags}};
    if (rule->data == DATA_VECTOR && !call->keeps_number)
        move.number = sending ? SYS_write : SYS_read;
    move.arguments[rule->data_at] = (target_addr)buffer.iov_base;
    move.arguments[rule->data_at + 1] = buffer.iov_len;
    if (rule->message_flags_at)
        move.arguments[rule->message_flags_at] = flags;
    return move;
}

/* Finds the buffer that holds the byte after the first `done`, of the `wanted` in all. */
static bool next_buffer(const struct cut_call *call, const struct buffers *buffers, uint64_t done,
                        uint64_t wanted, struct next_call *next)
{
    /* Any bytes can bring descriptors. Those are lost if there is no room for them, and the kernel
     * has overwritten the size of that room. So the rest is left for the program's next read. */
    if (buffers->takes_control)
        return false;
    uint64_t skipped = done;
    for (size_t i = 0; done < wanted && i < buffers->count; i++) {
        struct iovec item = buffers->items[i];
        if (skipped >= item.iov_len) {
            skipped -= item.iov_len;
            continue;
        }
        struct iovec rest = {(char *)item.iov_base + skipped,
                             MIN(item.iov_len - skipped, wanted - done)};
        next->remainder.call = remainder_move_buffer(call, rest, done + rest.iov_len == wanted);
        next->size = rest.iov_len;
        if (call->keeps_number && buffers->vector) {
            next->lone_buffer = rest;
        } else if (wanted == total_size(buffers) && wanted < MOST_BYTES) {
            next->remainder.buffers = buffers->vector + (i + 1) * sizeof item;
            next->remainder.buffer_count = buffers->count - (i + 1);
            next->remainder.last_flags = remainder_move_buffer(call, rest, true).arguments[3];
        }
        return true;
    }
    return false;
}

/* recvmmsg counts its timeout down, and returns when a message finds it at zero. */
static bool is_out_of_time(const struct cut_call *call, struct space *space)
{
    target_addr address = call->original.arguments[4];
    struct timespec left;
    return call->rule->number == SYS_recvmmsg && address &&
           space_read(space, address, &left, sizeof left) && !left.tv_sec && !left.tv_nsec;
}

/* On a stream, the last message that was counted may itself be short. */
static bool next_message(const struct cut_call *call, struct space *space, uint64_t done,
                         struct next_call *next)
{
    target_addr last = call->original.arguments[1] + (done - 1) * sizeof(struct mmsghdr);
    target_addr counter = last + offsetof(struct mmsghdr, msg_len);
    uint32_t counted;
    struct buffers buffers;
    if (call->message_bytes && read_message(call, space, last, &buffers) &&
        space_read(space, counter, &counted, sizeof counted) &&
        next_buffer(call, &buffers, counted, MIN(total_size(&buffers), call->message_bytes),
                    next)) {
        next->remainder.counter = counter;
        next->remainder.counted = counted;
        return true;
    }
    next->remainder.call.arguments[1] += done * sizeof(struct mmsghdr);
    next->remainder.call.arguments[2] = call->wanted - done;
    return done < call->wanted && !is_out_of_time(call, space);
}

bool remainder_find(const struct cut_call *call, struct space *space, uint64_t done,
                    struct next_call *next)
{
    *next = (struct next_call){.remainder.call = call->original};
    if (done == 0)
        return true;
    uint64_t *arguments = next->remainder.call.arguments, *data = &arguments[call->rule->data_at];
    struct buffers buffers;
    switch (call->rule->data) {
    case DATA_SUBMISSIONS:
        data[0] = 0;
        return true;
    case DATA_MESSAGES:
        return call->wanted && next_message(call, space, done, next);
    case DATA_EVENTS:
        data[0] -= done;
        data[1] -= done;
        data[2] += done * sizeof(struct io_event);
        return done < call->wanted;
    case DATA_SIZE:
        data[0] = call->wanted - done;

        /* Once it has moved something, splice does not wait for its pipe to fill again. */
        if (call->rule->number == SYS_splice)
            data[1] |= SPLICE_F_NONBLOCK;
        return done < call->wanted;
    default:
        return read_buffers(call, space, &buffers) &&
               next_buffer(call, &buffers, done, call->wanted, next);
    }
}

bool remainder_describe(const struct cut_call *call, struct space *space, target_addr address,
                        struct next_call *next)
{
    if (!next->lone_buffer.iov_len)
        return true;
    target_addr vector = address + offsetof(struct lone_message, buffer);
    struct lone_message message = {
        {.msg_hdr = {.msg_iov = (struct iovec *)vector, .msg_iovlen = 1}}, next->lone_buffer};
    uint64_t *data = &next->remainder.call.arguments[call->rule->data_at];
    data[0] = call->rule->data == DATA_VECTOR ? vector : address;
    if (call->rule->data != DATA_MESSAGE)
        data[1] = 1;
    return space_write(space, address, &message, sizeof message);
}
