/* Whether a signal is fatal shows only at the exit stop, where the thread's registers and memory
 * are still as the signal found them. The kernel no longer tells of the signal by then, so each
 * thread's last one is remembered. So is its last fault, since many programs answer a fault with a
 * handler that prints something and raises another signal. */
#include "launcher/features/crash/crash_watch.h"

#include <sys/wait.h>

#include "launcher/probes/signal_delivery.h"
#include "launcher/stacks/backtrace.h"
#include "launcher/stacks/named_stacks.h"

/* A larger tree is emptied at a checkpoint, for a run such as a fuzzer's. */
#define MAX_NODES 100000

struct thread_signals {
    const struct thread *thread;
    siginfo_t last;
    siginfo_t fault; /* Its si_signo is 0 if there was none. */
    target_addr fault_pc, fault_sp;
    UT_hash_handle hh; /* By thread. */
};

struct unwritten_crash {
    struct crash_record record;
    struct stack_node *stack;
};

struct crash_watch {
    struct recording_writer *writer;
    struct thread_signals *threads;
    struct named_stacks stacks;
    ARRAY(struct unwritten_crash) unwritten;
    struct backtrace backtrace;
    uint32_t unwound_process; /* The record of the one that `backtrace` has served, or NO_INDEX. */
};

static struct thread_signals *signals_of(const struct crash_watch *watch,
                                         const struct thread *thread)
{
    struct thread_signals *signals;
    HASH_FIND_PTR(watch->threads, &thread, signals);
    return signals;
}

static void signal_delivered(void *state, const struct probed_thread *thread, const siginfo_t *info)
{
    struct crash_watch *watch = state;
    struct thread_signals *signals = signals_of(watch, thread->target);
    if (!signals) {
        signals = NEW(struct thread_signals);
        signals->thread = thread->target;
        HASH_ADD_PTR(watch->threads, thread, signals);
    }
    signals->last = *info;

    /* If a fault's handler finds no room on the stack, the kernel sends a SIGSEGV that says less.
     */
    const struct delivery *at = &thread->delivery;
    bool follows_fault =
        info->si_code == SI_KERNEL && at->pc == signals->fault_pc && at->sp == signals->fault_sp;
    if (delivery_is_fault(info) && !follows_fault) {
        signals->fault = *info;
        signals->fault_pc = at->pc;
        signals->fault_sp = at->sp;
    }
}

/* All from just below the stack pointer up to the caller's frame is the faulting function's own. */
static bool overflows_stack(const struct thread_signals *signals, const struct unwind_frame *frame)
{
    target_addr address = (target_addr)signals->fault.si_addr;
    return signals->fault.si_signo == SIGSEGV && address != signals->fault_pc &&
           address + MIN_PAGE_BYTES >= signals->fault_sp &&
           address < (frame->cfa ?: signals->fault_sp + MIN_PAGE_BYTES);
}

/* The last fault has a part in the thread's end only if the thread never got past it. */
static void add_fault(struct crash_record *record, const struct thread_signals *signals,
                      const unwind_frames *frames)
{
    array_each(frame, frames)
        if (signals->fault.si_signo && frame->interrupted && frame->pc == signals->fault_pc) {
            record->fault_signal = signals->fault.si_signo;
            record->fault_code = signals->fault.si_code;
            record->fault_address = (target_addr)signals->fault.si_addr;
            record->stack_overflow = overflows_stack(signals, frame);
            return;
        }
}

/* Returns whether the stack is whole. */
static bool unwind_thread(struct crash_watch *watch, struct probed_thread *thread, bool is_cause)
{
    struct thread *target = thread->target;
    struct code_map *code = thread->space->code;
    if (watch->unwound_process != target->process->record) {
        watch->unwound_process = target->process->record;
        backtrace_free(&watch->backtrace);
        code_map_refresh(code, target->tid);
    }
    struct stub_departure departure;
    probed_thread_leave_stub(thread, false, &departure);
    thread_write_registers(target);
    const struct registers *registers = thread_registers(target);
    bool whole = (is_cause ? backtrace_of_crashed : backtrace_of_stopped)(&watch->backtrace, code,
                                                                          target->tid, registers);
    if (!registers_are_native(registers))
        watch->backtrace.frames.count = 1;
    return whole && registers_are_native(registers);
}

static void thread_exiting(void *state, struct probed_thread *thread)
{
    struct crash_watch *watch = state;
    int status = (int)thread_event_message(thread->target);
    if (!WIFSIGNALED(status) || thread->target->process->unwanted ||
        !registers_sp(thread_registers(thread->target)))
        return;
    const struct thread_signals *signals = signals_of(watch, thread->target);
    struct crash_record record = {.thread = thread->target->record, .signal = WTERMSIG(status)};
    if (signals && thread->delivering && signals->last.si_signo == record.signal) {
        int code = signals->last.si_code;
        record.received = true;
        record.sender =
            code == SI_USER || code == SI_TKILL || code == SI_QUEUE ? signals->last.si_pid : 0;
    }
    bool is_cause = record.received || (signals && signals->fault.si_signo);
    record.truncated = !unwind_thread(watch, thread, is_cause);
    unwind_frames *frames = &watch->backtrace.frames;
    record.depth = (uint32_t)frames->count;
    if (signals)
        add_fault(&record, signals, frames);
    struct stack_node *stack =
        named_stacks_intern(&watch->stacks, thread->target, thread->space->code, frames);
    recording_note_crash(watch->writer, record.thread);
    array_push(&watch->unwritten, (struct unwritten_crash){record, stack});
}

static void thread_ended(void *state, struct thread_events *events)
{
    struct crash_watch *watch = state;
    struct thread_signals *signals = signals_of(watch, events->thread);
    if (!signals)
        return;
    HASH_DEL(watch->threads, signals);
    free(signals);
}

static void write_crashes(struct crash_watch *watch)
{
    array_each(crash, &watch->unwritten) {
        crash->record.frame = stack_tree_record(&watch->stacks.tree, crash->stack);
        recording_add_crash(watch->writer, &crash->record);
    }
    watch->unwritten.count = 0;
}

/* Names that must be fetched wait for the end, since other processes would stand still meanwhile.
 */
static void checkpoint(void *state)
{
    struct crash_watch *watch = state;
    array_each(crash, &watch->unwritten)
        if (crash->stack->is_name_pending)
            return;
    write_crashes(watch);
    if (watch->stacks.tree.nodes.count > MAX_NODES)
        stack_tree_clear(&watch->stacks.tree);
}

static void finish(void *state)
{
    struct crash_watch *watch = state;
    write_crashes(watch);
    named_stacks_free(&watch->stacks);
    backtrace_free(&watch->backtrace);
    array_free(&watch->unwritten);
    free(watch);
}

struct feature crash_watch_create(struct frame_writer out)
{
    static const struct feature_calls calls = {
        .signal_delivered = signal_delivered,
        .thread_exiting = thread_exiting,
        .thread_ended = thread_ended,
        .checkpoint = checkpoint,
        .finish = finish,
    };
    struct crash_watch *watch = NEW(struct crash_watch);
    *watch = (struct crash_watch){
        .writer = out.writer, .stacks = named_stacks_create(out), .unwound_process = NO_INDEX};
    return (struct feature){&calls, watch};
}
