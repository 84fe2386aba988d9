/* What to try next, where the figures alone leave a user without an answer. */
#include "report/sections/sections.h"

#include <unistd.h>

#include "base/index_map.h"
#include "base/text.h"
#include "report/profile/waiting.h"
#include "report/text/listing.h"
#include "report/text/units.h"
#include "symbols/short_names.h"

/* A function is hot if it is among this many, and has this part of the time. */
#define HOT_ROWS 3
#define HOT_SHARE 10

#define INLINED_NAMES 3
#define NAME_COLUMNS 60

/* A run of at least this length was only waiting if it used less than this part of a core. */
#define LONG_RUN_NS (200 * NS_PER_MS)
#define WAITING_SHARE 20

static bool starts_with_any(const char *text, const char *const *starts)
{
    for (; *starts; starts++)
        if (!strncmp(text, *starts, strlen(*starts)))
            return true;
    return false;
}

static bool is_hot(const struct profile *profile, const struct profile_function *function)
{
    return function->self_ns && function->self_ns >= profile->total_ns / HOT_SHARE;
}

/* The innermost inlined function that is not the compiler's or the system's, or else the outermost.
 * NULL if none was inlined there. */
static const char *inlined_at(const struct profile *profile, const struct profile_location *place)
{
    static const char *const library_sources[] = {"/rustc/", "/usr/src/rustc-", "/usr/include/",
                                                  "/usr/lib/", NULL};
    const char *name = NULL;
    for (uint32_t level = 0; level + 1 < place->line_count; level++) {
        const struct profile_line *line = &profile->lines.items[place->first_line + level];
        name = line->inlined;
        if (!starts_with_any(line->file, library_sources))
            break;
    }
    return name;
}

struct inlined_time {
    const char *name;
    uint64_t ns;
};

static int compare_times(const void *left, const void *right)
{
    const struct inlined_time *a = left, *b = right;
    return COMPARE(b->ns, a->ns) ?: strcmp(a->name, b->name);
}

/* Returns whether there was anything to tell. */
static bool tell_of_inlined_code(const struct profile *profile, uint32_t function,
                                 const struct style *style, FILE *out)
{
    AUTO_ARRAY ARRAY(struct inlined_time) times = {0};
    CLEANUP(index_map_free) struct index_map names = {0};
    uint64_t all_ns = 0, inlined_ns = 0;
    array_each(place, &profile->locations) {
        const char *name = place->function == function ? inlined_at(profile, place) : NULL;
        all_ns += place->function == function ? place->self_ns : 0;
        if (!name || !place->self_ns)
            continue;
        size_t index = index_map_text(&names, name) - 1;
        if (index == times.count)
            array_push(&times, (struct inlined_time){name, 0});
        times.items[index].ns += place->self_ns;
        inlined_ns += place->self_ns;
    }
    if (inlined_ns <= all_ns / 2)
        return false;
    array_sort(&times, compare_times);
    AUTO_FREE char *list = NULL;
    for (size_t i = 0; i < rows_shown(times.count, INLINED_NAMES); i++) {
        AUTO_FREE char *label = text_printable(times.items[i].name);
        AUTO_FREE char *name = name_shorten(label, NAME_COLUMNS);
        AUTO_FREE char *earlier = list;
        list = memory_format("%s%s%s (%s)", earlier ?: "", earlier ? ", " : "", name,
                             units_share(times.items[i].ns, all_ns).text);
    }
    AUTO_FREE char *host = name_shorten(profile->functions.items[function].label, NAME_COLUMNS);
    style_paragraph(style, out, "Most of the own time of %s is in inlined code: %s.", host, list);
    return true;
}

/* How this system's packages get their debug information. */
static const char *way_to_debug_package(void)
{
    if (access("/etc/debian_version", F_OK) == 0)
        return "install its -dbgsym package, or set DEBUGINFOD_URLS to your distribution's server";
    if (access("/etc/redhat-release", F_OK) == 0)
        return "run dnf debuginfo-install for its package";
    return "install its debug package, or set DEBUGINFOD_URLS to your distribution's server";
}

static void tell_of_missing_names(const struct profile_module *module, const struct style *style,
                                  FILE *out)
{
    static const char *const packaged[] = {"/usr/bin/", "/usr/sbin/", "/usr/lib", "/bin/",
                                           "/sbin/",    "/lib",       NULL};
    if (!module->build_id)
        style_paragraph(style, out, "%s is stripped. For names, record a build that is not.",
                        module->name);
    else if (starts_with_any(module->path, packaged))
        style_paragraph(style, out, "%s is stripped. For names, %s. Then run cygreport again.",
                        module->name, way_to_debug_package());
    else
        style_paragraph(style, out,
                        "%s is stripped. For names, run cygreport --symbols FILE with its "
                        "unstripped build or its debug file.",
                        module->name);
}

static void tell_of_waiting(const struct profile *profile, const struct style *style, FILE *out)
{
    const struct run_record *run = &profile->run;
    if (profile->time_source == TIME_SAMPLES && !run->wall &&
        run->wall_ns >= profile->overhead_ns + LONG_RUN_NS &&
        profile->sampled_ns < (run->wall_ns - profile->overhead_ns) / WAITING_SHARE)
        style_paragraph(style, out,
                        "The program was mostly waiting. To see for what, record with --wall.");
}

static bool lacks_name(const struct profile *profile, const struct profile_function *function)
{
    return !function->symbol && function->module != NO_INDEX &&
           profile->modules.items[function->module].path[0] == '/';
}

/* Under --wall the C library leads the flat profile, and the program's functions lead the waits. */
static const struct profile_function *nameless_waiter(const struct profile *profile)
{
    const struct profile_function *nameless = NULL;
    uint64_t ns = 0;
    array_each(sample, &profile->samples) {
        if (!sample->waits_in)
            continue;
        const struct profile_function *function =
            &profile->functions
                 .items[waiting_program_function(profile, sample->thread, sample->frame)];
        if (lacks_name(profile, function)) {
            nameless = function;
            ns += sample->ns;
        }
    }
    return ns >= profile->sampled_ns / HOT_SHARE ? nameless : NULL;
}

void section_advice(const struct profile *profile, const struct style *style, FILE *out)
{
    CLEANUP(listing_free) struct listing listing = listing_new(profile);
    listing_rank(&listing, &(struct view){.top = HOT_ROWS}, SORT_SELF);
    const struct profile_function *nameless = NULL;
    bool has_inlined = false;
    array_each(index, &listing.functions) {
        const struct profile_function *function = &profile->functions.items[*index];
        bool leads = is_hot(profile, function) || index == listing.functions.items;
        if (leads && !nameless && lacks_name(profile, function))
            nameless = function;
        if (is_hot(profile, function) && !profile->has_inlined_frames)
            has_inlined |= tell_of_inlined_code(profile, *index, style, out);
    }
    if (has_inlined)
        style_paragraph(style, out, "cygreport %s shows all inlined code.",
                        profile->time_source == TIME_TIMESTAMPS ? "--weight samples" : "--inline");
    nameless = nameless ?: nameless_waiter(profile);
    if (nameless)
        tell_of_missing_names(&profile->modules.items[nameless->module], style, out);
    tell_of_waiting(profile, style, out);
}
