/* Runs the functions of random_code.py under a timer. Its handler must find the program at one of
 * its own instructions, wherever in a stub the signal came. */
#include "aarch64/timer.h"
#include "machine.h"

#include <dlfcn.h>

enum {
    ROUNDS = 1000,
    MAX_FUNCTIONS = 64
};

/* By caller. The caller -1 is `run`. */
extern const struct arc {
    long caller, callee, is_unconditional, counter;
} arcs[];
extern const long arc_count, counts[];

uint64_t run(uint64_t value);

static void on_timer(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    struct dl_find_object object;
    CHECK(_dl_find_object((void *)CONTEXT_PC(context), &object) == 0);
}

static void state_arcs(void)
{
    long calls_of[MAX_FUNCTIONS] = {0};
    for (const struct arc *arc = arcs; arc < arcs + arc_count; arc++) {
        long calls = arc->is_unconditional ? calls_of[arc->caller] : counts[arc->counter];
        char caller[32] = "run", callee[32];
        if (arc->caller >= 0)
            snprintf(caller, sizeof caller, "f%ld", arc->caller);
        snprintf(callee, sizeof callee, "f%ld", arc->callee);
        calls_of[arc->callee] += calls;
        if (calls)
            expect(caller, callee, calls);
    }
}

int main(void)
{
    start_timer(on_timer);
    uint64_t value = 1;
    for (long i = 0; i < scaled(ROUNDS); i++)
        value = run(value * 6364136223846793005U + i);
    printf("%lx\n", value);
    state_arcs();
}
