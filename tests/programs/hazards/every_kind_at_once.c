/* every_kind_at_once ROUNDS: ten threads make calls at once, each in an order that is the same in
 * every run. Among the plain calls are long jumps, signals, fiber switches and allocations, while
 * the first thread loads libraries and forks. Says on stderr which thread has which id. */
#include "hazard.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>

#define THREADS 10
#define FIBER_STACK_SIZE ((size_t)256 << 10)

/* The rare things come once in this many rounds. */
#define RARE 1000

struct member {
    long number, rounds;
    unsigned seed;
    long leaves;
    jmp_buf landing;
    ucontext_t home, fiber;
};

static __thread struct member *self;

PROBED unsigned next_random(void)
{
    self->seed = self->seed * 1664525 + 1013904223;
    return self->seed >> 16;
}

PROBED void count_leaf(void)
{
    self->leaves = leaf(self->leaves);
}

PROBED void branch(unsigned depth)
{
    static void (*const volatile indirect)(void) = count_leaf;
    if (depth) {
        branch(depth - 1);
        branch(next_random() % depth);
    } else {
        indirect();
    }
    STAY();
}

PROBED void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    branch(2);
    STAY();
}

PROBED void jump_out(void)
{
    branch(2);
    longjmp(self->landing, 1);
}

PROBED void fiber_body(void)
{
    for (;;) {
        branch(2);
        CHECK(swapcontext(&self->fiber, &self->home) == 0);
    }
}

PROBED void do_rare_thing(void)
{
    if (self->number == 0) {
        CHECK(swapcontext(&self->home, &self->fiber) == 0);
    } else if (self->number == 1) {
        CHECK(raise(SIGUSR1) == 0);
    } else if (self->number == 2) {
        void *volatile block = malloc(next_random() + 1);
        free(block);
    } else if (!setjmp(self->landing)) {
        jump_out();
    }
    STAY();
}

PROBED void *take_part(void *member)
{
    self = member;
    dprintf(2, "thread %ld %ld\n", self->number, syscall(SYS_gettid));
    CHECK(getcontext(&self->fiber) == 0);
    self->fiber.uc_stack.ss_size = FIBER_STACK_SIZE;
    self->fiber.uc_stack.ss_sp =
        mmap(NULL, FIBER_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    makecontext(&self->fiber, fiber_body, 0);
    for (long round = 0; round < self->rounds; round++) {
        branch(next_random() % 6);
        if (round % RARE == RARE - 1)
            do_rare_thing();
    }
    return NULL;
}

PROBED void use_library(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    ((long (*)(long))dlsym(library, name))(1);
    CHECK(dlclose(library) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    handle(SIGUSR1, on_signal, 0);
    static struct member members[THREADS];
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) {
        members[i] = (struct member){.number = i, .rounds = atol(argv[1]), .seed = (unsigned)i};
        threads[i] = start_thread_at(take_part, &members[i]);
    }
    for (int round = 0; round < 3; round++) {
        use_library("lib/libfirst.so", "first_work");
        use_library("lib/libsecond.so", "second_work");
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        CHECK(status_of(child) == 0);
    }
    long leaves = 0;
    for (long i = 0; i < THREADS; i++) {
        join(threads[i]);
        leaves += members[i].leaves;
    }
    expect("count_leaf", "leaf", leaves);
    printf("%ld\n", leaves);
    return 0;
}
