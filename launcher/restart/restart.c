#include "launcher/restart/restart.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/memory.h"
#include "launcher/restart/owed_error.h"
#include "launcher/restart/remainder.h"
#include "launcher/restart/wait_start.h"
#include "launcher/target/continuation.h"

/* How often a call that needs waking is interrupted. */
#define WAKE_EVERY_NS (2 * NS_PER_MS)

/* A wait that would end later than this after a detach is given the rest of its timeout. That is
 * not done for less, since it leaves code in the process. */
#define TOLERATED_DELAY_NS (100 * NS_PER_MS)

/* The kernel wakes one thread for a signal to the process, but another can take the signal first.
 * The one that was woken then has no stop at which to repair its call, unless it stops at every
 * system call. So it does for this many, after an ignored signal has shown that more may come. */
#define CALLS_WATCHED_AFTER_SIGNAL 32

/* A wait is repeated with its whole timeout and interrupted at the deadline. That needs no write to
 * the target's memory, and serves sockets, whose timeout is no argument.
 *
 * A transfer goes on with one call after another, each with other arguments than the program gave.
 * At the end the launcher gives the program its registers back, with the sum of the results. Where
 * the launcher may be gone by then, the calls are made from code that does the same. */
enum phase {
    IDLE,
    ARMED,     /* The thread makes the call that goes on before it does anything else. */
    IN_CALL,   /* Between that call's entry stop and its exit stop. */
    SUSPENDED, /* The program has its registers back for a signal, which may turn out ignored. */
    SETTLED,   /* The call is over. More stops on its way out must not begin it again. */
};

struct restart {
    struct thread *thread;
    enum phase phase;
    struct cut_call call;
    struct registers program;   /* As the program is to get them back, but for the result. */
    uint64_t done;              /* The result so far. */
    int64_t result_at_handler;  /* What a handler would end it with while nothing is done. */
    struct remainder remainder; /* What the thread is doing now. */
    size_t remainder_size;      /* Of its buffer, or 0. */
    target_addr continuation;   /* The code, if the thread counts as one of its users. */
    uint64_t deadline, min_wait_end;
    uint64_t entered_at; /* When the present call was seen to begin, or 0. */
    uint64_t blocked_at; /* What an earlier stop knew of that, for the stop that follows. */
    struct wait_start before_attach; /* Until the first stop in a call. */
    bool undid_eintr;                /* The result in the registers is not the call's own. */
    bool signalled;                  /* The next stop follows a signal. */
    unsigned calls_watched;
    struct owed_error owed;
};

struct restart *restart_create(struct thread *thread)
{
    struct restart *restart = NEW(struct restart);
    restart->thread = thread;
    return restart;
}

static void set_phase(struct restart *restart, enum phase phase)
{
    restart->phase = phase;
    restart->thread->finishes_cut_call = phase != IDLE && phase != SETTLED;
}

void restart_at_seize(struct restart *restart)
{
    restart->before_attach = wait_start_before_attach(restart->thread);
}

static uint64_t find_wait_start(struct restart *restart)
{
    uint64_t start = wait_start_at_stop(restart->thread, restart->before_attach);
    restart->before_attach.ns = 0;
    return start;
}

/* With ERESTARTNOHAND the kernel repeats the call, or fails it with EINTR after all if a handler
 * runs. Only close has done its work when it fails this way. */
static void undo_eintr(struct restart *restart)
{
    struct thread *thread = restart->thread;
    const struct registers *registers = thread_registers(thread);
    long number = registers_syscall(registers);
    if (registers_result(registers) != -EINTR || number < 0 || number == SYS_close ||
        !registers_are_native(registers))
        return;
    registers_set_result(thread_change_registers(thread), -ERESTARTNOHAND);
    thread_write_registers(thread);
    restart->undid_eintr = true;
}

/* Job control makes such calls fail in an untraced program too. */
static bool is_job_control(const struct thread *thread, int signal)
{
    return thread->group_stopped || signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN ||
           signal == SIGTTOU;
}

