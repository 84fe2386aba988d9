#include "launcher/target/delays.h"

#include <sys/param.h>

#include "arch/calibrate.h"
#include "launcher/target/thread.h"

/* A thread that used more CPU time than this did more than leave one stop and enter the next. */
#define MAX_STOP_COST_NS (100 * NS_PER_US)

/* A longer stop may well have outlasted the wait that it interrupted. */
#define MAX_FREE_STOP_NS (20 * NS_PER_MS)

/* The mean cost of a stop is over about this many. */
#define STOPS_IN_MEAN 8

/* The length of a spin is an estimate. In a long one, a rest of up to this share is its error. */
#define LONG_SPIN_NS (100 * NS_PER_MS)
#define SPIN_ERROR_SHARE 4

static uint64_t excess(uint64_t value, uint64_t over)
{
    return value > over ? value - over : 0;
}

static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    return value ? (uint64_t)((double)numerator / (double)denominator * (double)value) : 0;
}

void delays_start(struct thread *thread)
{
    struct delays *delays = &thread->delays;
    if (thread->state != THREAD_NEWBORN)
        delays->core_waits.seen = delays->use = activity_cpu_use(&thread->activity);
    if (thread->state != THREAD_RUNNING)
        delays->stopped_ns = clock_now_ns();
}

/* A thread that was resumed into a system call is at the same place after a wait in it. */
static bool is_where_resumed(struct thread *thread, uint64_t arrivals)
{
    const struct registers *registers = thread_registers(thread);
    return thread->delays.resumed_to_stop ||
           (registers_pc(registers) == thread->delays.resumed_at &&
            (arrivals == 1 || registers_syscall(registers) < 0));
}

/* A run in which no instruction of the program ran shows what a stop costs. */
static void learn_stop_cost(struct delay_costs *costs, uint64_t ran_ns)
{
    uint64_t mean = costs->stop_ns ?: ran_ns;
    costs->stop_ns = (mean * (STOPS_IN_MEAN - 1) + MIN(ran_ns, 2 * mean)) / STOPS_IN_MEAN;
}

static uint64_t spin_time(struct delay_costs *costs, uint64_t spins, uint64_t ran_ns)
{
    if (spins && !costs->spin_ps)
        costs->spin_ps = calibrate_spin_ps();
    /* The count comes from the target, and may be anything. */
    uint64_t ns = (uint64_t)MIN((double)spins * (double)costs->spin_ps / 1000, (double)ran_ns);
    return ns > LONG_SPIN_NS && ran_ns - ns < ns / SPIN_ERROR_SHARE ? ran_ns : ns;
}

/* The kernel does not tell when a stop began. Since it was resumed, the thread has been runnable
 * for `runnable_ns`, and was blocked or stopped for the rest. If it has had a core just once, it
 * never blocked. */
static uint64_t stop_began(const struct delay_costs *costs, const struct thread *thread,
                           uint64_t runnable_ns, uint64_t arrivals, uint64_t now_ns)
{
    const struct delays *delays = &thread->delays;
    if (!delays->resumed_ns)
        return now_ns;
    uint64_t began_ns = delays->resumed_ns + runnable_ns;
    if (arrivals != 1)
        began_ns = MAX(began_ns, costs->unwatched_ns);
    if (thread->interrupted)
        began_ns = MAX(began_ns, delays->asked_ns);
    return MIN(began_ns, now_ns);
}

/* A thread that stops promptly does nothing after the interrupt but get to its stop. */
static void count_from_interrupt(struct delays *delays)
{
    if (delays->stopped_ns - delays->asked_ns < DELAYS_SHORTEST_CORE_WAIT_NS)
        delays->stopped_ns = delays->asked_ns;
}

static bool will_wait_again(const struct registers *registers)
{
    int64_t result = registers_result(registers);
    return registers_syscall(registers) >= 0 && result <= -ERESTARTSYS &&
           result >= -ERESTART_RESTARTBLOCK;
}

