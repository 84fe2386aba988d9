#include "launcher/probes/signal_delivery.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "arch/saved_context.h"
#include "arch/signal_frame.h"
#include "launcher/probes/in_progress.h"
#include "launcher/stacks/backtrace.h"

/* After so many system calls in what seems a handler, the thread's stack is unwound to make sure.
 */
#define FIRST_DOUBT_CALLS 64

bool delivery_is_fault(const siginfo_t *info)
{
    int signal = info->si_signo;
    return info->si_code > 0 && (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE ||
                                 signal == SIGILL || signal == SIGTRAP);
}

void delivery_begin(struct probed_thread *thread, siginfo_t *info)
{
    target_addr stopped_at = registers_pc(thread_registers(thread->target));
    struct stub_departure departure = {.counted_twice = NO_INDEX};
    in_progress_infer_returns(thread);
    probed_thread_leave_stub(thread, false, &departure);

    /* Go turns a fault into a panic, and does not come back to count the call again. */
    if (delivery_is_fault(info) && departure.counted_twice != NO_INDEX) {
        departure.counted_twice = NO_INDEX;
        departure.displaced = true;
    }

    /* Nothing would send the handler back into the stub if the launcher were killed meanwhile. A
     * process that must survive that is shown the stub's address, unless it has to know its own. */
    if (thread->target->process->attached && departure.displaced && !delivery_is_fault(info))
        registers_set_pc(thread_change_registers(thread->target), departure.resume);

    const struct registers *registers = thread_registers(thread->target);
    target_addr pc = registers_pc(registers);
    if (delivery_is_fault(info) && pc != stopped_at && (target_addr)info->si_addr == stopped_at) {
        info->si_addr = (void *)pc; // NOLINT(performance-no-int-to-ptr)
        thread_set_signal_info(thread->target, info);
    }
    thread->delivering = true;
    thread->delivery =
        (struct delivery){.pc = pc,
                          .sp = registers_sp(registers),
                          .resume = departure.resume,
                          .displaced = departure.displaced,
                          .counted_twice = departure.counted_twice,
                          .is_synchronous = delivery_is_fault(info) || info->si_signo == SIGSYS,
                          .jump = thread_counters_note(thread->counters)};
    thread_interrupt(thread->target);
}

static target_addr read_word(struct probed_space *space, target_addr address)
{
    target_addr word = 0;
    space_read(space->target, address, &word, sizeof word);
    return word;
}

/* `returns_to` is 0 for a handler that will not return. */
static void pop_handler(struct probed_thread *thread, struct delivery *handler,
                        target_addr returns_to)
{
    if (handler->pc == handler->resume && returns_to != handler->pc)
        contexts_note_escape(thread->space->target);
    drain_thread(thread->events);
    if (thread->events->shadow)
        shadow_leave_handler(thread->events->shadow, handler->frame);
    struct delivery *end = thread->handlers.items + --thread->handlers.count;
    memmove(handler, handler + 1, (size_t)(end - handler) * sizeof *handler);
}

/* A handler that has returned is in progress until its rt_sigreturn, with the stack pointer a
 * little above its frame. */
static bool is_above_handler(const struct delivery *handler, target_addr sp)
{
    return signal_frame_below(sp) > handler->frame;
}

/* A handler that is not on the stack was left by a longjmp, or has switched stacks and may yet
 * return. One that must be sent back into a stub, or be given back a jump's note, is followed for
 * as long as its frame lasts. */
static void drop_abandoned(struct probed_thread *thread, target_addr sp, target_addr new_frame)
{
    bool seen_alternate = false;
    for (size_t i = thread->handlers.count; i--;) {
        struct delivery *handler = &thread->handlers.items[i];
        bool on_stack = seen_alternate || (!is_above_handler(handler, sp) && sp >= handler->lowest);
        seen_alternate |= on_stack && handler->lowest;
        bool may_return = (handler->displaced || handler->jump.stack) &&
                          handler->frame != new_frame &&
                          read_word(thread->space, handler->frame + SIGNAL_FRAME_PC) == handler->pc;
        if (!on_stack && !may_return)
            pop_handler(thread, handler, 0);
    }
}

/* False unless its whole stack can be unwound. */
static bool is_in_no_handler(struct probed_thread *thread)
{
    CLEANUP(backtrace_free) struct backtrace backtrace = {0};
    backtrace_copy(&backtrace, thread->space->code, thread->target->tid,
                   thread_registers(thread->target), 0);
    bool is_outside = backtrace_unwind(&backtrace);
    array_each(frame, &backtrace.frames)
        is_outside &= !frame->signal_frame;
    return is_outside;
}

/* Lets a handler that has switched stacks return into its stub with no help. */
static void redirect_in_advance(struct space *space, const struct delivery *handler)
{
    struct registers saved;
    if (!handler->displaced ||
        !saved_context_read(saved_context_in_frame(handler->frame), space_reader, space, &saved) ||
        registers_pc(&saved) != handler->pc || registers_sp(&saved) != handler->sp)
        return;
    space_write(space, handler->frame + SIGNAL_FRAME_PC, &handler->resume, sizeof handler->resume);
    contexts_note_escape(space);
}

/* After a longjmp out of a handler, the program may go on deeper in the stack than the handler was,
 * or never overwrite its frame. It would then stop at every system call for good. */
