/* Prints each event on stderr as a cyglog line. Built without instrumentation. */
#include <stdio.h>

static int level;

static void print_event(char sign, int at, void *function, void *site)
{
    fprintf(stderr, "%c %d %p %p\n", sign, at, function, site);
}

void __cyg_profile_func_enter(void *function, void *site)
{
    print_event('+', level++, function, site);
}

void __cyg_profile_func_exit(void *function, void *site)
{
    print_event('-', level--, function, site);
}