void restart_undo_eintr(struct restart *restart, struct stop stop)
{
    struct thread *thread = restart->thread;
    /* After a system call stop the kernel looks at the result only if an interrupt or a signal is
     * pending. A signal has a stop of its own. */
    bool woken = stop.kind == STOP_INTERRUPT || stop.kind == STOP_SIGNAL ||
                 (stop.kind == STOP_SYSCALL && thread->interrupted);
    thread->registers_read = false;
    if (woken && !is_job_control(thread, stop.signal))
        undo_eintr(restart);
}

static void set_program_registers(struct restart *restart, int64_t result_if_none_moved)
{
    registers_set_ring(&restart->program, registers_ring(thread_registers(restart->thread)));
    registers_set_result(&restart->program,
                         restart->done ? (int64_t)restart->done : result_if_none_moved);
    *thread_change_registers(restart->thread) = restart->program;
}

static void give_back(struct restart *restart, int64_t result_if_none_moved, enum phase phase)
{
    set_program_registers(restart, result_if_none_moved);
    set_phase(restart, phase);
    if (restart->continuation) {
        thread_write_registers(restart->thread);
        continuation_release(restart->thread->process);
        restart->continuation = 0;
    }
}

static void set_call(struct restart *restart, const struct remote_call *call)
{
    struct registers *registers = thread_change_registers(restart->thread);
    for (unsigned i = 0; i < COUNT_OF(call->arguments); i++)
        registers_set_syscall_argument(registers, i, call->arguments[i]);
    registers_repeat_syscall(registers, call->number);
}

/* Room below the program's own data for what a changed argument points to. */
static target_addr free_stack(const struct restart *restart)
{
    return registers_sp(&restart->program) - RED_ZONE -
           MAX(sizeof(struct lone_message), sizeof(struct timeout_copy));
}

/* The thread gets the program's registers first, since the ones that it has may lead to the frame
 * that is about to be overwritten. */
static bool set_continuation(struct restart *restart)
{
    struct thread *thread = restart->thread;
    if (!continuation_can_return(&restart->program, space_reader, thread->process->space))
        return false;
    if (restart->continuation)
        thread_write_registers(thread);
    else
        restart->continuation = continuation_acquire(thread->process);
    target_addr address = (free_stack(restart) - sizeof(struct continuation_frame)) &
                          -(target_addr)CONTINUATION_FRAME_ALIGNMENT;
    struct continuation_frame frame =
        continuation_frame_build(&restart->program, restart->done, &restart->remainder, address);
    if (!restart->continuation ||
        !space_write(thread->process->space, address, &frame, sizeof frame))
        return false;
    set_call(restart, &restart->remainder.call);
    continuation_enter(thread_change_registers(thread), restart->continuation, address);
    return true;
}

/* `unattended` says that the launcher may not be there when the call ends. */
static bool set_remainder(struct restart *restart, bool unattended)
{
    struct space *space = restart->thread->process->space;
    struct next_call next;
    if (!remainder_find(&restart->call, space, restart->done, &next) ||
        !remainder_describe(&restart->call, space, free_stack(restart), &next))
        return false;
    restart->remainder = next.remainder;
    restart->remainder_size = next.size;
    set_program_registers(restart, 0);
    if (unattended && restart->done)
        return !restart->call.needs_waking &&
               !remainder_counts_in_message(&restart->call, &next.remainder) &&
               set_continuation(restart);
    set_call(restart, &next.remainder.call);
    return true;
}

static void go_on(struct restart *restart, bool unattended)
{
    if (set_remainder(restart, unattended))
        set_phase(restart, ARMED);
    else
        give_back(restart, 0, SETTLED);
    thread_write_registers(restart->thread);
}

/* Here the kernel can repeat a call that has done nothing. It still fails with EINTR then if a
 * handler runs first, even one that the launcher does not live to see. */
static void go_on_from_rest(struct restart *restart)
{
    if (restart->done) {
        go_on(restart, restart->thread->process->attached);
        return;
    }
    restart->remainder = (struct remainder){0};
    restart->remainder_size = 0;
    give_back(restart, restart->call.restart_result, ARMED);
}

