#include "launcher/target/inject.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/abi.h"
#include "base/kernel.h"
#include "launcher/target/procfs.h"
#include "launcher/target/rseq.h"
#include "launcher/target/stop.h"
#include "launcher/target/vdso.h"

/* What an injection writes to its room in the vDSO. */
struct vdso_tail {
    struct remote_code code;
    uint8_t constant[INJECT_MAX_CONSTANT];
};

_Static_assert(sizeof(struct vdso_tail) <= VDSO_INJECTION, "the room in the vDSO");

target_addr inject_find_stale_code(struct space *space, struct remote_code *code)
{
    target_addr address = vdso_find_room(space, VDSO_INJECTION);
    return address && space_read(space, address, code, sizeof *code) && remote_code_is_known(code)
               ? address
               : 0;
}

void inject_restore_vdso(struct space *space)
{
    vdso_restore(space, VDSO_INJECTION, sizeof(struct vdso_tail));
}

static bool filters_allow(const struct injection *injection, struct remote_call call)
{
    return seccomp_allows(&injection->filters, &call, remote_call_pc(injection->code));
}

/* Should the launcher die, the injected code restores the signal mask with a call of its own. */
static bool read_filters(struct injection *injection, const char *status)
{
    bool is_unstarted = injection->at_exec && injection->thread->process->record == 0;
    return seccomp_read(injection->thread, status, is_unstarted, &injection->filters) &&
           filters_allow(injection,
                         (struct remote_call){SYS_rt_sigprocmask,
                                              {SIG_SETMASK, injection->code, 0, sizeof(uint64_t)}});
}

static bool write_code(const struct injection *injection)
{
    struct space *space = injection->thread->process->space;
    struct remote_code code =
        remote_code_build(&injection->saved, injection->signal_mask, space_reader, space);
    return space_write(space, injection->code, &code, sizeof code);
}

static bool prepare(struct injection *injection)
{
    struct thread *thread = injection->thread;
    struct space *space = thread->process->space;
    injection->code = vdso_find_room(space, VDSO_INJECTION);
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    if (!injection->code || !registers_are_native(thread_registers(thread)) ||
        !read_filters(injection, status))
        return false;
    if (!injection->at_exec)
        rseq_abort_critical_section(thread);
    injection->saved = *thread_registers(thread);
    injection->lost = injection->at_exec ? NULL : registers_keep_lost(thread->tid);

    /* A trap would reset an ignored SIGTRAP, and merge with a pending one. An exec leaves no
     * handler. */
    uint64_t in_use = procfs_field(status, "SigIgn", 16, UINT64_MAX) |
                      procfs_field(status, "SigPnd", 16, UINT64_MAX);
    injection->may_trap &= injection->at_exec && !(in_use & signal_bit(SIGTRAP));
    if (injection->at_exec)
        registers_set_result(&injection->saved, 0);
    injection->signal_mask = thread_signal_mask(thread);
    injection->is_unwritable = !write_code(injection);
    return !injection->is_unwritable;
}

/* The first address below the thread's own data, if its stack pointer is one. */
static target_addr free_stack(const struct injection *injection)
{
    return registers_sp(&injection->saved) - RED_ZONE;
}

static bool is_ready(struct injection *injection)
{
    if (injection->state == INJECTION_UNTRIED)
        injection->state = prepare(injection) ? INJECTION_READY : INJECTION_REFUSED;
    return injection->state == INJECTION_READY;
}

/* An exit stop or a death is left for the main loop. The wait must not block on a leader whose
 * death is reported only after that of threads which are stopped. */
static bool wait_for_stop(struct injection *injection, struct stop *stop)
{
    struct thread *thread = injection->thread;
    siginfo_t info = {0};
    int status;
    bool stopped = waitid(P_PID, (id_t)thread->tid, &info, WSTOPPED | WNOWAIT | __WALL) == 0 &&
                   info.si_status >> 8 != PTRACE_EVENT_EXIT &&
                   info.si_status >> 8 != PTRACE_EVENT_EXEC &&
                   waitpid(thread->tid, &status, __WALL) == thread->tid;
    if (!stopped) {
        injection->state = INJECTION_LOST;
        return false;
    }
    thread_transition(thread, THREAD_EVENT_STOP);
    thread->interrupted = false;
    *stop = stop_classify(status);
    if (stop->kind == STOP_GROUP || stop->kind == STOP_INTERRUPT)
        thread->group_stopped = stop->kind == STOP_GROUP;
    injection->owes_sigstop |= stop->kind == STOP_SIGNAL && stop->signal == SIGSTOP;
    return true;
}

