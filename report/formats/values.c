/* For each recorded argument and result, its commonest values and those that took most time. */
#include "base/text.h"
#include "report/formats/format.h"
#include "report/formats/frequent_values.h"
#include "report/profile/events.h"
#include "report/text/units.h"
#include "report/text/value_text.h"

#define DEFAULT_ROWS 10
#define AT_LEAST ">="

/* One argument of a function, or its result. */
struct value_column {
    const char *name;
    uint64_t calls;
    struct frequent_values by_calls, by_time;
};

struct function_values {
    uint32_t function;
    uint64_t calls, timed_calls;
    ARRAY(struct value_column) columns;
};

struct value_sums {
    const struct profile *profile;
    struct function_values *functions; /* For each of the profile's. */
    ARRAY(struct call_event) entries;  /* Of the open calls that have values. */
    text_buffer text;
};

static bool is_called(const struct value_column *column, const char *name)
{
    return column->name == name || strcmp(column->name, name) == 0;
}

/* Columns go by name, since recordings that are merged may have had different prototypes. `likely`
 * is where this one is as a rule. */
static struct value_column *column_for(struct function_values *sums, const char *name,
                                       size_t likely)
{
    if (likely < sums->columns.count && is_called(&sums->columns.items[likely], name))
        return &sums->columns.items[likely];
    array_each(column, &sums->columns)
        if (is_called(column, name))
            return column;
    array_push(&sums->columns, (struct value_column){name, .by_time.by_time = true});
    return array_last(&sums->columns);
}

static void add_call(struct value_sums *sums, const struct call_event *entry,
                     const struct call_event *end)
{
    const struct signature *signature = end->values->signature;
    struct function_values *function = &sums->functions[signature->function];
    uint64_t ns = end->ns - entry->ns;
    bool is_whole = entry->step == STEP_CALL && end->step == STEP_RETURN;
    bool is_timed = is_whole && entry->timed && end->timed && !end->is_bound;
    function->calls += entry->step == STEP_CALL;
    function->timed_calls += is_timed;

    const struct field *field = signature->fields, *past = field + signature->field_count;
    for (size_t i = 0; field < past; field = field_next(field), i++) {
        bool is_result = i == signature->parameter_count;
        struct value_column *column = column_for(function, is_result ? signature_result_name(signature) : field->name ?: "", i);
        if (is_result ? end->step != STEP_RETURN : entry->step != STEP_CALL)
            continue;
        sums->text.count = 0;
        value_text_field(end->values, field, NOTATION_PLAIN, &sums->text);
        column->calls++;
        frequent_values_add(&column->by_calls, sums->text.items, sums->text.count,
                            is_timed ? &ns : NULL);
        if (entry->timed)
            frequent_values_add(&column->by_time, sums->text.items, sums->text.count,
                                is_timed ? &ns : NULL);
    }
}

static void add_thread(struct value_sums *sums, struct event_reader *reader, uint32_t thread)
{
    const struct call_event *events;
    events_start(reader, thread);
    for (size_t count; (count = events_read(reader, &events));)
        for (const struct call_event *event = events; event < events + count; event++) {
            if (!event->values ||
                !sums->profile->functions.items[event->values->signature->function].focused)
                continue;
            if (event_enters(event))
                array_push(&sums->entries, *event);
            else
                add_call(sums, &sums->entries.items[--sums->entries.count], event);
        }
}

static void add_figure(struct table *table, bool is_bound, struct figure figure)
{
    AUTO_FREE char *text = memory_format("%s%s", is_bound ? AT_LEAST : "", figure.text);
    table_figure(table, TONE_PLAIN, text);
}

static void add_line(struct table *table, enum tone tone, char *text)
{
    table_name(table, tone, 0, text, NULL);
    free(text);
}

static void add_value(struct table *table, const struct frequent_value *value, uint64_t all_calls,
                      bool with_time)
{
    bool lacks_time = value->may_have_more || value->lacks_time;
    add_figure(table, value->may_have_more, units_count(value->calls));
    add_figure(table, value->may_have_more, units_share(value->calls, all_calls));
    if (with_time && value->lacks_time && !value->ns)
        table_figure(table, TONE_PLAIN, UNITS_UNKNOWN);
    else if (with_time)
        add_figure(table, lacks_time, units_time(value->ns));
    if (with_time)
        table_figure(table, TONE_PLAIN,
                     lacks_time ? UNITS_UNKNOWN : units_time(value->ns / value->calls).text);
    table_name(table, TONE_PLAIN, 0, value->text, NULL);
}

