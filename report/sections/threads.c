/* The tables of processes and threads, and of where threads waited. */
#include "report/sections/sections.h"

#include "base/index_map.h"
#include "base/text.h"
#include "report/profile/waiting.h"
#include "report/text/listing.h"
#include "report/text/units.h"

#define COMMAND_WIDTH 100

static int compare_threads(const void *left, const void *right)
{
    const struct profile_thread *a = *(const struct profile_thread *const *)left;
    const struct profile_thread *b = *(const struct profile_thread *const *)right;
    if (a->ns != b->ns)
        return COMPARE(b->ns, a->ns);
    return a->calls != b->calls ? COMPARE(b->calls, a->calls) : COMPARE(a, b);
}

static void add_thread(const struct profile *profile, struct table *table,
                       const struct profile_thread *thread)
{
    const struct profile_process *process = &profile->processes.items[thread->process];
    if (profile->sampled_ns) {
        table_figure(table, tone_of_share(thread->ns, profile->sampled_ns),
                     units_share(thread->ns, profile->sampled_ns).text);
        table_figure(table, TONE_PLAIN, units_time(thread->ns).text);
    }
    if (profile->run.probed)
        table_figure(table, TONE_PLAIN,
                     thread->has_calls ? units_count(thread->calls).text : UNITS_UNKNOWN);
    if (profile->recordings.count > 1) {
        AUTO_FREE char *host =
            text_printable(profile->recordings.items[process->recording].run.host);
        AUTO_FREE char *shortened = text_shorten(host, 16);
        table_figure(table, TONE_PLAIN, shortened);
    }
    AUTO_FREE char *pid = memory_format("%d", process->pid),
                   *tid = memory_format("%d", thread->tid);
    table_figure(table, TONE_PLAIN, pid);
    table_figure(table, TONE_PLAIN, tid);
    AUTO_FREE char *raw = profile->processes.count > 1
                              ? memory_format("%s: %s", thread->name, process->command)
                              : memory_string(thread->name);
    AUTO_FREE char *name = text_printable(raw);
    AUTO_FREE char *shortened = text_shorten(name, COMMAND_WIDTH);
    table_name(table, TONE_PLAIN, 0, shortened, NULL);
}

void section_threads(const struct profile *profile, const struct style *style, uint32_t top,
                     FILE *out)
{
    AUTO_ARRAY ARRAY(const struct profile_thread *) threads = {0};
    array_each(thread, &profile->threads)
        if (thread->selected)
            array_push(&threads, thread);
    array_sort(&threads, compare_threads);

    struct table table = {.style = *style};
    AUTO_FREE char *headings = memory_format(
        "%s%s%spid|tid|%s",
        profile->sampled_ns ? profile->run.wall ? "share|wall|" : "share|CPU|" : "",
        profile->run.probed ? "calls|" : "", profile->recordings.count > 1 ? "host|" : "",
        profile->processes.count > 1 ? "thread: command" : "thread");
    table_headings(&table, headings);
    size_t shown = rows_shown(threads.count, top);
    for (size_t i = 0; i < shown; i++)
        add_thread(profile, &table, threads.items[i]);
    listing_more(&table, threads.count - shown, "(cygreport --format threads)");
    style_title(style, "Threads", out);
    table_print(&table, out);
}

struct wait {
    const char *system_call;
    uint32_t function;
    uint64_t ns;
};

static int compare_waits(const void *left, const void *right)
{
    const struct wait *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->function, b->function);
}

void section_waits(const struct profile *profile, const struct style *style, uint32_t top,
                   FILE *out)
{
    AUTO_ARRAY ARRAY(struct wait) waits = {0};
    struct index_map known = {0};
    array_each(sample, &profile->samples) {
        if (!sample->waits_in)
            continue;
        uint32_t function = waiting_program_function(profile, sample->thread, sample->frame);
        uint32_t index = index_map_intern(
            &known,
            (struct index_key){.a = index_map_text(&known, sample->waits_in), .b = function},
            waits.count);
        if (index == waits.count)
            array_push(&waits, (struct wait){sample->waits_in, function, 0});
        waits.items[index].ns += sample->ns;
    }
    index_map_free(&known);
    if (!waits.count)
        return;
    array_sort(&waits, compare_waits);

    struct table table = {.style = *style};
    table_headings(&table, "share|wall|system call|waiting function");
    size_t shown = rows_shown(waits.count, top);
    for (const struct wait *wait = waits.items; wait < waits.items + shown; wait++) {
        AUTO_FREE char *system_call = text_printable(wait->system_call);
        table_figure(&table, tone_of_share(wait->ns, profile->sampled_ns),
                     units_share(wait->ns, profile->sampled_ns).text);
        table_figure(&table, TONE_PLAIN, units_time(wait->ns).text);
        table_figure(&table, TONE_PLAIN, system_call);
        table_name(&table, TONE_PLAIN, 0, profile->functions.items[wait->function].label, NULL);
    }
    listing_more(&table, waits.count - shown, "(cygreport --format threads)");
    style_title(style, "Waits", out);
    table_print(&table, out);
}
