#include "report/sections/summary.h"

#include "base/text.h"
#include "report/sections/sections.h"
#include "report/text/units.h"

#define FUNCTION_ROWS 10
#define FUNCTION_ROWS_BESIDE_OTHERS 5
#define OTHER_ROWS 3
#define NOTES 3

/* For a log file too: the summary is for a glance. */
#define USUAL_WIDTH 100

static void print_summary(const struct profile *profile, const struct summary_files *files,
                          const struct style *style, FILE *out)
{
    bool crowded = profile->run.heap || profile->run.wall;
    struct view view = {.style = *style,
                        .skips_empty_rows = true,
                        .top = crowded ? FUNCTION_ROWS_BESIDE_OTHERS : FUNCTION_ROWS};
    (void)fputc('\n', out);
    section_run(profile, style, out);
    section_flat(profile, &view, out);
    section_waits(profile, style, OTHER_ROWS, out);
    section_locks(profile, style, OTHER_ROWS, out);
    section_heap(profile, style, OTHER_ROWS, out);
    section_crashes(profile, &view, CRASH_GLANCE, out);
    (void)fputc('\n', out);
    section_advice(profile, style, out);
    section_method(profile, style, out);
    section_probes(profile, style, out);
    section_warnings(profile, style, NOTES, out);
    if (files->cyglog)
        style_paragraph(style, out, "Wrote %s, %s and %s", files->report, files->recording,
                        files->cyglog);
    else if (files->cyglog_omitted && !profile->run.counts_only)
        style_paragraph(style, out, "Wrote %s and %s", files->report, files->recording);
    else
        style_paragraph(style, out, "Wrote %s and %s, but no cyglog: %s", files->report,
                        files->recording,
                        profile->run.counts_only ? "--counts keeps no order"
                                                 : "cygprofile_enable() was not seen");
    if (files->cyglog_cut) {
        style_paragraph(style, out, "The cyglog stops at about a million events. For all of them:");
        style_command("cygreport --format cyglog", files->recording, out);
    }
}

void summary_print(const struct profile *profile, const struct summary_files *files, FILE *out)
{
    struct style style = style_for(fileno(out));
    style.width = style.width ? style.width : USUAL_WIDTH;
    /* In one write, so that the summaries of parallel jobs do not interleave. */
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *buffer = open_memstream(&text, &size);
    print_summary(profile, files, &style, buffer ? buffer : out);
    if (buffer && fclose(buffer) == 0)
        (void)fwrite(text, 1, size, out);
}
