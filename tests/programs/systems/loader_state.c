/* A program that refers to _r_debug has a copy of it, and up to glibc 2.34 the loader keeps only
 * that copy current. Its own says for ever that a library is being added. Later versions do the
 * opposite. Built with -DLOADER, this is a library that looks like an old loader. */
#include <link.h>

#ifdef LOADER

struct r_debug _r_debug = {.r_state = RT_ADD};

void _dl_debug_state(void)
{
    __asm__ volatile("nop; nop; nop; nop; nop");
}

#else

#include "hazards/hazard.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    _r_debug.r_state = strcmp(argv[1], "current") == 0 ? RT_CONSISTENT : RT_ADD;
    void *library = dlopen("./libfirst.so", RTLD_NOW);
    CHECK(library);
    long (*work)(long) = dlsym(library, "first_work");
    for (long i = 0; i < 10; i++)
        work(i);
}

#endif
