/* What changed between two heaps. Lines move from build to build, so sites are matched by the names
 * of the function that asked for the memory and, with --depth, of its callers. */
#include "base/text.h"
#include "report/diff/name_groups.h"
#include "report/diff/rows.h"
#include "report/text/heap_ranking.h"
#include "report/text/units.h"

struct heap_row {
    char *label;
    struct heap_figures sides[SIDES];
    uint64_t changes[3]; /* By which rows are sorted. */
};

typedef ARRAY(struct heap_row) heap_rows;

struct error *diff_require_heaps(const struct diff *diff, enum sort_key key)
{
    for (size_t side = 0; side < SIDES; side++) {
        struct error *error = heap_ranking_check(diff->profiles[side], key);
        if (error)
            return error_prefix(error, "%s", diff->profiles[side]->recordings.items[0].path);
    }
    return NULL;
}

/* Inlining differs between builds too. So each inlined function counts as a frame. */
static char *label_of(const struct profile *profile, struct heap_place place, uint32_t depth)
{
    char *label = NULL;
    do {
        const struct profile_line *line = heap_place_line(profile, place);
        bool is_inlined = line && line->inlined;
        AUTO_FREE char *inner = label;
        AUTO_FREE char *name =
            is_inlined || place.frame == NO_INDEX
                ? text_printable(heap_place_name(profile, place))
                : lasting_label(
                      &profile->functions.items[profile->frames.items[place.frame].function]);
        label = memory_format("%s%s%s", inner ?: "", inner ? " < " : "", name);
        if (is_inlined)
            place.level++;
        else if (place.frame != NO_INDEX)
            place = (struct heap_place){profile->frames.items[place.frame].parent, 0};
    } while (--depth && place.frame != NO_INDEX);
    return label;
}

static void add_side(heap_rows *rows, struct index_map *labels, const struct profile *profile,
                     size_t side, uint32_t depth, const text_list *focus)
{
    AUTO_ARRAY heap_groups groups = heap_groups_of(profile, &profile->heap_sites, depth, focus);
    array_each(group, &groups) {
        AUTO_FREE char *label = label_of(profile, group->place, depth);
        size_t index = index_map_text(labels, label);
        if (index == rows->count)
            array_push(rows, (struct heap_row){.label = TAKE(label)});
        heap_figures_add(&rows->items[index].sides[side], &group->figures);
        heap_figures_add(&rows->items[0].sides[side], &group->figures);
    }
}

static bool is_known(const struct diff *diff, const struct heap_row *row, enum sort_key key)
{
    bool known = true;
    for (size_t side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->profiles[side];
        known &= key == SORT_LOST   ? heap_lost_is_known(profile, &row->sides[side])
                 : key == SORT_LIVE ? profile->has_live
                                    : true;
    }
    return known;
}

static uint64_t figure_of(const struct heap_row *row, size_t side, enum sort_key key)
{
    return heap_ranking_weight(heap_ranking_for(key), &row->sides[side]);
}

static uint64_t change_of(const struct diff *diff, const struct heap_row *row, enum sort_key key)
{
    return is_known(diff, row, key) ? distance(figure_of(row, BASE, key), figure_of(row, NOW, key))
                                    : 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct heap_row *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->changes); i++)
        if (a->changes[i] != b->changes[i])
            return COMPARE(b->changes[i], a->changes[i]);
    return strcmp(a->label, b->label);
}

static struct figure in_unit(enum sort_key key, uint64_t figure)
{
    return key == SORT_COUNT || key == SORT_SHORT_LIVED ? units_count(figure) : units_bytes(figure);
}

static void add_change(struct table *table, const struct diff *diff, const struct heap_row *row,
                       enum sort_key key)
{
    if (is_known(diff, row, key))
        table_change(table, figure_of(row, BASE, key), figure_of(row, NOW, key),
                     in_unit(key, change_of(diff, row, key)).text, false);
    else
        table_figure(table, TONE_PLAIN, UNITS_UNKNOWN);
}

static const enum sort_key CHANGE_COLUMNS[] = {SORT_LOST, SORT_BYTES, SORT_COUNT};

static void print_rows(const struct diff *diff, const struct view *view, const heap_rows *rows,
                       enum sort_key key, FILE *out)
{
    struct table table = {.style = view->style};
    table_headings(&table, "base|now|change|lost|allocated|objects|function");
    size_t shown = 1 + rows_shown(rows->count - 1, view->top);
    for (const struct heap_row *row = rows->items; row < rows->items + shown; row++) {
        for (size_t side = 0; side < SIDES; side++)
            table_figure(
                &table, TONE_PLAIN,
                units_if(is_known(diff, row, key), in_unit(key, figure_of(row, side, key))).text);
        add_change(&table, diff, row, key);
        for (size_t i = 0; i < COUNT_OF(CHANGE_COLUMNS); i++)
            add_change(&table, diff, row, CHANGE_COLUMNS[i]);
        table_name(&table, row == rows->items ? TONE_STRONG : TONE_PLAIN, 0, row->label, NULL);
    }
    listing_more(&table, rows->count - shown, NULL);
    table_print(&table, out);
}

/* Keeps the first row, and those that changed. */
static void keep_changed(const struct diff *diff, heap_rows *rows, enum sort_key key)
{
    size_t kept = 1;
    for (struct heap_row *row = rows->items + 1; row < rows->items + rows->count; row++) {
        row->changes[0] = change_of(diff, row, key);
        row->changes[1] = change_of(diff, row, SORT_LOST);
        row->changes[2] = change_of(diff, row, SORT_BYTES) + change_of(diff, row, SORT_COUNT);
        if (row->changes[0] || row->changes[1] || row->changes[2])
            rows->items[kept++] = *row;
        else
            free(row->label);
    }
    rows->count = kept;
    qsort(rows->items + 1, kept - 1, sizeof *rows->items, compare_rows);
}

void diff_print_heaps(const struct diff *diff, const struct view *view, FILE *out)
{
    enum sort_key key = view->sort >= SORT_LIVE ? view->sort : SORT_LIVE;
    AUTO_ARRAY heap_rows rows = {0};
    CLEANUP(index_map_free) struct index_map labels = {0};
    array_push(&rows, (struct heap_row){.label = memory_string("[all]")});
    for (size_t side = 0; side < SIDES; side++)
        add_side(&rows, &labels, diff->profiles[side], side, view->depth ?: 1, diff->focus);
    keep_changed(diff, &rows, key);

    style_title(&view->style, "Heap", out);
    if (rows.count > 1) {
        style_paragraph(&view->style, out, "The %s, and then the changes in three other figures.",
                        heap_ranking_for(key)->name);
        print_rows(diff, view, &rows, key, out);
    } else {
        style_paragraph(&view->style, out, "No function's allocations changed.");
    }
    array_each(row, &rows)
        free(row->label);
}
