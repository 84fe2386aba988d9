#include "launcher/hiding/restart.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/memory.h"
#include "launcher/hiding/cut_call.h"
#include "launcher/sampling/sampler.h"
#include "launcher/target/space.h"

/* A wait is repeated with its whole timeout and interrupted at the deadline. That needs no write to
 * the target's memory, and serves sockets, whose timeout is no argument. */
enum phase {
    IDLE,
    ARMED,     /* The thread's next instruction makes the call that goes on. */
    IN_CALL,   /* Between that call's entry stop and its exit stop. */
    SUSPENDED, /* The program has its registers back for a signal, which may turn out ignored. */
    SETTLED,   /* The call is over. More stops on its way out must not begin it again. */
};

struct restart {
    enum phase phase;
    struct cut_call call;
    struct registers program; /* As the program is to get them back, but for the result. */
    uint64_t done;            /* Bytes moved so far. */
    uint64_t deadline;
    uint64_t entered_at; /* When the present call was seen to begin, or 0. */
    uint64_t blocked_at; /* The sampler's answer at a signal's stop, for the stop that follows. */
};

static struct restart *state_of(struct thread *thread)
{
    if (!thread->restart)
        thread->restart = NEW(struct restart);
    return thread->restart;
}

/* With ERESTARTNOHAND the kernel repeats the call, or fails it with EINTR after all if a handler
 * runs. Only close has done its work when it fails this way. */
static void undo_eintr(struct thread *thread)
{
    const struct registers *registers = thread_registers(thread);
    long number = registers_syscall(registers);
    if (registers_result(registers) != -EINTR || number < 0 || number == SYS_close ||
        !registers_are_native(registers))
        return;
    registers_set_result(thread_change_registers(thread), -ERESTARTNOHAND);
    thread_write_registers(thread);
}

/* Job control makes such calls fail in an untraced program too. */
static bool is_job_control(const struct thread *thread, int signal)
{
    return thread->group_stopped || signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN ||
           signal == SIGTTOU;
}

void restart_undo_eintr(struct thread *thread, struct stop stop)
{
    /* After a system call stop the kernel looks at the result only if an interrupt or a signal is
     * pending. A signal has a stop of its own. */
    bool woken = stop.kind == STOP_INTERRUPT || stop.kind == STOP_SIGNAL ||
                 (stop.kind == STOP_SYSCALL && thread->interrupted);
    thread->registers_read = false;
    if (woken && !is_job_control(thread, stop.signal))
        undo_eintr(thread);
}

static void give_back(struct thread *thread, int64_t result, enum phase phase)
{
    struct restart *restart = thread->restart;
    registers_set_ring(&restart->program, registers_ring(thread_registers(thread)));
    registers_set_result(&restart->program, result);
    *thread_change_registers(thread) = restart->program;
    restart->phase = phase;
}

static void settle(struct thread *thread, int64_t result_if_none_moved)
{
    uint64_t done = thread->restart->done;
    give_back(thread, done ? (int64_t)done : result_if_none_moved, SETTLED);
}

static void go_on(struct thread *thread)
{
    struct restart *restart = thread->restart;
    struct remote_call rest;
    if (!cut_call_rest(&restart->call, thread->process->space, restart->done, &rest)) {
        settle(thread, 0);
        return;
    }
    struct registers *registers = thread_change_registers(thread);
    for (unsigned i = 0; i < COUNT_OF(rest.arguments); i++)
        registers_set_syscall_argument(registers, i, rest.arguments[i]);
    registers_repeat_syscall(registers, rest.number);
    restart->phase = ARMED;
}

static void start_timeout(struct restart *restart, uint64_t start)
{
    uint64_t timeout = restart->call.timeout_ns;
    restart->deadline = timeout < NO_TIMEOUT - start ? start + timeout : NO_TIMEOUT;
}

