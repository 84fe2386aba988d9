/* The functions of one module that ran, in the order in which a linker should lay them out. */
#include "base/text.h"
#include "report/formats/clusters.h"
#include "report/formats/format.h"
#include "report/formats/modules.h"
#include "report/profile/events.h"

struct ordering {
    bool *waiting; /* By function: it is to be listed, and is not yet. */
    size_t waiting_for_calls;
    ARRAY(uint32_t) functions;
};

static void list_function(struct ordering *ordering, uint32_t function)
{
    ordering->waiting[function] = false;
    array_push(&ordering->functions, function);
}

static struct error *list_first_calls(struct ordering *ordering, const struct profile *profile,
                                      struct progress *progress)
{
    if (profile->run.counts_only)
        return error_prefix(events_require(profile), "only --order c3 works");
    TRY(events_require(profile));
    struct event_reader *reader = events_open(profile, progress);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        if (!profile->threads.items[thread].selected)
            continue;
        events_start(reader, thread);
        const struct call_event *events;
        for (size_t count; ordering->functions.count < ordering->waiting_for_calls &&
                           (count = events_read(reader, &events));)
            for (size_t i = 0; i < count; i++) {
                uint32_t callee = profile->arcs.items[events[i].arc].callee;
                if (ordering->waiting[callee])
                    list_function(ordering, callee);
            }
    }
    return events_close(reader);
}

/* gcc moves some functions to a section with a second prefix, and only the object file knows which.
 * gold passes over the names that it does not meet. */
static void put_sections(const char *symbol, FILE *out)
{
    static const char *const prefixes[] = {"", "startup.", "hot.", "unlikely.", "exit."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        (void)fprintf(out, ".text.%s%s\n", prefixes[i], symbol);
}

/* A constructor or destructor has two symbols, C1 and C2 or D1 and D2. Where they share their code,
 * the section is named after the second. */
static void put_sections_of_twins(char *symbol, FILE *out)
{
    if (strncmp(symbol, "_Z", 2) != 0)
        return;
    for (char *at = symbol; (at = strpbrk(at, "CD")); at++)
        if (at[1] == '1' && at[2] && strchr("BEI", at[2])) {
            at[1] = '2';
            put_sections(symbol, out);
            at[1] = '1';
        }
}

static void put_function(const struct profile_function *function, enum linker linker, FILE *out)
{
    AUTO_FREE char *symbol = text_printable(function->symbol);
    if (linker == LINKER_GOLD) {
        put_sections(symbol, out);
        put_sections_of_twins(symbol, out);
    } else {
        (void)fprintf(out, "%s\n", symbol);
    }
}

struct error *format_order(const struct profile *profile, const struct view *view, FILE *out)
{
    uint32_t module;
    TRY(module_choose(profile, view->module, &module));
    AUTO_FREE bool *waiting = memory_alloc(profile->functions.count, sizeof *waiting);
    struct ordering ordering = {.waiting = waiting};
    bool any = false;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.items[i];
        waiting[i] =
            function->module == module && function->seen && function->focused && function->symbol;
        ordering.waiting_for_calls += waiting[i] && function->has_calls;
        any |= waiting[i];
    }
    if (!any)
        return error_new("no function of %s that has a symbol was seen to run; record a build that "
                         "is not stripped",
                         profile->modules.items[module].path);

    struct error *error = NULL;
    if (view->order == ORDER_FIRST_CALL)
        error = list_first_calls(&ordering, profile, view->progress);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (waiting[i])
            list_function(&ordering, i);
    if (view->order == ORDER_C3)
        clusters_order(profile, ordering.functions.items, ordering.functions.count);
    ordering.functions.count = rows_shown(ordering.functions.count, view->top);
    /* clang puts the static initializers of every file in a section of this one name. */
    if (view->linker == LINKER_GOLD && !error)
        (void)fputs(".text.startup\n", out);
    for (size_t i = 0; i < ordering.functions.count && !error; i++)
        put_function(&profile->functions.items[ordering.functions.items[i]], view->linker, out);
    array_free(&ordering.functions);
    return error;
}
