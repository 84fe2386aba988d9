/* Dropping lines has not been measured on this machine, so it is not done. */
#include "arch/cache.h"

bool cache_has_distant_cores(void)
{
    return false;
}

void cache_release(const void *start, size_t size)
{
    (void)start, (void)size;
}
