#include "report/text/distinct_names.h"

#include "symbols/short_names.h"

const char *distinct_names_fit(struct distinct_names *names, const char *label, size_t columns)
{
    uint64_t number = index_map_text(&names->fitted, label);
    uint32_t index = index_map_intern(&names->fitted, (struct index_key){.a = number, .b = columns},
                                      names->texts.count);
    if (index < names->texts.count)
        return names->texts.items[index];
    AUTO_FREE char *text = name_shorten(label, columns);
    struct index_key key = {.a = index_map_text(&names->owners, text)};
    bool is_taken = index_map_intern(&names->owners, key, number) != number;
    array_push(&names->texts, is_taken ? name_shorten_tagged(label, columns) : TAKE(text));
    return names->texts.items[index];
}

void distinct_names_free(struct distinct_names *names)
{
    array_each(text, &names->texts)
        free(*text);
    array_free(&names->texts);
    index_map_free(&names->fitted);
    index_map_free(&names->owners);
}
