/* generated [named [shared | private]]: runs code of its own making, with a frame pointer or with
 * that register in other use and its return out of the unwinder's sight. `named` also writes a perf
 * map. With a second word, a child runs the code, in memory of that kind. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

__attribute__((visibility("hidden"))) extern const char framed[], frameless[], code_end[];
__asm__(".pushsection .rodata\n"
#ifdef __aarch64__
        ".balign 4\n"
        "framed: stp x29, x30, [sp, -16]!; mov x29, sp\n"
        "1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 16; ret\n"
        "frameless: stp x29, x30, [sp, -16]!; mov x29, 0\n"
        "1: subs x0, x0, 1; b.ne 1b; ldp x29, x1, [sp], 16; br x1\n"
#else
        "framed: push %rbp; mov %rsp, %rbp\n"
        "1: dec %rdi; jnz 1b; pop %rbp; ret\n"
        "frameless: push %rbp; xor %ebp, %ebp\n"
        "1: dec %rdi; jnz 1b; pop %rbp; pop %rax; jmp *%rax\n"
#endif
        "code_end:\n"
        ".popsection");

NOINLINE static void run(const char *code)
{
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 150 * MS; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        ((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
    int kind = argc > 2 && !strcmp(argv[2], "shared") ? MAP_SHARED : MAP_PRIVATE;
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, kind | MAP_ANON, -1, 0);
    size_t second = (uintptr_t)frameless - (uintptr_t)framed;
    memcpy(code, framed, (uintptr_t)code_end - (uintptr_t)framed);
    __builtin___clear_cache(code, code + 4096);
    if (argc > 2 && fork()) {
        wait(NULL);
    } else {
        run(code);
        run(code + second);
        if (argc > 2)
            return 0;
    }
    if (argc < 2 || strcmp(argv[1], "named") != 0)
        return 0;
    char path[64];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    puts(path);
    return !map ||
           fprintf(map, "%p 100 replaced\n%p %zx with frame\n%p 20 without frame\n", (void *)code,
                   (void *)code, second, (void *)(code + second)) < 0 ||
           fclose(map) != 0;
}
