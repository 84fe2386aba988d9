#include "report/profile/probed_copies.h"

/* Programs that are built in different folders spell the path of one source differently. */
static char *real_path(struct probed_copies *copies, const char *file)
{
    size_t index = index_map_text(&copies->spellings, file) - 1;
    if (index == copies->real_paths.count)
        array_push(&copies->real_paths, realpath(file, NULL) ?: memory_string(file));
    return memory_string(copies->real_paths.items[index]);
}

/* With no source, only its size tells a function from a namesake. */
static struct index_key source_key(struct index_map *map, const struct probed_function *function)
{
    if (!function->symbol)
        return (struct index_key){0, function->module, function->address};
    return (struct index_key){index_map_text(map, function->symbol),
                              index_map_text(map, function->file),
                              function->file ? function->line : function->size};
}

void probed_copies_add(struct probed_copies *copies, struct probed_copy copy)
{
    AUTO_FREE char *spelling = copy.function.file;
    copy.function.file = spelling ? real_path(copies, spelling) : NULL;
    struct index_key key = source_key(&copies->by_source, &copy.function);
    uint32_t index = index_map_intern(&copies->by_source, key, copies->joined.count);
    if (index == copies->joined.count) {
        array_push(&copies->joined, copy);
        return;
    }
    struct probed_copy *known = &copies->joined.items[index];
    known->ran |= copy.ran;
    known->lacks_probe |= copy.lacks_probe;
    known->function.calls += copy.function.calls;
    known->function.shares_calls |= copy.function.shares_calls;
    probed_function_free(&copy.function);
}

static enum probed_outcome outcome_of(const struct probed_copies *copies,
                                      const struct probed_copy *joined)
{
    if (joined->ran)
        return PROBED_RAN;
    if (!joined->function.file)
        return PROBED_NO_DEBUG_INFO;
    return inlined_set_has(&copies->inlined, joined->origin) ? PROBED_INLINED : PROBED_NEVER_RAN;
}

void probed_copies_finish(struct probed_copies *copies, struct probed_functions *out)
{
    array_each(joined, &copies->joined) {
        joined->function.outcome = outcome_of(copies, joined);
        if (joined->lacks_probe)
            probed_function_free(&joined->function);
        else
            array_push(&out->listed, joined->function);
    }
    array_free(&copies->joined);
    index_map_free(&copies->by_source);
    index_map_free(&copies->spellings);
    array_each(path, &copies->real_paths)
        free(*path);
    array_free(&copies->real_paths);
    inlined_set_free(&copies->inlined);
}
