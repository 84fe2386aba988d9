#include "launcher/restart/owed_error.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/kernel.h"
#include "launcher/target/procfs.h"

/* Each costs two stops. A program that has not come back to the socket by then is not going to. */
#define CALLS_WATCHED 1000

/* Only write and its like have no MSG_NOSIGNAL; sendfile and splice raise the signal after a count
 * too. One that is blocked has no stop until it may have merged with one of the program's. */
static bool has_early_sigpipe(const struct thread *thread, const struct cut_call *call)
{
    if (!call->keeps_number || call->rule->message_flags_at || call->rule->data == DATA_SIZE)
        return false;
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    return procfs_field(status, "SigPnd", 16, 0) & ~procfs_field(status, "SigBlk", 16, 0) &
           signal_bit(SIGPIPE);
}

struct owed_error owed_error_after(const struct thread *thread, const struct cut_call *call,
                                   int64_t result)
{
    bool reported_once = result == -ECONNRESET || result == -ECONNREFUSED || result == -ETIMEDOUT ||
                         result == -EHOSTUNREACH || result == -ENETUNREACH;
    return (struct owed_error){
        .fd = (int)call->original.arguments[call->rule->fd_at],
        .result = result,
        .calls_left = reported_once ? CALLS_WATCHED : 0,
        .early_sigpipe = result == -EPIPE && has_early_sigpipe(thread, call),
    };
}

void owed_error_at_entry(struct owed_error *owed, struct thread *thread)
{
    const struct registers *registers = thread_registers(thread);
    long number = registers_syscall(registers);
    const struct call_rule *rule = call_rule_for(number);
    owed->calls_left--;
    if ((int)registers_syscall_argument(registers, rule ? rule->fd_at : 0) != owed->fd)
        return;
    bool transfers = rule && rule->whole_on;
    if (transfers) {
        registers_set_result(thread_change_registers(thread), owed->result);
        registers_skip_syscall(thread_change_registers(thread));
    }
    if (transfers || number == SYS_close)
        owed->calls_left = 0;
}
