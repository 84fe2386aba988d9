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

/* From a timer's expiry to its thread's running, if nothing is in the way. */
#define PROMPT_NS (40 * NS_PER_US)

/* How long the launcher waits for a preempter to get its core, and how long the preempter then
 * keeps the core for the launcher. */
#define LONGEST_WAIT_NS (150 * NS_PER_US)
#define LONGEST_HOLD_NS (60 * NS_PER_US)

/* When every preemption has been missed for this long, the scheduler is taken not to allow them. */
#define HOPELESS_NS (100 * NS_PER_MS)

/* The launcher books a preempter, which then goes to holding. Whichever side waits too long for the
 * other makes it idle. */
enum preempter_state {
    PREEMPTER_IDLE,
    PREEMPTER_BOOKED,  /* It sleeps until `booked_ns`. */
    PREEMPTER_HOLDING, /* It spins on its core, so the program does not run there. */
    PREEMPTER_ENDING
};

struct preempter {
    _Atomic enum preempter_state state; /* Also the futex on which it sleeps. */
    _Atomic uint64_t booked_ns;
    _Atomic enum preemption_result result; /* Its last hold. */
    pthread_t thread;
    bool has_thread;
    uint64_t missed_since_ns; /* When the present run of missed preemptions began, or 0. */
};

static bool change_state(struct preempter *preempter, enum preempter_state from,
                         enum preempter_state to)
{
    return atomic_compare_exchange_strong(&preempter->state, &from, to);
}

/* Spins while the other side leaves the state as it is. After `limit_ns`, makes it idle. */
static void spin_while(struct preempter *preempter, enum preempter_state state, uint64_t limit_ns)
{
    for (uint64_t end_ns = clock_now_ns() + limit_ns;
         preempter->state == state && clock_now_ns() < end_ns;)
        ticks_pause();
    change_state(preempter, state, PREEMPTER_IDLE);
}

static void sleep_while(struct preempter *preempter, enum preempter_state state,
                        const struct timespec *until)
{
    syscall(SYS_futex, &preempter->state, FUTEX_WAIT_BITSET_PRIVATE, state, until, NULL,
            FUTEX_BITSET_MATCH_ANY);
}

/* One that is holding needs no wakeup. */
static void set_state(struct preempter *preempter, enum preempter_state state)
{
    if (atomic_exchange(&preempter->state, state) != PREEMPTER_HOLDING)
        syscall(SYS_futex, &preempter->state, FUTEX_WAKE_PRIVATE, 1);
}

enum preemption_result preemption_result_of(uint64_t due_ns, uint64_t taken_ns)
{
    return taken_ns < due_ns + PROMPT_NS ? PREEMPTION_PROMPT : PREEMPTION_DELAYED;
}

static void keep_booking(struct preempter *preempter)
{
    uint64_t due_ns = preempter->booked_ns;
    sleep_while(preempter, PREEMPTER_BOOKED,
                &(struct timespec){(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)});
    uint64_t now_ns = clock_now_ns();
    if (now_ns < preempter->booked_ns)
        return;
    preempter->result = preemption_result_of(due_ns, now_ns);
    if (now_ns > due_ns + LONGEST_WAIT_NS)
        change_state(preempter, PREEMPTER_BOOKED, PREEMPTER_IDLE);
    else if (change_state(preempter, PREEMPTER_BOOKED, PREEMPTER_HOLDING))
        spin_while(preempter, PREEMPTER_HOLDING, LONGEST_HOLD_NS);
}

static void *serve_bookings(void *context)
{
    struct preempter *preempter = context;
    scheduling_wake_promptly();
    for (enum preempter_state state; (state = preempter->state) != PREEMPTER_ENDING;)
        if (state == PREEMPTER_BOOKED)
            keep_booking(preempter);
        else
            sleep_while(preempter, state, NULL);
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
        pthread_create(&preempter->thread, &attributes, serve_bookings, preempter) == 0;
    pthread_attr_destroy(&attributes);
    return preempter;
}

static struct preempter *preempter_of(struct preemption *preemption, size_t core)
{
    while (preemption->by_core.count <= core)
        array_push(&preemption->by_core, NULL);
    struct preempter **slot = &preemption->by_core.items[core];
    return *slot = *slot ?: start_preempter(core);
}

void preemption_book(struct preemption *preemption, size_t core, uint64_t at_ns)
{
    struct preempter *preempter = preempter_of(preemption, core);
    preempter->booked_ns = at_ns;
    if (preempter->has_thread)
        set_state(preempter, PREEMPTER_BOOKED);
}

void preemption_move(struct preemption *preemption, uint64_t from_ns, uint64_t to_ns)
{
    for (size_t core = 0; core < preemption->by_core.count; core++)
        if (preemption->by_core.items[core] &&
            preemption->by_core.items[core]->booked_ns == from_ns)
            preemption_book(preemption, core, to_ns);
}

enum preemption_result preemption_await(struct preemption *preemption, size_t core)
{
    struct preempter *preempter = preempter_of(preemption, core);
    spin_while(preempter, PREEMPTER_BOOKED, LONGEST_WAIT_NS);
    if (preempter->state == PREEMPTER_HOLDING) {
        preempter->missed_since_ns = 0;
        return preempter->result;
    }
    uint64_t now_ns = clock_now_ns();
    preempter->missed_since_ns = preempter->missed_since_ns ?: now_ns;
    return preempter->has_thread && now_ns - preempter->missed_since_ns < HOPELESS_NS
               ? PREEMPTION_MISSED
               : PREEMPTION_NONE;
}

bool preemption_holds(struct preemption *preemption, size_t core)
{
    return preempter_of(preemption, core)->state == PREEMPTER_HOLDING;
}

/* The thread comes to the caller's core to end, since a real-time program may never give up the
 * other one. */
static void end_preempter(struct preempter *preempter)
{
    cpu_set_t here = only_core((size_t)sched_getcpu());
    if (preempter->has_thread) {
        pthread_setaffinity_np(preempter->thread, sizeof here, &here);
        set_state(preempter, PREEMPTER_ENDING);
        pthread_join(preempter->thread, NULL);
    }
    free(preempter);
}

void preemption_free(struct preemption *preemption)
{
    array_each(preempter, &preemption->by_core)
        if (*preempter)
            end_preempter(*preempter);
    array_free(&preemption->by_core);
}
