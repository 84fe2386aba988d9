/* scenes NAME [LIBRARY]: what only counting in the target can get wrong. Each scene states its arcs
 * as the hazard programs do. */
#include <dlfcn.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <ucontext.h>

#include "hazards/hazard.h"

#define SIDE 256 /* scenes.S has so many callers, and as many callees. */
#define LIBRARY_THREADS 8
#define CROWD 1000
#define RELOADS 20
#define INTERRUPTIONS 500
#define PAGE 4096L
#define STACK_SIZE (64 * PAGE)

extern void (*const callers[SIDE])(void (*)(void)), (*const callees[SIDE])(void);
long jump_to(long value, long (*target)(long));
long jump_again(long value, long (*target)(long));
long carry_caller(long value);
long hidden_miscounted(long value, long (*target)(long));
long hidden_miscounted_too(long value, long (*target)(long));
long hidden_misleading(char *frame, long (*target)(long));
long runs_on(long value);
long runs_on_unseen(long value);

/* More arcs than the largest table holds, twice over. */
static void many_arcs(void)
{
    for (int round = 0; round < 2; round++)
        for (int caller = 0; caller < SIDE; caller++)
            for (int callee = 0; callee < SIDE; callee++)
                callers[caller](callees[callee]);
}

PROBED long other_leaf(long value)
{
    STAY();
    return value;
}

static volatile long ticks;

PROBED void on_tick(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    ticks = jump_again(ticks, other_leaf) + 1;
}

/* A handler that makes a tail call of its own comes between a jump and the entry that it leads to.
 */
static void interrupted_jumps(void)
{
    long (*volatile call)(long) = leaf;
    long rounds = 0;
    handle(SIGALRM, on_tick, 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL) == 0);
    while (ticks < 1000)
        rounds = call(jump_to(rounds, leaf)) - 1;
    mask_signal(SIG_BLOCK, SIGALRM);
    expect("jump_to", "leaf", rounds);
    expect("main", "leaf", rounds);
    expect("jump_again", "other_leaf", ticks);
    expect(NOBODY, "on_tick", ticks);
}

static void alarm_soon(void)
{
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL) == 0);
}

static sigjmp_buf escape;

PROBED void abandon(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    siglongjmp(escape, 1);
}

/* A jump never comes to its target, which is then called from the same depth. */
PROBED void abandoned_jumps(void)
{
    static long (*volatile call)(long) = leaf;
    handle(SIGALRM, abandon, 0);
    for (ticks = 0; ticks < INTERRUPTIONS; ticks++) {
        if (sigsetjmp(escape, true) == 0)
            for (alarm_soon();;)
                jump_to(0, leaf);
        call(0);
    }
}

static ucontext_t fibers[2];

PROBED void preempt(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    long turn = ticks++;
    if (turn == INTERRUPTIONS)
        return;
    CHECK(swapcontext(&fibers[turn % 2], &fibers[1 - turn % 2]) == 0);
    alarm_soon();
}

PROBED void jump_for_ever(void)
{
    for (alarm_soon();;)
        jump_again(0, other_leaf);
}

/* Two fibers take turns, wherever a signal finds them. */
static void preempted_jumps(void)
{
    static char stack[STACK_SIZE];
    CHECK(getcontext(&fibers[1]) == 0);
    fibers[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fibers[1], jump_for_ever, 0);
    handle(SIGALRM, preempt, 0);
    long rounds = 0;
    for (alarm_soon(); ticks <= INTERRUPTIONS;)
        rounds = jump_to(rounds, leaf);
    expect("jump_to", "leaf", rounds);
}

/* The flags carry a value into one function, and are kept through another. */
static void flags(void)
{
    for (long i = 0; i < 100; i++)
        CHECK(carry_caller(i) == (i < 50 ? 2 : 0));
    expect("carry_caller", "takes_carry", 200);
    expect("carry_caller", "keeps_flags", 200);
}

static atomic_int stage;
static long (*library_work)(long);

PROBED void *await_library(void *unused)
{
    long calls = 0;
    for (stage++; stage <= LIBRARY_THREADS; sched_yield())
        calls = leaf(calls);
    for (int i = 0; i < 1000; i++)
        library_work(i);
    expect("await_library", "leaf", calls);
    return unused;
}

/* Threads that are running need far more counters once a large library is loaded. */
static void late_library(const char *path)
{
    pthread_t threads[LIBRARY_THREADS];
    for (int i = 0; i < LIBRARY_THREADS; i++)
        threads[i] = start_thread_at(await_library, NULL);
    while (stage < LIBRARY_THREADS)
        sched_yield();
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library && (library_work = (long (*)(long))dlsym(library, "last_caller")));
    stage++;
    for (int i = 0; i < LIBRARY_THREADS; i++)
        join(threads[i]);
    expect("await_library", "last_caller", 1000L * LIBRARY_THREADS);
    expect("last_caller", "last_callee", 1000L * LIBRARY_THREADS);
}

/* Each unloading frees entries of the arc table, among others that stay in use. */
static void reloads(const char *path)
{
    for (int round = 0; round < RELOADS; round++) {
        void *library = dlopen(path, RTLD_NOW);
        CHECK(library && (library_work = (long (*)(long))dlsym(library, "last_caller")));
        for (int callee = 0; callee < SIDE; callee++) {
            library_work(callee);
            callers[0](callees[callee]);
        }
        CHECK(dlclose(library) == 0);
    }
}

static pthread_barrier_t gathered;

PROBED void *join_crowd(void *unused)
{
    leaf(library_work(0));
    pthread_barrier_wait(&gathered);
    pthread_barrier_wait(&gathered);
    return unused;
}

