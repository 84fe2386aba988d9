#include "launcher/host/preemption.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/ticks.h"
#include "base/clock.h"
#include "base/memory.h"
#include "launcher/host/scheduling.h"

/* Waking the preempter is itself a request from another core. The program then runs on for a
 * random time in this range, so that the place at which it lost the core says nothing of the next.
 * In a virtual machine, getting back to the program takes up to 12 µs of it. */
#define SHORTEST_SLEEP_NS (20 * NS_PER_US)
#define LONGEST_SLEEP_NS (32 * NS_PER_US)

/* A preempter that wakes later than this got the core when the scheduler chose. */
#define LATE_NS (40 * NS_PER_US)

/* How long the launcher waits for a preempter to get its core, and how long the preempter then
 * keeps the core for the launcher. */
#define LONGEST_WAIT_NS (150 * NS_PER_US)
#define LONGEST_HOLD_NS (60 * NS_PER_US)

/* When every preemption has been late for this long, the scheduler is taken not to allow them. */
#define HOPELESS_NS (100 * NS_PER_MS)

/* The launcher asks an idle preempter, and books one that is holding. The preempter goes from asked
 * or booked to holding. Whichever side waits too long for the other makes it idle. */
enum preempter_state {
    PREEMPTER_IDLE,
    PREEMPTER_BOOKED,  /* It sleeps until `booked_ns`. */
    PREEMPTER_ASKED,   /* The launcher is waiting for it. */
    PREEMPTER_HOLDING, /* It spins on its core, so the program does not run there. */
    PREEMPTER_ENDING
};

struct preempter {
    _Atomic enum preempter_state state; /* Also the futex on which it sleeps. */
    pthread_t thread;
    bool has_thread;
    _Atomic uint64_t booked_ns;
    _Atomic bool is_ready;  /* It is done with the last request, and so waits for no core. */
    uint64_t late_since_ns; /* When the present run of late preemptions began, or 0. */
};

static bool change_state(struct preempter *preempter, enum preempter_state from,
                         enum preempter_state to)
{
    return atomic_compare_exchange_strong(&preempter->state, &from, to);
}

/* Spins while the other side leaves the state as it is. True if it did so for `limit_ns`, which
 * makes the preempter idle again. */
static bool times_out(struct preempter *preempter, enum preempter_state state, uint64_t limit_ns)
{
    for (uint64_t end_ns = clock_now_ns() + limit_ns;
         preempter->state == state && clock_now_ns() < end_ns;)
        ticks_pause();
    return change_state(preempter, state, PREEMPTER_IDLE);
}

static void sleep_while(struct preempter *preempter, enum preempter_state state,
                        const struct timespec *until)
{
    syscall(SYS_futex, &preempter->state, FUTEX_WAIT_BITSET_PRIVATE, state, until, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

static void wake_to(struct preempter *preempter, enum preempter_state state)
{
    preempter->state = state;
    syscall(SYS_futex, &preempter->state, FUTEX_WAKE_PRIVATE, 1);
}

static bool wakes_on_time(struct preempter *preempter, enum preempter_state state, uint64_t due_ns)
{
    bool is_ahead = clock_now_ns() < due_ns;
    sleep_while(preempter, state,
                &(struct timespec){(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)});
    return is_ahead && clock_now_ns() < due_ns + LATE_NS;
}

static uint64_t after_random_sleep(unsigned short random_state[3])
{
    return clock_now_ns() + SHORTEST_SLEEP_NS +
           (uint64_t)nrand48(random_state) % (LONGEST_SLEEP_NS - SHORTEST_SLEEP_NS);
}

static void *preempt_when_asked(void *context)
{
    struct preempter *preempter = context;
    unsigned short random_state[3] = {0};
    scheduling_wake_promptly();
    for (enum preempter_state state; (state = preempter->state) != PREEMPTER_ENDING;) {
        if (state == PREEMPTER_IDLE) {
            preempter->is_ready = true;
            sleep_while(preempter, state, NULL);
            continue;
        }
        uint64_t due_ns =
            state == PREEMPTER_BOOKED ? preempter->booked_ns : after_random_sleep(random_state);
        if (!wakes_on_time(preempter, state, due_ns))
            change_state(preempter, PREEMPTER_BOOKED, PREEMPTER_IDLE);
        else if (change_state(preempter, state, PREEMPTER_HOLDING))
            times_out(preempter, PREEMPTER_HOLDING, LONGEST_HOLD_NS);
    }
    return NULL;
}

static cpu_set_t only_core(size_t core)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    return only;
}

/* The thread inherits the main thread's timer slack and its blocked signals. */
static struct preempter *start_preempter(size_t core)
{
    struct preempter *preempter = NEW(struct preempter);
    cpu_set_t only = only_core(core);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    preempter->has_thread =
        pthread_attr_setaffinity_np(&attributes, sizeof only, &only) == 0 &&
        pthread_create(&preempter->thread, &attributes, preempt_when_asked, preempter) == 0;
    pthread_attr_destroy(&attributes);
    return preempter;
}

static enum preemption_result take_core(struct preempter *preempter)
{
    if (!times_out(preempter, PREEMPTER_BOOKED, LONGEST_WAIT_NS) &&
        preempter->state == PREEMPTER_HOLDING)
        return PREEMPTION_AS_BOOKED;
    if (!atomic_exchange(&preempter->is_ready, false))
        return PREEMPTION_LATE;
    wake_to(preempter, PREEMPTER_ASKED);
    return times_out(preempter, PREEMPTER_ASKED, LONGEST_WAIT_NS) ? PREEMPTION_LATE
                                                                  : PREEMPTION_UNBOOKED;
}

enum preemption_result preemption_begin(struct preemption *preemption, size_t core)
{
    if (core >= CPU_SETSIZE)
        return PREEMPTION_IMPOSSIBLE;
    while (preemption->by_core.count <= core)
        array_push(&preemption->by_core, NULL);
    struct preempter *preempter = preemption->by_core.items[core] ?: start_preempter(core);
    preemption->by_core.items[core] = preempter;
    enum preemption_result result = take_core(preempter);
    if (result != PREEMPTION_LATE) {
        preempter->late_since_ns = 0;
        return result;
    }
    uint64_t now_ns = clock_now_ns();
    preempter->late_since_ns = preempter->late_since_ns ?: now_ns;
    return preempter->has_thread && now_ns - preempter->late_since_ns < HOPELESS_NS
               ? PREEMPTION_LATE
               : PREEMPTION_IMPOSSIBLE;
}

bool preemption_end(struct preemption *preemption, size_t core, uint64_t next_ns)
{
    struct preempter *preempter = preemption->by_core.items[core];
    preempter->booked_ns = next_ns;
    return change_state(preempter, PREEMPTER_HOLDING, PREEMPTER_BOOKED);
}

/* The thread comes to the caller's core to end, since a real-time program may never give up the
 * other one. */
static void end_preempter(struct preempter *preempter)
{
    cpu_set_t here = only_core((size_t)sched_getcpu());
    if (preempter->has_thread)
        pthread_setaffinity_np(preempter->thread, sizeof here, &here);
    wake_to(preempter, PREEMPTER_ENDING);
    if (preempter->has_thread)
        pthread_join(preempter->thread, NULL);
    free(preempter);
}

void preemption_free(struct preemption *preemption)
{
    array_each(preempter, &preemption->by_core)
        if (*preempter)
            end_preempter(*preempter);
    array_free(&preemption->by_core);
}
