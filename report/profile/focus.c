#include "report/profile/focus.h"

bool focus_matches(const text_list *globs, const struct profile_function *function)
{
    array_each(glob, globs)
        if (profile_function_matches(function, *glob))
            return true;
    return !globs->count;
}

struct error *focus_apply(const text_list *globs, struct profile *profile)
{
    profile->has_focus = globs->count != 0;
    array_each(function, &profile->functions)
        function->focused = !profile->has_focus;
    array_each(glob, globs) {
        bool ran = false;
        array_each(function, &profile->functions)
            if (profile_function_matches(function, *glob)) {
                function->focused = true;
                ran |= function->seen;
            }
        if (!ran)
            return error_new("no function that ran matches '%s'", *glob);
    }
    return NULL;
}