static void doubt_handlers(struct probed_thread *thread)
{
    if (!thread->handlers.count || ++thread->calls_followed < FIRST_DOUBT_CALLS ||
        !powerof2(thread->calls_followed) || !is_in_no_handler(thread))
        return;
    array_each(handler, &thread->handlers)
        redirect_in_advance(thread->space->target, handler);
    thread->handlers.count = 0;
}

/* The bottom of the alternate stack that holds the frame, or 0. */
static target_addr alternate_stack_of(struct probed_space *space, target_addr frame)
{
    stack_t alternate = {0};
    space_read(space->target, frame + SIGNAL_FRAME_ALTERNATE_STACK, &alternate, sizeof alternate);
    return frame - (target_addr)alternate.ss_sp < alternate.ss_size ? (target_addr)alternate.ss_sp
                                                                    : 0;
}

void delivery_follow_handler(struct probed_thread *thread, struct delivery handler)
{
    handler.lowest = alternate_stack_of(thread->space, handler.frame);
    if (!thread->handlers.count)
        thread->calls_followed = 0;
    array_push(&thread->handlers, handler);
    if (!thread->events->shadow)
        return;
    shadow_enter_handler(thread->events->shadow, handler.frame, handler.lowest);
    if (handler.counted_twice != NO_INDEX && thread->counters)
        array_push(&thread->space->counters->discounts, handler.counted_twice);
    else if (handler.counted_twice != NO_INDEX)
        shadow_discount(thread->events->shadow, handler.counted_twice);
}

/* A handler is about to be shown a displaced instruction. It may hand its context to any other, as
 * a scheduler of user-level threads does. So from now on all are followed, also those that run. */
static void follow_all_handlers(struct probed_space *space)
{
    space->knows_displaced = true;
    probed_space_each(thread, space) {
        if (!thread->unfollowed.frame)
            continue;
        (void)array_extend(&thread->handlers, 1);
        struct delivery *outermost = thread->handlers.items;
        memmove(outermost + 1, outermost, (thread->handlers.count - 1) * sizeof *outermost);
        *outermost = thread->unfollowed;
        thread->unfollowed = (struct delivery){0};
        if (thread->target->state == THREAD_RUNNING)
            thread_interrupt(thread->target);
    }
}

/* False if the handler must be followed. Under --counts, its return restores a note. */
static bool let_handler_run_unaided(struct probed_thread *thread, const struct delivery *handler)
{
    struct probed_space *space = thread->space;
    target_addr pc = registers_pc(thread_registers(thread->target));
    return !space->knows_displaced && !handler->is_synchronous && thread->events->shadow &&
           !thread->counters && handler->counted_twice == NO_INDEX &&
           probed_space_plan_at(space, pc) && !alternate_stack_of(space, handler->frame) &&
           shadow_enter_handler_unaided(thread->events->shadow, handler->frame, pc);
}

static void start_handler(struct probed_thread *thread, struct delivery handler)
{
    if (is_above_handler(&thread->unfollowed, handler.sp))
        thread->unfollowed = (struct delivery){0};
    if (handler.displaced && !thread->space->knows_displaced)
        follow_all_handlers(thread->space);
    drop_abandoned(thread, handler.sp, handler.frame);
    /* If the handler never returns, a jump that it has interrupted never comes to its target. */
    thread_counters_set_note(thread->counters, (struct jump_note){0});
    drain_thread(thread->events);
    if (!let_handler_run_unaided(thread, &handler))
        delivery_follow_handler(thread, handler);
    else if (!thread->unfollowed.frame)
        thread->unfollowed = handler;
}

bool delivery_complete(struct probed_thread *thread)
{
    thread->delivering = false;
    struct delivery delivery = thread->delivery;
    delivery.frame = registers_sp(thread_registers(thread->target));
    bool handled = delivery.frame != delivery.sp;
    if (!handled && delivery.resume)
        registers_set_pc(thread_change_registers(thread->target), delivery.resume);
    if (handled) {
        registers_enter_handler(&thread->target->history);
        contexts_note_frame(thread->space->target, delivery.frame);
    }
    if (handled && thread->space->active)
        start_handler(thread, delivery);
    return handled;
}

/* Makes the handler return into a stub, if the instruction at `pc` lives in one. The handler may
 * have chosen that PC itself. */
static void redirect_return(struct probed_space *space, target_addr frame, target_addr pc,
                            const struct delivery *handler)
{
    bool unmoved = handler && handler->displaced && handler->pc == pc;
    target_addr resume = unmoved ? handler->resume : probed_space_displaced_to(space, pc);
    if (resume)
        space_write(space->target, frame + SIGNAL_FRAME_PC, &resume, sizeof resume);
}

void delivery_at_syscall(struct probed_thread *thread)
{
    const struct registers *registers = thread_registers(thread->target);
    if (registers_syscall(registers) != SYS_rt_sigreturn) {
        drop_abandoned(thread, registers_sp(registers), 0);
        doubt_handlers(thread);
        return;
    }
    target_addr frame = signal_frame_returned_from(registers);
    struct delivery *handler = NULL;
    array_each(candidate, &thread->handlers)
        if (candidate->frame == frame)
            handler = candidate;
    target_addr pc = read_word(thread->space, frame + SIGNAL_FRAME_PC);
    redirect_return(thread->space, frame, pc, handler);
    if (!handler)
        return;
    thread_counters_set_note(thread->counters, handler->jump);
    pop_handler(thread, handler, pc);
}
