/* Folded stacks, for flamegraph.pl and speedscope: "main;parse;next 12", one line for each path. */
#include "base/clock.h"
#include "report/formats/format.h"
#include "report/output/stream.h"

struct folding {
    const struct profile *profile;
    struct line_buffer buffer;
    ARRAY(char) path;
    ARRAY(size_t) path_sizes; /* By depth. */
    uint64_t unit;
    uint64_t remainder; /* Carried from line to line, so that rounding loses nothing in all. */
};

/* Readers split a line at each semicolon, and take a number after a space for a weight. */
static void append_name(struct folding *folding, const char *label)
{
    size_t size = strlen(label);
    char *name = array_append(&folding->path, label, size);
    for (char *at = name; at < name + size; at++)
        if (*at == ';')
            *at = ':';
    char *space = memrchr(name, ' ', size);
    if (space && !label[space + 1 - name + strspn(label + (space + 1 - name), "0123456789.")])
        *space = '_';
}

static void put_node(struct folding *folding, const struct tree_node *node, uint64_t weight)
{
    folding->path_sizes.count = node->depth;
    folding->path.count = *array_last(&folding->path_sizes);
    if (node->depth > 1)
        array_push(&folding->path, ';');
    append_name(folding, tree_node_label(folding->profile, node));
    array_push(&folding->path_sizes, folding->path.count);

    uint64_t units = (folding->remainder + weight) / folding->unit;
    folding->remainder = (folding->remainder + weight) % folding->unit;
    if (!units)
        return;
    line_buffer_write(&folding->buffer, folding->path.items, folding->path.count);
    char *at = line_buffer_reserve(&folding->buffer, MAX_DECIMAL_DIGITS + 2);
    *at++ = ' ';
    at = put_decimal(at, units);
    *at++ = '\n';
    line_buffer_commit(&folding->buffer, at);
}

static void put_tree(const struct profile *profile, const struct call_tree *tree,
                     uint32_t max_depth, FILE *out)
{
    struct folding folding = {.profile = profile,
                              .buffer = {.out = out},
                              .unit = tree->weight == WEIGHT_TIME ? NS_PER_US : 1};
    array_push(&folding.path_sizes, 0);
    const struct tree_node *nodes = tree->nodes.items;
    for (uint32_t at = nodes[0].first_child; at != NO_INDEX && !ferror(out);) {
        bool last_level = nodes[at].depth == max_depth;
        put_node(&folding, &nodes[at], last_level ? nodes[at].total : nodes[at].self);
        at = call_tree_next(tree, at, !last_level);
    }
    line_buffer_close(&folding.buffer);
    array_free(&folding.path);
    array_free(&folding.path_sizes);
}

struct error *format_folded(const struct profile *profile, const struct view *view, FILE *out)
{
    struct tree_options options = {
        .weight = view->weight,
        .reverse = view->reverse,
        .max_nodes = TREE_DEFAULT_NODES + (uint32_t)profile->frames.count,
        .progress = view->progress,
    };
    CLEANUP(call_tree_free) struct call_tree tree;
    TRY(call_tree_build(profile, &options, &tree));
    put_tree(profile, &tree, view->depth, out);
    return NULL;
}
