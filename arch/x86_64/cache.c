#include "arch/cache.h"

#include <cpuid.h>

#define LINE_SIZE 64
#define EXTENDED_FEATURES 7

/* AMD's cores share a cache only in groups. A virtual machine does not show which. */
bool cache_has_distant_cores(void)
{
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_is("amd") &&
           __get_cpuid_count(EXTENDED_FEATURES, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_CLFLUSHOPT;
}

__attribute__((target("clflushopt"))) void cache_release(const void *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += LINE_SIZE)
        __builtin_ia32_clflushopt((uint8_t *)start + offset);
}
