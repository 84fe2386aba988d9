/* reused_address [buffered] [alike] [ticks]: runs `first` and then `second` at one address, moves
 * `second` and runs it again, and logs that in a jitdump. Each run takes the same time.
 *   buffered  Nothing reaches the file before the exit.
 *   alike     The two functions have the same bytes.
 *   ticks     Times are those of the tick counter. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"
#include "machine.h"

#define CODE_SIZE 32

/* The bytes after the return are free to differ. */
extern const char loop[];
#define LOOP                                                                                       \
    BY_MACHINE("push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp",                         \
               "1: subs x0, x0, 1; b.ne 1b")
__asm__(".pushsection .rodata; .balign 4; loop: " LOOP "; ret; .fill 32, 1, 0; .popsection");

static FILE *dump;
static bool uses_ticks;

static bool has(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static uint64_t timestamp(void)
{
    return uses_ticks ? read_counter() : (uint64_t)now(CLOCK_MONOTONIC);
}

static void load(char *code, const char *name, uint64_t index, char last_byte)
{
    memcpy(code, loop, CODE_SIZE);
    code[CODE_SIZE - 1] = last_byte;
    uint64_t size = 56 + strlen(name) + 1 + CODE_SIZE, at = (uintptr_t)code;
    uint64_t record[] = {size << 32, timestamp(), (uint64_t)getpid(), at, at, CODE_SIZE, index};
    (void)fwrite(record, sizeof record, 1, dump);
    (void)fwrite(name, strlen(name) + 1, 1, dump);
    (void)fwrite(code, CODE_SIZE, 1, dump);
}

static void move(char *to, const char *from, uint64_t index)
{
    memcpy(to, from, CODE_SIZE);
    uint64_t record[] = {UINT64_C(64) << 32 | 1, timestamp(),   (uint64_t)getpid(), (uintptr_t)to,
                         (uintptr_t)from,        (uintptr_t)to, CODE_SIZE,          index};
    (void)fwrite(record, sizeof record, 1, dump);
}

NOINLINE static void run(char *code)
{
    __builtin___clear_cache(code, code + CODE_SIZE);
    for (int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 200 * MS; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        ((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
    (void)argc;
    char path[64];
    (void)snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    if (!dump)
        return 1;
    (void)setvbuf(dump, NULL, has(argv, "buffered") ? _IOFBF : _IONBF, 0);
    uses_ticks = has(argv, "ticks");
    uint64_t header[] = {UINT64_C(0x14A695444), BY_MACHINE(62UL, 183UL) << 32 | 40,
                         (uint64_t)getpid() << 32, timestamp(), uses_ticks};
    (void)fwrite(header, sizeof header, 1, dump);
    void *marker = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    load(code, "first", 1, 0);
    run(code);
    load(code, "second", 2, has(argv, "alike") ? 0 : 1);
    run(code);
    move(code + 256, code, 2);
    run(code + 256);
    return fclose(dump) != 0 || marker == MAP_FAILED;
}
