#include "launcher/control/rescue.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "launcher/restart/restart.h"
#include "launcher/target/program.h"
#include "launcher/transparency/signal_storm.h"

/* One that the launcher does not block. */
#define UNFORWARDED_SIGNAL SIGBUS

/* <libiberty.h> clashes with <string.h>. libiberty calls this when it runs out of memory itself. */
int xatexit(void (*function)(void));

/* Exhaustion strikes anywhere, so its handler cannot be given arguments. */
static struct {
    struct session *session;
    pthread_t tracing_thread;
    int errnum;
} rescue;

/* Nothing below allocates. False if the thread is not stopped. */
static bool let_go(tid_t tid)
{
    siginfo_t info;
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) < 0)
        return false;
    struct task *task = tracer_find(&rescue.session->tracer, tid);
    if (task) {
        storm_restore_mask(&task->guarded);
        restart_abandon(task->restart);
    }
    /* The child's first stop may have been collected already, and then no wait would tell of it. */
    int event = info.si_code >> 8;
    unsigned long child;
    if ((event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
         event == PTRACE_EVENT_CLONE) &&
        ptrace(PTRACE_GETEVENTMSG, tid, NULL, &child) == 0)
        ptrace(PTRACE_DETACH, (tid_t)child, NULL, NULL);
    bool is_ptrace_stop =
        info.si_code > 0 && (info.si_code >> 8 || info.si_code == (SIGTRAP | 0x80));
    return ptrace(PTRACE_DETACH, tid, NULL, is_ptrace_stop ? 0L : (long)info.si_signo) == 0;
}

static void let_all_go(struct tracer *tracer, pid_t program)
{
    struct arena *arena;
    DL_FOREACH(tracer->drain.arenas, arena)
        arena_abandon(arena);
    tracer_each(task, tracer) {
        struct thread *thread = &task->thread;
        if (task->probed.delivering && task->probed.delivery.resume &&
            thread->state == THREAD_STOPPED)
            registers_set_pc(thread_change_registers(thread), task->probed.delivery.resume);
        thread_write_registers(thread);
        if (thread->injecting)
            ptrace(PTRACE_DETACH, thread->tid, NULL, NULL);
        else if (!let_go(thread->tid))
            ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    }
    array_each(unclaimed, &tracer->unclaimed)
        let_go(unclaimed->tid);
    let_go(tracer->newest);
    let_go(program);

    int status;
    for (tid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;)
        if (WIFSTOPPED(status))
            let_go(tid);
}

static _Noreturn void carry_out(int signal)
{
    (void)signal;
    static const char *const parts[] = {"cyglaunch: ran out of ", "memory", "file descriptors",
                                        "; the recording ends at its last checkpoint\n"};
    const size_t said[] = {0, rescue.errnum == ENOMEM ? 1 : 2, 3};
    for (size_t i = 0; i < COUNT_OF(said); i++)
        if (write(STDERR_FILENO, parts[said[i]], strlen(parts[said[i]])) < 0)
            break;
    if (rescue.session) {
        witness_end(&rescue.session->forwarding.witness);
        let_all_go(&rescue.session->tracer, rescue.session->run.pid);
    }
    _exit(EXIT_LAUNCHER_FAILED);
}

/* Only the thread that traces can detach. */
static void on_exhaustion(void)
{
    rescue.errnum = errno == EMFILE || errno == ENFILE ? errno : ENOMEM;
    if (pthread_equal(pthread_self(), rescue.tracing_thread))
        carry_out(0);
    (void)signal(UNFORWARDED_SIGNAL, carry_out);
    pthread_kill(rescue.tracing_thread, UNFORWARDED_SIGNAL);
    for (;;)
        pause();
}

void rescue_arm(struct session *session)
{
    if (!rescue.tracing_thread)
        xatexit(on_exhaustion);
    rescue.session = session;
    rescue.tracing_thread = pthread_self();
    memory_on_exhaustion(on_exhaustion);
}