static void begin(struct thread *thread, uint64_t entered_at)
{
    struct cut_call call;
    if (!cut_call_examine(thread, &call))
        return;
    struct restart *restart = state_of(thread);
    int64_t result = registers_result(thread_registers(thread));
    *restart = (struct restart){
        .call = call, .program = *thread_registers(thread), .done = result > 0 ? result : 0};
    /* Where the start is not known, the latest possible one keeps the timeout from coming early. */
    uint64_t start = entered_at ? entered_at : sampler_blocked_since(thread);
    start_timeout(restart,
                  start && !(restart->done && call.timeout_renews) ? start : clock_now_ns());
    go_on(thread);
}

static void finish_piece(struct thread *thread)
{
    struct restart *restart = thread->restart;
    int64_t result = registers_result(thread_registers(thread));
    bool interrupted = result == -EINTR || result == -ERESTARTSYS || result == -ERESTARTNOHAND;
    /* Only a call that began after the deadline has seen all that arrived before it. The kernel
     * says EALREADY where a repeated connect times out. */
    bool timed_out = (interrupted && restart->entered_at >= restart->deadline) ||
                     (result == -EALREADY && restart->call.timeout_result == -EINPROGRESS);
    if (timed_out) {
        settle(thread, restart->call.timeout_result);
    } else if (interrupted) {
        go_on(thread);
    } else if (result > 0 && restart->call.size > 0) {
        restart->done += (uint64_t)result;
        if (restart->call.timeout_renews)
            start_timeout(restart, clock_now_ns());
        go_on(thread);
    } else {
        settle(thread, result);
    }
}

/* Whether the thread has not moved since it got its registers back. */
static bool is_where_left(struct thread *thread)
{
    return memcmp(thread_registers(thread), &thread->restart->program, sizeof(struct registers)) ==
           0;
}

void restart_after_stop(struct thread *thread)
{
    struct restart *restart = state_of(thread);
    enum phase phase = restart->phase;
    uint64_t blocked_at = restart->blocked_at;
    restart->blocked_at = 0;
    if (phase == ARMED || phase == IN_CALL)
        return;
    if (phase != IDLE && is_where_left(thread)) {
        if (phase == SUSPENDED)
            go_on(thread);
        return;
    }
    restart->phase = IDLE;
    begin(thread, blocked_at);
}

void restart_at_syscall(struct thread *thread, bool entering)
{
    struct restart *restart = state_of(thread);
    if (entering) {
        restart->phase = restart->phase == ARMED ? IN_CALL : IDLE;
        restart->entered_at = clock_now_ns();
        return;
    }
    if (restart->phase == IN_CALL)
        finish_piece(thread);
    else
        begin(thread, restart->entered_at);
    restart->entered_at = 0;
}

void restart_before_signal(struct thread *thread)
{
    struct restart *restart = state_of(thread);
    /* Only a detach comes at an entry stop. There the registers that go back would run the whole
     * call again. */
    if (restart->phase == IN_CALL && restart->done) {
        settle(thread, 0);
        registers_skip_syscall(thread_change_registers(thread));
    } else if (restart->phase == ARMED) {
        give_back(thread, restart->done ? (int64_t)restart->done : -ERESTARTNOHAND, SUSPENDED);
    } else if (!thread->group_stopped && registers_syscall(thread_registers(thread)) >= 0) {
        restart->blocked_at = sampler_blocked_since(thread);
    }
}

void restart_at_handler(struct thread *thread)
{
    *state_of(thread) = (struct restart){.phase = IDLE};
}

bool restart_is_following(const struct thread *thread)
{
    return thread->restart && thread->restart->phase != IDLE && thread->restart->phase != SETTLED;
}

bool restart_is_midway(const struct thread *thread)
{
    return restart_is_following(thread) && thread->restart->done;
}

uint64_t restart_deadline(const struct thread *thread)
{
    const struct restart *restart = thread->restart;
    return restart && restart->phase == IN_CALL ? restart->deadline : NO_TIMEOUT;
}

void restart_free(struct thread *thread)
{
    free(thread->restart);
    thread->restart = NULL;
}
