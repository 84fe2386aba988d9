#include "launcher/restart/cut_call.h"

#include <errno.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "launcher/restart/descriptor.h"
#include "launcher/restart/remainder.h"
#include "launcher/target/procfs.h"
#include "launcher/target/seccomp.h"
#include "launcher/target/space.h"

/* The flags of io_uring_enter with which its descriptor is only an index, its timeout is absolute,
 * and its timeout is not where we can find it. */
#define URING_REGISTERED_RING (1U << 4)
#define URING_ABSOLUTE_TIMEOUT (1U << 5)
#define URING_REGISTERED_OPTIONS (1U << 6)

/* With any other flag, a call on a socket may be short by design, or cannot be split. */
#define PLAIN_FLAGS                                                                                \
    (MSG_WAITALL | MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_DONTROUTE | MSG_CONFIRM | MSG_TRUNC |   \
     MSG_CMSG_CLOEXEC | MSG_FASTOPEN | MSG_ZEROCOPY | MSG_PEEK)

/* Urgent data is received one byte at a time, but a send of it can be split. TCP moves the urgent
 * mark each time that a send waits for room, and a Unix socket sets it only at the last byte. */
#define PLAIN_SENDING_FLAGS (PLAIN_FLAGS | MSG_OOB)

/* 0 for the argument number 0, which in a rule stands for none. */
static uint32_t flags_at(const struct cut_call *call, unsigned index)
{
    return index ? (uint32_t)call->original.arguments[index] : 0;
}

static uint64_t time_at(struct space *space, target_addr address, uint64_t fraction_ns)
{
    struct timespec time;
    if (!address || !space_read(space, address, &time, sizeof(time)) || time.tv_sec > INT_MAX)
        return NO_TIMEOUT;
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec * fraction_ns;
}

/* All zero if the call has none. */
static struct uring_options uring_options(const struct cut_call *call, struct space *space)
{
    const uint64_t *argument = &call->original.arguments[call->rule->timeout_at];
    struct uring_options options = {0};
    if ((argument[-1] & (IORING_ENTER_EXT_ARG | URING_REGISTERED_OPTIONS)) == IORING_ENTER_EXT_ARG)
        space_read(space, *argument, &options, sizeof(options));
    return options;
}

/* Also notes its other times. The least wait is never cut short, and serves as a timeout if there
 * is no other. */
static uint64_t uring_timeout(struct cut_call *call, struct space *space)
{
    struct uring_options options = uring_options(call, space);
    call->min_wait_ns = options.min_wait_us * NS_PER_US;
    if (!options.timeout)
        return call->min_wait_ns ?: NO_TIMEOUT;
    call->times_itself = call->original.arguments[3] & URING_ABSOLUTE_TIMEOUT;
    uint64_t timeout = call->times_itself ? NO_TIMEOUT : time_at(space, options.timeout, 1);
    return MAX(timeout, call->min_wait_ns);
}

static uint64_t timeout_argument(struct cut_call *call, struct space *space)
{
    uint64_t argument = call->original.arguments[call->rule->timeout_at];
    switch (call->rule->timeout) {
    case TIMEOUT_MILLISECONDS:
        return (int)argument < 0 ? NO_TIMEOUT : (uint32_t)argument * NS_PER_MS;
    case TIMEOUT_TIMEVAL:
        return time_at(space, argument, NS_PER_US);
    case TIMEOUT_TIMESPEC:
        return time_at(space, argument, 1);
    case TIMEOUT_URING:
        return uring_timeout(call, space);
    default:
        return NO_TIMEOUT;
    }
}

bool cut_call_set_timeout(const struct cut_call *call, struct space *space, target_addr address,
                          uint64_t timeout_ns, struct remote_call *changed)
{
    uint64_t *argument = &changed->arguments[call->rule->timeout_at];
    struct timeout_copy copy = {
        .time = {(time_t)(timeout_ns / NS_PER_S), (long)(timeout_ns % NS_PER_S)}};
    switch (call->rule->timeout) {
    case TIMEOUT_MILLISECONDS:
        *argument = howmany(timeout_ns, NS_PER_MS);
        return true;
    case TIMEOUT_TIMEVAL:
        copy.time.tv_nsec = howmany(copy.time.tv_nsec, (long)NS_PER_US);
        *argument = address;
        break;
    case TIMEOUT_TIMESPEC:
        *argument = address;
        break;
    case TIMEOUT_URING:
        copy.options = uring_options(call, space);
        copy.options.timeout = address;
        copy.options.min_wait_us =
            (uint32_t)MIN(copy.options.min_wait_us, howmany(timeout_ns, NS_PER_US));
        *argument = address + offsetof(struct timeout_copy, options);
        break;
    default:
        return false;
    }
    return space_write(space, address, &copy, sizeof copy);
}

