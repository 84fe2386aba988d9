#include "launcher/control/session.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/cores.h"
#include "launcher/control/all_stop.h"
#include "launcher/control/collect.h"
#include "launcher/control/dispatch.h"
#include "launcher/control/status_line.h"
#include "launcher/host/state_lock.h"
#include "launcher/transparency/memory_limits.h"

#define CHECKPOINT_NS NS_PER_S

/* The first checkpoint reads the names of the sampled modules, which takes milliseconds. With no
 * probes the program does not wait for that, as the user would after a short run. */
#define FIRST_SAMPLED_CHECKPOINT_NS (150 * NS_PER_MS)

/* A checkpoint would lengthen an all-stop, so it waits for one to end. It waits no longer than
 * this, since a thread can take any time to stop, and other processes go on meanwhile. */
#define MAX_CHECKPOINT_DELAY_NS (250 * NS_PER_MS)

/* While rings are being read, stops are looked for this often. */
#define POLL_NS (15 * NS_PER_US)

/* After longer work than this, stops are looked for once more before a nap. */
#define RECENT_LOOK_NS (100 * NS_PER_US)

/* Limits are read no more often than once in this time for each process. That keeps their cost to
 * about a thousandth of the launcher's time, however many there are. */
#define LIMIT_LOOK_NS (250 * NS_PER_US)

/* The same for each thread that has to be passed over. */
#define TASK_WALK_NS (10 * NS_PER_US)

void session_block_signals(struct session *session, sigset_t *before)
{
    sigemptyset(&session->signals);
    forwarding_add_signals(&session->signals);
    sigprocmask(SIG_BLOCK, &session->signals, before);
}

/* The program has been started, so it inherits none of this. */
static void tune_launcher(struct session *session)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    prctl(PR_SET_TIMERSLACK, 1000);
    session->pace = pace_start(cores_available());
}

void session_start(struct session *session, struct options *options,
                   struct recording_writer *writer, struct text_logs *text_logs, pid_t pid,
                   const char *command)
{
    forwarding_start(&session->forwarding, pid, !options->pids.count);
    session->forwarding.program_switches = options->paused;
    if (!options->pids.count)
        standard_error_watch(&session->standard_error);
    tune_launcher(session);
    session->options = options;

    struct tracer *tracer = &session->tracer;
    tracer->writer = writer;
    tracer->modules = (struct modules){.scope = &options->scope, .writer = writer};
    tracer->replay = replay_create(&tracer->modules, writer);
    replay_keep_last(&tracer->replay, options->keep_last_ns);
    tracer->drain = drain_create(&tracer->replay, session->pace.core_count, options->reader_count);
    tracer->prober =
        (struct prober){&options->scope, &tracer->modules, &tracer->drain, .writer = writer};
    tracer->follows_children = !options->no_children;
    tracer->attached = options->pids.count != 0;
    tracer->paused = options->paused;

    struct utsname system;
    uname(&system);
    session->run = (struct run_record){.command = memory_string(command),
                                       .host = memory_string(system.nodename),
                                       .pid = pid,
                                       .probed = !options->scope.sample_only,
                                       .counts_only = options->scope.counts_only,
                                       .attached = tracer->attached};
    features_start(&tracer->features, options, &tracer->replay, text_logs, &session->run);
    replay_start_clock(&tracer->replay, &session->run);
    if (options->paused)
        recording_mark_incomplete(writer, "--paused left out the start of the run.");
    recording_checkpoint(writer, &session->run);
}

static const struct run_record *update_run(struct session *session)
{
    struct run_record *run = &session->run;
    run->wall_ns = replay_now_ns(&session->tracer.replay);
    replay_describe_run(&session->tracer.replay, run);
    return run;
}

static bool all_threads_stopped(const struct tracer *tracer, const struct traced_process *process)
{
    tracer_each_in(task, tracer, process->space)
        if (task->process == process && !task->thread.group_stopped)
            return false;
    return true;
}

