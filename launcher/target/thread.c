#include "launcher/target/thread.h"

#include <errno.h>
#include <linux/ptrace.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/kernel.h"
#include "launcher/target/procfs.h"

#define FROM(state) (1U << (state))
#define FROM_ANY_STOP (FROM(THREAD_STOPPED) | FROM(THREAD_HELD) | FROM(THREAD_IN_ALL_STOP))

/* No event leads out of THREAD_EXITING. */
#define FROM_ANY_LIVE (~FROM(THREAD_EXITING))

static const struct {
    unsigned from;
    enum thread_state to;
} TRANSITIONS[] = {
    /* A thread that is kept stopped can be killed, and then reports its exit stop. */
    [THREAD_EVENT_STOP] = {FROM_ANY_LIVE, THREAD_STOPPED},
    [THREAD_EVENT_RESUME] = {FROM_ANY_STOP, THREAD_RUNNING},
    [THREAD_EVENT_LISTEN] = {FROM_ANY_STOP, THREAD_LISTENING},
    [THREAD_EVENT_HOLD] = {FROM(THREAD_STOPPED), THREAD_HELD},
    [THREAD_EVENT_JOIN_ALL_STOP] = {FROM(THREAD_STOPPED), THREAD_IN_ALL_STOP},
    [THREAD_EVENT_RELEASE] = {FROM_ANY_STOP, THREAD_STOPPED},
    [THREAD_EVENT_END] = {FROM_ANY_LIVE, THREAD_EXITING},
};

void thread_init(struct thread *thread, struct process *process, tid_t tid, enum thread_state state)
{
    *thread = (struct thread){
        .tid = tid, .process = process, .state = state, .activity = activity_of(process->pid, tid)};
    delays_start(thread);
    process->thread_count++;
    space_memory_add_thread(process->space->memory, thread);
}

void thread_end(struct thread *thread)
{
    activity_close(&thread->activity);
    ring_directory_remove(thread->process->space->directory, &thread->history);
    space_memory_remove_thread(thread->process->space->memory, thread);
    thread_transition(thread, THREAD_EVENT_END);
}

void thread_transition(struct thread *thread, enum thread_event event)
{
    if (TRANSITIONS[event].from & FROM(thread->state))
        thread->state = TRANSITIONS[event].to;
}

static long ptrace_on(const struct thread *thread, long ptrace_request, uint64_t address,
                      const void *data)
{
    return syscall(SYS_ptrace, ptrace_request, (long)thread->tid, address, data);
}

static struct register_file register_file_of(struct thread *thread)
{
    struct space *space = thread->process->space;
    struct ring_directory *directory = thread->state == THREAD_EXITING ? NULL : space->directory;
    return (struct register_file){thread->tid, &thread->history, directory, space_reader, space};
}

const struct registers *thread_registers(struct thread *thread)
{
    if (!thread->registers_read && !registers_fetch(register_file_of(thread), &thread->registers))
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
        registers_store(register_file_of(thread), &thread->registers);
    thread->registers_changed = false;
}

void thread_before_signal(struct thread *thread, int signal)
{
    thread_write_registers(thread);
    if (!registers_before_signal(&thread->history, thread_registers(thread)))
        return;
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    if (procfs_field(status, "SigCgt", 16, 0) & ~thread_signal_mask(thread) & signal_bit(signal))
        registers_set_result(thread_change_registers(thread), -EINTR);
}

void thread_restart(struct thread *thread, int ptrace_request, int signal)
{
    thread_write_registers(thread);
    thread->registers_read = false;
    thread_transition(thread,
                      ptrace_request == PTRACE_LISTEN ? THREAD_EVENT_LISTEN : THREAD_EVENT_RESUME);
    syscall(SYS_ptrace, (long)ptrace_request, (long)thread->tid, 0L, (long)signal);
}

void thread_interrupt(struct thread *thread)
{
    if (thread->interrupted)
        return;
    thread->interrupted = true;
    thread->delays.asked_ns = clock_now_ns();
    ptrace_on(thread, PTRACE_INTERRUPT, 0, NULL);
}

unsigned long thread_event_message(const struct thread *thread)
{
    unsigned long message = 0;
    ptrace_on(thread, PTRACE_GETEVENTMSG, 0, &message);
    return message;
}

bool thread_signal_info(const struct thread *thread, siginfo_t *info)
{
    memset(info, 0, sizeof *info);
    return ptrace_on(thread, PTRACE_GETSIGINFO, 0, info) == 0;
}

void thread_set_signal_info(const struct thread *thread, const siginfo_t *info)
{
    ptrace_on(thread, PTRACE_SETSIGINFO, 0, info);
}

uint64_t thread_signal_mask(const struct thread *thread)
{
    uint64_t mask = 0;
    ptrace_on(thread, PTRACE_GETSIGMASK, sizeof mask, &mask);
    return mask;
}

void thread_set_signal_mask(const struct thread *thread, uint64_t mask)
{
    ptrace_on(thread, PTRACE_SETSIGMASK, sizeof mask, &mask);
}

bool thread_enters_syscall(const struct thread *thread)
{
    return thread_event_message(thread) == PTRACE_EVENTMSG_SYSCALL_ENTRY;
}
