#include "symbols/aliases.h"

#include "symbols/image_private.h"

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* A marker such as Go's runtime.text shares a function's address, but not its size. A name with a
 * version, as in memcpy@GLIBC_2.2.5, serves old programs only. */
static bool is_alias(const struct candidate *other, const struct candidate *chosen)
{
    return other->kind == chosen->kind && other->size == chosen->size && !other->obsolete &&
           strcmp(other->name, chosen->name) != 0 && other->name[0] && !strchr(other->name, '@');
}

/* `names` are all those at the function's address. One name may be in several symbol tables. */
static void add_aliases(struct image *image, uint32_t function, const struct candidate *names,
                        size_t count)
{
    const struct candidate *chosen = NULL;
    for (size_t i = 0; i < count; i++)
        if (names[i].name == image->functions.items[function].symbol)
            chosen = &names[i];
    AUTO_ARRAY ARRAY(const char *) found = {0};
    for (size_t i = 0; chosen && i < count; i++)
        if (&names[i] != chosen && is_alias(&names[i], chosen))
            array_push(&found, names[i].name);
    if (!found.count)
        return;

    array_sort(&found, compare_names);
    struct alias_run run = {.function = function, .first = (uint32_t)image->aliases.count};
    for (size_t i = 0; i < found.count; i++)
        if (i == 0 || strcmp(found.items[i - 1], found.items[i]) != 0)
            array_push(&image->aliases, found.items[i]);
    run.count = (uint32_t)image->aliases.count - run.first;
    array_push(&image->alias_runs, run);
}

void aliases_collect(struct image *image, const candidate_array *candidates)
{
    image->aliases.count = image->alias_runs.count = 0;
    const struct candidate *names = candidates->items;
    size_t end = 0;
    for (uint32_t function = 0; function < image->functions.count; function++) {
        link_addr address = image->functions.items[function].address;
        while (end < candidates->count && names[end].address < address)
            end++;
        size_t first = end;
        while (end < candidates->count && names[end].address == address)
            end++;
        if (end - first > 1)
            add_aliases(image, function, names + first, end - first);
    }
}

struct function_names image_function_names(struct image *image, uint32_t function)
{
    size_t count;
    struct function_names names = {.symbol = image_functions(image, &count)[function].symbol};
    size_t below = array_count_up_to(&image->alias_runs, function, function);
    const struct alias_run *run = below ? &image->alias_runs.items[below - 1] : NULL;
    if (run && run->function == function) {
        names.aliases = image->aliases.items + run->first;
        names.alias_count = run->count;
    }
    return names;
}
