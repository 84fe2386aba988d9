/* A traced thread, and the ptrace requests on it. Any request can fail because the thread was just
 * killed; its death is then the next thing that wait reports, so failures need no handling. */
#pragma once

#include <signal.h>

#include "arch/registers.h"
#include "base/array.h"
#include "base/hash.h"
#include "base/kernel.h"
#include "launcher/target/delays.h"

struct space;

/* A process image: what a pid runs from a fork or an exec on. */
struct process {
    pid_t pid, parent_pid;
    bool unwanted; /* Under --no-children: traced only until it can be let go. */
    bool attached; /* It outlives the launcher, should that be killed. */
    uint32_t record;
    struct space *space;
    char *command;
    unsigned thread_count;
    unsigned continuation_users; /* Owned by continuation.c. */

    bool trap_action_known; /* These two are owned by own_trap.c. */
    struct kernel_sigaction trap_action;
};

enum thread_state {
    THREAD_NEWBORN,     /* Known from its parent's event; its own first stop is yet to come. */
    THREAD_RUNNING,     /* Resumed. It may be blocked in the kernel. */
    THREAD_LISTENING,   /* In a group stop. */
    THREAD_STOPPED,     /* In a ptrace stop that is being handled. */
    THREAD_HELD,        /* Kept stopped by the throttle. */
    THREAD_IN_ALL_STOP, /* Kept stopped while its address space is changed. */
    THREAD_EXITING,     /* It runs no more of the program under this tracer. */
};

/* What changes a thread's state. */
enum thread_event {
    THREAD_EVENT_STOP,   /* The kernel has reported a stop. */
    THREAD_EVENT_RESUME, /* The stop is over. */
    THREAD_EVENT_LISTEN, /* It was left to wait for SIGCONT. */
    THREAD_EVENT_HOLD,
    THREAD_EVENT_JOIN_ALL_STOP,
    THREAD_EVENT_RELEASE, /* Undoes either of those two. */
    THREAD_EVENT_END,     /* It exits, or is detached. */
};

/* A signal on its way to the program, or a handler that has not returned. */
struct delivery {
    target_addr frame;  /* Of the handler, once it runs. */
    target_addr lowest; /* The bottom of the alternate stack that holds it, or 0. */
    target_addr pc, sp; /* What the handler is shown. */
    /* These three are from struct stub_departure. `resume` is 0 if it was in no stub. */
    target_addr resume;
    bool displaced;
    uint32_t counted_twice;
};

struct thread {
    tid_t tid;
    uint32_t record;
    struct process *process;
    enum thread_state state; /* Only thread_transition changes it. */
    bool interrupted;        /* A stop was asked for and has not come yet. */
    bool group_stopped;      /* Its process is stopped by job control. */
    bool trap_pending; /* It must run on to a breakpoint's signal stop before it can be parked. */
    bool slow_to_stop; /* It is wanted, but in a wait that an interrupt does not end. */
    bool
        was_awaited; /* The others run while it is waited for. It is parked as soon as it can be. */
    bool injecting;  /* It runs the launcher's calls, so a trap that it stops at is not its own. */
    bool waits_in_loader; /* The maps were read for its request, which needs a stop too. */
    bool locks_memory;    /* It is about to call mlockall, or has just done so. */
    bool vforked;         /* Its parent waits for it. */

    struct registers registers; /* Use thread_registers. */
    bool registers_read, registers_changed;

    bool blocks_trap, reset_trap_action; /* Owned by own_trap.c. */

    long postponed_call; /* Owned by rivals.c: the number of a call that is being skipped, or 0. */

    bool delivering;
    struct delivery delivery;
    ARRAY(struct delivery) handlers;

    struct thread_events *events;

    struct activity activity;
    struct delays delays;

    struct restart *restart; /* Owned by restart.c. */
    struct storm *storm;     /* Owned by storm.c. A single allocation, or NULL. */

    UT_hash_handle hh; /* By tid. */
};

/* An event that cannot happen in the thread's state leaves that as it is. */
void thread_transition(struct thread *thread, enum thread_event event);

/* Whether it is in a ptrace stop, for whichever reason, and so takes ptrace requests. */
static inline bool thread_is_stopped(const struct thread *thread)
{
    return thread->state == THREAD_STOPPED || thread->state == THREAD_HELD ||
           thread->state == THREAD_IN_ALL_STOP;
}

/* The registers at this stop, read once. All zero if the thread has died. */
const struct registers *thread_registers(struct thread *thread);

/* The same, to be changed. They are written when the thread is resumed. */
struct registers *thread_change_registers(struct thread *thread);

/* Writes changed registers now. */
void thread_write_registers(struct thread *thread);

/* Ends the stop with a ptrace request such as PTRACE_CONT, passing on `signal` unless it is 0. */
void thread_restart(struct thread *thread, int request, int signal);

/* Asks for a stop. A stopped thread stops again as soon as it is resumed. */
void thread_interrupt(struct thread *thread);

/* The value that comes with a ptrace event. */
unsigned long thread_event_message(const struct thread *thread);

bool thread_signal_info(const struct thread *thread, siginfo_t *info);
void thread_set_signal_info(const struct thread *thread, const siginfo_t *info);
uint64_t thread_signal_mask(const struct thread *thread);
void thread_set_signal_mask(const struct thread *thread, uint64_t mask);

/* At a system call stop: whether the call is being entered, not left. */
bool thread_enters_syscall(const struct thread *thread);
