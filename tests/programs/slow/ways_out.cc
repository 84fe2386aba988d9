// Each function named slow_* sleeps once and then ends in its own way. The program prints how long
// each took, and sleeps again after it, so that an end which is seen too late shows.
#include <csetjmp>
#include <cstdio>
#include <ctime>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP extern "C" __attribute__((noipa))

constexpr int NAP_US = 20000;

static volatile long sink;
static jmp_buf landing;
static ucontext_t main_context, fiber_context;
static char fiber_stack[1 << 16];

KEEP void nap()
{
    usleep(NAP_US);
    sink = sink + 1;
}

static void (*volatile pointer)() = nap;

KEEP void slow_tail_call()
{
    sink = 0;
    nap();
}

KEEP void slow_tail_call_to_library()
{
    usleep(NAP_US);
}

KEEP void slow_tail_call_by_pointer()
{
    pointer();
}

KEEP void slow_throwing()
{
    nap();
    throw 1;
}

KEEP void slow_jumping()
{
    nap();
    longjmp(landing, 1); // NOLINT(cert-err52-cpp)
}

// NOLINTNEXTLINE(misc-no-recursion)
KEEP void recursing(int levels)
{
    if (levels)
        recursing(levels - 1);
    else
        nap();
    sink = sink + 1;
}

KEEP void slow_with_recursion()
{
    recursing(1000);
    sink = 0;
}

KEEP void in_fiber()
{
    nap();
    swapcontext(&fiber_context, &main_context);
    nap();
    sink = 0;
}

KEEP void *as_thread(void *)
{
    usleep(NAP_US);
    return nullptr;
}

KEEP void as_callback()
{
    usleep(NAP_US);
}

static long now_ns()
{
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define TIME(name, statement)                                                                      \
    do {                                                                                           \
        volatile long start = now_ns();                                                            \
        statement;                                                                                 \
        printf("%s %ld\n", #name, now_ns() - start);                                               \
        usleep(NAP_US);                                                                            \
    } while (0)

int main()
{
    TIME(slow_tail_call, slow_tail_call());
    TIME(slow_tail_call_to_library, slow_tail_call_to_library());
    TIME(slow_tail_call_by_pointer, slow_tail_call_by_pointer());
    TIME(
        slow_throwing, try { slow_throwing(); } catch (int) { sink = 0; });
    TIME(slow_jumping, if (!setjmp(landing)) slow_jumping()); // NOLINT(cert-err52-cpp)
    TIME(slow_with_recursion, slow_with_recursion());

    getcontext(&fiber_context);
    fiber_context.uc_stack = {fiber_stack, 0, sizeof fiber_stack};
    fiber_context.uc_link = &main_context;
    makecontext(&fiber_context, in_fiber, 0);
    TIME(in_fiber, swapcontext(&main_context, &fiber_context));
    TIME(in_fiber, swapcontext(&main_context, &fiber_context));

    pthread_t thread;
    TIME(as_thread, pthread_create(&thread, nullptr, as_thread, nullptr);
         pthread_join(thread, nullptr));
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pthread_once(&once, as_callback);
}