void delays_at_stop(struct delay_costs *costs, struct thread *thread, enum stop_kind kind,
                    uint64_t spins)
{
    struct delays *delays = &thread->delays;
    struct cpu_use before = delays->use, use = activity_cpu_use(&thread->activity);
    uint64_t ran_ns = excess(use.ns, before.ns);
    uint64_t runnable_ns = ran_ns + excess(use.waited_ns, before.waited_ns);
    uint64_t arrivals = use.arrivals - before.arrivals;

    /* A sample's stop is left alone: each piece of the program has its share of those. */
    bool follows_other_stop = delays->resumed_ns && !delays->after_sample;
    bool ran_no_code = follows_other_stop && kind == STOP_INTERRUPT && ran_ns < MAX_STOP_COST_NS &&
                       is_where_resumed(thread, arrivals);
    if (ran_no_code)
        learn_stop_cost(costs, ran_ns);
    delays->stop_cost_ns = ran_no_code          ? ran_ns
                           : follows_other_stop ? MIN(ran_ns, costs->stop_ns)
                                                : 0;

    uint64_t cpu_ns = MIN(ran_ns, delays->stop_cost_ns + spin_time(costs, spins, ran_ns));
    delays->sums.cpu_ns += cpu_ns;
    /* With it goes its share of the wait for a core. */
    delays->sums.wall_ns += scale(cpu_ns, runnable_ns, ran_ns);

    uint64_t now_ns = clock_now_ns();
    if (thread->state != THREAD_NEWBORN)
        delays->stopped_ns = stop_began(costs, thread, runnable_ns, arrivals, now_ns);
    if (kind == STOP_INTERRUPT && thread->interrupted && !ran_no_code)
        count_from_interrupt(delays);
    /* A thread that has been runnable all along had its waits for a core before the stop. Another
     * may have had its last ones in it. */
    if (delays->stopped_ns > delays->resumed_ns + runnable_ns + DELAYS_SHORTEST_CORE_WAIT_NS)
        delays->core_waits.seen.waited_ns += MIN(runnable_ns - ran_ns, now_ns - delays->stopped_ns);
    delays->was_waiting = kind == STOP_INTERRUPT && will_wait_again(thread_registers(thread));
    delays->use = use;
    delays->ran_ns = ran_ns;
    delays->core_waits.stops++;
    /* A hypervisor's turn on the core counts neither as CPU time nor as a wait for a core. */
    uint64_t run_ns = delays->resumed_ns ? excess(delays->stopped_ns, delays->resumed_ns) : 0;
    delays->awake_ns = arrivals == 1 && delays->resumed_ns ? run_ns : runnable_ns;
    delays->slept_ns = excess(run_ns, delays->awake_ns);
    if (kind != STOP_INTERRUPT) {
        delays->own_stops++;
        delays->own_stop_cpu_ns = use.ns;
    }
    delays->resumed_ns = 0;
    delays->after_sample = false;
}

bool delays_stop_is_free(const struct thread *thread)
{
    return thread->delays.was_waiting &&
           clock_now_ns() - thread->delays.stopped_ns < MAX_FREE_STOP_NS;
}

void delays_shorten_stop(struct thread *thread, uint64_t ns)
{
    thread->delays.stopped_ns += ns;
}

void delays_end_stop(struct thread *thread)
{
    struct delays *delays = &thread->delays;
    uint64_t stood_ns = delays->stopped_ns ? clock_now_ns() - delays->stopped_ns : 0;
    if (!delays->was_waiting)
        delays->sums.wall_ns += stood_ns;
    else if (!delays_stop_is_free(thread))
        delays->sums.doubtful_ns += stood_ns;
    delays->stopped_ns = 0;

    /* In a long stop it may have run system calls for the launcher. */
    if (stood_ns > MAX_STOP_COST_NS) {
        struct cpu_use use = activity_cpu_use(&thread->activity);
        delays->sums.cpu_ns += excess(use.ns, delays->use.ns);
        delays->use = use;
    }
}