bool cut_call_lacks_completions(const struct thread *thread, const struct cut_call *call)
{
    const uint64_t *arguments = call->original.arguments;
    uint32_t wanted = (uint32_t)arguments[2];
    return call->rule->data == DATA_SUBMISSIONS && wanted > 1 &&
           !(arguments[3] & (URING_REGISTERED_RING | URING_REGISTERED_OPTIONS)) &&
           descriptor_lacks_completions(thread, (int)arguments[0], wanted);
}

bool cut_call_ends_at_min_wait(const struct thread *thread, const struct cut_call *call)
{
    return call->min_wait_ns && cut_call_lacks_completions(thread, call) &&
           !descriptor_lacks_completions(thread, (int)call->original.arguments[0], 1);
}

/* Once it has submitted anything, the call returns that count however its wait ends. A wait for one
 * completion can simply be made again. */
static bool uring_may_be_cut(const struct thread *thread, const struct cut_call *call,
                             int64_t result)
{
    const uint64_t *arguments = call->original.arguments;
    return result == (uint32_t)arguments[1] && arguments[3] & IORING_ENTER_GETEVENTS &&
           ((result > 0 && (uint32_t)arguments[2] == 1) ||
            cut_call_lacks_completions(thread, call));
}

/* Lowers `wanted` to what a read would have waited for. */
static void limit_read(struct cut_call *call, const struct descriptor *source)
{
    const struct call_rule *rule = call->rule;
    uint32_t flags = flags_at(call, rule->message_flags_at);
    call->peeks = flags & MSG_PEEK && !source->has_peek_offset;

    /* A peek at a Unix stream waits only for its first byte. */
    bool peeks_locally = flags & MSG_PEEK && source->local;
    bool is_whole =
        source->kind & rule->whole_on && (!rule->message_flags_at || flags & MSG_WAITALL);
    uint64_t *waits_for = rule->data == DATA_MESSAGES ? &call->message_bytes : &call->wanted;
    if (peeks_locally) {
        *waits_for = 0;
    } else if (!is_whole) {
        if (rule->data != DATA_MESSAGES && !source->takes_only_least)
            call->room = call->wanted;
        *waits_for = source->least > 1 ? MIN(*waits_for, source->least) : 0;

        /* TCP wakes a reader only when it holds SO_RCVLOWAT bytes, whatever was read before, and a
         * terminal starts VTIME only when a byte comes. */
        call->needs_waking = *waits_for && (source->kind == DESCRIPTOR_TERMINAL ? source->timeout_ns
                                                                                : !source->local);
    }
}

/* Returns false if the kernel's own restart will do. */
static bool examine_descriptor(struct thread *thread, struct cut_call *call, int64_t result)
{
    const struct call_rule *rule = call->rule;
    const uint64_t *arguments = call->original.arguments;
    bool sending = rule->timeout == TIMEOUT_SENDING;
    struct descriptor target = descriptor_examine(thread, (int)arguments[rule->fd_at], sending);
    if (rule->number == SYS_splice && target.kind == DESCRIPTOR_PIPE && result < 0) {
        target = descriptor_examine(thread, (int)arguments[0], false);
        call->wanted = 0;
    }
    call->on_socket = target.kind & (DESCRIPTOR_STREAM | DESCRIPTOR_SOCKET);
    call->message_bytes = target.kind == DESCRIPTOR_STREAM ? UINT64_MAX : 0;
    call->local = target.local;

    /* With VMIN, a terminal's time runs only between bytes. */
    bool terminal = target.kind == DESCRIPTOR_TERMINAL;
    if (target.timeout_ns && (!terminal || !target.least || result > 0))
        call->timeout_ns = target.timeout_ns;
    call->timeout_renews = terminal || rule->data == DATA_MESSAGES || (target.local && sending);
    if (target.local || terminal)
        call->timeout_result = terminal ? 0 : -EAGAIN;

    /* An interrupted recvmmsg leaves that as the socket's error, for the next call to take. */
    bool broken = target.broken && rule->number != SYS_recvmmsg;
    if (broken || !(target.blocks || target.kind & (DESCRIPTOR_FILE | DESCRIPTOR_MEMORY)) ||
        (sending && !(target.kind & rule->whole_on)))
        call->wanted = 0;
    else if (!sending)
        limit_read(call, &target);

    /* Of a device or a file that fails with EINTR, nothing more is known. */
    if (result == -ERESTARTNOHAND && !call->on_socket && !terminal)
        call->rule = NULL;
    return result != -ERESTARTSYS || call->timeout_ns != NO_TIMEOUT;
}

