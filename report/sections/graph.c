/* The call graph, in gprof's layout: each function between its callers and its callees. */
#include "report/sections/sections.h"

#include "report/text/listing.h"

#define EDGE_INDENT 4
#define RULE "------------------------------------------------------------------------"

/* The edges, grouped by the function at one end. */
struct neighbours {
    ARRAY(const struct profile_edge *) edges;
    uint32_t *first; /* By function: where its group starts. */
};

static int compare_weights(const struct profile_edge *a, const struct profile_edge *b)
{
    if (a->ns != b->ns)
        return COMPARE(a->ns, b->ns);
    return a->calls != b->calls ? COMPARE(a->calls, b->calls) : COMPARE(b, a);
}

/* As in gprof, the heaviest caller and the heaviest callee stand next to the function. */
static int compare_callers(const void *left, const void *right)
{
    const struct profile_edge *const *a = left, *const *b = right;
    return (*a)->callee != (*b)->callee ? COMPARE((*a)->callee, (*b)->callee)
                                        : compare_weights(*a, *b);
}

static int compare_callees(const void *left, const void *right)
{
    const struct profile_edge *const *a = left, *const *b = right;
    return (*a)->caller != (*b)->caller ? COMPARE((*a)->caller, (*b)->caller)
                                        : compare_weights(*b, *a);
}

static struct neighbours group_edges(const struct profile *profile, bool callers)
{
    struct neighbours groups = {.first =
                                    memory_alloc(profile->functions.count + 1, sizeof(uint32_t))};
    array_each(edge, &profile->edges) {
        bool has_caller = edge->caller < profile->functions.count;
        /* A function's calls of itself are shown once, above it. */
        bool shown =
            callers ? has_caller || edge->calls : has_caller && edge->caller != edge->callee;
        uint32_t end = callers ? edge->callee : edge->caller;
        if (shown && profile->functions.items[end].focused) {
            array_push(&groups.edges, edge);
            groups.first[end + 1]++;
        }
    }
    array_sort(&groups.edges, callers ? compare_callers : compare_callees);
    for (size_t i = 0; i < profile->functions.count; i++)
        groups.first[i + 1] += groups.first[i];
    return groups;
}

static void free_groups(struct neighbours *groups)
{
    array_free(&groups->edges);
    free(groups->first);
}

static void add_edge(const struct listing *listing, struct table *table,
                     const struct profile_edge *edge, uint32_t other)
{
    bool itself = edge->caller == edge->callee;
    if (listing->shows_time) {
        table_figure(table, TONE_PLAIN, "");
        listing_time(listing, table, edge_has_time(edge), edge->ns);
        table_figure(table, TONE_PLAIN, "");
    }
    listing_calls(listing, table, edge->calls, edge->calls);
    const char *label = other == NO_INDEX         ? "[no probed caller]"
                        : other == CALLER_UNKNOWN ? "[unknown caller]"
                                                  : listing->profile->functions.items[other].label;
    table->subject = other < listing->profile->functions.count ? other + 1 : 0;
    table_name(table, TONE_PLAIN, EDGE_INDENT, label,
               itself || edge->samples != edge->outer_samples ? "(recursive)"
                                                              : listing_tag(listing, other));
}

struct table section_graph_table(const struct profile *profile, const struct view *view)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    listing_rank(&listing, view, SORT_TOTAL);
    if (!listing.functions.count)
        return (struct table){0};
    CLEANUP(free_groups) struct neighbours callers = group_edges(profile, true);
    CLEANUP(free_groups) struct neighbours callees = group_edges(profile, false);
    const char *rule = RULE;
    if (view->style.width && view->style.width < strlen(RULE))
        rule += strlen(RULE) - view->style.width;

    struct table table = {.style = view->style};
    AUTO_FREE char *headings =
        memory_format("%s%sfunction", listing.shows_time ? "total%|total|self|" : "",
                      listing.shows_calls ? "calls|" : "");
    table_headings(&table, headings);
    array_each(index, &listing.functions) {
        const struct profile_function *function = &profile->functions.items[*index];
        table_name(&table, TONE_FAINT, 0, rule, NULL);
        uint32_t end = callers.first[*index + 1], count = end - callers.first[*index];
        uint32_t shown = (uint32_t)rows_shown(count, view->most_neighbours);
        listing_more(&table, count - shown, "callers");
        for (uint32_t i = end - shown; i < end; i++)
            add_edge(&listing, &table, callers.edges.items[i], callers.edges.items[i]->caller);
        listing_share(&listing, &table, function->has_time, function->total_ns);
        listing_time(&listing, &table, function->has_time, function->total_ns);
        listing_time(&listing, &table, function->has_time, function->self_ns);
        listing_calls(&listing, &table, function->has_calls, function->calls);
        listing_function(&listing, &table, TONE_STRONG, *index);
        uint32_t first = callees.first[*index];
        count = callees.first[*index + 1] - first;
        shown = (uint32_t)rows_shown(count, view->most_neighbours);
        for (uint32_t i = first; i < first + shown; i++)
            add_edge(&listing, &table, callees.edges.items[i], callees.edges.items[i]->callee);
        listing_more(&table, count - shown, "callees");
    }
    listing_more(&table, listing.left_out, NULL);
    return table;
}

void section_graph(const struct profile *profile, const struct view *view, FILE *out)
{
    struct table table = section_graph_table(profile, view);
    table_print(&table, out);
}