void delays_at_resume(struct thread *thread)
{
    delays_end_stop(thread);
    struct delays *delays = &thread->delays;
    delays->resumed_ns = clock_now_ns();
    delays->resumed_at = registers_pc(&thread->registers);
    delays->resumed_to_stop = thread->interrupted;
}

bool delays_resumed_late(struct thread *thread)
{
    struct delays *delays = &thread->delays;
    uint64_t now_ns = clock_now_ns();
    if (now_ns - delays->resumed_ns < DELAYS_SHORTEST_CORE_WAIT_NS || delays->was_waiting ||
        !delays->use.arrivals ||
        activity_cpu_use(&thread->activity).arrivals != delays->use.arrivals)
        return false;
    delays->sums.wall_ns += now_ns - delays->resumed_ns;
    delays->resumed_ns = now_ns;
    return true;
}

/* The kernel does not tell who had the core. As far as the launcher has used CPU time since the
 * last look, it is taken to have been the launcher. Its CPU time comes from /proc, since reading
 * its CPU clock lets the scheduler take its core away. */
static void look_at_core_waits(struct core_waits *waits, struct cpu_use use,
                               struct activity *launcher)
{
    uint64_t waited_ns = excess(use.waited_ns, waits->seen.waited_ns);
    if (!waited_ns || waits->overlap) {
        waits->seen = waited_ns ? use : waits->seen;
        waits->overlap = false;
        return;
    }
    uint64_t launcher_cpu_ns = activity_cpu_use(launcher).ns;
    waits->left.ns += waited_ns;
    waits->count += use.arrivals - waits->seen.arrivals;
    waits->left.for_launcher_ns += MIN(waited_ns, excess(launcher_cpu_ns, waits->launcher_cpu_ns));
    waits->seen = use;
    waits->launcher_cpu_ns = launcher_cpu_ns;
}

/* Whether it has come back from a sleep since this was last asked. Each arrival on a core follows a
 * sleep, a preemption or a stop, but for the first. */
static bool has_woken(struct core_waits *waits, const struct activity *activity)
{
    uint64_t before = waits->wakings;
    waits->wakings = MAX(
        before, excess(waits->seen.arrivals, activity_preemptions(activity) + waits->stops + 1));
    return waits->wakings > before;
}

struct core_wait delays_take_core_wait(struct thread *thread, struct activity *launcher,
                                       uint64_t gap_ns, bool gaps_are_rare)
{
    struct core_waits *waits = &thread->delays.core_waits;
    look_at_core_waits(waits, activity_cpu_use(&thread->activity), launcher);
    /* The waits of a thread that sleeps cannot be placed, and would make some other sleep short. */
    if (waits->left.ns >= DELAYS_SHORTEST_CORE_WAIT_NS && has_woken(waits, &thread->activity)) {
        waits->left = (struct core_wait){0};
        waits->count = 0;
    }
    /* Where long gaps are common, one that is short beside the waits is the program's own. */
    if (waits->left.ns < DELAYS_SHORTEST_CORE_WAIT_NS ||
        (!gaps_are_rare && gap_ns < waits->left.ns / MAX(waits->count, 1) / 2))
        return (struct core_wait){0};
    uint64_t ns = MIN(gap_ns, waits->left.ns);
    /* Earlier rounding can have left a part that is larger than its whole. */
    struct core_wait taken = {ns, MIN(scale(waits->left.for_launcher_ns, ns, waits->left.ns), ns)};
    waits->count -= scale(waits->count, ns, waits->left.ns);
    waits->left.ns -= ns;
    waits->left.for_launcher_ns -= taken.for_launcher_ns;
    return taken;
}

/* The kernel counts a wait only when it ends. */
void delays_spun_until_now(struct thread *thread)
{
    thread->delays.core_waits.overlap = true;
}

void delays_forget_core_waits(struct thread *thread)
{
    struct core_waits *waits = &thread->delays.core_waits;
    waits->seen = thread->delays.use;
    waits->left = (struct core_wait){0};
    waits->count = 0;
}
