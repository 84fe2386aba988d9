#include "launcher/transparency/signal_storm.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "arch/machine.h"
#include "base/clock.h"
#include "launcher/target/procfs.h"

/* A signal that finds the thread at the same instruction this many more times is suspected. */
#define SUSPECT_REPEATS 2

/* A respite lasts a multiple of the delivery before it, which leaves the program most of the time.
 */
#define RESPITE_PER_DELIVERY 3
#define MIN_RESPITE_NS (200 * NS_PER_US)
#define MAX_RESPITE_NS (10 * NS_PER_MS)

/* A signal is watched for this many stops at most: a handler that jumps out may leave it blocked
 * for good. */
#define MAX_WATCHED_STOPS 1000

/* An attached process is detached when a thread's score passes the limit. Each delivery that leaves
 * the thread no time adds the weight to the score, and every delivery takes off one. The limit
 * comes before handlers that nest would overflow a stack of the usual size. */
#define STARVED_WEIGHT 3
#define STARVED_LIMIT 500

#define NO_CALL (-1)

/* Linux 5.11 added it, so the headers may lack it. It has this number on every architecture. */
#define EPOLL_PWAIT2 441

struct storm {
    /* Where each signal last found the thread, from which timer, and how often in a row. */
    struct arrival {
        target_addr pc;
        int timer;
        unsigned repeats;
    } arrivals[NSIG];

    /* These are sets of signals. */
    uint64_t suspected;
    uint64_t from_timers;
    uint64_t watched;  /* Suspected and delivered. The thread has not been ready for them since. */
    uint64_t served;   /* Delivered since a respite last ran its course. The others come first. */
    uint64_t withheld; /* In the present respite. */
    uint64_t added;    /* To the thread's mask, when it was last resumed. */
    bool mask_changed;
    bool was_handled; /* The last signal ran a handler. */
    bool lifted;      /* The thread is entering a call, which must see the true mask. */
    bool in_handler;  /* The respite began as a handler did, which lets its own signal in. */

    unsigned watched_stops, score;
    uint64_t delivered_ns, respite_ends_ns;

    /* The last system call that a signal interrupted, and its first argument. */
    long cut_call;
    uint64_t cut_argument;
};

