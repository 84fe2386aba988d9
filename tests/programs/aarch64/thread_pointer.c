/* Sets the thread pointer by itself, as runtimes with their own threads do. That takes no system
 * call. With an argument, another thread runs meanwhile. */
#include "hazards/hazard.h"

enum {
    ROUNDS = 1000
};

static pthread_barrier_t both;

static void set_thread_pointer(const void *pointer)
{
    __asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer) : "memory");
}

/* The compiler takes its own __builtin_thread_pointer for a constant. */
static const void *thread_pointer(void)
{
    const void *pointer;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer) : : "memory");
    return pointer;
}

PROBED void with_pointer(const void *pointer)
{
    const void *own = thread_pointer();
    set_thread_pointer(pointer);
    for (long i = 0; i < ROUNDS;)
        i = leaf(i);
    const void *found = thread_pointer();
    set_thread_pointer(own);
    CHECK(found == pointer);
}

PROBED void *other_thread(void *unused)
{
    pthread_barrier_wait(&both);
    for (long i = 0; i < ROUNDS;)
        i = leaf(i);
    pthread_barrier_wait(&both);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    static char block[4096];
    pthread_barrier_init(&both, NULL, argc);
    pthread_t other = argc > 1 ? start_thread_at(other_thread, NULL) : 0;
    pthread_barrier_wait(&both);
    with_pointer(block);
    with_pointer(NULL);
    pthread_barrier_wait(&both);
    if (argc > 1)
        join(other);
    expect("with_pointer", "leaf", 2L * ROUNDS);
    if (argc > 1)
        expect("other_thread", "leaf", ROUNDS);
}
