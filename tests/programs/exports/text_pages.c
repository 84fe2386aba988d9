/* Preloaded into a program with one thread, prints how many pages of its code it ran. Each page is
 * kept from running until its first fault. Resident sizes would not do: the kernel maps pages
 * around those that are asked for. */
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

#define PAGE ((uintptr_t)4096)

static volatile sig_atomic_t pages;

static void count_page(int number, siginfo_t *fault, void *context)
{
    (void)context;
    if (mprotect((char *)fault->si_addr - (uintptr_t)fault->si_addr % PAGE, PAGE,
                 PROT_READ | PROT_EXEC) != 0)
        (void)signal(number, SIG_DFL);
    pages++;
}

static int guard_program(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *segment = program->dlpi_phdr;
         segment < program->dlpi_phdr + program->dlpi_phnum; segment++) {
        uintptr_t start = program->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            mprotect((void *)(start - start % PAGE), segment->p_memsz + start % PAGE, PROT_READ);
    }
    return 1;
}

__attribute__((constructor)) static void start(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = count_page, .sa_flags = SA_SIGINFO},
              NULL);
    dl_iterate_phdr(guard_program, NULL);
}

__attribute__((destructor)) static void finish(void)
{
    (void)fprintf(stderr, "%d\n", (int)pages);
}