static void detach_all(struct tracer *tracer, const char *why)
{
    /* An attach always ends this way, and its recording says so already. */
    tracer->detaching_because = tracer->attached ? NULL : why;
    all_stop_change_all(tracer, CHANGE_DETACH);
}

static void end_recording(struct session *session, const char *why)
{
    session->ending = true;
    service_stop(&session->service);
    detach_all(&session->tracer, why);
}

static void switch_recording(struct session *session)
{
    struct tracer *tracer = &session->tracer;
    tracer->paused = !tracer->paused;
    if (tracer->paused)
        recording_mark_incomplete(
            tracer->writer, "SIGUSR1 switched recording off, so part of the run is not counted.");
    else
        FEATURES_CALL(&tracer->features, recording_resumed);
    if (scope_plants(&session->options->scope))
        all_stop_change_all(tracer, tracer->paused ? CHANGE_WITHDRAW : CHANGE_PLACE);
    session->checkpoint_ns = clock_now_ns();
}

static void handle_signal(struct session *session, const siginfo_t *info)
{
    int signal = info->si_signo;
    if (!forwarding_received(&session->forwarding, info, clock_now_ns()))
        return;
    if (signal == SIGUSR1)
        switch_recording(session);
    else if (signal != SIGWINCH && signal != SIGCONT && signal != SIGUSR2 && signal != SIGURG &&
             signal != SIGCHLD)
        end_recording(session, "A signal ended the recording while a child still ran.");
}

/* Called before a process exits. Once it is gone, nothing would show that a signal which it has
 * sent to the launcher came from a traced process. */
static void handle_pending_signals(struct session *session)
{
    sigset_t forwarded = session->signals;
    sigdelset(&forwarded, SIGCHLD);
    for (siginfo_t info; sigtimedwait(&forwarded, &info, &(struct timespec){0}) > 0;)
        handle_signal(session, &info);
}

static void handle_stop(struct session *session, tid_t tid, struct stop stop)
{
    struct tracer *tracer = &session->tracer;
    const struct task *task = tracer_find(tracer, tid);
    bool is_launched_program =
        !tracer->attached && task && task->process->target.pid == session->run.pid;
    if (is_launched_program && stop.kind == STOP_SIGNAL)
        forwarding_restore_info(&task->thread);
    if (stop.kind == STOP_EXITING)
        handle_pending_signals(session);

    if (stop.kind == STOP_EXEC)
        collect_before_slow_work(tracer);
    dispatch_stop(tracer, tid, stop);
    if (stop.kind == STOP_EXEC || stop.kind == STOP_CLONE)
        pace_expect_requests(&session->pace, stop.kind == STOP_EXEC);

    if (is_launched_program && stop.kind == STOP_GROUP &&
        all_threads_stopped(tracer, task->process))
        forwarding_program_stopped(&session->forwarding, stop.signal);
    if (stop.kind == STOP_DIED && tid == session->run.pid && !session->run.has_exit_status &&
        session->service.roots.count <= 1) {
        session->forwarding.program_ended = session->run.has_exit_status = true;
        session->run.exit_status = stop.exit_status;
        session->run.signal = stop.signal;
        if (!session->options->wait_all) {
            service_stop(&session->service);
            detach_all(tracer, "A child that outlived the program was detached; --wait-all records "
                               "it to its end.");
        }
    }
}

/* `first` has caused the SIGCHLD. It is handled first, since a wait for any thread makes the kernel
 * look at every one. Not so after an attach: there, each stop may have made a system call fail, and
 * collecting it repairs that, which must not wait. */
static void handle_stops(struct session *session, tid_t first)
{
    struct tracer *tracer = &session->tracer;
    struct collected next;
    if (first > 0 && !tracer->attached && collect_stop(tracer, first, &next))
        handle_stop(session, next.tid, next.stop);

    /* All are collected before any is resumed: the kernel always reports the newest thread first.
     * One that the kernel goes on reporting would hide the others, so it is handled at once. */
    AUTO_ARRAY ARRAY(struct collected) stops = {0};
    for (size_t left = HASH_COUNT(tracer->tasks) + 1; left && collect_stop(tracer, -1, &next);) {
        if (next.still_reported) {
            handle_stop(session, next.tid, next.stop);
            left--;
        } else {
            array_push(&stops, next);
        }
    }
    array_each(collected, &stops)
        handle_stop(session, collected->tid, collected->stop);
}

