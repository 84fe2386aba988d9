/* The profil(3) view: the samples of each module or anonymous range, in equal bins of addresses. */
#include <inttypes.h>

#include "base/text.h"
#include "report/formats/format.h"
#include "report/formats/modules.h"
#include "report/sections/sections.h"
#include "report/text/listing.h"
#include "report/text/units.h"

/* Unless the user sets a size, bins are the smallest that leave no more rows than this. */
#define USUAL_ROWS 32
#define SMALLEST_USUAL_BIN 16
#define BAR "############"

/* Samples at one address, in one bin or in one module. */
struct tally {
    uint32_t module;
    uint32_t function; /* The one that has most of these samples. */
    link_addr address;
    uint64_t samples;
    size_t first, count; /* Of a module: its addresses. Of a bin: `count` is its functions. */
};

typedef ARRAY(struct tally) tally_array;

static int compare_addresses(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address);
}

static int compare_samples(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return COMPARE(b->samples, a->samples) ?: compare_addresses(a, b);
}

static bool is_chosen(const struct profile *profile, const struct view *view,
                      const struct profile_location *location)
{
    if (view->range_end &&
        (location->address < view->range_start || location->address >= view->range_end))
        return false;
    return location->self_samples && profile->functions.items[location->function].focused &&
           (!view->module ||
            (location->module != NO_INDEX &&
             module_matches(&profile->modules.items[location->module], view->module)));
}

/* Only the bins that have samples. They are aligned to `origin`. */
static void fill_bins(tally_array *bins, const struct tally *hits, size_t count, link_addr origin,
                      uint64_t size)
{
    bins->count = 0;
    uint64_t in_function = 0, most = 0;
    for (const struct tally *hit = hits; hit < hits + count; hit++) {
        link_addr start = hit->address - (hit->address - origin) % size;
        bool new_bin = !bins->count || array_last(bins)->address != start;
        if (new_bin) {
            array_push(bins, (struct tally){.address = start});
            most = 0;
        }
        struct tally *bin = array_last(bins);
        if (new_bin || hit->function != hit[-1].function) {
            bin->count++;
            in_function = 0;
        }
        bin->samples += hit->samples;
        in_function += hit->samples;
        if (in_function > most) {
            most = in_function;
            bin->function = hit->function;
        }
    }
}

static void add_bin(const struct profile *profile, const struct view *view, struct table *table,
                    const struct tally *bin, uint64_t size, uint64_t fullest)
{
    link_addr end = bin->address + size;
    if (view->range_end && (end > view->range_end || end < bin->address))
        end = view->range_end;
    AUTO_FREE char *range = memory_format("0x%" PRIx64 "-0x%" PRIx64, bin->address, end);
    int width = (int)strlen(BAR), filled = (int)((double)bin->samples / fullest * width + 0.5);
    AUTO_FREE char *bar = memory_format("%-*.*s", width, filled, BAR);
    AUTO_FREE char *more = bin->count > 1 ? memory_format("and %zu more", bin->count - 1) : NULL;
    const struct profile_function *function = &profile->functions.items[bin->function];
    enum tone tone = tone_of_share(bin->samples, profile->sample_count);
    table_figure(table, TONE_PLAIN, range);
    table_figure(table, TONE_PLAIN, units_count(bin->samples).text);
    table_figure(table, tone, units_share(bin->samples, profile->sample_count).text);
    table_figure(table, tone, bar);
    table_name(table, function->placeholder ? TONE_FAINT : TONE_PLAIN, 0, function->label, more);
}

static void print_module(const struct profile *profile, const struct view *view,
                         const struct tally *module, const struct tally *hits, FILE *out)
{
    AUTO_ARRAY tally_array bins = {0};
    uint64_t size = view->bin ?: SMALLEST_USUAL_BIN;
    for (;; size *= 2) {
        fill_bins(&bins, hits + module->first, module->count, view->range_start, size);
        if (view->bin || bins.count <= USUAL_ROWS)
            break;
    }
    array_sort(&bins, compare_samples);
    uint64_t fullest = bins.count ? bins.items[0].samples : 1;
    size_t left_out = bins.count - rows_shown(bins.count, view->top);
    bins.count -= left_out;
    array_sort(&bins, compare_addresses);

    AUTO_FREE char *path = text_printable(
        module->module == NO_INDEX ? "[unknown]" : profile->modules.items[module->module].path);
    style_title(&view->style, path, out);
    style_paragraph(&view->style, out, "%s sample%s (%s), in bins of %s byte%s.",
                    units_count(module->samples).text, units_plural(module->samples),
                    units_share(module->samples, profile->sample_count).text,
                    units_count(size).text, units_plural(size));
    struct table table = {.style = view->style};
    table_headings(&table, "range|samples|share||function");
    array_each(bin, &bins)
        add_bin(profile, view, &table, bin, size, fullest);
    listing_more(&table, left_out, "(--top)");
    table_print(&table, out);
}

struct error *format_histogram(const struct profile *profile, const struct view *view, FILE *out)
{
    if (!profile->sampled)
        return error_new("the recording has no samples; record without -F 0");
    AUTO_ARRAY tally_array hits = {0};
    array_each(location, &profile->locations)
        if (is_chosen(profile, view, location))
            array_push(&hits, (struct tally){.module = location->module,
                                             .function = location->function,
                                             .address = location->address,
                                             .samples = location->self_samples});
    if (!hits.count && view->module) {
        bool known = false;
        array_each(module, &profile->modules)
            known |= module_matches(module, view->module);
        if (!known)
            return error_new("no module matches '%s'", view->module);
    }
    array_sort(&hits, compare_addresses);

    AUTO_ARRAY tally_array modules = {0};
    for (size_t i = 0; i < hits.count; i++) {
        if (!i || hits.items[i].module != hits.items[i - 1].module)
            array_push(&modules, (struct tally){.module = hits.items[i].module, .first = i});
        array_last(&modules)->count++;
        array_last(&modules)->samples += hits.items[i].samples;
    }
    array_sort(&modules, compare_samples);

    section_run(profile, &view->style, out);
    section_warnings(profile, &view->style, 0, out);
    if (!hits.count)
        style_paragraph(&view->style, out, "No sample fell in the chosen code.");
    array_each(module, &modules)
        print_module(profile, view, module, hits.items, out);
    return NULL;
}
