/* cygreport: reports on recordings. */
#include <errno.h>

#include "base/text.h"
#include "report/annotate/annotate.h"
#include "report/diff/diff.h"
#include "report/options.h"
#include "report/output/destination.h"
#include "report/page/page.h"
#include "report/profile/arguments.h"
#include "report/profile/events.h"
#include "report/profile/recording_paths.h"
#include "report/text/listing.h"
#include "report/tui/terminal.h"
#include "report/tui/tui.h"

/* As diff(1) and grep(1) have them. */
#define STATUS_OVER_LIMIT 1
#define STATUS_TROUBLE 2

static void complain(const char *prefix, const char *message)
{
    AUTO_FREE char *printable = text_printable(message);
    (void)fprintf(stderr, "cygreport: %s%s\n", prefix, printable);
}

static void exit_out_of_memory(void)
{
    terminal_restore();
    (void)fputs("cygreport: out of memory\n", stderr);
    _exit(STATUS_TROUBLE);
}

/* With no names, the newest recording here. */
static struct error *find_recordings(const char *const *names, size_t count, recording_paths *paths)
{
    for (size_t i = 0; i < count; i++)
        TRY(recording_paths_add(paths, names[i]));
    return count ? NULL : recording_paths_add_newest(paths);
}

static size_t count_names(const char *const *names)
{
    size_t count = 0;
    while (names[count])
        count++;
    return count;
}

static struct error *browse(const struct report_options *options)
{
    const char *const *names = (const char *const *)options->recordings;
    CLEANUP(recording_paths_free) recording_paths paths = {0};
    TRY(find_recordings(names, count_names(names), &paths));
    return tui_run(options, (const char *const *)paths.items, paths.count);
}

static struct error *load_recordings(const char *const *names, size_t count,
                                     const struct profile_filter *filter, struct profile **profile)
{
    CLEANUP(recording_paths_free) recording_paths paths = {0};
    TRY(find_recordings(names, count, &paths));
    return profile_load((const char *const *)paths.items, paths.count, filter, profile);
}

/* A function in focus may have run only where it was inlined. Then it gets frames without asking.
 */
static struct error *load_profile(const struct report_options *options, struct profile **profile)
{
    const char *const *names = (const char *const *)options->recordings;
    size_t count = count_names(names);
    struct profile_filter filter = options->filter;
    struct error *error = load_recordings(names, count, &filter, profile);
    if (!error || !filter.focus.count || filter.inlined_frames)
        return error;
    error_free(error);
    filter.inlined_frames = true;
    TRY(load_recordings(names, count, &filter, profile));
    if (report_options_can_inline(options) && !options->says_no_inline)
        return NULL;
    profile_free(TAKE(*profile));
    return error_new("a function in focus ran only where it was inlined; --format tree shows it");
}

static void warn_if_partial(const struct profile *profile)
{
    array_each(recording, &profile->recordings)
        if (recording->partial)
            complain("the profile is partial: ", recording->partial);
}

/* Most formats for people have the notes at their head, and so do the JSON and the page. */
static void warn_of_part(const struct format *format, const struct profile *profile)
{
    bool has_notes = format->kind == FORMAT_READABLE
                         ? format->write != format_trace
                         : format->write == format_json || format->write == format_html;
    for (size_t i = 0; i < profile->caveats.count && !has_notes; i++)
        complain("note: ", profile->caveats.items[i]);
}

/* A base that was stored long ago must keep working, so the gate only warns of it. */
static void warn_if_uncertain(const struct profile *profile)
{
    array_each(recording, &profile->recordings)
        if (recording->counts == COUNTS_UNCERTAIN)
            complain("made by a release that did not record whether counts are complete: ",
                     recording->path);
}

static struct error *write_report(const struct report_options *options,
                                  const struct profile *profile, const struct diff *diff)
{
    TRY(listing_check_sort(profile, options->view.sort));
    struct destination destination;
    TRY(destination_open(options, events_have_values(profile), &destination));
    struct progress progress = {.terminal = stderr};
    struct view view = options->view;
    view.style = destination.style;
    view.style.full_names = options->view.style.full_names;
    view.progress = destination.allows_progress ? &progress : NULL;

    struct error *error = NULL;
    if (diff && options->format->write == format_html)
        error = page_write(profile, diff, &view, destination.stream.file);
    else if (diff)
        error =
            diff_print(diff, &view, options->format->write == format_heap, destination.stream.file);
    else if (options->annotate)
        error = annotate(profile, options->annotate, &view, destination.stream.file);
    else
        error = options->format->write(profile, &view, destination.stream.file);
    return destination_close(&destination, error);
}

/* A function in focus may be new, so the base gets no focus. Ids are the same on both sides only if
 * one process was recorded twice, so a base that lacks them is taken whole. */
static struct error *load_base(const struct report_options *options, struct profile **base)
{
    struct profile_filter filter = options->filter;
    filter.focus = (text_list){0};
    filter.is_base = true;
    TRY(load_recordings(options->diff_bases.items, options->diff_bases.count, &filter, base));
    if (!(filter.pid || filter.tid) || profile_busiest_process(*base) != NO_INDEX)
        return NULL;
    profile_free(TAKE(*base));
    filter.pid = filter.tid = 0;
    return load_recordings(options->diff_bases.items, options->diff_bases.count, &filter, base);
}

static struct error *write_diff(const struct report_options *options, const struct profile *profile,
                                int *status)
{
    struct profile *base;
    TRY(load_base(options, &base));
    warn_if_partial(base);
    if (!report_options_shows_arguments(options))
        profile_remove_arguments(base);
    struct diff *diff = NULL;
    CLEANUP(verdict_free) struct verdict verdict = {0};
    struct error *error = diff_new(base, profile, &options->filter, &diff);
    if (!error && options->has_limit) {
        warn_if_uncertain(base);
        warn_if_uncertain(profile);
        error = gate_judge(&options->gate, diff, &verdict);
    }
    if (!error)
        error = write_report(options, profile, diff);
    for (size_t i = 0; i < verdict.lines.count && !error; i++)
        complain("", verdict.lines.items[i]);
    if (verdict.failed)
        *status = STATUS_OVER_LIMIT;
    diff_free(diff);
    profile_free(base);
    return error;
}

static struct error *run(const struct report_options *options, int *status)
{
    if (options->help || options->version) {
        if (options->help)
            report_options_print_help(stdout);
        else
            (void)puts("cygreport " VERSION);
        return fflush(stdout) ? error_errno("cannot write to standard output") : NULL;
    }
    if (options->tui)
        return browse(options);
    struct profile *profile = NULL;
    TRY(load_profile(options, &profile));
    warn_if_partial(profile);
    if (!report_options_shows_arguments(options))
        profile_remove_arguments(profile);
    struct error *error = options->diff_bases.count ? write_diff(options, profile, status)
                                                    : write_report(options, profile, NULL);
    if (!error)
        warn_of_part(options->format, profile);
    profile_free(profile);
    return error;
}

int main(int argc, char **argv)
{
    memory_on_exhaustion(exit_out_of_memory);
    int status = EXIT_SUCCESS;
    struct report_options options;
    struct error *error = report_options_parse(argc, argv, &options);
    if (!error)
        error = run(&options, &status);
    report_options_free(&options);
    if (error) {
        complain("", error->message);
        status = STATUS_TROUBLE;
    }
    error_free(error);
    return status;
}
