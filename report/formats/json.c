/* The profile as JSON, for scripts. man/cygreport.1 has the schema. */
#include <inttypes.h>
#include <json.h>

#include "base/index_map.h"
#include "base/text.h"
#include "report/profile/crashes.h"
#include "report/profile/excerpt.h"
#include "report/profile/heap_chart.h"
#include "report/profile/latency.h"
#include "report/profile/locks.h"
#include "report/text/listing.h"
#include "symbols/demangle.h"

#define JSON_VERSION 1
#define TIMELINE_PARTS 200
#define TIMELINE_SITES 10
#define JSON_FLAGS (JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE)

/* Each row of a table is built and printed alone, so that memory does not follow the profile. */
struct json {
    const struct profile *profile;
    FILE *out;
    uint32_t *numbers; /* By function: its place in "functions", or NO_INDEX. */
    bool first_row;
};

static void set(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value,
                              JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static void set_if(json_object *object, const char *key, bool measured, uint64_t number)
{
    set(object, key, measured ? json_object_new_uint64(number) : NULL);
}

static void set_number(json_object *object, const char *key, uint64_t number)
{
    set_if(object, key, true, number);
}

static json_object *new_text(const char *text)
{
    AUTO_FREE char *valid = text ? text_valid(text) : NULL;
    return valid ? json_object_new_string(valid) : NULL;
}

static json_object *new_texts(const text_list *texts)
{
    json_object *array = json_object_new_array();
    array_each(text, texts)
        json_object_array_add(array, new_text(*text));
    return array;
}

static void print_value(FILE *out, json_object *value)
{
    const char *text = json_object_to_json_string_ext(value, JSON_FLAGS);
    /* json-c escapes the controls below space. DEL and U+0080..U+009F drive terminals too. */
    for (const char *at; (at = strpbrk(text, "\x7f\xc2"));) {
        size_t size = *at == '\x7f' ? 1 : 2;
        unsigned code = (unsigned char)at[size - 1];
        (void)fwrite(text, 1, (size_t)(at - text) + (code < 0xa0 ? 0 : size), out);
        if (code < 0xa0)
            (void)fprintf(out, "\\u%04x", code);
        text = at + size;
    }
    (void)fputs(text, out);
}

static void print_members(FILE *out, json_object *object, const char *indent)
{
    json_object_object_foreach(object, key, value)
    {
        (void)fprintf(out, "%s\"%s\": ", indent, key);
        print_value(out, value);
        (void)fputs(",\n", out);
    }
    json_object_put(object);
}

static void begin_table(struct json *json, const char *opening)
{
    (void)fputs(opening, json->out);
    json->first_row = true;
}

static void print_row(struct json *json, json_object *row)
{
    (void)fputs(json->first_row ? "\n    " : ",\n    ", json->out);
    json->first_row = false;
    print_value(json->out, row);
    json_object_put(row);
}

static json_object *new_signal(int signal)
{
    return signal ? new_text(signal_name(signal).text) : NULL;
}

static json_object *new_fault_address(const struct crash_record *crash)
{
    AUTO_FREE char *address = crash && crash_has_address(crash)
                                  ? memory_format("0x%" PRIx64, crash->fault_address)
                                  : NULL;
    return new_text(address);
}

static json_object *new_window(const struct profile *profile)
{
    if (!profile->has_window)
        return NULL;
    json_object *window = json_object_new_object();
    set_number(window, "from_ns", profile->window.from_ns);
    set_if(window, "to_ns", profile->window.to_ns != UINT64_MAX, profile->window.to_ns);
    set(window, "exact", json_object_new_boolean(excerpt_window_is_exact(profile)));
    set_number(window, "earliest_ns", profile->reach.from_ns);
    set_number(window, "latest_ns", profile->reach.to_ns);
    return window;
}

static void print_totals(const struct profile *profile, FILE *out)
{
    static const char *const sources[] = {
        [TIME_NONE] = NULL, [TIME_SAMPLES] = "samples", [TIME_TIMESTAMPS] = "timestamps"};
    const struct run_record *run = &profile->run;
    json_object *all = json_object_new_object(), *probes = json_object_new_object();
    set_number(all, "version", JSON_VERSION);
    set(all, "command", new_text(run->command));
    set(all, "exit_status", run->has_exit_status ? json_object_new_int(run->exit_status) : NULL);
    set(all, "signal", new_signal(run->has_exit_status ? run->signal : 0));
    set(all, "fault_address", new_fault_address(crashes_of_program(profile)));
    set(all, "partial", json_object_new_boolean(profile->partial));
    set_number(all, "wall_ns", run->wall_ns);
    set_if(all, "started_unix_us", profile->recordings.count == 1,
           run->started_unix_ns / NS_PER_US);
    set(all, "window", new_window(profile));
    set(all, "time_source", new_text(sources[profile->time_source]));
    set_if(all, "calls", run->probed, profile->calls);
    set(all, "counts_only", json_object_new_boolean(run->counts_only));
    bool judged = profile->counts == COUNTS_COMPLETE || profile->counts == COUNTS_INCOMPLETE;
    set(all, "counts_complete",
        judged ? json_object_new_boolean(profile->counts == COUNTS_COMPLETE) : NULL);
    set(all, "incomplete_because", new_texts(&profile->incomplete_because));
    set_number(all, "lost_events", run->lost_events);
    set_number(all, "samples", profile->sample_count);
    set_number(all, "sample_hz", run->sample_hz);
    set(all, "wall_samples", json_object_new_boolean(run->wall));
    set_if(all, "truncated_samples", profile->sampled, profile->truncated_samples);
    set_if(all, "overhead_samples", profile->sampled, profile->overhead_samples);
    set_if(all, "overhead_ns", profile->sampled, profile->overhead_ns);
    set_number(probes, "functions", coverage_in_scope(profile->coverage));
    set_number(probes, "jump", profile->coverage[COVERAGE_JUMP]);
    set_number(probes, "entry_only", profile->coverage[COVERAGE_ENTRY_ONLY]);
    set_number(probes, "breakpoint", profile->coverage[COVERAGE_BREAKPOINT]);
    set_number(probes, "skipped", profile->coverage[COVERAGE_SKIPPED]);
    set(all, "probes", probes);
    set(all, "notes", new_texts(&profile->notes));
    print_members(out, all, "  ");
}

/* Several symbols may have one name, as the variants of a C++ constructor do. */
static json_object *new_aliases(const struct profile_function *function)
{
    json_object *aliases = json_object_new_array();
    CLEANUP(index_map_free) struct index_map names = {0};
    index_map_text(&names, function->name);
    for (size_t i = 0; i < function->alias_count; i++) {
        AUTO_FREE char *name = demangle(function->aliases[i]);
        if (index_map_text(&names, name) > 1 + json_object_array_length(aliases))
            json_object_array_add(aliases, new_text(name));
    }
    return aliases;
}

static json_object *function_row(const struct profile *profile,
                                 const struct profile_function *function)
{
    AUTO_FREE char *address = function->placeholder || function->inlined
                                  ? NULL
                                  : memory_format("0x%" PRIx64, function->address);
    json_object *row = json_object_new_object();
    set(row, "name", new_text(function->name));
    set(row, "symbol", new_text(function->symbol));
    set(row, "aliases", new_aliases(function));
    set(row, "module",
        function->module == NO_INDEX ? NULL
                                     : new_text(profile->modules.items[function->module].path));
    set(row, "address", new_text(address));
    set_if(row, "calls", function->has_calls, function->calls);
    set_if(row, "self_samples", profile->sampled, function->self_samples);
    set_if(row, "total_samples", profile->sampled, function->total_samples);
    set_if(row, "self_ns", function->has_time, function->self_ns);
    set_if(row, "total_ns", function->has_time, function->total_ns);
    set_if(row, "min_ns", function->has_extremes, function->min_ns);
    set_if(row, "max_ns", function->has_extremes, function->max_ns);
    set_if(row, "p50_ns", latency_has_percentiles(function), latency_percentile(function, 500));
    set_if(row, "p99_ns", latency_has_percentiles(function), latency_percentile(function, 990));
    if (function->inlined)
        set(row, "inlined", json_object_new_boolean(true));
    if (function->time_is_bound)
        set(row, "time_is_bound", json_object_new_boolean(true));
    if (function->reason)
        set(row, "reason", new_text(function->reason));
    return row;
}

static void print_arcs(struct json *json)
{
    const struct profile *profile = json->profile;
    begin_table(json, "\n  ],\n  \"arcs\": [");
    array_each(edge, &profile->edges) {
        bool has_caller = edge->caller < profile->functions.count;
        if (!edge->calls || json->numbers[edge->callee] == NO_INDEX ||
            (has_caller && json->numbers[edge->caller] == NO_INDEX))
            continue;
        json_object *row = json_object_new_object();
        set_if(row, "caller", has_caller, has_caller ? json->numbers[edge->caller] : 0);
        set_number(row, "callee", json->numbers[edge->callee]);
        set_number(row, "calls", edge->calls);
        if (edge->caller == CALLER_UNKNOWN)
            set(row, "caller_unknown", json_object_new_boolean(true));
        print_row(json, row);
    }
}

static void print_threads(struct json *json)
{
    const struct profile *profile = json->profile;
    begin_table(json, "\n  ],\n  \"threads\": [");
    array_each(thread, &profile->threads) {
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (!thread->selected)
            continue;
        json_object *row = json_object_new_object();
        set(row, "pid", json_object_new_int(process->pid));
        set(row, "tid", json_object_new_int(thread->tid));
        set(row, "name", new_text(thread->name));
        set(row, "command", new_text(process->command));
        set(row, "host", new_text(profile->recordings.items[process->recording].run.host));
        set_if(row, "calls", thread->has_calls, thread->calls);
        set_if(row, "samples", profile->sampled, thread->samples);
        print_row(json, row);
    }
}

/* `line` may be NULL. */
static json_object *new_level(const struct profile *profile,
                              const struct profile_location *location,
                              const struct profile_line *line)
{
    bool inlined = line && line->inlined, has_line = line && line->line;
    json_object *level = json_object_new_object();
    set(level, "name",
        new_text(inlined ? line->inlined : profile->functions.items[location->function].name));
    set(level, "module",
        location->module == NO_INDEX ? NULL
                                     : new_text(profile->modules.items[location->module].path));
    set(level, "file", has_line ? new_text(line->file) : NULL);
    set_if(level, "line", has_line, has_line ? line->line : 0);
    set(level, "inlined", json_object_new_boolean(inlined));
    return level;
}

static json_object *new_stack(const struct profile *profile, uint32_t frame)
{
    json_object *stack = json_object_new_array();
    for (; frame != NO_INDEX; frame = profile->frames.items[frame].parent) {
        const struct profile_location *location =
            &profile->locations.items[profile->frames.items[frame].location];
        if (!location->line_count)
            json_object_array_add(stack, new_level(profile, location, NULL));
        for (uint32_t i = 0; i < location->line_count; i++)
            json_object_array_add(
                stack,
                new_level(profile, location, &profile->lines.items[location->first_line + i]));
    }
    return stack;
}

static void print_crashes(struct json *json)
{
    const struct profile *profile = json->profile;
    AUTO_ARRAY crash_list causes = crashes_causes(profile);
    begin_table(json, "\n  ],\n  \"crashes\": [");
    array_each(cause, &causes) {
        const struct crash_record *crash = *cause;
        json_object *row = json_object_new_object();
        set(row, "pid",
            json_object_new_int(profile->processes.items[crash_process(profile, crash)].pid));
        set(row, "tid", json_object_new_int(profile->threads.items[crash->thread].tid));
        set(row, "signal", new_signal(crash->signal));
        set(row, "fault_signal", new_signal(crash->fault_signal));
        set(row, "fault_address", new_fault_address(crash));
        set(row, "reason", new_text(crash_reason(profile, crash)));
        set_number(row, "depth", crash->depth);
        set(row, "stack", new_stack(profile, crash->frame));
        print_row(json, row);
    }
}

static json_object *holder_row(const struct profile *profile, const struct lock_holding *holding)
{
    const struct profile_thread *thread =
        holding->holder == NO_INDEX ? NULL : &profile->threads.items[holding->holder];
    json_object *row = json_object_new_object();
    set(row, "tid", thread ? json_object_new_int(thread->tid) : NULL);
    set(row, "thread", thread ? new_text(thread->name) : NULL);
    set(row, "function",
        holding->function == NO_INDEX ? NULL
                                      : new_text(profile->functions.items[holding->function].name));
    set_number(row, "wait_ns", holding->ns);
    return row;
}

static void print_locks(struct json *json)
{
    const struct profile *profile = json->profile;
    if (!profile->run.wall || profile->has_window || profile->has_inside) {
        (void)fputs(",\n  \"locks\": null", json->out);
        return;
    }
    AUTO_ARRAY lock_holding_list holdings = locks_holdings(profile);
    begin_table(json, ",\n  \"locks\": [");
    for (size_t i = 0; i < holdings.count;) {
        const struct lock_holding *first = &holdings.items[i];
        AUTO_FREE char *name = locks_name(first->lock);
        AUTO_FREE char *address = memory_format("0x%" PRIx64, first->lock->address);
        json_object *row = json_object_new_object(), *holders = json_object_new_array();
        for (; i < holdings.count && holdings.items[i].lock_number == first->lock_number; i++)
            json_object_array_add(holders, holder_row(profile, &holdings.items[i]));
        set(row, "pid", json_object_new_int(profile->processes.items[first->process].pid));
        set(row, "name", new_text(name));
        set(row, "address", new_text(address));
        set_number(row, "wait_ns", first->lock_ns);
        set(row, "holders", holders);
        print_row(json, row);
    }
    (void)fputs("\n  ]", json->out);
}

static json_object *heap_row(const struct profile *profile, const struct heap_figures *figures,
                             bool measured, bool knows_lost)
{
    json_object *row = json_object_new_object();
    bool has_live = measured && heap_live_is_known(profile);
    set_if(row, "allocations", measured, figures->allocations);
    set_if(row, "bytes", measured, figures->bytes);
    set_if(row, "peak_bytes", measured && !profile->has_window, figures->peak_bytes);
    set_if(row, "live_objects", has_live, figures->live_objects);
    set_if(row, "live_bytes", has_live, figures->live_bytes);
    set_if(row, "lost_objects", knows_lost, figures->lost_objects);
    set_if(row, "lost_bytes", knows_lost, figures->lost_bytes);
    set_if(row, "short_lived", profile->has_short_lived, figures->short_lived);
    return row;
}

static void set_place(const struct profile *profile, json_object *row, struct heap_place place)
{
    const struct profile_line *line = heap_place_line(profile, place);
    set(row, "name", new_text(heap_place_name(profile, place)));
    set(row, "file", new_text(line && *line->file ? line->file : NULL));
    set_if(row, "line", line && line->line, line ? line->line : 0);
}

static void print_heap_site(struct json *json, const struct profile_heap_site *site,
                            const struct profile_kind *kind)
{
    const struct profile *profile = json->profile;
    json_object *stack = json_object_new_array();
    bool listed = true;
    for (uint32_t at = site->frame; at != NO_INDEX; at = profile->frames.items[at].parent) {
        uint32_t number = json->numbers[profile->frames.items[at].function];
        listed &= number != NO_INDEX;
        json_object_array_add(stack, json_object_new_uint64(number));
    }
    json_object *row = heap_row(profile, &site->figures, true,
                                !kind && heap_lost_is_known(profile, &site->figures));
    set(row, "kind", new_text(kind ? kind->name : "heap"));
    set_place(profile, row, heap_place_of(profile, site->frame));
    set(row, "stack", stack);
    if (listed)
        print_row(json, row);
    else
        json_object_put(row);
}

static void print_timeline(struct json *json)
{
    if (!json->profile->has_timeline) {
        (void)fputs("    \"timeline\": null,\n    \"growth\": null,\n", json->out);
        return;
    }
    CLEANUP(heap_chart_free)
    struct heap_chart chart = heap_chart_new(json->profile, TIMELINE_PARTS, TIMELINE_SITES);
    begin_table(json, "    \"timeline\": [");
    array_each(point, &chart.points) {
        json_object *row = json_object_new_object();
        set_number(row, "ns", point->ns);
        set_number(row, "live_bytes", point->bytes);
        print_row(json, row);
    }
    begin_table(json, "\n  ],\n    \"growth\": [");
    array_each(series, &chart.series) {
        json_object *row = json_object_new_object(), *bytes = json_object_new_array();
        for (size_t i = 0; i < chart.points.count; i++)
            json_object_array_add(bytes, json_object_new_uint64(series->bytes[i]));
        set_place(json->profile, row, series->place);
        set(row, "live_bytes", bytes);
        print_row(json, row);
    }
    (void)fputs("\n  ],\n", json->out);
}

static void print_heap(struct json *json)
{
    const struct profile *profile = json->profile;
    (void)fputs(",\n  \"heap\": {\n", json->out);
    print_members(json->out,
                  heap_row(profile, &profile->heap, profile->has_heap, profile->has_lost), "    ");
    print_timeline(json);
    begin_table(json, "    \"sites\": [");
    array_each(site, &profile->heap_sites)
        print_heap_site(json, site, NULL);
    array_each(kind, &profile->kinds)
        array_each(site, &kind->sites)
            print_heap_site(json, site, kind);
    (void)fputs("\n  ] }", json->out);
}

struct error *format_json(const struct profile *profile, const struct view *view, FILE *out)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    listing_rank(&listing, view, SORT_SELF);
    AUTO_FREE uint32_t *numbers = memory_alloc(profile->functions.count, sizeof *numbers);
    memset(numbers, 0xff, profile->functions.count * sizeof *numbers);
    struct json json = {.profile = profile, .out = out, .numbers = numbers};

    (void)fputs("{\n", out);
    print_totals(profile, out);
    begin_table(&json, "  \"functions\": [");
    for (uint32_t i = 0; i < listing.functions.count; i++) {
        numbers[listing.functions.items[i]] = i;
        print_row(&json,
                  function_row(profile, &profile->functions.items[listing.functions.items[i]]));
    }
    print_arcs(&json);
    print_threads(&json);
    print_crashes(&json);
    (void)fputs("\n  ]", out);
    print_locks(&json);
    if (profile->run.heap)
        print_heap(&json);
    (void)fputs("\n}\n", out);
    return NULL;
}