/* As sigtimedwait. It also notes how early a stop that it reports can have begun. A stop ends a nap
 * at once. Without a nap, it may have come at any time since the last look. */
static int take_signal(struct session *session, siginfo_t *info, uint64_t timeout_ns)
{
    uint64_t began_ns = clock_now_ns();
    bool naps = timeout_ns && began_ns - session->looked_ns < RECENT_LOOK_NS;
    timeout_ns = naps ? timeout_ns : 0;
    state_unlock();
    int signal =
        sigtimedwait(&session->signals, info, &(struct timespec){.tv_nsec = (long)timeout_ns});
    bool timed_out = signal < 0 && errno == EAGAIN;
    uint64_t now_ns = clock_now_ns();
    state_lock();
    if (naps || timed_out)
        session->looked_ns = MIN(now_ns, began_ns + timeout_ns);
    session->tracer.delay_costs.unwatched_ns = session->looked_ns;
    if (signal == SIGCHLD)
        session->looked_ns = now_ns;
    return signal;
}

static void wait_for_signal(struct session *session, uint64_t timeout_ns)
{
    siginfo_t info;
    int signal = take_signal(session, &info, timeout_ns);
    if (signal > 0)
        handle_signal(session, &info);
    if (signal == SIGCHLD)
        handle_stops(session, info.si_code > 0 ? info.si_pid : 0);
}

static bool is_over(const struct session *session)
{
    /* The exit status of a launched program is waited for, unless the program is being detached. */
    bool awaited = !session->run.has_exit_status && !session->ending && !session->tracer.attached;
    awaited |= service_has_work(&session->service);
    for (const struct task *task = session->tracer.tasks; task && !awaited; task = task->hh.next)
        awaited = task->thread.state != THREAD_EXITING ||
                  (!session->ending && task->thread.tid == session->run.pid);
    return !awaited;
}

static bool shows_status(const struct session *session)
{
    return session->tracer.attached && !session->options->quiet && isatty(STDERR_FILENO);
}

static void checkpoint(struct session *session)
{
    struct tracer *tracer = &session->tracer;
    collect_before_slow_work(tracer);
    tracer_checkpoint(tracer);
    recording_checkpoint(tracer->writer, update_run(session));
    if (shows_status(session))
        status_line_show((struct status){.recording = recording_path(tracer->writer),
                                         .paused = tracer->paused,
                                         .counts_calls = session->run.probed,
                                         .elapsed_ns = session->run.wall_ns,
                                         .calls = tracer->replay.calls,
                                         .samples = tracer->features.sample_count,
                                         .recorded_bytes = recording_size(tracer->writer)});
    session->checkpoint_ns = clock_now_ns() + CHECKPOINT_NS;
}

/* A limit belongs to a process, so one of its threads is enough. This sets no deadline, since naps
 * are short anyway while there is an arena. */
static void look_at_limits(struct session *session, uint64_t now)
{
    struct tracer *tracer = &session->tracer;
    if (now < session->limits_ns)
        return;
    uint64_t processes = 0;
    tracer_each(task, tracer) {
        if (task->process->limits_ns == now || task->thread.state == THREAD_EXITING)
            continue;
        task->process->limits_ns = now;
        memory_limits_look(&task->guarded);
        processes++;
    }
    session->limits_ns =
        now + MAX(processes * LIMIT_LOOK_NS, HASH_COUNT(tracer->tasks) * TASK_WALK_NS);
}

