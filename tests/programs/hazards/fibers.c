/* Fibers keep their frames while suspended, and when another thread resumes them. */
#include "hazard.h"
#include "machine.h"

#include <ucontext.h>

enum {
    FIBERS = 3,
    STACK_WORDS = 8192,
    SAVED_REGISTERS = BY_MACHINE(6, 10),
    THREADS = 4
};

void switch_stack(void **from, void *to);

static struct fiber {
    ucontext_t context;
    void *stack_pointer;
    _Alignas(16) void *stack[STACK_WORDS];
} fibers[FIBERS], scheduler, *current;
static bool by_hand;
static long rounds, steps;

PROBED void yield(void)
{
    if (by_hand)
        switch_stack(&current->stack_pointer, scheduler.stack_pointer);
    else
        swapcontext(&current->context, &scheduler.context);
    leaf(0);
    STAY();
}

PROBED void step(void)
{
    yield();
    steps = leaf(steps);
}

PROBED void fiber_main(void)
{
    for (;;)
        step();
}

PROBED void resume(struct fiber *fiber)
{
    current = fiber;
    if (by_hand)
        switch_stack(&scheduler.stack_pointer, fiber->stack_pointer);
    else
        swapcontext(&scheduler.context, &fiber->context);
    leaf(0);
    STAY();
}

PROBED void *schedule(void *unused)
{
    for (long i = 0; i < rounds * FIBERS; i++)
        resume(&fibers[i % FIBERS]);
    return unused;
}

static void prepare(struct fiber *fiber)
{
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = sizeof(fiber->stack)};
    makecontext(&fiber->context, fiber_main, 0);
    if (by_hand) {
        fiber->stack[STACK_WORDS - 1] = NULL;
        fiber->stack[STACK_WORDS - 2] = (void *)fiber_main;
        fiber->stack_pointer = &fiber->stack[STACK_WORDS - 2 - SAVED_REGISTERS];
    }
}

int main(int argc, char **argv)
{
    by_hand = strcmp(argv[1], "by-hand") == 0;
    rounds = scaled(500);
    for (int i = 0; i < FIBERS; i++)
        prepare(&fibers[i]);
    for (int i = 0; i < THREADS; i++)
        join(start_thread_at(schedule, NULL));
    long resumes = rounds * FIBERS * THREADS;
    CHECK(steps == resumes - FIBERS);
    expect(VIA_LIBC(NOBODY), "schedule", THREADS);
    expect("schedule", "resume", resumes);
    expect(NOBODY, "fiber_main", FIBERS);
    expect("fiber_main", "step", resumes);
    expect("step", "yield", resumes);
    expect("resume", "leaf", resumes);
    expect("yield", "leaf", steps);
    expect("step", "leaf", steps);
    expect("resume", "switch_stack", by_hand ? resumes : 0);
    expect("yield", "switch_stack", by_hand ? resumes : 0);
}
