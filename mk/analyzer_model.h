/* Read before each file by clang-tidy, whose analyzer does not understand returns_nonnull and would
 * follow a failed call down the path of success. */
#pragma once

#include "base/error.h"

static inline struct error *analyzer_never_null(struct error *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}

#define error_new(...) analyzer_never_null(error_new(__VA_ARGS__))
#define error_errno(...) analyzer_never_null(error_errno(__VA_ARGS__))
#define error_prefix(error, ...)                                                                   \
    ({                                                                                             \
        struct error *analyzer_error = (error);                                                    \
        analyzer_error ? analyzer_never_null(error_prefix(analyzer_error, __VA_ARGS__)) : 0;       \
    })