/* Does what is due, and returns when the next thing is. */
static uint64_t keep_time(struct session *session, uint64_t now)
{
    struct tracer *tracer = &session->tracer;
    if (now >=
        session->checkpoint_ns + (tracer->prober.has_pending_changes ? MAX_CHECKPOINT_DELAY_NS : 0))
        checkpoint(session);

    service_step(&session->service, tracer, now);

    /* The duration starts when the probes are in. */
    if (!session->end_ns && !tracer->prober.has_pending_changes &&
        !service_has_work(&session->service))
        session->end_ns = session->options->duration_ns
                              ? now + MIN(session->options->duration_ns, INT64_MAX)
                              : UINT64_MAX;
    if (!session->ending && session->end_ns && now >= session->end_ns)
        end_recording(session, "--duration ended the recording before the run was over.");
    if (!session->ending && recording_has_failed(tracer->writer))
        end_recording(session, NULL); /* The writer records the cause. */
    all_stop_step(tracer);
    look_at_limits(session, now);

    uint64_t due = dispatch_deadlines(tracer, now);
    if (!session->ending && !tracer->prober.has_pending_changes)
        due = service_has_work(&session->service)
                  ? now
                  : MIN(due, MIN(session->end_ns, session->checkpoint_ns));
    uint64_t look = standard_error_tick(&session->standard_error, tracer->tasks, now);
    uint64_t forwarding = forwarding_tick(&session->forwarding, now);
    uint64_t feature = tracer->paused ? UINT64_MAX : features_tick(&tracer->features, now);
    return MIN(MIN(due, look), MIN(forwarding, feature));
}

static void drain_for_a_moment(struct session *session)
{
    struct tracer *tracer = &session->tracer;
    uint64_t now = clock_now_ns(), until = now + POLL_NS;
    do {
        struct thread_events *events = drain_step(&tracer->drain, now);
        bool asks = events && ring_has_request(events->ring);
        if (events)
            dispatch_after_drain(tracer, tracer_find(tracer, events->thread->tid));
        if (asks)
            pace_expect_requests(&session->pace, false);
        while ((events = throttle_next(&tracer->drain.throttle, drain_busy_readers(&tracer->drain),
                                       now)))
            dispatch_admit(tracer, tracer_find(tracer, events->thread->tid));
    } while (drain_has_work(&tracer->drain) && (now = clock_now_ns()) < until);
}

static uint64_t choose_nap(struct session *session, uint64_t due)
{
    struct tracer *tracer = &session->tracer;
    if (drain_has_work(&tracer->drain) || all_stop_has_work(tracer) || is_over(session))
        return 0;

    uint64_t nap = CHECKPOINT_NS / 2;
    if (tracer->drain.arenas || tracer->prober.has_pending_changes)
        nap = pace_next_nap(&session->pace, tracer->drain.fullest, HASH_COUNT(tracer->tasks));
    if (tracer->drain.throttle.waiting)
        nap = MIN(nap, THROTTLE_QUIET_NS);
    tracer->drain.fullest = 0;
    uint64_t now = clock_now_ns();
    return MIN(nap, due > now ? due - now : 0);
}

void session_run(struct session *session)
{
    pace_expect_requests(&session->pace, true);
    session->checkpoint_ns =
        clock_now_ns() + (session->run.probed ? CHECKPOINT_NS : FIRST_SAMPLED_CHECKPOINT_NS);
    while (!is_over(session)) {
        uint64_t due = keep_time(session, clock_now_ns());
        drain_for_a_moment(session);
        wait_for_signal(session, choose_nap(session, due));
    }
    if (shows_status(session))
        status_line_clear();
    service_note_busy_children(&session->service, session->tracer.writer);
    standard_error_reopen(&session->standard_error);
}

struct error *session_finish(struct session *session)
{
    struct tracer *tracer = &session->tracer;
    while (tracer->tasks)
        tracer_remove_task(tracer, tracer->tasks);
    features_finish(&tracer->features, &tracer->modules, tracer->writer);
    struct error *error = recording_finish(tracer->writer, update_run(session));
    replay_free(&tracer->replay);
    modules_free(&tracer->modules);
    array_free(&tracer->unclaimed);
    drain_free(&tracer->drain);
    free((char *)session->run.command);
    free((char *)session->run.host);
    return error;
}

void session_end(struct session *session)
{
    forwarding_end(&session->forwarding);
    service_free(&session->service);
}
