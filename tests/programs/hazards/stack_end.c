/* A small function runs in the last bytes of a stack, above a guard page. */
#include "hazard.h"
#include "machine.h"

static volatile long result;

PROBED void step(void)
{
    result++;
}

int main(void)
{
    long page = getpagesize();
    char *guard = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(guard, page, PROT_NONE) == 0);
    long calls = 0;
    for (long room = BY_MACHINE(8, 16); room <= 256; room += BY_MACHINE(8, 16))
        for (int i = 0; i < 10; i++, calls++)
#ifdef __aarch64__
            __asm__ volatile("mov x19, sp; mov sp, %0; bl step; mov sp, x19"
                             :
                             : "r"(guard + page + room)
                             : "x0", "x1", "x19", "x30", "memory", "cc");
#else
            __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call step; mov %%rbx, %%rsp"
                             :
                             : "r"(guard + page + room)
                             : "rax", "rbx", "memory", "cc");
#endif
    printf("%d\n", result == calls);
}
