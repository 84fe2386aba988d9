#include "report/profile/focus.h"

bool focus_matches(const text_list *globs, const struct profile_function *function)
{
    array_each(glob, globs)
        if (profile_function_matches(function, *glob))
            return true;
    return !globs->count;
}

function_list focus_find(const struct profile *profile, const char *glob)
{
    function_list found = {0};
    struct glob_word word = glob_word_of(glob);
    array_each(function, &profile->functions) {
        struct function_names names = {function->symbol, function->aliases, function->alias_count};
        if ((!function->symbol || function_names_may_match(&names, &word)) &&
            profile_function_matches(function, glob))
            array_push(&found, function);
    }
    return found;
}

struct error *focus_apply(const text_list *globs, struct profile *profile)
{
    profile->has_focus = globs->count != 0;
    array_each(function, &profile->functions)
        function->focused = !profile->has_focus;
    array_each(glob, globs) {
        bool ran = false;
        AUTO_ARRAY function_list found = focus_find(profile, *glob);
        array_each(function, &found) {
            (*function)->focused = true;
            ran |= (*function)->seen;
        }
        if (!ran)
            return error_new("no function that ran matches '%s'", *glob);
    }
    return NULL;
}
