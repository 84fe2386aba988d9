/* Sets the GS base in a way that its code does not show, as generated code or a library without
 * probes would. It then goes on in the same thread or in a new one. */
#include "hazard.h"

#include <asm/prctl.h>

static long block[4096];

PROBED void *count(void *base)
{
    for (long i = 0; i < 100000;)
        i = leaf(i);
    void *seen;
    CHECK(!base || (syscall(SYS_arch_prctl, ARCH_GET_GS, &seen) == 0 && seen == base));
    return NULL;
}

int main(int argc, char **argv)
{
    void *base = strcmp(argv[1], "clear") == 0 ? NULL : &block[COUNT_OF(block) / 2];
    count(NULL);
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, base) == 0);
    pthread_t thread;
    if (strcmp(argv[1], "thread") == 0)
        CHECK(pthread_create(&thread, NULL, count, base) == 0 && pthread_join(thread, NULL) == 0);
    else
        count(base);
    for (size_t i = 0; i < COUNT_OF(block); i++)
        CHECK(block[i] == 0);
}
