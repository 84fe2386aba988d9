#include "report/annotate/annotate.h"

#include "report/annotate/views.h"
#include "report/sections/sections.h"
#include "report/text/listing.h"
#include "report/text/units.h"
#include "symbols/naming.h"
#include "symbols/short_names.h"

void annotate_figures(struct table *table, const struct profile_function *function, uint64_t self,
                      uint64_t total)
{
    enum tone tone = tone_of_share(self, function->self_samples);
    table_figure(table, tone, self ? units_share(self, function->self_samples).text : "");
    table_figure(table, tone, self ? units_count(self).text : "");
    table_figure(table, TONE_PLAIN, total ? units_count(total).text : "");
}

void annotate_gap(struct table *table)
{
    for (const char *at = ANNOTATE_HEADINGS; (at = strchr(at, '|')); at++)
        table_figure(table, TONE_PLAIN, "");
    table_figure(table, TONE_FAINT, "...");
    table_name(table, TONE_PLAIN, 0, "", NULL);
}

void annotate_function(const struct profile *profile, uint32_t index, const struct style *style,
                       FILE *out)
{
    const struct profile_function *function = &profile->functions.items[index];
    style_paragraph(style, out, "%s sample%s in itself (%s of all), %s with its callees.",
                    units_count(function->self_samples).text, units_plural(function->self_samples),
                    units_share(function->self_samples, profile->sample_count).text,
                    units_count(function->total_samples).text);
    annotate_source(profile, index, style, out);
    annotate_code(profile, index, style, out);
}

/* The function with most samples in code inlined from one that matches, or NULL. */
static const struct profile_function *inlined_into(const struct profile *profile, const char *glob)
{
    const struct profile_location *best = NULL;
    array_each(location, &profile->locations)
        for (uint32_t i = 0; i < location->line_count; i++) {
            const char *inlined = profile->lines.items[location->first_line + i].inlined_symbol;
            if (inlined && (!best || location->total_samples > best->total_samples) &&
                symbol_matches(glob, inlined))
                best = location;
        }
    return best ? &profile->functions.items[best->function] : NULL;
}

static struct error *explain_no_match(const struct profile *profile, const char *glob)
{
    const struct profile_function *host = inlined_into(profile, glob);
    if (host)
        return error_new("'%s' was inlined; annotate '%s', which holds it", glob, host->name);
    array_each(function, &profile->functions)
        if (function->seen && profile_function_matches(function, glob))
            return error_new("no sample fell in '%s'; record a longer run, or with a higher -F",
                             glob);
    return error_new("no function that ran matches '%s'", glob);
}

struct error *annotate(const struct profile *profile, const char *glob, const struct view *view,
                       FILE *out)
{
    if (!profile->sampled)
        return error_new("the recording has no samples to annotate with; record without -F 0");
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    listing_rank(&listing, &(struct view){.sort = view->sort}, SORT_SELF);
    size_t shown = 0;
    array_each(index, &listing.functions) {
        const struct profile_function *function = &profile->functions.items[*index];
        if (!function->total_samples || !profile_function_matches(function, glob))
            continue;
        if (!shown) {
            section_run(profile, &view->style, out);
            section_warnings(profile, &view->style, 0, out);
        }
        AUTO_FREE char *title = name_shorten(function->label, style_room_for_name(&view->style, 0));
        style_title(&view->style, title, out);
        annotate_function(profile, *index, &view->style, out);
        if (++shown == view->top || ferror(out))
            break;
    }
    return shown ? NULL : explain_no_match(profile, glob);
}
