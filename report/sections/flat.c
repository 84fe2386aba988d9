#include "report/sections/sections.h"

#include "report/listing.h"

/* On a narrower page, the names need the room more than these columns do. */
#define WIDE_PAGE 100

void section_flat(const struct profile *profile, const struct view *view, FILE *out)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    listing_rank(&listing, view, SORT_SELF);
    if (!listing.functions.count) {
        style_paragraph(&view->style, out, "No function was called or sampled.");
        return;
    }
    bool wide = !view->style.width || view->style.width >= WIDE_PAGE;
    bool timed = listing.shows_time && profile->time_source == TIME_TIMESTAMPS;
    bool shows_average = timed && wide;

    struct table table = {.style = view->style};
    AUTO_FREE char *headings =
        memory_format("%s%s%s%s%s%sfunction", listing.shows_time ? "self%|self|" : "",
                      listing.shows_time && wide ? "total%|" : "",
                      listing.shows_time ? "total|" : "", listing.shows_calls ? "calls|" : "",
                      shows_average ? "total/call|" : "", timed ? "min|max|" : "");
    table_headings(&table, headings);
    array_each(index, &listing.functions) {
        const struct profile_function *function = &profile->functions.items[*index];
        listing_share(&listing, &table, function->has_time, function->self_ns);
        listing_time(&listing, &table, function->has_time, function->self_ns);
        if (wide)
            listing_share(&listing, &table, function->has_time, function->total_ns);
        listing_time(&listing, &table, function->has_time, function->total_ns);
        listing_calls(&listing, &table, function->has_calls, function->calls);
        if (shows_average)
            listing_time(&listing, &table, function->calls,
                         function->calls ? function->total_ns / function->calls : 0);
        if (timed) {
            listing_time(&listing, &table, function->has_extremes, function->min_ns);
            listing_time(&listing, &table, function->has_extremes, function->max_ns);
        }
        table_name(&table, TONE_PLAIN, 0, function->label, listing_tag(&listing, *index));
    }
    listing_more(&table, listing.left_out, NULL);
    table_print(&table, out);
}
