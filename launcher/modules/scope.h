/* What the user asked to have probed, and how. */
#pragma once

#include "arch/planner.h"
#include "base/array.h"
#include "base/value_type.h"
#include "symbols/image.h"
#include "symbols/naming.h"

struct glob {
    const char *pattern;
    bool matched;
    uint64_t slow_ns; /* Of --slow. */
    struct glob_word word;
};

struct glob glob_of(const char *pattern);

typedef ARRAY(struct glob) glob_list;

/* What one -a says. */
struct value_spec {
    struct glob glob;
    const struct function_type *type; /* NULL: the debug information gives it. */
};

struct scope {
    glob_list functions, excluded, libraries; /* -f, -x, -l */
    glob_list programs;                       /* --program */
    ARRAY(struct value_spec) values;          /* -a */
    glob_list slow;                           /* --slow */
    enum breakpoint_use breakpoints;
    bool sample_only, timed;
    bool counts_only;       /* Calls are counted in the target, and no events are logged. */
    bool keeps_plans;       /* Between runs. */
    bool needs_watches;     /* Watches are planted even if no function is probed. */
    bool outlives_launcher; /* The process is attached to, and goes on if the launcher dies. */
};

/* Whether anything is planted. */
static inline bool scope_plants(const struct scope *scope)
{
    return !scope->sample_only || scope->needs_watches;
}

/* Both mark the globs that match. A function matches by any of its names. A library matches by its
 * path, its file name, or the name that programs link it by; `image` is NULL if it is unreadable.
 */
bool scope_has_library(struct scope *scope, const char *path, const struct image *image);
bool scope_has_function(struct scope *scope, struct function_names names);

/* By -x alone. */
bool scope_excludes_function(struct scope *scope, struct function_names names);

/* Whether a process is probed, by the path of its executable and the path that it was run by.
 * Either may be NULL. Marks the globs that match. */
bool scope_has_program(struct scope *scope, const char *path, const char *run_as);

#define NEVER_SLOW UINT64_MAX

/* The least time from which --slow keeps the function's calls, which is never 0, or NEVER_SLOW.
 * Marks the globs that match. */
uint64_t scope_slow_ns(struct scope *scope, struct function_names names);
