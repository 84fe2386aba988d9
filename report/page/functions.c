/* The page's tables of modules and functions. */
#include "report/page/parts.h"
#include "report/profile/latency.h"
#include "report/text/listing.h"

void page_number_functions(struct page_data *data)
{
    CLEANUP(listing_free) struct listing listing = listing_new(data->profile);
    listing_rank(&listing, &(struct view){0}, SORT_SELF);
    array_each(function, &listing.functions)
        (void)data_row(data, *function);
}

static void put_modules(struct page_data *data)
{
    const struct profile *profile = data->profile;
    AUTO_FREE bool *is_listed = memory_alloc(profile->modules.count, sizeof *is_listed);
    data_open(data_key(data, "programs"), '[');
    array_each(process, &profile->processes)
        if (process->executable != NO_INDEX && !is_listed[process->executable]) {
            is_listed[process->executable] = true;
            data_number(data, process->executable);
        }
    data_close(data, ']');
    data_open(data_key(data, "modules"), '[');
    array_each(module, &profile->modules)
        data_text(data, module->path);
    data_close(data, ']');
}

/* For the search: the symbols that its title does not show, each between spaces. */
static void put_symbols(struct page_data *data, const struct profile_function *function)
{
    AUTO_ARRAY ARRAY(char) text = {0};
    for (size_t i = 0; function->symbol && i <= function->alias_count; i++) {
        const char *symbol = i ? function->aliases[i - 1] : function->symbol;
        if (strstr(function->title, symbol))
            continue;
        array_push(&text, ' ');
        array_append(&text, symbol, strlen(symbol));
    }
    if (text.count)
        array_append(&text, " ", sizeof " ");
    data_text(data, text.items);
}

static void put_durations(struct page_data *data, const struct profile_function *function)
{
    static const unsigned per_mille[] = {0, 500, 990, 1000};
    for (size_t i = 0; i < COUNT_OF(per_mille); i++) {
        bool known = per_mille[i] % 1000 == 0 || latency_has_percentiles(function);
        data_figure(data, known, known ? latency_percentile(function, per_mille[i]) : 0);
    }
}

static void put_function(struct page_data *data, const struct profile_function *function)
{
    bool has_time = function->has_time && data->profile->total_ns;
    data_open(data, '[');
    data_text(data, function->title);
    data_figure(data, function->module != NO_INDEX, function->module);
    data_number(data, function->seen && function->focused);
    data_figure(data, function->has_calls, function->calls);
    data_figure(data, has_time, function->self_ns);
    data_figure(data, has_time, function->total_ns);
    put_symbols(data, function);
    data_text(data, function->inlined ? "(inlined)" : listing_remark(data->profile, function));
    data_text(data, function->reason);
    if (function->has_extremes)
        put_durations(data, function);
    data_close(data, ']');
}

void page_put_functions(struct page_data *data)
{
    static const char *const names[FIRST_FUNCTION_ROW] = {[ROW_ROOT] = "[all]",
                                                          [ROW_OTHER] = "[other]",
                                                          [ROW_UNKNOWN] = "[unknown]",
                                                          [ROW_NO_CALLER] = "[no probed caller]"};
    put_modules(data);
    data_open(data_key(data, "functions"), '[');
    for (size_t row = 0; row < FIRST_FUNCTION_ROW; row++) {
        data_open(data, '[');
        data_text(data, names[row]);
        data_close(data, ']');
    }
    array_each(function, &data->functions)
        put_function(data, &data->profile->functions.items[*function]);
    data_close(data, ']');
}