/* Signals are blocked only once the thread has the code that would unblock them. SIGSYS is left as
 * it is: a thread that has its system calls dispatched to a handler, as under Wine, gets one in
 * place of the call, and the kernel would reset the handler of a blocked one. */
static void start(struct injection *injection, struct registers registers)
{
    struct thread *thread = injection->thread;
    *thread_change_registers(thread) = registers;
    thread_write_registers(thread);
    thread_set_signal_mask(thread, ~signal_bit(SIGSYS) | injection->signal_mask);
    thread->injecting = true;
}

/* At a signal stop: whether the signal was sent to the program, and is no result of the call. If
 * so, `signal` is the one to resume with, so that the program gets it afterwards. */
static bool defer_signal(struct injection *injection, struct stop stop, int *signal)
{
    siginfo_t info;
    *signal = 0;
    if (stop.signal == SIGSTOP)
        return true;
    if (stop.signal != SIGSYS || !thread_signal_info(injection->thread, &info) || info.si_code > 0)
        return false;

    /* A signal that is passed on while blocked goes back into its queue. */
    thread_set_signal_mask(injection->thread, UINT64_MAX);
    *signal = SIGSYS;
    return true;
}

/* Runs the thread to its next stop, passing over the signals that are the program's. */
static bool run_to_stop(struct injection *injection, int ptrace_request, struct stop *stop)
{
    int signal = injection->signal_in_hand;
    injection->signal_in_hand = 0;
    do {
        thread_restart(injection->thread, ptrace_request, signal);
        if (!wait_for_stop(injection, stop))
            return false;
    } while (stop->kind == STOP_SIGNAL && defer_signal(injection, *stop, &signal));
    return true;
}

/* Runs the thread to the end of the call that it has been started on. */
static int64_t finish_call(struct injection *injection)
{
    struct thread *thread = injection->thread;
    for (struct stop stop;;) {
        if (!run_to_stop(injection, PTRACE_SYSCALL, &stop))
            return -ESRCH;
        if (stop.kind == STOP_SIGNAL)
            return stop.signal == SIGSYS ? -ENOSYS : -EFAULT;
        if (stop.kind == STOP_SYSCALL && !thread_enters_syscall(thread) &&
            registers_pc(thread_registers(thread)) == remote_call_pc(injection->code))
            return registers_result(thread_registers(thread));
    }
}

/* Lets the thread come to the entry of its own call, which shows how the kernel would go on with
 * that. There it makes one that does nothing, since a seccomp filter sees a skipped call too. */
static void reveal_restart(struct injection *injection)
{
    struct thread *thread = injection->thread;
    struct stop stop;
    thread_restart(thread, PTRACE_SYSCALL, 0);
    if (!wait_for_stop(injection, &stop))
        return;
    if (stop.kind == STOP_SIGNAL && stop.signal != SIGSTOP)
        injection->signal_in_hand = stop.signal;
    if (stop.kind != STOP_SYSCALL)
        return;
    if (registers_syscall(thread_registers(thread)) == SYS_restart_syscall) {
        registers_set_result(&injection->saved, -ERESTART_RESTARTBLOCK);
        write_code(injection);
    }
    struct registers idle = injection->saved;
    registers_set_pc(&idle, remote_call_pc(injection->code));
    abi_replace_call(&idle,
                     (struct abi_call){SYS_rt_sigprocmask, {SIG_SETMASK, 0, 0, sizeof(uint64_t)}});
    start(injection, idle);
    finish_call(injection);
}

static int64_t run_alone(struct injection *injection, const struct remote_call *call)
{
    if (!injection->thread->injecting && registers_may_hide_restart(&injection->saved))
        reveal_restart(injection);
    if (injection->state == INJECTION_LOST)
        return -ESRCH;
    start(injection, remote_call_registers(&injection->saved, injection->code, call));
    return finish_call(injection);
}

/* Returns the result of the last call that was made, and how many were. */
static int64_t run_batch(struct injection *injection, size_t *made)
{
    struct thread *thread = injection->thread;
    size_t count = injection->queued_count, size = count * sizeof *injection->queued;
    target_addr steps = free_stack(injection) - INJECT_MAX_BYTES - size;
    injection->queued[count - 1].expected = INT64_MIN;
    injection->queued_count = *made = 0;
    if (!space_write(thread->process->space, steps, injection->queued, size))
        return -EFAULT;
    start(injection, remote_batch_registers(&injection->saved, injection->code, steps));
    struct stop stop;
    do {
        if (!run_to_stop(injection, PTRACE_CONT, &stop))
            return -ESRCH;
    } while (stop.kind != STOP_SIGNAL);
    if (stop.signal != SIGTRAP)
        return -EFAULT;
    *made = remote_batch_length(thread_registers(thread), steps);
    return registers_result(thread_registers(thread));
}