/* Returns whether all the values are shown. */
static bool add_ranking(struct table *table, const struct value_column *column,
                        const struct frequent_values *values, bool with_time, uint32_t top)
{
    AUTO_ARRAY frequent_value_list ranked = frequent_values_ranked(values);
    AUTO_FREE char *name = text_printable(column->name);
    AUTO_FREE char *title = memory_format("%s%s", name, values->by_time ? ", by time" : "");
    static const char *const HEADINGS[] = {"calls", "share", "time", "average"};
    for (size_t i = 0; i < (with_time ? COUNT_OF(HEADINGS) : 2); i++)
        table_figure(table, TONE_STRONG, HEADINGS[i]);
    table_name(table, TONE_STRONG, 0, title, NULL);

    size_t shown = rows_shown(ranked.count, top ?: DEFAULT_ROWS);
    for (size_t i = 0; i < shown; i++)
        add_value(table, ranked.items[i], column->calls, with_time);
    if (values->has_dropped)
        add_line(table, TONE_FAINT,
                 memory_format("There are too many values to count them all. Any may have up to %s "
                               "%s than is shown.",
                               values->by_time ? units_time(values->dropped_weight).text
                                               : units_count(values->dropped_weight).text,
                               values->by_time ? "more" : "more calls"));
    else if (shown < ranked.count)
        add_line(table, TONE_FAINT,
                 memory_format("%s more value%s; --top N shows them.",
                               units_count(ranked.count - shown).text,
                               units_plural(ranked.count - shown)));
    return shown == ranked.count;
}

static void print_function(const struct profile *profile, const struct function_values *sums,
                           const struct view *view, FILE *out)
{
    const struct profile_function *function = &profile->functions.items[sums->function];
    struct table title = {.style = view->style};
    AUTO_FREE char *of_all =
        function->calls > sums->calls
            ? memory_format(" were kept, of %s", units_count(function->calls).text)
            : NULL;
    AUTO_FREE char *calls = memory_format(": %s call%s%s", units_count(sums->calls).text,
                                          units_plural(sums->calls), of_all ?: "");
    table_name(&title, TONE_STRONG, 0, function->label, calls);
    table_print(&title, out);
    array_each(column, &sums->columns) {
        if (!column->calls)
            continue;
        struct table table = {.style = view->style, .cuts_ends = true};
        bool with_time = sums->timed_calls, by_time = with_time && view->sort == SORT_TOTAL;
        bool is_whole = add_ranking(&table, column, by_time ? &column->by_time : &column->by_calls,
                                    with_time, view->top);
        if (with_time && !by_time && !is_whole && view->sort == SORT_DEFAULT)
            add_ranking(&table, column, &column->by_time, true, view->top);
        table_print(&table, out);
    }
    (void)fputc('\n', out);
}

static int compare_calls(const void *first, const void *second)
{
    const struct function_values *a = first, *b = second;
    return COMPARE(b->calls, a->calls) ?: COMPARE(a->function, b->function);
}

/* Leaves the functions in the order of their calls. */
static void print_functions(struct value_sums *sums, const struct view *view, FILE *out)
{
    size_t count = sums->profile->functions.count;
    bool any = false, any_timed = false;
    for (size_t i = 0; i < count; i++)
        sums->functions[i].function = (uint32_t)i;
    qsort(sums->functions, count, sizeof *sums->functions, compare_calls);
    for (const struct function_values *each = sums->functions; count--; each++)
        if (each->columns.count) {
            print_function(sums->profile, each, view, out);
            any = true;
            any_timed |= each->timed_calls > 0;
        }
    if (!any_timed)
        (void)fputs(any ? "For the time of each value, record with --times.\n"
                        : "No call with values was recorded.\n",
                    out);
}

struct error *format_values(const struct profile *profile, const struct view *view, FILE *out)
{
    TRY(events_require(profile));
    if (!events_have_values(profile))
        return error_new("the recording has no values; record with -a FUNCTION");
    struct value_sums sums = {
        profile, .functions = memory_alloc(profile->functions.count, sizeof *sums.functions)};
    struct event_reader *reader = events_open(profile, view->progress);
    events_want_values(reader);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        if (profile->threads.items[thread].selected)
            add_thread(&sums, reader, thread);
    struct error *failure = events_close(reader);
    print_functions(&sums, view, out);

    for (size_t i = 0; i < profile->functions.count; i++) {
        array_each(column, &sums.functions[i].columns) {
            frequent_values_free(&column->by_calls);
            frequent_values_free(&column->by_time);
        }
        array_free(&sums.functions[i].columns);
    }
    free(sums.functions);
    array_free(&sums.entries);
    array_free(&sums.text);
    return failure;
}
