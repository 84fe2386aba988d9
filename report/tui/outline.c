#include "report/tui/outline.h"

#include "report/tui/function_key.h"
#include "report/tui/search.h"

/* Top-down, a node starts open if it has one part in this many of the whole. */
#define OPEN_SHARE 20

#define OPEN_ALL_SHARE 1000

/* A path has not divided until it has lost one part in this many of the whole. */
#define BRANCH_SHARE 10

struct error *outline_build(const struct profile *profile, const struct view *view,
                            struct outline *outline)
{
    *outline = (struct outline){.profile = profile, .reverse = view->reverse};
    TRY(tree_build(profile, view, &outline->tree));
    const struct tree_node *nodes = outline->tree.nodes.items;
    AUTO_FREE uint64_t *function_keys = memory_alloc(profile->functions.count, sizeof(uint64_t));
    outline->keys = memory_alloc(outline->tree.nodes.count, sizeof *outline->keys);
    for (size_t i = 1; i < outline->tree.nodes.count; i++) {
        uint64_t own = nodes[i].function;
        if (own < profile->functions.count)
            own = function_keys[own] =
                function_keys[own] ?: function_key(&profile->functions.items[own]);
        outline->keys[i] = XXH3_64bits_withSeed(&own, sizeof own, outline->keys[nodes[i].parent]);
    }
    return NULL;
}

size_t outline_first_branch(const struct outline *outline)
{
    const struct tree_node *nodes = outline->tree.nodes.items, *at = nodes;
    while (!outline->reverse && at->first_child != NO_INDEX &&
           nodes->total - nodes[at->first_child].total < nodes->total / BRANCH_SHARE)
        at = &nodes[at->first_child];
    return at->depth ? at->depth - 1 : 0;
}

bool outline_is_open(const struct outline *outline, uint32_t node)
{
    const struct tree_node *nodes = outline->tree.nodes.items;
    if (nodes[node].first_child == NO_INDEX)
        return false;
    uint32_t choice =
        index_map_find(&outline->choices->index, (struct index_key){.a = outline->keys[node]});
    return choice != NO_INDEX ? outline->choices->is_open.items[choice]
                              : !outline->reverse && nodes[node].total >= nodes->total / OPEN_SHARE;
}

void outline_set_open(struct outline *outline, uint32_t node, bool is_open)
{
    struct outline_choices *choices = outline->choices;
    uint32_t choice = index_map_intern(
        &choices->index, (struct index_key){.a = outline->keys[node]}, choices->is_open.count);
    if (choice == choices->is_open.count)
        array_push(&choices->is_open, false);
    choices->is_open.items[choice] = is_open;
}

void outline_set_all_open(struct outline *outline, uint32_t node, bool is_open)
{
    const struct tree_node *nodes = outline->tree.nodes.items;
    uint32_t at = node;
    do {
        bool goes_on = is_open ? nodes[at].total > nodes[node].total / OPEN_ALL_SHARE
                               : outline_is_open(outline, at);
        if (goes_on)
            outline_set_open(outline, at, is_open);
        at = call_tree_next(&outline->tree, at, goes_on);
    } while (at != NO_INDEX && nodes[at].depth > nodes[node].depth);
}

struct table outline_lay_out(struct outline *outline, const struct style *style)
{
    const struct call_tree *tree = &outline->tree;
    const struct view view = {.style = *style, .reverse = outline->reverse};
    CLEANUP(listing_free) struct listing listing = listing_new(outline->profile);
    struct table table = {.style = *style};
    table_figure(&table, TONE_PLAIN, " ");
    tree_add_headings(outline->profile, &table, &view);
    outline->rows.count = 0;
    for (uint32_t at = tree->nodes.items->first_child; at != NO_INDEX;) {
        const struct tree_node *node = &tree->nodes.items[at];
        bool is_open = outline_is_open(outline, at);
        table_figure(&table, TONE_FAINT, is_open ? "-" : node->first_child != NO_INDEX ? "+" : "");
        tree_add_node(&listing, &table, tree, node, &view);
        array_push(&outline->rows, at);
        at = call_tree_next(tree, at, is_open);
    }
    return table;
}

/* By function, whether its name matches, with what follows it in a row. */
static bool *match_functions(const struct profile *profile, const char *pattern)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    bool *matches = memory_alloc(profile->functions.count, sizeof *matches);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        matches[i] = search_matches_name(pattern, profile->functions.items[i].label,
                                         listing_tag(&listing, i));
    return matches;
}

uint32_t outline_search(struct outline *outline, uint32_t from, const char *pattern, bool forward)
{
    const struct tree_node *nodes = outline->tree.nodes.items;
    AUTO_FREE bool *matches = match_functions(outline->profile, pattern);
    uint32_t found = NO_INDEX, at = from;
    /* Going backwards, the answer is the last match before the walk is back at its start. */
    for (size_t left = outline->tree.nodes.count; left-- && !(forward && found != NO_INDEX);) {
        at = call_tree_next(&outline->tree, at, true);
        at = at == NO_INDEX ? 0 : at;
        bool is_match =
            nodes[at].function < outline->profile->functions.count
                ? matches[nodes[at].function]
                : at && search_matches(pattern, tree_node_label(outline->profile, &nodes[at]));
        if (is_match && (at != from || found == NO_INDEX))
            found = at;
    }
    for (at = found; at != NO_INDEX && nodes[at].parent; at = nodes[at].parent)
        outline_set_open(outline, nodes[at].parent, true);
    return found;
}

size_t outline_row_of(const struct outline *outline, uint32_t node)
{
    size_t row = 0;
    while (outline->rows.items[row] != node)
        row++;
    return row;
}

void outline_free(struct outline *outline)
{
    call_tree_free(&outline->tree);
    free(outline->keys);
    array_free(&outline->rows);
}

void outline_choices_free(struct outline_choices *choices)
{
    index_map_free(&choices->index);
    array_free(&choices->is_open);
}