static void start_timeout(struct restart *restart, uint64_t start)
{
    uint64_t timeout = restart->call.timeout_ns;
    restart->deadline = timeout < NO_TIMEOUT - start ? start + timeout : NO_TIMEOUT;
}

/* A peek, or a wait for completions, can have a result although it has done nothing. */
static void note_result(struct restart *restart, int64_t result)
{
    if (result < 0)
        return;
    restart->result_at_handler = result;
    if (cut_call_ends_at_min_wait(restart->thread, &restart->call))
        restart->deadline = MIN(restart->deadline, restart->min_wait_end);
}

static void begin(struct restart *restart, uint64_t entered_at)
{
    struct thread *thread = restart->thread;
    undo_eintr(restart);
    int64_t result = registers_result(thread_registers(thread));
    bool failed = restart->undid_eintr && result == -ERESTARTNOHAND;

    /* An examination may run injected calls, which would look like the end of the wait. */
    if (!entered_at && cut_call_is_possible(thread_registers(thread)))
        entered_at = find_wait_start(restart);
    if (!cut_call_examine(thread, failed, &restart->call) || thread->state != THREAD_STOPPED)
        return;
    restart->program = *thread_registers(thread);
    restart->result_at_handler = restart->call.restart_result;
    restart->done = result > 0 && restart->call.rule && !restart->call.peeks ? (uint64_t)result : 0;

    /* Where the start is not known, the latest possible one keeps the timeout from coming early. */
    bool renewed = restart->done && restart->call.timeout_renews;
    uint64_t start = entered_at && !renewed ? entered_at : clock_now_ns();
    start_timeout(restart, start);
    restart->min_wait_end = start + restart->call.min_wait_ns;
    note_result(restart, result);
    go_on_from_rest(restart);
}

static void add_progress(struct restart *restart, uint32_t moved)
{
    struct space *space = restart->thread->process->space;
    if (remainder_counts_in_message(&restart->call, &restart->remainder))
        space_read(space, free_stack(restart) + offsetof(struct lone_message, header.msg_len),
                   &moved, sizeof moved);
    uint32_t count = restart->remainder.counted + moved;
    if (restart->remainder.counter)
        space_write(space, restart->remainder.counter, &count, sizeof count);
    else
        restart->done += moved;
    if (restart->call.timeout_renews)
        start_timeout(restart, clock_now_ns());
}

/* For a call that may be short by design, and would be so every time. It is made again only if a
 * stop follows, which shows that something has woken it. */
static void give_back_unless_woken(struct restart *restart, int64_t result, bool interrupted)
{
    give_back(restart, result, SUSPENDED);
    if (interrupted)
        thread_interrupt(restart->thread);
}

static void finish_call(struct restart *restart, bool interrupted)
{
    struct thread *thread = restart->thread;
    struct cut_call *call = &restart->call;
    int64_t result = registers_result(thread_registers(thread));
    bool failed = result == -EINTR || result == -ERESTARTSYS || result == -ERESTARTNOHAND;
    bool moved = result > 0 && call->wanted > 0;
    if (moved)
        add_progress(restart, (uint32_t)result);
    note_result(restart, result);

    /* Only a buffer that is full can have left bytes behind. */
    bool filled = moved && (size_t)result == restart->remainder_size;
    if (filled && restart->done == call->wanted && call->wanted < call->room)
        cut_call_pass_mark(thread, call);

    /* Only a call that began after the deadline has seen all that arrived before it. The kernel
     * says EALREADY where a repeated connect times out. */
    bool late = restart->entered_at >= restart->deadline;
    bool lacking = result == 0 && cut_call_lacks_completions(thread, call);
    if ((failed && late) || (result == -EALREADY && call->timeout_result == -EINPROGRESS)) {
        cut_call_time_out(thread, call);
        give_back(restart, call->timeout_result, SETTLED);
    } else if (lacking && !late && call->times_itself) {
        give_back_unless_woken(restart, result, interrupted);
    } else if (call->past_mark ? filled : !late && (failed || moved || lacking)) {
        go_on(restart, thread->process->attached);
    } else {
        if (restart->done && call->on_socket)
            restart->owed = owed_error_after(thread, call, result);
        give_back(restart, result, SETTLED);
    }
}

