/* dlsym(RTLD_NEXT) and $ORIGIN go by the return address of their caller. */
#include "hazard.h"

#include <dlfcn.h>

void *first_next(const char *name);
void *first_open(const char *path);
long first_work(long value);

PROBED void *next(const char *name)
{
    void *volatile found = dlsym(RTLD_NEXT, name);
    return found;
}

int main(void)
{
    CHECK(next("first_work") != NULL);
    CHECK(first_next("first_work") == NULL);
    CHECK(first_next("getpid") != NULL);
    CHECK(dlopen("$ORIGIN/libsecond.so", RTLD_NOW) == NULL);
    CHECK(first_open("$ORIGIN/libsecond.so") != NULL);
    CHECK(dlopen("$ORIGIN/lib/libsecond.so", RTLD_NOW) != NULL);
    expect("main", "next", 1);
    expect("main", "first_next", 2);
    expect("main", "first_open", 1);
    expect("first_open", "second_constructor", 1);
}
