/* A displaced instruction faults. Its handler sees the original address, and retries or skips. */
#include "hazard.h"
#include "machine.h"

#include <ucontext.h>

long load_first(void *page), load_second(void *page), load_last(void *page), divide(int divisor);
extern char second_load[], last_load[], division[];

#define SKIPPED_SIZE BY_MACHINE(2, 4)

static void *page;
static void *volatile faulting;
static volatile int bytes_to_skip;

PROBED void on_fault(int number, siginfo_t *info, void *context)
{
    CHECK(CONTEXT_PC(context) == (uintptr_t)faulting);
    CHECK(info->si_addr == (number == SIGSEGV ? page : faulting));
    CONTEXT_PC(context) += bytes_to_skip;
    CHECK(mprotect(page, 1, PROT_READ) == 0);
    leaf(0);
    STAY();
}

PROBED void provoke(long (*function)(void *), void *instruction, int skip)
{
    faulting = instruction;
    bytes_to_skip = skip;
    CHECK(mprotect(page, 1, PROT_NONE) == 0);
    CHECK(function(page) == 1000);
    leaf(0);
    STAY();
}

int main(void)
{
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, on_fault, 0);
    handle(BY_MACHINE(SIGFPE, SIGILL), on_fault, 0);
    long rounds = scaled(100);
    for (long i = 0; i < rounds; i++) {
        provoke(load_first, (void *)load_first, 0);
        provoke(load_second, second_load, 0);
        provoke(load_second, second_load, SKIPPED_SIZE);
        provoke(load_last, last_load, 0);
        provoke(load_last, last_load, SKIPPED_SIZE);
        faulting = division;
        CHECK(divide(0) == 1000);
    }
    expect("provoke", "load_first", rounds);
    expect("provoke", "load_second", 2 * rounds);
    expect("provoke", "load_last", 2 * rounds);
    expect("main", "divide", rounds);
    expect(NOBODY, "on_fault", 6 * rounds);
    expect("on_fault", "leaf", 6 * rounds);
    expect("provoke", "leaf", 5 * rounds);
}
