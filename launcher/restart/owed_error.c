#include "launcher/restart/owed_error.h"

#include <errno.h>
#include <sys/syscall.h>

#include "launcher/restart/call_rules.h"

/* Each costs two stops. A program that has not come back to the socket by then is not going to. */
#define CALLS_WATCHED 1000

struct owed_error owed_error_after(int fd, int64_t result)
{
    bool reported_once = result == -ECONNRESET || result == -ECONNREFUSED || result == -ETIMEDOUT ||
                         result == -EHOSTUNREACH || result == -ENETUNREACH;
    return (struct owed_error){fd, result, reported_once ? CALLS_WATCHED : 0};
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
