#include "launcher/target/inject.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/kernel.h"
#include "launcher/target/procfs.h"
#include "launcher/target/seccomp.h"
#include "launcher/target/stop.h"

/* The end of the vDSO is executable in every process, and holds at most its section headers. */
static target_addr find_room_for_code(const struct space *space)
{
    array_each(mapping, &space->mappings)
        if (mapping->module && strcmp(mapping->module->path, "[vdso]") == 0)
            return mapping->end - REMOTE_CODE_MAX_SIZE;
    return 0;
}

bool inject_holds(const struct space *space, target_addr pc)
{
    return pc - find_room_for_code(space) < REMOTE_CODE_MAX_SIZE;
}

/* From the launcher's own vDSO, since a killed launcher may have left code in the target's. */
static void restore_vdso(const struct space *space, target_addr code)
{
    const uint8_t *own =
        (const uint8_t *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    const struct mapping *vdso = space_mapping_at(space, code);
    if (own && vdso)
        space_write(space, code, own + (code - vdso->start), REMOTE_CODE_MAX_SIZE);
}

static bool prepare(struct injection *injection)
{
    struct thread *thread = injection->thread;
    struct space *space = thread->process->space;
    injection->saved = *thread_registers(thread);
    injection->code = find_room_for_code(space);
    AUTO_FREE char *status = procfs_read(thread->tid, "status", NULL);
    if (!injection->code || !registers_are_native(&injection->saved) ||
        !seccomp_allows_injection(status))
        return false;

    /* A trap would reset an ignored SIGTRAP, and merge with a pending one. An exec leaves no
     * handler. */
    uint64_t in_use = procfs_field(status, "SigIgn", 16, UINT64_MAX) |
                      procfs_field(status, "SigPnd", 16, UINT64_MAX);
    injection->may_trap &= injection->at_exec && !(in_use & signal_bit(SIGTRAP));
    if (injection->at_exec)
        registers_set_result(&injection->saved, 0);
    injection->signal_mask = thread_signal_mask(thread);

    struct remote_frame frame;
    injection->frame = remote_frame_build(&injection->saved, injection->signal_mask, &frame);
    size_t size;
    const uint8_t *code = remote_code(&size);
    return space_write(space, injection->frame, &frame, sizeof frame) &&
           space_write(space, injection->code, code, size);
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
    thread->state = THREAD_STOPPED;
    thread->interrupted = false;
    *stop = stop_classify(status);
    if (stop->kind == STOP_GROUP || stop->kind == STOP_INTERRUPT)
        thread->group_stopped = stop->kind == STOP_GROUP;
    injection->owes_sigstop |= stop->kind == STOP_SIGNAL && stop->signal == SIGSTOP;
    return true;
}

/* Signals are blocked only once the thread has the code that would unblock them. */
static void start(struct injection *injection, struct registers registers)
{
    struct thread *thread = injection->thread;
    *thread_change_registers(thread) = registers;
    thread_write_registers(thread);
    thread_set_signal_mask(thread, UINT64_MAX);
    thread->injecting = true;
}

static int64_t run_alone(struct injection *injection, const struct remote_call *call)
{
    struct thread *thread = injection->thread;
    start(injection,
          remote_call_registers(&injection->saved, injection->code, injection->frame, call));
    for (struct stop stop;;) {
        thread_restart(thread, PTRACE_SYSCALL, 0);
        if (!wait_for_stop(injection, &stop))
            return -ESRCH;
        if (stop.kind == STOP_SIGNAL && stop.signal != SIGSTOP)
            return -EFAULT;
        if (stop.kind == STOP_SYSCALL && !thread_enters_syscall(thread) &&
            registers_pc(thread_registers(thread)) == remote_call_pc(injection->code))
            return registers_result(thread_registers(thread));
    }
}

/* Returns the result of the last call that was made, and how many were. */
static int64_t run_batch(struct injection *injection, size_t *made)
{
    struct thread *thread = injection->thread;
    size_t count = injection->queued_count, size = count * sizeof *injection->queued;
    target_addr steps = injection->frame - INJECT_MAX_BYTES - size;
    injection->queued[count - 1].expected = INT64_MIN;
    injection->queued_count = *made = 0;
    if (!space_write(thread->process->space, steps, injection->queued, size))
        return -EFAULT;
    start(injection,
          remote_batch_registers(&injection->saved, injection->code, injection->frame, steps));
    struct stop stop;
    do {
        thread_restart(thread, PTRACE_CONT, 0);
        if (!wait_for_stop(injection, &stop))
            return -ESRCH;
    } while (stop.kind != STOP_SIGNAL || stop.signal == SIGSTOP);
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
    if (!is_ready(injection))
        return injection->state == INJECTION_LOST ? -ESRCH : -EPERM;
    if (!injection->may_trap)
        return run_alone(injection, &call);
    size_t made;
    injection->queued[injection->queued_count++].call = call;
    return run_batch(injection, &made);
}

int64_t inject_expecting(struct injection *injection, int64_t expected, struct remote_call call)
{
    if (!is_ready(injection) || !injection->may_trap)
        return inject_call(injection, call);
    if (injection->queued_count == INJECT_MAX_QUEUED)
        inject_flush(injection);
    injection->queued[injection->queued_count++] = (struct remote_step){call, expected};
    return expected;
}

target_addr inject_bytes(struct injection *injection, const void *bytes, size_t size)
{
    if (!is_ready(injection))
        return 0;
    space_write(injection->thread->process->space, injection->frame - size, bytes, size);
    return injection->frame - size;
}

target_addr inject_string(struct injection *injection, const char *text)
{
    return inject_bytes(injection, text, strlen(text) + 1);
}

bool inject_and_detach(struct injection *injection, struct remote_call call)
{
    if (!is_ready(injection))
        return false;
    struct thread *thread = injection->thread;
    *thread_change_registers(thread) =
        remote_call_registers(&injection->saved, injection->code, injection->frame, &call);
    thread_restart(thread, PTRACE_DETACH, 0);
    injection->state = INJECTION_LOST;
    return true;
}

void inject_end(struct injection *injection)
{
    inject_flush(injection);
    injection->thread->injecting = false;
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
    restore_vdso(thread->process->space, injection->code);
    if (injection->owes_sigstop)
        tgkill(thread->process->pid, thread->tid, SIGSTOP);
    injection->state = INJECTION_UNTRIED;
}
