/* The table of the mutexes that threads waited for, each with its holders. */
#include "report/sections/sections.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/profile/locks.h"
#include "report/text/listing.h"
#include "report/text/units.h"

static void add_lock(struct table *table, const struct profile *profile,
                     const struct lock_holding *first)
{
    AUTO_FREE char *name =
        locks_name(first->lock) ?: memory_format("0x%" PRIx64, first->lock->address);
    AUTO_FREE char *printable = text_printable(name);
    AUTO_FREE char *process =
        profile->processes.count > 1
            ? memory_format("pid %d", profile->processes.items[first->process].pid)
            : NULL;
    table_figure(table, TONE_PLAIN, units_time(first->lock_ns).text);
    table_figure(table, TONE_PLAIN, "");
    table_figure(table, TONE_PLAIN, "");
    table_name(table, TONE_PLAIN, 0, printable, process);
}

static void add_holding(struct table *table, const struct profile *profile,
                        const struct lock_holding *holding)
{
    const struct profile_thread *thread =
        holding->holder == NO_INDEX ? NULL : &profile->threads.items[holding->holder];
    AUTO_FREE char *holder =
        thread ? memory_format("%s %d", thread->name, thread->tid) : memory_format("unknown");
    AUTO_FREE char *printable = text_printable(holder);
    table_figure(table, TONE_PLAIN, units_time(holding->ns).text);
    table_figure(table, tone_of_share(holding->ns, holding->lock_ns),
                 units_share(holding->ns, holding->lock_ns).text);
    table_figure(table, TONE_PLAIN, printable);
    table_name(table, TONE_PLAIN, 2,
               holding->function == NO_INDEX ? "[unknown]"
                                             : profile->functions.items[holding->function].label,
               NULL);
}

void section_locks(const struct profile *profile, const struct style *style, uint32_t top,
                   FILE *out)
{
    AUTO_ARRAY lock_holding_list holdings = locks_holdings(profile);
    if (!holdings.count)
        return;
    struct table table = {.style = *style};
    table_headings(&table, "waited|share|holder|lock, and where its holder was");
    size_t locks = 0, rank = 0, left_out = 0;
    array_each(holding, &holdings) {
        bool is_first =
            holding == holdings.items || holding->lock_number != holding[-1].lock_number;
        locks += is_first;
        rank = is_first ? 1 : rank + 1;
        if (top && (locks > top || rank > top)) {
            left_out++;
            continue;
        }
        if (is_first)
            add_lock(&table, profile, holding);
        add_holding(&table, profile, holding);
    }
    listing_more(&table, left_out, "(cygreport --format threads)");
    style_title(style, "Locks", out);
    table_print(&table, out);
}
