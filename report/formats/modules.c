#include "report/formats/modules.h"

#include "symbols/naming.h"

bool module_matches(const struct profile_module *module, const char *glob)
{
    return glob_matches(glob, module->name) || glob_matches(glob, module->path);
}

struct error *module_choose(const struct profile *profile, const char *glob, uint32_t *out)
{
    *out = NO_INDEX;
    if (!glob) {
        uint32_t process = profile_busiest_process(profile);
        if (process != NO_INDEX)
            *out = profile->processes.items[process].executable;
        return *out != NO_INDEX ? NULL
                                : error_new("the recording names no executable; give --module");
    }
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        if (!module->selected || !module_matches(module, glob))
            continue;
        if (*out != NO_INDEX)
            return error_new("--module '%s' matches both %s and %s; this format takes one", glob,
                             profile->modules.items[*out].path, module->path);
        *out = i;
    }
    return *out != NO_INDEX ? NULL : error_new("no module matches '%s'", glob);
}
