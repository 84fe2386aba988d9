/* Read before each file by clang-tidy, whose analyzer does not understand returns_nonnull and would
 * follow a failed call down the path of success. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/memory.h"

#define ANALYZER_NEVER_NULL(call)                                                                  \
    ({                                                                                             \
        __auto_type analyzer_result = (call);                                                      \
        if (!analyzer_result)                                                                      \
            __builtin_unreachable();                                                               \
        analyzer_result;                                                                           \
    })

#define array_grow(...) ANALYZER_NEVER_NULL(array_grow(__VA_ARGS__))
#define memory_alloc(...) ANALYZER_NEVER_NULL(memory_alloc(__VA_ARGS__))
#define memory_resize(...) ANALYZER_NEVER_NULL(memory_resize(__VA_ARGS__))
#define error_new(...) ANALYZER_NEVER_NULL(error_new(__VA_ARGS__))
#define error_errno(...) ANALYZER_NEVER_NULL(error_errno(__VA_ARGS__))
#define error_prefix(cause, ...)                                                                   \
    ({                                                                                             \
        struct error *analyzer_cause = (cause);                                                    \
        analyzer_cause ? ANALYZER_NEVER_NULL(error_prefix(analyzer_cause, __VA_ARGS__)) : NULL;    \
    })