static bool is_among(long number, const long *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

/* A fault kills a thread that blocks it, and a terminal acts on whether its signals are blocked. */
static bool may_be_withheld(const siginfo_t *info)
{
    static const long NEVER[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGSYS,
                                 SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    return (signal_is_standard(info->si_signo) || info->si_code == SI_TIMER) &&
           !is_among(info->si_signo, NEVER, COUNT_OF(NEVER));
}

static struct storm *state_of(struct guarded_thread *thread)
{
    if (!thread->storm) {
        thread->storm = NEW(struct storm);
        thread->storm->cut_call = NO_CALL;
    }
    return thread->storm;
}

static void clear_suspicion(struct storm *storm, uint64_t signals)
{
    storm->suspected &= ~signals;
    storm->watched &= ~signals;
    storm->withheld &= ~signals;
    for (int signal = 1; signal < NSIG; signal++)
        if (signals & signal_bit(signal))
            storm->arrivals[signal] = (struct arrival){0};
}

static bool was_cut(const struct registers *registers)
{
    int64_t result = registers_result(registers);
    return result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK);
}

static void note_cut_call(struct storm *storm, const struct registers *registers)
{
    if (registers_syscall(registers) < 0)
        return;
    storm->cut_call = was_cut(registers) ? registers_syscall(registers) : NO_CALL;
    storm->cut_argument = registers_syscall_argument(registers, 0);
}

static bool waits_for_signal(long call)
{
    return call == SYS_rt_sigsuspend || call == LEGACY_SYSCALL(pause);
}

/* Whether the thread has come back from its last handler, and a system call has then done its work.
 */
static bool has_gone_round(const struct guarded_thread *thread, const struct registers *registers)
{
    long call = registers_syscall(registers);
    return thread->storm->was_handled && registers_sp(registers) == thread->probed->delivery.sp &&
           call >= 0 && (!was_cut(registers) || waits_for_signal(call));
}

void storm_at_signal(struct guarded_thread *thread, const siginfo_t *info)
{
    struct storm *storm = state_of(thread);
    uint64_t bit = signal_bit(info->si_signo);
    if (!may_be_withheld(info)) {
        clear_suspicion(storm, bit);
        return;
    }
    const struct registers *registers = thread_registers(thread->target);
    note_cut_call(storm, registers);
    storm->score -= storm->score > 0;
    bool from_timer = info->si_code == SI_TIMER || info->si_code == SI_KERNEL;
    storm->from_timers = from_timer ? storm->from_timers | bit : storm->from_timers & ~bit;

    /* The stops that watch a suspect can by themselves make it come back in time, for ever. A
     * thread that has got as far as to wait for it needs no respite. */
    bool is_going = has_gone_round(thread, registers);
    if (is_going && waits_for_signal(registers_syscall(registers)))
        clear_suspicion(storm, bit);

    /* Many timers that have each expired once are a queue, not a storm. */
    struct arrival *arrival = &storm->arrivals[info->si_signo];
    int timer = info->si_code == SI_TIMER ? info->si_timerid : 0;
    if (arrival->pc != registers_pc(registers) || is_going)
        *arrival = (struct arrival){.pc = registers_pc(registers), .timer = timer};
    else if (arrival->timer == timer && ++arrival->repeats >= SUSPECT_REPEATS)
        storm->suspected |= bit;

    /* A signal that only a call such as sigsuspend lets in cannot keep the thread from running. */
    if (!(storm->suspected & bit) || thread_signal_mask(thread->target) & bit)
        return;
    if (!storm->watched)
        storm->delivered_ns = clock_now_ns();
    storm->watched |= bit;
    storm->watched_stops = 0;
}

/* `setting` points at a struct itimerval or itimerspec: an interval, and then the time to go. */
static bool disarms_timer(struct guarded_thread *thread, target_addr setting)
{
    struct itimerspec times;
    return !space_read(thread->space->target, setting, &times, sizeof times) ||
           !clock_ns_of(times.it_value);
}

/* A handler that raises its signal, or stops its timer, counts on what is pending to be delivered
 * before the program goes on. */
static void at_handler_call(struct guarded_thread *thread, const struct registers *registers)
{
    static const long SENDING[] = {SYS_kill,
                                   SYS_tkill,
                                   SYS_tgkill,
                                   SYS_rt_sigqueueinfo,
                                   SYS_rt_tgsigqueueinfo,
                                   SYS_pidfd_send_signal};
    struct storm *storm = thread->storm;
    long call = registers_syscall(registers);
    if (is_among(call, SENDING, COUNT_OF(SENDING)))
        clear_suspicion(storm, ~storm->from_timers);
    else if (call == SYS_timer_delete || call == LEGACY_SYSCALL(alarm) ||
             (call == SYS_setitimer &&
              disarms_timer(thread, registers_syscall_argument(registers, 1))) ||
             (call == SYS_timer_settime &&
              disarms_timer(thread, registers_syscall_argument(registers, 2))))
        clear_suspicion(storm, storm->from_timers);
}

/* Some calls, such as fork or a write to a terminal, do nothing while a signal is pending. So a
 * call that the storm has already interrupted keeps the respite, unless it uses the mask. */
static bool keeps_respite(const struct storm *storm, const struct registers *registers)
{
    static const long USE_MASK[] = {SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_pselect6,
                                    SYS_ppoll,         SYS_epoll_pwait,     EPOLL_PWAIT2,
                                    SYS_io_pgetevents, SYS_io_uring_enter,  SYS_execve,
                                    SYS_execveat,      SYS_rt_sigreturn};
    long call = registers_syscall(registers);
    return call == storm->cut_call && !is_among(call, USE_MASK, COUNT_OF(USE_MASK)) &&
           registers_syscall_argument(registers, 0) == storm->cut_argument;
}

void storm_restore_mask(struct guarded_thread *thread)
{
    struct storm *storm = thread->storm;
    if (!storm || !storm->mask_changed)
        return;
    thread_set_signal_mask(thread->target, thread_signal_mask(thread->target) & ~storm->added);
    storm->mask_changed = false;
}

static void end_respite(struct storm *storm)
{
    if (storm->withheld)
        storm->served = 0;
    storm->withheld = 0;
}

static void at_call_entry(struct guarded_thread *thread)
{
    struct storm *storm = thread->storm;
    const struct registers *registers = thread_registers(thread->target);
    if (storm->watched || storm->in_handler)
        at_handler_call(thread, registers);

    /* The respite went to a handler, so the code that it returns to needs another. */
    if (registers_syscall(registers) == SYS_rt_sigreturn) {
        storm->watched |= storm->withheld;
        storm->withheld = 0;
    }
    storm->lifted = !keeps_respite(storm, registers);
}

void storm_at_stop(struct guarded_thread *thread, struct stop stop)
{
    struct storm *storm = thread->storm;
    storm_restore_mask(thread);
    if (storm && thread->probed->delivering)
        storm->was_handled =
            registers_sp(thread_registers(thread->target)) != thread->probed->delivery.sp;
    if (!storm_is_following(thread))
        return;
    if (storm->watched && ++storm->watched_stops > MAX_WATCHED_STOPS)
        clear_suspicion(storm, storm->watched);
    storm->lifted = false;

    /* In a handler, a delivery after each call would nest another that makes the same call. */
    if (stop.kind == STOP_SYSCALL && thread_enters_syscall(thread->target))
        at_call_entry(thread);
    else if (stop.kind == STOP_SYSCALL &&
             (!storm->in_handler || was_cut(thread_registers(thread->target))))
        end_respite(storm);
    else if (stop.kind != STOP_SYSCALL && stop.kind != STOP_INTERRUPT)
        storm->withheld = 0;
}

/* The thread no longer blocks the signals in `ready`. */
static void at_ready(struct guarded_thread *thread, uint64_t ready, uint64_t now_ns)
{
    struct storm *storm = thread->storm;
    AUTO_FREE char *status = procfs_read(thread->target->tid, "status", NULL);
    uint64_t pending =
        procfs_field(status, "SigPnd", 16, 0) | procfs_field(status, "ShdPnd", 16, 0);
    storm->watched &= ~ready;
    clear_suspicion(storm, ready & ~pending);
    if (!(ready & pending))
        return;
    if (thread->target->process->attached) {
        storm->score += STARVED_WEIGHT;
        if (storm->score > STARVED_LIMIT)
            pending_change_give_up(thread->space, CHANGE_DETACH,
                                   "Process %d was detached: its signals came faster than they can "
                                   "be traced. Start it "
                                   "under cyglaunch to profile it.",
                                   thread->target->process->pid);
        return;
    }
    uint64_t length = RESPITE_PER_DELIVERY * (now_ns - storm->delivered_ns);
    storm->respite_ends_ns = now_ns + MAX(MIN_RESPITE_NS, MIN(length, MAX_RESPITE_NS));
    storm->served |= ready;
    storm->withheld = storm->suspected & storm->served;
    storm->in_handler =
        storm->watched_stops == 1 &&
        registers_sp(thread_registers(thread->target)) != thread->probed->delivery.sp;
}

void storm_before_resume(struct guarded_thread *thread)
{
    struct storm *storm = thread->storm;
    if (storm)
        storm->added = 0;
    if (!storm_is_following(thread) || thread->probed->delivering)
        return;
    uint64_t mask = thread_signal_mask(thread->target), now_ns = clock_now_ns();
    if (now_ns >= storm->respite_ends_ns)
        end_respite(storm);
    if (storm->watched & ~mask && !storm->lifted)
        at_ready(thread, storm->watched & ~mask, now_ns);
    storm->added = storm->lifted ? 0 : storm->withheld & ~mask;
    storm->mask_changed = storm->added != 0;
    if (storm->mask_changed)
        thread_set_signal_mask(thread->target, mask | storm->added);
}

bool storm_is_following(const struct guarded_thread *thread)
{
    return thread->storm && (thread->storm->watched || thread->storm->withheld);
}

uint64_t storm_deadline(const struct guarded_thread *thread)
{
    return thread->storm && thread->storm->added ? thread->storm->respite_ends_ns : UINT64_MAX;
}

void storm_inherit(struct guarded_thread *child, const struct guarded_thread *parent)
{
    if (!parent->storm || !parent->storm->added)
        return;
    state_of(child)->added = parent->storm->added;
    child->storm->mask_changed = true;
}
