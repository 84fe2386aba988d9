/* Libraries that come and go at one address are counted apart, constructors included. */
#include "hazard.h"

#include <dlfcn.h>

PROBED void *use(const char *path, const char *name, long number)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    long (*work)(long) = dlsym(library, name);
    for (long i = 0; i < 10 * number; i++)
        CHECK(work(i) == i + 100 + 2 * number);
    Dl_info info;
    CHECK(dladdr(work, &info));
    CHECK(dlclose(library) == 0);
    return info.dli_fbase;
}

PROBED void *busy(void *stop)
{
    long calls = 0;
    while (!*(volatile bool *)stop)
        calls = leaf(calls);
    return (void *)calls;
}

int main(void)
{
    static bool stop;
    pthread_t other = start_thread_at(busy, &stop);
    long rounds = 10, reused = 0;
    for (long i = 0; i < rounds; i++)
        reused += use("$ORIGIN/lib/libfirst.so", "first_work", 1) ==
                  use("$ORIGIN/lib/libsecond.so", "second_work", 2);
    CHECK(reused > 0);
    *(volatile bool *)&stop = true;
    expect("busy", "leaf", (long)join(other));
    expect("use", "first_constructor", rounds);
    expect("use", "second_constructor", rounds);
    expect("use", "first_destructor", rounds);
    expect("use", "second_destructor", rounds);
    expect("use", "first_work", 10 * rounds);
    expect("use", "second_work", 20 * rounds);
    expect(ANYBODY, "first_helper", 12 * rounds);
    expect(ANYBODY, "second_helper", 22 * rounds);
}
