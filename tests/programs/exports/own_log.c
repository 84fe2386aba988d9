/* Built with -finstrument-functions, logs its own calls as CygProfiler's library does: run-time
 * addresses, from some point inside main. With an argument, it also logs a call after main. */
#include <stdio.h>
#include <stdlib.h>

static int logging, level;

__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *site)
{
    if (logging)
        printf("+ %d %p %p\n", level++, function, site);
}

__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *site)
{
    if (logging)
        printf("- %d %p %p\n", level--, function, site);
}

static void inner(void)
{
}

static void outer(void)
{
    inner();
    inner();
}

static void farewell(void)
{
    inner();
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1 && atexit(farewell) != 0)
        return 1;
    logging = 1;
    outer();
    return 0;
}