static bool filters_allow(struct thread *thread, struct remote_call call)
{
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    CLEANUP(seccomp_free) seccomp_filters filters = {0};
    return seccomp_read(thread, status, false, &filters) &&
           seccomp_allows(&filters, &call, registers_pc(thread_registers(thread)));
}

static bool filters_allow_stand_in(struct thread *thread, const struct cut_call *call)
{
    if (!call->rule->whole_on || call->rule->data == DATA_SIZE)
        return true;
    struct remote_call stand_in = remainder_move_buffer(call, (struct iovec){0}, true);
    return stand_in.number == call->original.number || filters_allow(thread, stand_in);
}

void cut_call_pass_mark(struct thread *thread, struct cut_call *call)
{
    call->wanted = call->room;
    call->past_mark = true;

    /* Where it cannot have MSG_DONTWAIT, only an interrupt keeps it from waiting. */
    call->needs_waking = !call->on_socket || call->keeps_number;
    call->needs_waking |=
        !filters_allow(thread, remainder_move_buffer(call, (struct iovec){0}, true));
}

static bool has_more(const struct cut_call *call, struct space *space, int64_t result)
{
    struct next_call next;
    return result > 0 && remainder_find(call, space, (uint64_t)result, &next);
}

bool cut_call_is_possible(const struct registers *registers)
{
    return call_rule_for(registers_syscall(registers)) != NULL;
}

bool cut_call_examine(struct thread *thread, bool failed, struct cut_call *call)
{
    const struct registers *registers = thread_registers(thread);
    long number = registers_syscall(registers);
    int64_t result = registers_result(registers);
    const struct call_rule *rule = call_rule_for(number);
    *call = (struct cut_call){.original.number = number, .timeout_ns = NO_TIMEOUT};
    call->restart_result = result == -ERESTARTSYS ? result : -ERESTARTNOHAND;
    for (unsigned i = 0; i < COUNT_OF(call->original.arguments); i++)
        call->original.arguments[i] = registers_syscall_argument(registers, i);
    if (!rule)
        return failed;

    /* Of the calls that the kernel repeats, a terminal's read starts its time again. */
    bool unfinished = failed || (result == -ERESTARTNOHAND && !rule->updates_timeout) ||
                      (result == -ERESTARTSYS && rule->timeout == TIMEOUT_RECEIVING &&
                       rule->whole_on & DESCRIPTOR_MEMORY);
    if (!unfinished && (result < 0 || rule->data == DATA_NONE))
        return false;

    struct space *space = thread->process->space;
    call->rule = rule;
    call->timeout_result = -rule->timeout_error;
    call->message_bytes = UINT64_MAX;
    uint32_t file_flags = flags_at(call, rule->file_flags_at);
    uint32_t plain = rule->timeout == TIMEOUT_SENDING ? PLAIN_SENDING_FLAGS : PLAIN_FLAGS;
    if (!(flags_at(call, rule->message_flags_at) & ~plain) && !(file_flags & RWF_NOWAIT))
        call->wanted = remainder_size_asked(call, space);
    bool uring = rule->data == DATA_SUBMISSIONS;
    if (!unfinished &&
        !(uring ? uring_may_be_cut(thread, call, result) : has_more(call, space, result)))
        return false;

    /* The child of an undumpable process cannot be read, but a failure speaks for itself. */
    if (!space_memory_is_readable(space->memory)
            ? !unfinished
            : !registers_follow_syscall(registers, space_reader, space))
        return false;
    call->timeout_ns = timeout_argument(call, space);
    if (rule->timeout >= TIMEOUT_RECEIVING && !examine_descriptor(thread, call, result))
        return false;
    call->keeps_number =
        call->rule && call->wanted && (file_flags || !filters_allow_stand_in(thread, call));
    return unfinished || uring || has_more(call, space, result);
}

void cut_call_time_out(const struct thread *thread, const struct cut_call *call)
{
    if (!call->rule->has_fd_sets)
        return;

    /* The kernel uses whole words, and no more of them than the table of descriptors has. */
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    const uint64_t *arguments = call->original.arguments;
    uint64_t count = MIN((uint32_t)arguments[0], procfs_field(status, "FDSize", 10, 0));
    for (unsigned set = 1; set <= 3; set++)
        for (uint64_t bit = 0; arguments[set] && bit < count; bit += LONG_BIT)
            space_write(thread->process->space, arguments[set] + bit / CHAR_BIT, &(long){0},
                        sizeof(long));
}
