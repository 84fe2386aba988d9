/* A traced thread, and the ptrace requests on it. Any of them can fail because the thread was just
 * killed; its death is then the next thing that wait reports, so failures need no handling. */
#pragma once

#include <signal.h>

#include "arch/registers.h"

#include "base/kernel.h"
#include "launcher/target/delays.h"
#include "launcher/target/space.h"

/* A process image: what a pid runs from a fork or an exec on. */
struct process {
    pid_t pid, parent_pid;
    uint32_t record; /* Its number in the recording. */
    bool unwanted;   /* Under --no-children: traced only until it can be let go. */
    bool attached;   /* It outlives the launcher, should that be killed. */
    bool has_execed; /* It is being removed, and its id belongs to the new program. */
    struct space *space;
    char *command;
    unsigned thread_count;
    unsigned continuation_users; /* Owned by continuation.c. */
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

struct thread {
    tid_t tid;
    uint32_t record; /* Its number in the recording. */
    struct process *process;
    enum thread_state state; /* Only thread_transition changes it. */
    bool interrupted;        /* A stop was asked for and has not come yet. */
    bool group_stopped;      /* Its process is stopped by job control. */
    bool vforked;            /* Its parent waits for it. */
    bool injecting; /* It runs the launcher's calls, so a trap that it stops at is not its own. */
    bool finishes_cut_call; /* A stop cut its system call short, and it has been sent back in. */

    struct registers registers; /* Use thread_registers. */
    bool registers_read, registers_changed;
    struct stop_history history;

    struct activity activity;
    struct delays delays;
};

/* Makes `thread` one of the process's. It must stay at its address until thread_end. */
void thread_init(struct thread *thread, struct process *process, tid_t tid,
                 enum thread_state state);

/* It runs no more of the program under this tracer. It still takes the ptrace request that lets it
 * go. */
void thread_end(struct thread *thread);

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

/* Call it last before the thread is resumed with this signal. */
void thread_before_signal(struct thread *thread, int signal);

/* Ends the stop with a ptrace request such as PTRACE_CONT, passing on `signal` unless it is 0. */
void thread_restart(struct thread *thread, int ptrace_request, int signal);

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
