#include "report/text/distinct_names.h"

#include "symbols/short_names.h"

/* An index in `entries`. */
static uint32_t entry_of(struct distinct_names *names, const char *label, size_t columns)
{
    uint64_t number = index_map_text(&names->fitted, label);
    uint32_t index = index_map_intern(&names->fitted, (struct index_key){.a = number, .b = columns},
                                      names->entries.count);
    if (index < names->entries.count)
        return index;
    char *text = name_shorten(label, columns);
    struct index_key key = {.a = index_map_text(&names->firsts, text)};
    uint32_t first = index_map_intern(&names->firsts, key, index);
    array_push(&names->entries, (struct fitted_name){number, text, .first = first});
    names->entries.items[first].is_shared |= names->entries.items[first].label != number;
    return index;
}

void distinct_names_expect(struct distinct_names *names, const char *label, size_t columns)
{
    entry_of(names, label, columns);
}

const char *distinct_names_fit(struct distinct_names *names, const char *label, size_t columns)
{
    uint32_t index = entry_of(names, label, columns);
    struct fitted_name *entry = &names->entries.items[index];
    if (!entry->is_final && names->entries.items[entry->first].is_shared) {
        free(entry->text);
        entry->text = name_shorten_tagged(label, columns);
    }
    entry->is_final = true;
    return entry->text;
}

void distinct_names_free(struct distinct_names *names)
{
    array_each(entry, &names->entries)
        free(entry->text);
    array_free(&names->entries);
    index_map_free(&names->fitted);
    index_map_free(&names->firsts);
}
