/* leaks SCENE: at the end, no pointer reaches a block from a function whose name starts with
 * "lost", and some pointer reaches each of the others. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "heap/keep.h"
#include "machine.h"

/* Blocks are cleared, since only valgrind knows which words a program has never written. */
#define ALLOCATES(name)                                                                            \
    SITE static void **name(size_t size)                                                           \
    {                                                                                              \
        return keep(calloc(1, size + 0 * opaque(__LINE__)));                                       \
    }

ALLOCATES(lost)
ALLOCATES(lost_indirectly)
ALLOCATES(kept)
ALLOCATES(kept_indirectly)
ALLOCATES(kept_by_interior)
ALLOCATES(kept_by_thread)
ALLOCATES(freed)

#define PAGE 4096
#define STACK_BYTES 65536

static void *volatile globals[16];
static __thread void *volatile own;

static void **chain(void **(*make)(size_t), int length)
{
    void **head = NULL;
    while (length--) {
        void **node = make(40);
        node[2] = head;
        head = node;
    }
    return head;
}

SITE static void shapes(void)
{
    lost(100);
    lost(64)[3] = chain(lost_indirectly, 1000);
    void **ring = lost(32);
    (*ring = lost_indirectly(48), (void **)*ring)[0] = ring;
    lost(1 << 20)[50000] = lost_indirectly(200);
    lost(0);
    globals[0] = (char *)lost(128) + 128;

    globals[1] = kept(0);
    void **large = globals[2] = kept(1 << 21);
    large[200000] = chain(kept_indirectly, 1000);
    void **inside = kept_by_interior(96);
    inside[11] = kept_indirectly(16);
    globals[3] = (char *)inside + 95;
    lost(56)[0] = large;

    void **mapped =
        mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mapped[PAGE / sizeof *mapped] = kept(300);
    void **shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    shared[7] = kept(310);
    own = kept(320);

    void **holder = freed(5000), **small = freed(200);
    holder[300] = lost(700);
    small[20] = lost(710);
    /* Its last word is where glibc's next chunk starts. */
    lost(9000 - 16);
    free(keep(small));
    free(keep(holder));
}

static pthread_barrier_t started;
static pthread_key_t key;

static void *leak_and_end(void *unused)
{
    void *volatile local = lost(1111);
    keep(local);
    return unused;
}

SITE static void leak_deep_down(void)
{
    void *volatile locals[400];
    locals[0] = lost(2222);
    keep(locals[0]);
}

static void *hold_and_wait(void *unused)
{
    leak_deep_down();
    void *volatile local = kept_by_thread(1000);
    own = kept_by_thread(2000);
    pthread_setspecific(key, (char *)kept_by_interior(3000) + 8);
    pthread_barrier_wait(&started);
    while (local)
        pause();
    return unused;
}

static void start(void *(*routine)(void *), int count)
{
    pthread_t thread;
    pthread_barrier_init(&started, NULL, (unsigned)count + 1);
    for (int i = 0; i < count; i++)
        CHECK(!pthread_create(&thread, NULL, routine, NULL));
    pthread_barrier_wait(&started);
}

SITE static void threads(void)
{
    pthread_key_create(&key, NULL);
    start(hold_and_wait, 3);
    pthread_t ending[4];
    for (int i = 0; i < 4; i++)
        CHECK(!pthread_create(&ending[i], NULL, leak_and_end, NULL));
    for (int i = 0; i < 4; i++)
        pthread_join(ending[i], NULL);
}

/* The search takes vector registers and unwritten locals for roots, so a pointer that the C library
 * has left there would hide a leak. A new thread starts with its creator's vector registers. */
