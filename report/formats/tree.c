/* Call paths as an indented tree. */
#include "report/formats/tree.h"

#include <sys/param.h>

#include "report/profile/waiting.h"
#include "report/sections/sections.h"
#include "report/text/units.h"

/* Unless --top says how many rows to show, lighter paths than this are left out. */
#define LEAST_SHARE 1000

/* Deeper levels show their number instead, or they would push the names off the page. */
#define INDENT_STEP 2
#define WIDEST_INDENT 120

static struct figure amount(enum weight weight, uint64_t value)
{
    if (weight == WEIGHT_TIME)
        return units_time(value);
    if (weight == WEIGHT_BYTES || weight == WEIGHT_LIVE || weight == WEIGHT_PEAK)
        return units_bytes(value);
    return units_count(value);
}

static int compare_descending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static bool within_depth(const struct tree_node *node, const struct view *view)
{
    return !view->depth || node->depth <= view->depth;
}

/* The nodes to show: all above a total, and so many that equal it. */
struct cutoff {
    uint64_t total;
    size_t ties;
};

static struct cutoff find_cutoff(const struct call_tree *tree, const struct view *view)
{
    if (!view->top)
        return (struct cutoff){tree->nodes.items[0].total / LEAST_SHARE, 0};
    AUTO_ARRAY ARRAY(uint64_t) totals = {0};
    array_each(node, &tree->nodes)
        if (node->depth && within_depth(node, view))
            array_push(&totals, node->total);
    if (totals.count <= view->top)
        return (struct cutoff){0};
    array_sort(&totals, compare_descending);
    struct cutoff cutoff = {totals.items[view->top - 1], 0};
    for (size_t i = 0; i < view->top; i++)
        cutoff.ties += totals.items[i] == cutoff.total;
    return cutoff;
}

static bool passes(struct cutoff *cutoff, const struct tree_node *node)
{
    if (node->total != cutoff->total || !cutoff->ties)
        return node->total > cutoff->total;
    cutoff->ties--;
    return true;
}

void tree_add_node(const struct listing *listing, struct table *table, const struct call_tree *tree,
                   const struct tree_node *node, const struct view *view)
{
    uint64_t whole = tree->nodes.items[0].total;
    table_figure(table, tone_of_share(node->total, whole), units_share(node->total, whole).text);
    table_figure(table, TONE_PLAIN, amount(tree->weight, node->total).text);
    if (!view->reverse)
        table_figure(table, TONE_PLAIN, amount(tree->weight, node->self).text);

    unsigned widest = view->style.width ? view->style.width * 3 / 8 : WIDEST_INDENT;
    unsigned step = view->style.width ? 1 : INDENT_STEP, indent = (node->depth - 1) * step;
    table->level = indent > widest ? node->depth : 0;
    table->subject = node->function < listing->profile->functions.count ? node->function + 1 : 0;
    table_name(table, TONE_PLAIN, MIN(indent, widest), tree_node_label(listing->profile, node),
               node->recursive ? "(recursive)" : listing_tag(listing, node->function));
}

void tree_add_headings(const struct profile *profile, struct table *table, const struct view *view)
{
    table_headings(table, !view->reverse       ? "share|total|self|function"
                          : profile->has_focus ? "share|total|function, then its callers"
                                               : "share|self|function, then its callers");
}

static void print_tree(const struct profile *profile, const struct call_tree *tree,
                       const struct view *view, FILE *out)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    struct table table = {.style = view->style};
    tree_add_headings(profile, &table, view);
    const struct tree_node *nodes = tree->nodes.items;
    struct cutoff cutoff = find_cutoff(tree, view);
    size_t shown = 0;
    for (uint32_t at = nodes[0].first_child; at != NO_INDEX;) {
        bool visible = within_depth(&nodes[at], view) && passes(&cutoff, &nodes[at]);
        if (visible)
            tree_add_node(&listing, &table, tree, &nodes[at], view);
        shown += visible;
        at = call_tree_next(tree, at, visible);
    }
    listing_more(&table, tree->nodes.count - 1 - shown,
                 view->top || view->depth ? NULL : "(each under 0.1%; --top N shows N)");
    table_print(&table, out);
}

/* Moves the roots of threads that only wait behind the others. */
static void put_waiting_last(const struct profile *profile, struct call_tree *tree)
{
    struct tree_node *nodes = tree->nodes.items;
    uint32_t waiting = NO_INDEX, *waiting_end = &waiting, *working_end = &nodes[0].first_child;
    for (uint32_t at = nodes[0].first_child; at != NO_INDEX; at = nodes[at].next_sibling) {
        bool waits = nodes[at].function < profile->functions.count &&
                     function_only_waits(&profile->functions.items[nodes[at].function]);
        uint32_t **end = waits ? &waiting_end : &working_end;
        **end = at;
        *end = &nodes[at].next_sibling;
    }
    *waiting_end = NO_INDEX;
    *working_end = waiting;
}

void tree_tell_of_overflow(const struct profile *profile, const struct call_tree *tree,
                           const struct view *view, FILE *out)
{
    uint64_t weight = 0;
    array_each(part, &tree->overflow)
        weight += part->weight;
    if (weight)
        style_paragraph(&view->style, out,
                        "The run has more paths than a tree holds, and %s of it is in [other]. The "
                        "figures%s are lower bounds.",
                        units_share(weight, tree->nodes.items[0].total).text,
                        view->reverse && !profile->has_focus ? " of the callers" : "");
}

struct error *tree_build(const struct profile *profile, const struct view *view,
                         struct call_tree *tree)
{
    struct tree_options options = {
        .weight = view->weight, .reverse = view->reverse, .progress = view->progress};
    TRY(call_tree_build(profile, &options, tree));
    if (tree->weight == WEIGHT_TIME)
        put_waiting_last(profile, tree);
    return NULL;
}

struct error *format_tree(const struct profile *profile, const struct view *view, FILE *out)
{
    CLEANUP(call_tree_free) struct call_tree tree;
    TRY(tree_build(profile, view, &tree));
    section_run(profile, &view->style, out);
    section_warnings(profile, &view->style, 0, out);
    if (tree.weight == WEIGHT_TIME)
        section_method(profile, &view->style, out);
    tree_tell_of_overflow(profile, &tree, view, out);
    AUTO_FREE char *title = memory_format("%s tree by %s", view->reverse ? "Bottom-up" : "Call",
                                          weight_name(tree.weight));
    style_title(&view->style, title, out);
    print_tree(profile, &tree, view, out);
    return NULL;
}
