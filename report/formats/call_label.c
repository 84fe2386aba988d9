#include "report/formats/call_label.h"

#include "report/formats/json_text.h"

const char *call_edge_word(enum call_edge edge)
{
    static const char *const words[] = {
        [EDGE_RESUMED] = "resumed",       [EDGE_BEGUN_EARLIER] = "begun earlier",
        [EDGE_SUSPENDED] = "suspended",   [EDGE_GOES_ON] = "goes on",
        [EDGE_UNFINISHED] = "unfinished", [EDGE_END_UNSEEN] = "at least",
    };
    return words[edge];
}

const char *call_label_text(struct label_writer *labels, const struct call_label *label,
                            size_t columns)
{
    const char *name = labels->profile->functions.items[label->function].label;
    return strlen(name) > columns ? distinct_names_fit(&labels->names, name, columns) : name;
}

const char *call_label_quoted_name(struct label_writer *labels, const struct call_label *label)
{
    const struct profile *profile = labels->profile;
    if (!labels->quoted_names)
        labels->quoted_names = memory_alloc(profile->functions.count, sizeof(char *));
    char **quoted = &labels->quoted_names[label->function];
    if (!*quoted)
        *quoted = json_text(profile->functions.items[label->function].name);
    return *quoted;
}

void label_writer_free(struct label_writer *labels)
{
    for (size_t i = 0; labels->quoted_names && i < labels->profile->functions.count; i++)
        free(labels->quoted_names[i]);
    free(labels->quoted_names);
    distinct_names_free(&labels->names);
}
