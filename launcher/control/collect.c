#include "launcher/control/collect.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "launcher/restart/restart.h"

/* A thread that takes longer to stop is short of a core, or in a wait that nothing interrupts. */
#define STOP_WAIT_NS (2 * NS_PER_MS)
#define STOP_POLL_US 20

/* Looks at the next stop or death without taking it. Only a stop is described in full. */
static bool peek(tid_t tid, struct collected *out)
{
    siginfo_t info = {0};
    waitid(tid < 0 ? P_ALL : P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
    *out = (struct collected){.tid = info.si_pid, .stop.kind = STOP_DIED};
    if (info.si_code == CLD_TRAPPED)
        out->stop = stop_classify(W_STOPCODE(info.si_status));
    return out->tid != 0;
}

static bool take(tid_t tid, struct collected *out)
{
    int status;
    tid = waitpid(tid, &status, WNOHANG | __WALL);
    if (tid > 0)
        *out = (struct collected){.tid = tid, .stop = stop_classify(status)};
    return tid > 0;
}

bool collect_stop(const struct tracer *tracer, tid_t tid, struct collected *out)
{
    /* A launched program dies with the launcher. */
    if (!tracer->attached)
        return take(tid, out);
    if (!peek(tid, out))
        return false;
    struct task *task = tracer_find(tracer, out->tid);
    if (task)
        restart_undo_eintr(task->restart, out->stop);

    /* When its tracer dies, a thread goes on with the signal that its stop still reports. Taking
     * the stop would clear that. */
    out->still_reported = out->stop.kind == STOP_SIGNAL;
    return out->still_reported || take(out->tid, out);
}

bool collect_has_exit_stop(tid_t tid)
{
    struct collected next;
    return peek(tid, &next) && next.stop.kind == STOP_EXITING;
}

bool collect_syscall_stop(tid_t tid, uint64_t until_ns, struct collected *out)
{
    while (!peek(tid, out) && clock_now_ns() < until_ns)
        usleep(STOP_POLL_US);
    return out->stop.kind == STOP_SYSCALL && take(tid, out);
}

/* Returns whether some have yet to stop. */
static bool repair_interrupted(const struct tracer *tracer)
{
    bool awaited = false;
    tracer_each(task, tracer) {
        const struct thread *thread = &task->thread;
        struct collected stopped;
        if (thread->state != THREAD_RUNNING || !thread->interrupted || task->slow_to_stop)
            continue;
        if (peek(thread->tid, &stopped))
            restart_undo_eintr(task->restart, stopped.stop);
        else
            awaited = true;
    }
    return awaited;
}

void collect_before_slow_work(const struct tracer *tracer)
{
    uint64_t until = clock_now_ns() + STOP_WAIT_NS;
    while (tracer->attached && repair_interrupted(tracer) && clock_now_ns() < until)
        usleep(STOP_POLL_US);
}