/* A peek is short by design at the end of a stream or at urgent data. */
static void finish_peek(struct restart *restart, bool interrupted)
{
    int64_t result = registers_result(thread_registers(restart->thread));
    note_result(restart, result);
    if ((uint64_t)result < restart->call.wanted && restart->entered_at < restart->deadline)
        give_back_unless_woken(restart, result, interrupted);
    else
        give_back(restart, result, SETTLED);
}

/* Whether the thread has not moved since it got its registers back. */
static bool is_where_left(struct restart *restart)
{
    struct registers *left = &restart->program;
    registers_set_ring(left, registers_ring(thread_registers(restart->thread)));
    return memcmp(thread_registers(restart->thread), left, sizeof *left) == 0;
}

void restart_after_stop(struct restart *restart)
{
    if (restart->phase == ARMED) {
        if (!restart->done)
            go_on_from_rest(restart);
    } else if (restart->phase == IDLE || !is_where_left(restart)) {
        set_phase(restart, IDLE);
        begin(restart, restart->blocked_at);
    } else if (restart->phase == SUSPENDED) {
        go_on_from_rest(restart);
    }
    if (restart->signalled && restart->phase == ARMED && restart->thread->process->thread_count > 1)
        restart->calls_watched = CALLS_WATCHED_AFTER_SIGNAL;
    restart->blocked_at = 0;
    restart->undid_eintr = restart->signalled = false;
}

/* A call that may have been cut short is examined at the stop after this one, where injected calls
 * can run. One that has been repeated, or has no rule, may fail with EINTR every time, so it is
 * left to the program unless something is known to have woken it. */
static void examine_later(struct restart *restart, bool interrupted)
{
    const struct registers *registers = thread_registers(restart->thread);
    bool repeated = restart->phase == IN_CALL;
    set_phase(restart, IDLE);
    bool failed = restart->undid_eintr || registers_result(registers) == -EINTR;
    bool has_rule = cut_call_is_possible(registers);
    if (interrupted ? failed || has_rule : failed && has_rule && !repeated) {
        restart->blocked_at = restart->entered_at;
        thread_interrupt(restart->thread);
    }
}

static void at_entry(struct restart *restart, bool interrupted)
{
    struct thread *thread = restart->thread;
    restart->undid_eintr = false;

    /* An interrupt that this stop has used up would still wake the call at once, and leave EINTR in
     * the registers should the launcher be killed. So the call is put off until after it. */
    if (interrupted && restart->phase == ARMED && !restart->done) {
        struct registers *registers = thread_change_registers(thread);
        registers_repeat_syscall(registers, registers_syscall(registers));
        registers_skip_syscall(registers);
        return;
    }
    set_phase(restart, restart->phase == ARMED ? IN_CALL : IDLE);
    restart->entered_at = clock_now_ns();
    if (restart->phase == IN_CALL)
        return;
    restart->calls_watched -= restart->calls_watched > 0;
    if (restart->owed.calls_left)
        owed_error_at_entry(&restart->owed, thread);

    /* The exit stop must know that the call was woken. */
    if (interrupted)
        thread_interrupt(thread);
}

void restart_at_syscall(struct restart *restart, bool entering, bool interrupted)
{
    if (entering) {
        at_entry(restart, interrupted);
        return;
    }
    if (restart->phase == IN_CALL && restart->call.peeks &&
        registers_result(thread_registers(restart->thread)) > 0)
        finish_peek(restart, interrupted);
    else if (restart->phase == IN_CALL && restart->call.rule)
        finish_call(restart, interrupted);
    else if (restart->phase != ARMED)
        examine_later(restart, interrupted);
    restart->entered_at = 0;
}