int64_t inject_flush(struct injection *injection)
{
    while (injection->queued_count && injection->state == INJECTION_READY) {
        size_t count = injection->queued_count, made;
        int64_t last_expected = injection->queued[count - 1].expected;
        int64_t result = run_batch(injection, &made);
        if (made == count && result == last_expected)
            break;
        if (!injection->queue_failure)
            injection->queue_failure = result < 0 ? result : -EINVAL;

        /* The calls after one that failed may be those that clean up. */
        injection->queued[count - 1].expected = last_expected;
        injection->queued_count = made ? count - made : 0;
        memmove(injection->queued, injection->queued + made,
                injection->queued_count * sizeof *injection->queued);
    }
    return injection->state == INJECTION_LOST ? -ESRCH : injection->queue_failure;
}

int64_t inject_call(struct injection *injection, struct remote_call call)
{
    inject_flush(injection);
    if (!is_ready(injection) || !filters_allow(injection, call))
        return injection->state == INJECTION_LOST ? -ESRCH
               : injection->is_unwritable         ? -EROFS
                                                  : -EPERM;
    if (!injection->may_trap)
        return run_alone(injection, &call);
    size_t made;
    injection->queued[injection->queued_count++].call = call;
    return run_batch(injection, &made);
}

int64_t inject_expecting(struct injection *injection, int64_t expected, struct remote_call call)
{
    if (!is_ready(injection) || !injection->may_trap || !filters_allow(injection, call))
        return inject_call(injection, call);
    if (injection->queued_count == INJECT_MAX_QUEUED)
        inject_flush(injection);
    injection->queued[injection->queued_count++] = (struct remote_step){call, expected};
    return expected;
}

target_addr inject_constant(struct injection *injection, const void *bytes, size_t size)
{
    if (!is_ready(injection))
        return 0;
    target_addr address = injection->code + offsetof(struct vdso_tail, constant);
    space_write(injection->thread->process->space, address, bytes, MIN(size, INJECT_MAX_CONSTANT));
    return address;
}

target_addr inject_bytes(struct injection *injection, const void *bytes, size_t size)
{
    if (!is_ready(injection))
        return 0;
    target_addr address = free_stack(injection) - size;
    space_write(injection->thread->process->space, address, bytes, size);
    return address;
}

target_addr inject_string(struct injection *injection, const char *text)
{
    size_t size = strlen(text) + 1;
    return (size <= INJECT_MAX_CONSTANT ? inject_constant : inject_bytes)(injection, text, size);
}

bool inject_and_detach(struct injection *injection, struct remote_call call)
{
    if (!is_ready(injection) || !filters_allow(injection, call))
        return false;
    struct thread *thread = injection->thread;
    *thread_change_registers(thread) =
        remote_call_registers(&injection->saved, injection->code, &call);
    thread_restart(thread, PTRACE_DETACH, 0);
    injection->state = INJECTION_LOST;
    return true;
}

void inject_end(struct injection *injection)
{
    inject_flush(injection);
    seccomp_free(&injection->filters);
    injection->thread->injecting = false;
    AUTO_FREE struct lost_registers *lost = TAKE(injection->lost);
    if (injection->state != INJECTION_READY)
        return;
    struct thread *thread = injection->thread;
    thread_set_signal_mask(thread, injection->signal_mask);

    /* Only from the kind of stop that the thread had, not from a system call stop, does the kernel
     * restart an interrupted call or accept PTRACE_LISTEN. */
    if (!injection->at_exec) {
        struct stop stop;
        thread_interrupt(thread);
        thread_restart(thread, PTRACE_CONT, 0);
        if (!wait_for_stop(injection, &stop))
            return;
    }
    *thread_change_registers(thread) = injection->saved;
    thread_write_registers(thread);
    registers_put_back(thread->tid, lost);
    inject_restore_vdso(thread->process->space);
    if (injection->owes_sigstop)
        tgkill(thread->process->pid, thread->tid, SIGSTOP);
    injection->state = INJECTION_UNTRIED;
}
