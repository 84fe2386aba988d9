#include "launcher/target/thread.h"

#include <linux/ptrace.h>
#include <sys/syscall.h>

static long request_on(const struct thread *thread, long request, uint64_t address,
                       const void *data)
{
    return syscall(SYS_ptrace, request, (long)thread->tid, address, data);
}

const struct registers *thread_registers(struct thread *thread)
{
    if (!thread->registers_read && request_on(thread, PTRACE_GETREGS, 0, &thread->registers) < 0)
        memset(&thread->registers, 0, sizeof thread->registers);
    thread->registers_read = true;
    return &thread->registers;
}

struct registers *thread_change_registers(struct thread *thread)
{
    thread_registers(thread);
    thread->registers_changed = true;
    return &thread->registers;
}

void thread_write_registers(struct thread *thread)
{
    if (thread->registers_changed)
        request_on(thread, PTRACE_SETREGS, 0, &thread->registers);
    thread->registers_changed = false;
}

void thread_restart(struct thread *thread, int request, int signal)
{
    thread_write_registers(thread);
    thread->registers_read = false;
    thread->state = request == PTRACE_LISTEN ? THREAD_LISTENING : THREAD_RUNNING;
    syscall(SYS_ptrace, (long)request, (long)thread->tid, 0L, (long)signal);
}

void thread_interrupt(struct thread *thread)
{
    if (thread->interrupted)
        return;
    thread->interrupted = true;
    thread->delays.asked_ns = clock_now_ns();
    request_on(thread, PTRACE_INTERRUPT, 0, NULL);
}

unsigned long thread_event_message(const struct thread *thread)
{
    unsigned long message = 0;
    request_on(thread, PTRACE_GETEVENTMSG, 0, &message);
    return message;
}

bool thread_signal_info(const struct thread *thread, siginfo_t *info)
{
    memset(info, 0, sizeof *info);
    return request_on(thread, PTRACE_GETSIGINFO, 0, info) == 0;
}

void thread_set_signal_info(const struct thread *thread, const siginfo_t *info)
{
    request_on(thread, PTRACE_SETSIGINFO, 0, info);
}

uint64_t thread_signal_mask(const struct thread *thread)
{
    uint64_t mask = 0;
    request_on(thread, PTRACE_GETSIGMASK, sizeof mask, &mask);
    return mask;
}

void thread_set_signal_mask(const struct thread *thread, uint64_t mask)
{
    request_on(thread, PTRACE_SETSIGMASK, sizeof mask, &mask);
}

bool thread_enters_syscall(const struct thread *thread)
{
    return thread_event_message(thread) == PTRACE_EVENTMSG_SYSCALL_ENTRY;
}
