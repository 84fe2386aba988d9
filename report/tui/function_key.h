/* Names a function in every snapshot of one recording. Its index does not, if it is inlined. */
#pragma once

#include "base/hash.h"
#include "report/profile/profile.h"

#define NO_FUNCTION_KEY 0

static inline uint64_t function_key(const struct profile_function *function)
{
    return XXH3_64bits_withSeed(function->label, strlen(function->label),
                                function->address ^ (uint64_t)function->module << 40) |
           1;
}

/* NO_INDEX if the profile lacks it. */
static inline uint32_t function_key_find(const struct profile *profile, uint64_t key)
{
    for (uint32_t i = 0; i < profile->functions.count && key != NO_FUNCTION_KEY; i++)
        if (function_key(&profile->functions.items[i]) == key)
            return i;
    return NO_INDEX;
}
