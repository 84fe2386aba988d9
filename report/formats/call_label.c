#include "report/formats/call_label.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/text.h"
#include "report/formats/json_text.h"
#include "symbols/demangle.h"

/* However long its values are, a name keeps this many columns. */
#define LEAST_NAME_WIDTH 32

const char *call_edge_word(enum call_edge edge)
{
    static const char *const words[] = {
        [EDGE_RESUMED] = "resumed",       [EDGE_BEGUN_EARLIER] = "begun earlier",
        [EDGE_SUSPENDED] = "suspended",   [EDGE_GOES_ON] = "goes on",
        [EDGE_UNFINISHED] = "unfinished", [EDGE_END_UNSEEN] = "at least",
    };
    return words[edge];
}

static void add_result(const struct call_label *label, enum value_notation notation,
                       text_buffer *out)
{
    value_text_field(label->result, signature_result(label->result->signature), notation, out);
}

/* What follows the name, as in "(id=7) = NULL", with no zero at its end. */
static void add_values(const struct call_label *label, text_buffer *out)
{
    if (label->arguments) {
        array_push(out, '(');
        value_text_arguments(label->arguments, NOTATION_PLAIN, out);
        array_push(out, ')');
    }
    if (label->result) {
        array_append(out, " = ", strlen(" = "));
        add_result(label, NOTATION_PLAIN, out);
    }
}

uint64_t call_label_hash(struct call_label label)
{
    AUTO_ARRAY text_buffer text = {0};
    add_values(&label, &text);
    return XXH3_64bits_withSeed(text.items, text.count, label.function);
}

static char **name_slot(const struct label_writer *labels, char ***names, uint32_t function)
{
    if (!*names)
        *names = memory_alloc(labels->profile->functions.count, sizeof(char *));
    return &(*names)[function];
}

/* The values take the place of the parameters' types in a name of C++. */
static const char *bare_name(struct label_writer *labels, uint32_t index)
{
    const struct profile_function *function = &labels->profile->functions.items[index];
    if (!function->symbol || !strchr(function->name, '('))
        return function->label;
    char **name = name_slot(labels, &labels->bare_names, index);
    if (!*name) {
        AUTO_FREE char *bare = demangle_bare(function->symbol);
        *name = text_printable(bare);
    }
    return *name;
}

static const char *fitted(struct label_writer *labels, const char *name, size_t columns)
{
    return strlen(name) > columns ? distinct_names_fit(&labels->names, name, columns) : name;
}

const char *call_label_text(struct label_writer *labels, const struct call_label *label,
                            size_t columns)
{
    if (!label->arguments && !label->result)
        return fitted(labels, labels->profile->functions.items[label->function].label, columns);
    text_buffer *text = &labels->text;
    text->count = 0;
    add_values(label, text);
    array_push(text, '\0');
    size_t size = text->count;
    const char *name = fitted(labels, bare_name(labels, label->function),
                              MAX(columns - MIN(columns, size - 1), LEAST_NAME_WIDTH));
    size_t length = strlen(name);
    array_reserve(text, length);
    memmove(text->items + length, text->items, size);
    return memcpy(text->items, name, length);
}

const char *call_label_json_arguments(struct label_writer *labels, const struct call_label *label)
{
    labels->text.count = 0;
    if (label->arguments)
        value_text_arguments(label->arguments, NOTATION_JSON, &labels->text);
    return label->arguments ? labels->text.items : NULL;
}

const char *call_label_json_result(struct label_writer *labels, const struct call_label *label)
{
    labels->text.count = 0;
    if (label->result)
        add_result(label, NOTATION_JSON, &labels->text);
    return label->result ? labels->text.items : NULL;
}

const char *call_label_quoted_name(struct label_writer *labels, const struct call_label *label)
{
    const struct profile *profile = labels->profile;
    char **quoted = name_slot(labels, &labels->quoted_names, label->function);
    if (!*quoted)
        *quoted = json_text(profile->functions.items[label->function].name);
    return *quoted;
}

static void free_names(const struct label_writer *labels, char **names)
{
    for (size_t i = 0; names && i < labels->profile->functions.count; i++)
        free(names[i]);
    free(names);
}

void label_writer_free(struct label_writer *labels)
{
    free_names(labels, labels->quoted_names);
    free_names(labels, labels->bare_names);
    array_free(&labels->text);
    distinct_names_free(&labels->names);
}