SITE static void wipe_stale_pointers(void)
{
    char below[STACK_BYTES];
    explicit_bzero(below, sizeof below);
    __asm__ volatile(
        BY_MACHINE(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; pxor %xmm\\n, %xmm\\n; .endr",
                   ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23; movi v\\n\\().2d, 0; .endr"));
}

static volatile int is_spinning;

/* The pointers exist only in a general register and a vector one. */
static void *hold_in_registers(void *unused)
{
    uintptr_t first = ~(uintptr_t)kept_by_thread(10), second = ~(uintptr_t)kept_by_thread(20);
    __asm__ volatile("" : "+r"(first), "+r"(second));
    pthread_barrier_wait(&started);
    wipe_stale_pointers();
    __asm__ volatile(
        BY_MACHINE("not %0; not %1; movq %1, %%xmm9; xor %1, %1; movl $1, %2; 1: pause; jmp 1b",
                   "mvn %0, %0; mvn %1, %1; fmov d9, %1; mov %1, 1; str %w1, %2; 1: b 1b")
        : "+r"(first), "+r"(second), "=m"(is_spinning)
        :
        : BY_MACHINE("xmm9", "v9"));
    return unused;
}

/* What valgrind cannot judge, or would not see. */
SITE static void hidden(void)
{
    start(hold_in_registers, 1);
    while (!is_spinning)
        usleep(1000);
    void **locked = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    locked[1] = kept(30);
    CHECK(!mprotect(locked, PAGE, PROT_NONE));
    void **shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    shared[1] = kept(35);
    CHECK(!madvise(shared, PAGE, MADV_DONTNEED) && !mprotect(shared, PAGE, PROT_READ));
#ifdef USES_SLACK
    void **roomy = globals[0] = kept(17);
    roomy[malloc_usable_size(roomy) / sizeof *roomy - 1] = kept_indirectly(40);
#endif
    lost(50);
}

static ucontext_t caller, fiber;

static void exit_with_local(void)
{
    void *volatile local = kept(77);
    exit(!local);
}

static void exit_in_handler(int signal)
{
    exit(!signal);
}

SITE static void hold_below(void (*leave)(void))
{
    void *volatile local = kept(88);
    leave();
    keep(local);
}

static void enter_fiber(void)
{
    swapcontext(&caller, &fiber);
}

static void raise_signal(void)
{
    raise(SIGUSR1);
}

/* The program ends on a stack that is a local array, so its callers' frames lie below it. */
SITE static void carved(int is_handler)
{
    char stack[STACK_BYTES];
    if (is_handler) {
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
        sigaction(SIGUSR1,
                  &(struct sigaction){.sa_handler = exit_in_handler, .sa_flags = SA_ONSTACK}, NULL);
        hold_below(raise_signal);
    }
#ifdef __GLIBC__
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, exit_with_local, 0);
    hold_below(enter_fiber);
#endif
}

static void quit_with_local(void)
{
    void *volatile local = kept(99);
    _exit(!local);
}

SITE static void forks(void)
{
    void **table = globals[0] = kept(80);
    lost(10);
    if (fork() == 0) {
        table[1] = kept_indirectly(200);
        lost(3000);
        return;
    }
    wait(NULL);
    CHECK(!system("true"));
}

static void *grow_forever(void *unused)
{
    void **table = kept(8);
    pthread_barrier_wait(&started);
    for (size_t count = 1;; count = count % 40000 + 1) {
        if (count == 1)
            table[0] = table[0] ?: chain(kept_indirectly, 10);
        void **blocker = freed(24);
        table = realloc(table, 8 + count * 8 % 300000);
        free(keep(blocker));
    }
    return unused;
}

static void *allocate_forever(void *unused)
{
    pthread_barrier_wait(&started);
    for (;;)
        for (void **node = chain(freed, 50), **next; node; node = next) {
            next = node[2];
            free(node);
        }
    return unused;
}

SITE static void busy(void)
{
    start(grow_forever, 1);
    start(allocate_forever, 1);
    usleep(20000);
}

SITE static void register_with_kernel(void)
{
    int ends[2];
    struct epoll_event event = {EPOLLIN, {.ptr = kept(444)}};
    CHECK(!pipe(ends) && !epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event));
    explicit_bzero(&event, sizeof event);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (!strcmp(scene, "shapes")) {
        shapes();
    } else if (!strcmp(scene, "threads")) {
        threads();
    } else if (!strcmp(scene, "hidden")) {
        hidden();
    } else if (!strcmp(scene, "exit")) {
        leak_deep_down();
        exit_with_local();
    } else if (!strcmp(scene, "atexit")) {
        leak_deep_down();
        atexit(quit_with_local);
    } else if (!strcmp(scene, "fiber") || !strcmp(scene, "handler")) {
        carved(!strcmp(scene, "handler"));
    } else if (!strcmp(scene, "forks")) {
        forks();
    } else if (!strcmp(scene, "busy")) {
        busy();
    } else if (!strcmp(scene, "crash")) {
        leak_deep_down();
        hold_below(abort);
    } else if (!strcmp(scene, "exec")) {
        globals[0] = kept(123);
        execl(argv[0], argv[0], "shapes", NULL);
    } else if (!strcmp(scene, "steps")) {
        await_step(0);
        register_with_kernel();
        shapes();
        wipe_stale_pointers();
        threads();
        await_step(1);
    } else {
        return 2;
    }
    return 0;
}