/* The kilobytes of the memory that is shared with the launcher which exist, in either process. */
static long arena_kilobytes(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    long pages = 0;
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
        static unsigned char present[4096];
        for (; strstr(line, "memfd:") && start < end; start += sizeof present * 4096) {
            size_t count =
                (end - start) / 4096 < sizeof present ? (end - start) / 4096 : sizeof present;
            CHECK(mincore((void *)start, count * 4096, present) ==
                  0); // NOLINT(performance-no-int-to-ptr)
            for (size_t i = 0; i < count; i++)
                pages += present[i] & 1;
        }
    }
    CHECK(maps && fclose(maps) == 0);
    return pages * 4;
}

/* Many threads, each of which runs little of a large library. Prints the memory that each takes,
 * once the launcher has had the time for a checkpoint. */
static void crowd(const char *path)
{
    static pthread_t threads[CROWD];
    /* In an emulator, so many would ask faster than the launcher can answer. */
    int count = CROWD / (int)strtol(getenv("PATIENCE") ?: "1", NULL, 10);
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library && (library_work = (long (*)(long))dlsym(library, "last_caller")));
    pthread_barrier_init(&gathered, NULL, count + 1);
    for (int i = 0; i < count; i++)
        threads[i] = start_thread_at(join_crowd, NULL);
    pthread_barrier_wait(&gathered);
    pthread_barrier_wait(&gathered);
    for (int i = 0; i < count; i++)
        join(threads[i]);
    printf("%ld\n", arena_kilobytes() / count);
    expect("join_crowd", "leaf", count);
    expect("last_caller", "last_callee", count);
}

PROBED long hidden_descent(long depth)
{
    long result = depth ? hidden_descent(depth - 1) : leaf(0);
    STAY();
    return result;
}

/* Three callers that cannot be found. */
static void unknown_callers(void)
{
#ifdef __aarch64__
    /* str x30, [sp, -16]!; blr x1; ldr x30, [sp], 16; ret */
    static const unsigned generated[] = {0xf81f0ffe, 0xd63f0020, 0xf84107fe, 0xd65f03c0};
#else
    /* push rax; call rsi; pop rcx; ret */
    static const unsigned char generated[] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
#endif
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, generated, sizeof generated);
    __builtin___clear_cache(page, (char *)page + sizeof generated);
    CHECK(((long (*)(long, long (*)(long)))page)(1, other_leaf) == 1);
    CHECK(hidden_descent(1000) == 1 && hidden_descent(2000) == 1);
    CHECK(runs_on(1) == 3 && runs_on_unseen(1) == 3);
}

/* The second function first leads to a 0, which looks like the end of a stack. */
static void wrong_tables(void)
{
    for (long i = 0; i < 10; i++) {
        hidden_miscounted(100 + i, leaf);
        hidden_miscounted_too(100 * i, other_leaf);
    }
}

PROBED long hidden_large_frame(long value)
{
    volatile char pages[5 * PAGE];
    pages[0] = 0;
    return other_leaf(value) + pages[0];
}

/* Above the stack lie a forbidden page, a readable one, and a hole. */
PROBED void *stray_from(void *stack_end)
{
    static const long FRAMES[] = {-8, -12, 0, 64, PAGE - 8, 2 * PAGE - 12, 2 * PAGE};
    mask_signal(SIG_BLOCK, SIGSEGV);
    hidden_misleading(NULL, other_leaf);
    hidden_large_frame(0);
    CHECK(munmap((char *)stack_end + 2 * PAGE, PAGE) == 0);
    for (size_t i = 0; i < COUNT_OF(FRAMES); i++)
        hidden_misleading((char *)stack_end + FRAMES[i], leaf);
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGSEGV));
    return NULL;
}

/* A fault would unblock SIGSEGV and take its handler away, even if the launcher absorbed it. */
static void stray_walks(void)
{
    char *stack = mmap(NULL, STACK_SIZE + 3 * PAGE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack != MAP_FAILED && mprotect(stack + STACK_SIZE, PAGE, PROT_NONE) == 0);
    handle(SIGSEGV, on_tick, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstack(&attributes, stack, STACK_SIZE) == 0 &&
          pthread_create(&thread, &attributes, stray_from, stack + STACK_SIZE) == 0);
    join(thread);
    struct sigaction action;
    CHECK(sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_sigaction == on_tick);
}

PROBED void end_abruptly(int signal)
{
    for (long i = 0; i < 1000; i++)
        jump_to(i, leaf);
    expect("end_abruptly", "jump_to", 1000);
    expect("jump_to", "leaf", 1000);
    kill(getpid(), signal);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "many_arcs") == 0)
        many_arcs();
    else if (strcmp(name, "interrupted_jumps") == 0)
        interrupted_jumps();
    else if (strcmp(name, "abandoned_jumps") == 0)
        abandoned_jumps();
    else if (strcmp(name, "preempted_jumps") == 0)
        preempted_jumps();
    else if (strcmp(name, "flags") == 0)
        flags();
    else if (strcmp(name, "late_library") == 0)
        late_library(argv[2]);
    else if (strcmp(name, "reloads") == 0)
        reloads(argv[2]);
    else if (strcmp(name, "wrong_tables") == 0)
        wrong_tables();
    else if (strcmp(name, "stray_walks") == 0)
        stray_walks();
    else if (strcmp(name, "crowd") == 0)
        crowd(argv[2]);
    else if (strcmp(name, "unknown_callers") == 0)
        unknown_callers();
    else
        end_abruptly(strcmp(name, "kill") == 0 ? SIGKILL : SIGSEGV);
    return 0;
}
