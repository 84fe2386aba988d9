#include "report/diff/diff.h"

#include <math.h>

#include "report/diff/name_groups.h"
#include "report/diff/rows.h"
#include "report/profile/focus.h"

static void add_function(struct diff_side *side, const struct profile_function *function)
{
    side->recorded = true;
    side->present |= function->seen;
    side->uncounted |= !function->has_calls;
    side->count_only |= function->count_only;
    side->calls += function->calls;
    side->self_ns += function->self_ns;
    side->self_samples += function->self_samples;
    /* Namesakes may call each other, so their totals cannot be added. */
    if (function->total_ns >= side->total_ns) {
        side->total_ns = function->total_ns;
        side->total_samples = function->total_samples;
    }
}

/* How much more sampled times vary than if all samples weighed the same. On a busy machine they
 * come late, and some weigh many periods. */
static double dispersion(const struct profile *profile)
{
    double squares = 0, sum = (double)profile->sampled_ns;
    array_each(sample, &profile->samples)
        squares += sample->count ? pow((double)sample->ns, 2) / (double)sample->count : 0;
    return profile->sampled_ns ? squares * (double)profile->sample_count / (sum * sum) : 1;
}

/* A recording does not list the functions that -f, -x or -l left out. But it shows that `other` has
 * this module with no function in scope, or this very build with another number of them. */
static bool scopes_differ(const struct profile_module *module, const struct profile *other)
{
    array_each(namesake, &other->modules) {
        uint64_t in_scope = coverage_in_scope(namesake->coverage);
        if (module->build_id && namesake->build_id && !strcmp(module->build_id, namesake->build_id))
            return in_scope != coverage_in_scope(module->coverage);
        if (!in_scope && !strcmp(module->name, namesake->name))
            return true;
    }
    return false;
}

static struct index_key group_key(struct name_groups *groups,
                                  const struct profile_function *function)
{
    return (struct index_key){.a = name_groups_find(groups, function)};
}

/* The focus chooses whole groups. If one build has folded two functions, its figures are those of
 * both, so both count in the other build too, although only one of them may match there. */
static void focus_groups(struct name_groups *groups, const struct profile *profile,
                         const text_list *focus, struct index_map *focused)
{
    array_each(glob, focus) {
        AUTO_ARRAY function_list found = focus_find(profile, *glob);
        array_each(function, &found)
            (void)index_map_intern(focused, group_key(groups, *function), 0);
    }
}

/* With no `focused`, all groups count. */
static void add_profile(struct diff *diff, struct name_groups *groups, struct index_map *rows,
                        size_t side, const struct index_map *focused)
{
    diff->dispersions[side] = dispersion(diff->profiles[side]);
    diff->listings[side] = listing_new(diff->profiles[side]);
    const struct profile *profile = diff->profiles[side];
    AUTO_FREE bool *differs = memory_alloc(profile->modules.count, sizeof *differs);
    for (size_t i = 0; i < profile->modules.count; i++)
        differs[i] = scopes_differ(&profile->modules.items[i], diff->profiles[side == BASE]);
    array_each(function, &profile->functions) {
        struct index_key group = group_key(groups, function);
        if (focused && index_map_find(focused, group) == NO_INDEX)
            continue;
        AUTO_FREE char *label = lasting_label(function);
        uint32_t index = index_map_intern(rows, group, diff->rows.count);
        if (index == diff->rows.count)
            array_push(&diff->rows,
                       (struct diff_row){
                           .label = TAKE(label),
                           .tag = listing_tag(&diff->listings[side],
                                              (uint32_t)(function - profile->functions.items))});
        /* The longer label is the one that has the aliases. */
        if (label && strlen(label) > strlen(diff->rows.items[index].label)) {
            free(diff->rows.items[index].label);
            diff->rows.items[index].label = TAKE(label);
        }
        if (side == NOW)
            diff->row_of.items[function - profile->functions.items] = index;
        add_function(&diff->rows.items[index].sides[side], function);
        diff->rows.items[index].scopes_differ |= function->has_calls && differs[function->module];
        add_function(&diff->all.sides[side], function);
    }
    struct diff_side *all = &diff->all.sides[side];
    all->present = true;
    all->uncounted = all->count_only = false;
    all->total_ns = all->self_ns;
    all->total_samples = all->self_samples;
}

/* Calls that only one side counted are no change, so the sums leave them out. */
static void set_aside_uncounted(struct diff *diff)
{
    array_each(row, &diff->rows) {
        struct diff_side *sides = row->sides;
        for (size_t side = 0; side < SIDES; side++)
            sides[side].uncounted |= row->scopes_differ && !sides[side].recorded;
        if (!sides[BASE].uncounted && !sides[NOW].uncounted)
            continue;
        diff->counted_once += sides[BASE].calls != sides[NOW].calls;
        for (size_t side = 0; side < SIDES; side++)
            diff->all.sides[side].calls -= sides[side].calls;
    }
}

static bool is_wider(const struct profile *base, const struct profile_filter *filter)
{
    const struct profile_thread *first = NULL;
    array_each(thread, &base->threads) {
        if (!thread->selected)
            continue;
        first = first ?: thread;
        const struct profile_process *processes = base->processes.items;
        if (filter->tid
                ? thread->tid != first->tid
                : filter->pid && processes[thread->process].pid != processes[first->process].pid)
            return true;
    }
    return false;
}

struct error *diff_new(const struct profile *base, const struct profile *now,
                       const struct profile_filter *filter, struct diff **out)
{
    const char *base_kind = profile_time_kind(base), *now_kind = profile_time_kind(now);
    if (base_kind && now_kind && strcmp(base_kind, now_kind) != 0)
        return error_new("cannot compare %s, which has %s, with %s, which has %s",
                         base->recordings.items[0].path, base_kind, now->recordings.items[0].path,
                         now_kind);
    struct diff *diff = *out = NEW(struct diff);
    *diff = (struct diff){.profiles = {base, now},
                          .focus = &filter->focus,
                          .has_time = base->total_ns && now->total_ns,
                          .has_calls = base->run.probed && now->run.probed,
                          .base_is_wider = is_wider(base, filter)};
    while (diff->row_of.count < now->functions.count)
        array_push(&diff->row_of, NO_INDEX);
    CLEANUP(name_groups_free) struct name_groups groups = {0};
    name_groups_add(&groups, base);
    name_groups_add(&groups, now);
    CLEANUP(index_map_free) struct index_map rows = {0};
    CLEANUP(index_map_free) struct index_map focused = {0};
    focus_groups(&groups, base, &filter->focus, &focused);
    focus_groups(&groups, now, &filter->focus, &focused);
    for (size_t side = 0; side < SIDES; side++)
        add_profile(diff, &groups, &rows, side, filter->focus.count ? &focused : NULL);
    set_aside_uncounted(diff);
    return NULL;
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    array_each(row, &diff->rows)
        free(row->label);
    array_free(&diff->rows);
    array_free(&diff->row_of);
    for (size_t side = 0; side < SIDES; side++)
        listing_free(&diff->listings[side]);
    free(diff);
}

double diff_sampling_variance(const struct diff *diff, const struct diff_row *row, size_t side,
                              bool total)
{
    const struct diff_side *figures = &row->sides[side];
    uint64_t samples = total ? figures->total_samples : figures->self_samples;
    double ns = (double)(total ? figures->total_ns : figures->self_ns);
    return samples && diff->profiles[NOW]->time_source == TIME_SAMPLES
               ? diff->dispersions[side] * ns * ns / (double)samples
               : 0;
}