bool restart_absorbs_signal(struct restart *restart, int signal)
{
    if (signal != SIGPIPE || !restart->owed.early_sigpipe)
        return false;
    restart->owed.early_sigpipe = false;
    return true;
}

void restart_before_signal(struct restart *restart)
{
    restart->signalled = true;
    if (restart->phase == ARMED)
        give_back(restart, restart->result_at_handler, SUSPENDED);
    else if (!restart->thread->group_stopped &&
             registers_syscall(thread_registers(restart->thread)) >= 0)
        restart->blocked_at = find_wait_start(restart);
}

/* Nothing will interrupt the wait at its deadline, so it needs an argument that says when. */
static void shorten_wait(struct restart *restart)
{
    struct thread *thread = restart->thread;
    uint64_t now = clock_now_ns(), left = restart->deadline - MIN(now, restart->deadline);
    struct remote_call call = restart->done ? restart->remainder.call : restart->call.original;
    if (restart->deadline == NO_TIMEOUT || restart->call.timeout_ns - left < TOLERATED_DELAY_NS ||
        !cut_call_set_timeout(&restart->call, thread->process->space, free_stack(restart), left,
                              &call))
        return;
    restart->remainder.call = call;
    struct registers before = *thread_registers(thread);
    set_program_registers(restart, restart->call.restart_result);

    /* Where an earlier detach has done this, the program's arguments are saved already. */
    if (!restart->done && continuation_is_at_call(thread->process->space, registers_pc(&before)))
        set_call(restart, &call);
    else if (!set_continuation(restart))
        *thread_change_registers(thread) = before;

    /* The kernel is left to repeat the call, so that a handled signal still ends it. */
    struct registers *registers = thread_change_registers(thread);
    if (!restart->done && registers_pc(registers) != registers_pc(&before)) {
        registers_set_pc(registers, registers_pc(registers) + SYSCALL_SIZE);
        registers_set_result(registers, restart->call.restart_result);
    }
}

void restart_before_detach(struct restart *restart)
{
    if (restart->phase == ARMED && restart->done && !restart->continuation)
        go_on(restart, true);
    if (restart->phase == ARMED)
        shorten_wait(restart);

    /* The thread goes on using the code, so that stays. */
    restart->continuation = 0;
}

void restart_abandon(struct restart *restart)
{
    struct thread *thread = restart->thread;
    if (!restart->thread->finishes_cut_call || !restart->done || restart->continuation)
        return;
    thread->registers_read = false;
    int64_t result = registers_result(thread_registers(thread));
    if (restart->phase == IN_CALL && result > 0)
        add_progress(restart, (uint32_t)result);
    give_back(restart, 0, SETTLED);
    registers_skip_syscall(thread_change_registers(thread));
    thread_write_registers(thread);
}

void restart_at_handler(struct restart *restart)
{
    *restart = (struct restart){.thread = restart->thread, .owed = restart->owed};
    set_phase(restart, IDLE);
}

/* A call that returns a count must stay SETTLED only until the next one begins, which may have the
 * very same registers. */
bool restart_needs_syscall_stops(const struct restart *restart)
{
    return (restart->thread->finishes_cut_call || restart->owed.calls_left ||
            restart->calls_watched ||
            (restart->phase == SETTLED && restart->call.rule->data != DATA_NONE));
}

uint64_t restart_deadline(const struct restart *restart)
{
    if (restart->phase != IN_CALL)
        return NO_TIMEOUT;
    if (restart->call.past_mark)
        return restart->call.needs_waking ? restart->entered_at : NO_TIMEOUT;
    bool wakes = restart->call.needs_waking && restart->call.on_socket && restart->done;
    return MIN(restart->deadline, wakes ? restart->entered_at + WAKE_EVERY_NS : NO_TIMEOUT);
}

void restart_at_end(struct restart *restart)
{
    if (restart->continuation)
        continuation_release(restart->thread->process);
    *restart = (struct restart){.thread = restart->thread};
    set_phase(restart, IDLE);
}

void restart_free(struct restart *restart)
{
    free(restart);
}
