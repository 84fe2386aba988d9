/* The page's edges, weights and call trees. */
#include "report/page/parts.h"

/* Fewer than in other exports, so that the page opens at once. Recorded stacks all have room. */
#define REPLAYED_NODES 50000

static void put_edges(struct page_data *data)
{
    const struct profile *profile = data->profile;
    data_open(data_key(data, "edges"), '[');
    array_each(edge, &profile->edges) {
        if (!edge->calls &&
            (edge->caller == NO_INDEX || (profile->time_source == TIME_TIMESTAMPS && !edge->ns)))
            continue;
        data_number(data, edge->caller == NO_INDEX         ? ROW_NO_CALLER
                          : edge->caller == CALLER_UNKNOWN ? ROW_UNKNOWN
                                                           : data_row(data, edge->caller));
        data_number(data, data_row(data, edge->callee));
        data_figure(data, edge->calls, edge->calls);
        data_figure(data, edge_has_time(edge), edge->ns);
    }
    data_close(data, ']');
}

static uint32_t row_of(struct page_data *data, const struct tree_node *node)
{
    switch (node->function) {
    case TREE_ROOT:
        return ROW_ROOT;
    case TREE_OTHER:
        return ROW_OTHER;
    case TREE_UNKNOWN:
        return ROW_UNKNOWN;
    default:
        return data_row(data, node->function);
    }
}

static struct error *put_tree(struct page_data *data, enum weight weight)
{
    struct tree_options options = {.weight = weight,
                                   .max_nodes =
                                       REPLAYED_NODES + (uint32_t)data->profile->frames.count,
                                   .progress = data->view->progress};
    CLEANUP(call_tree_free) struct call_tree tree;
    TRY(call_tree_build(data->profile, &options, &tree));
    data_open(data_key(data, weight_name(weight)), '{');
    data_open(data_key(data, "nodes"), '[');
    for (uint32_t at = 0; at != NO_INDEX; at = call_tree_next(&tree, at, true)) {
        const struct tree_node *node = &tree.nodes.items[at];
        DATA_NUMBERS(data, row_of(data, node), node->depth, node->total);
    }
    data_close(data, ']');
    data_open(data_key(data, "overflow"), '[');
    array_each(part, &tree.overflow) {
        data_number(data, data_row(data, part->function));
        data_number(data, part->caller == NO_INDEX ? ROW_OTHER : data_row(data, part->caller));
        data_number(data, part->weight);
    }
    data_close(data, ']');
    data_close(data, '}');
    return NULL;
}

/* The page makes these trees itself, for any selection of the samples. */
static bool is_sampled(const struct profile *profile, enum weight weight)
{
    return weight == WEIGHT_SAMPLES ||
           (weight == WEIGHT_TIME && profile->time_source == TIME_SAMPLES);
}

static bool is_offered(const struct page_data *data, enum weight weight, bool is_diff)
{
    const struct profile *profile = data->profile;
    if (weight == data->view->weight)
        return true;
    /* Samples say much the same as the time that is made from them, and a diff compares neither
     * them nor the heap. */
    if (weight == WEIGHT_SAMPLES ? is_diff || profile->time_source != TIME_TIMESTAMPS
                                 : is_diff && weight >= WEIGHT_BYTES)
        return false;
    return weight_is_measured(profile, weight);
}

/* What the user asked for, or else what the recording was made for. */
static enum weight opening_weight(const struct page_data *data, bool is_diff)
{
    if (data->view->weight)
        return data->view->weight;
    return data->profile->has_heap && !is_diff ? WEIGHT_BYTES : weight_by_default(data->profile);
}

struct error *page_put_paths(struct page_data *data, bool is_diff)
{
    const struct profile *profile = data->profile;
    enum weight opening = opening_weight(data, is_diff);
    put_edges(data);
    data_text(data_key(data, "weight"),
              is_offered(data, opening, is_diff) ? weight_name(opening) : NULL);
    data_open(data_key(data, "wholes"), '{');
    for (enum weight weight = WEIGHT_TIME; weight <= WEIGHT_LOST; weight++)
        if (is_offered(data, weight, is_diff))
            data_number(data_key(data, weight_name(weight)), weight_of_profile(profile, weight));
    data_close(data, '}');
    data_open(data_key(data, "trees"), '{');
    for (enum weight weight = WEIGHT_TIME; weight <= WEIGHT_LOST; weight++)
        if (is_offered(data, weight, is_diff) && !is_sampled(profile, weight))
            TRY(put_tree(data, weight));
    data_close(data, '}');
    return NULL;
}
