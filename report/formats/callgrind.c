/* The callgrind format, for KCachegrind and callgrind_annotate. */
#include <inttypes.h>

#include "base/index_map.h"
#include "base/text.h"
#include "report/formats/format.h"
#include "report/formats/line_costs.h"

#define UNKNOWN "???"

static const struct {
    const char *name, *description;
} events[COST_COUNT] = {
    [COST_NS] = {"ns", "Time in nanoseconds"},
    [COST_SAMPLES] = {"Samples", "Samples"},
    [COST_CALLS] = {"Calls", "Calls"},
    [COST_BYTES] = {"Bytes", "Bytes allocated"},
    [COST_ALLOCATIONS] = {"Allocations", "Allocations"},
    [COST_LIVE_BYTES] = {"Live", "Bytes live at the end"},
};

/* The format's name compression: a name is written once as "(number) name", and from then on as
 * "(number)". */
struct names {
    struct index_map numbers;
    size_t count;
};

struct callgrind {
    const struct profile *profile;
    const struct line_costs *costs;
    FILE *out;
    struct names objects, files, functions;
    bool *has_namesake; /* By function. */
};

static void put_name(FILE *out, const char *field, struct names *names, const char *name)
{
    /* KCachegrind and the like take a number with a blank name for a use of an earlier name. */
    name = name[strspn(name, " ")] ? name : UNKNOWN;
    size_t number = index_map_intern(&names->numbers,
                                     (struct index_key){.a = index_map_text(&names->numbers, name)},
                                     names->count + 1);
    if (number <= names->count) {
        (void)fprintf(out, "%s=(%zu)\n", field, number);
        return;
    }
    AUTO_FREE char *printable = text_printable(name);
    (void)fprintf(out, "%s=(%zu) %s\n", field, ++names->count, printable);
}

/* Viewers know a function by its file and name. This marks the functions that share both with
 * another, so that their module and address can be added to the name. */
static void find_namesakes(struct callgrind *callgrind)
{
    const struct profile *profile = callgrind->profile;
    struct index_map firsts = {0};
    for (size_t i = 0; i < profile->functions.count; i++) {
        if (!profile->functions.items[i].seen)
            continue;
        struct index_key key = {.a = index_map_text(&firsts, profile->functions.items[i].label),
                                .b = index_map_text(&firsts, callgrind->costs->files[i])};
        uint32_t first = index_map_intern(&firsts, key, i);
        if (first != i)
            callgrind->has_namesake[first] = callgrind->has_namesake[i] = true;
    }
    index_map_free(&firsts);
}

static void put_function(struct callgrind *callgrind, uint32_t index, bool as_callee)
{
    const struct profile *profile = callgrind->profile;
    const char *object = UNKNOWN, *file = UNKNOWN,
               *name = index == LINE_COST_ROOT ? "[root]" : "[unknown]";
    AUTO_FREE char *distinct = NULL;
    if (index < profile->functions.count) {
        const struct profile_function *function = &profile->functions.items[index];
        if (function->module != NO_INDEX)
            object = profile->modules.items[function->module].path;
        file = callgrind->costs->files[index] ?: UNKNOWN;
        name = function->label;
        if (callgrind->has_namesake[index])
            name = distinct =
                memory_format("%s [%s+0x%" PRIx64 "]", name, basename(object), function->address);
    }
    put_name(callgrind->out, as_callee ? "cob" : "\nob", &callgrind->objects, object);
    put_name(callgrind->out, as_callee ? "cfi" : "fl", &callgrind->files, file);
    put_name(callgrind->out, as_callee ? "cfn" : "fn", &callgrind->functions, name);
}

static void put_costs(const struct callgrind *callgrind, const uint64_t costs[COST_COUNT])
{
    for (size_t i = 0; i < COST_COUNT; i++)
        if (callgrind->costs->measured[i])
            (void)fprintf(callgrind->out, " %" PRIu64, costs[i]);
    (void)fputc('\n', callgrind->out);
}

static void put_header(const struct callgrind *callgrind)
{
    const struct profile *profile = callgrind->profile;
    FILE *out = callgrind->out;
    AUTO_FREE char *command = text_printable(profile->run.command);
    (void)fprintf(out, "# callgrind format\nversion: 1\ncreator: cyglaunch " VERSION "\n");
    (void)fprintf(out, "pid: %d\ncmd: %s\n", profile->run.pid, command);
    if (profile->partial)
        (void)fputs("desc: Partial: a recording is not whole\n", out);
    if (profile->counts == COUNTS_INCOMPLETE)
        (void)fputs("desc: Incomplete: some calls were not counted\n", out);
    if (callgrind->costs->bounded_because)
        (void)fprintf(out, "desc: Inclusive: lower bounds, as %s\n",
                      callgrind->costs->bounded_because);
    array_each(row, &callgrind->costs->rows)
        if (row->callee != NO_INDEX && !row->calls) {
            (void)fputs("desc: Calls: one that was seen on a stack but not counted shows as 1\n",
                        out);
            break;
        }
    (void)fputs("positions: line\n", out);
    for (size_t i = 0; i < COST_COUNT; i++)
        if (callgrind->costs->measured[i])
            (void)fprintf(out, "event: %s : %s\n", events[i].name, events[i].description);
    (void)fputs("events:", out);
    for (size_t i = 0; i < COST_COUNT; i++)
        if (callgrind->costs->measured[i])
            (void)fprintf(out, " %s", events[i].name);
    (void)fputc('\n', out);
}

static void put_rows(struct callgrind *callgrind)
{
    uint64_t totals[COST_COUNT] = {0};
    array_each(row, &callgrind->costs->rows) {
        if (row == callgrind->costs->rows.items || row->function != row[-1].function)
            put_function(callgrind, row->function, false);
        if (row->callee != NO_INDEX) {
            put_function(callgrind, row->callee, true);
            /* After calls=0, callgrind_annotate would take the cost for the caller's own. */
            (void)fprintf(callgrind->out, "calls=%" PRIu64 " 0\n", row->calls ?: 1);
        } else {
            for (size_t i = 0; i < COST_COUNT; i++)
                totals[i] += row->costs[i];
        }
        (void)fprintf(callgrind->out, "%" PRIu32, row->line);
        put_costs(callgrind, row->costs);
    }
    (void)fputs("\ntotals:", callgrind->out);
    put_costs(callgrind, totals);
}

struct error *format_callgrind(const struct profile *profile, const struct view *view, FILE *out)
{
    CLEANUP(line_costs_free) struct line_costs costs;
    TRY(line_costs_build(profile, view->progress, &costs));
    AUTO_FREE bool *has_namesake = memory_alloc(profile->functions.count, sizeof *has_namesake);
    struct callgrind callgrind = {
        .profile = profile, .costs = &costs, .out = out, .has_namesake = has_namesake};
    find_namesakes(&callgrind);
    put_header(&callgrind);
    put_rows(&callgrind);
    index_map_free(&callgrind.objects.numbers);
    index_map_free(&callgrind.files.numbers);
    index_map_free(&callgrind.functions.numbers);
    return NULL;
}
