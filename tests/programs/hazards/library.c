/* Built as libfirst.so and libsecond.so, which differ in NAME and so in their code. */
#include <dlfcn.h>
#include <stddef.h>

#ifndef NAME
#define NAME first
#define NUMBER 1
#endif

#define JOIN(a, b) a##_##b
#define NAMED(name, suffix) JOIN(name, suffix)
#define OWN(suffix) NAMED(NAME, suffix)

static long constructed;

__attribute__((noinline, weak)) long OWN(helper)(long value)
{
    return value + NUMBER;
}

#if NUMBER == 2
/* Moves the functions below, so that one library's probes do not fit the other. */
long second_filler(long value)
{
    return value * value / 7;
}
#endif

__attribute__((constructor)) void OWN(constructor)(void)
{
    constructed = OWN(helper)(100);
}

__attribute__((destructor)) void OWN(destructor)(void)
{
    constructed = OWN(helper)(0);
}

long OWN(work)(long value)
{
    return OWN(helper)(value) + constructed;
}

/* These two depend on which module the loader thinks has called it. */
void *OWN(next)(const char *name)
{
    void *volatile found = dlsym(RTLD_NEXT, name);
    return found;
}

void *OWN(open)(const char *path)
{
    void *volatile handle = dlopen(path, RTLD_NOW);
    return handle;
}
