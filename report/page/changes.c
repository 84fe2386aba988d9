/* The rows of a diff, for the page. Row 0 has the sums. */
#include "report/diff/table.h"
#include "report/page/parts.h"

static void put_times(struct page_data *data, const struct comparison *comparison,
                      const struct diff_row *row)
{
    for (size_t side = 0; side < SIDES; side++)
        data_figure(data, diff_is_timed(comparison->diff, row),
                    diff_time_of(comparison, &row->sides[side]));
    data_number(data, diff_is_noise(comparison, row));
}

/* `function_row` is one in the page's table of functions, or NO_INDEX if only the base has any. */
static void put_row(struct page_data *data, const struct diff *diff, const struct diff_row *row,
                    uint32_t function_row)
{
    data_open(data, '[');
    data_figure(data, function_row != NO_INDEX, function_row);
    data_text(data, row->label ?: "[all]");
    put_times(data, &(struct comparison){diff, SORT_SELF}, row);
    put_times(data, &(struct comparison){diff, SORT_TOTAL}, row);
    for (size_t side = 0; side < SIDES; side++)
        data_figure(data, is_counted(diff, row), row->sides[side].calls);
    data_text(data, diff_remark(diff, row));
    data_close(data, ']');
}

static void put_rows(struct page_data *data, const struct diff *diff)
{
    const struct profile_function *functions = data->profile->functions.items;
    /* By row: the function that stands for it, which is the one with most time. */
    AUTO_FREE const struct profile_function **leaders =
        (const struct profile_function **)memory_alloc(diff->rows.count, sizeof *leaders);
    data_open(data_key(data, "members"), '[');
    for (uint32_t i = 0; i < diff->row_of.count; i++) {
        uint32_t row = diff->row_of.items[i];
        if (row == NO_INDEX || !functions[i].seen)
            continue;
        DATA_NUMBERS(data, data_row(data, i), row + UINT64_C(1));
        if (!leaders[row] || functions[i].total_ns > leaders[row]->total_ns)
            leaders[row] = &functions[i];
    }
    data_close(data, ']');
    data_open(data_key(data, "rows"), '[');
    put_row(data, diff, &diff->all, ROW_ROOT);
    for (size_t i = 0; i < diff->rows.count; i++)
        put_row(data, diff, &diff->rows.items[i],
                leaders[i] ? data_row(data, (uint32_t)(leaders[i] - functions)) : NO_INDEX);
    data_close(data, ']');
}

static void put_order(struct page_data *data, const struct diff *diff, enum sort_key key)
{
    AUTO_ARRAY diff_row_list changed = diff_changed_rows(&(struct comparison){diff, key});
    data_open(data, '[');
    array_each(row, &changed)
        data_number(data, (uint64_t)(*row - diff->rows.items) + 1);
    data_close(data, ']');
}

struct error *page_put_diff(struct page_data *data, const struct diff *diff)
{
    data_open(data_key(data, "diff"), '{');
    data_number(data_key(data, "hasTime"), diff->has_time);
    data_number(data_key(data, "hasCalls"), diff->has_calls);
    put_rows(data, diff);
    data_open(data_key(data, "orders"), '{');
    put_order(data_key(data, "self"), diff,
              data->view->sort == SORT_CALLS ? SORT_CALLS : SORT_SELF);
    put_order(data_key(data, "total"), diff, SORT_TOTAL);
    data_close(data, '}');
    struct prose prose;
    TRY(prose_open(&prose));
    diff_print_introduction(diff, &prose.style, prose.out);
    TRY(data_prose(data_key(data, "introduction"), &prose));
    data_close(data, '}');
    return NULL;
}
