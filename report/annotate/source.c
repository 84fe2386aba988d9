/* A function's samples by source line, as a table for each file. */
#include "report/annotate/source_lines.h"
#include "report/annotate/views.h"

static void add_line(struct table *table, const struct profile_function *function,
                     const struct source_line *line)
{
    if (!line->number) {
        annotate_gap(table);
        return;
    }
    AUTO_FREE char *digits = memory_format("%u", line->number);
    annotate_figures(table, function, line->figures.self_samples, line->figures.total_samples);
    table_figure(table, TONE_FAINT, digits);
    table_name(table, line->figures.total_samples ? TONE_PLAIN : TONE_FAINT, 0, line->text, NULL);
}

void annotate_source(const struct profile *profile, uint32_t function, const struct style *style,
                     FILE *out)
{
    CLEANUP(source_free) source_excerpts excerpts = source_read(profile, function);
    if (!excerpts.count) {
        AUTO_FREE char *why = source_explain_lack(profile, function);
        style_paragraph(style, out, "%s", why);
    }
    array_each(excerpt, &excerpts) {
        (void)fputc('\n', out);
        style_paragraph(style, out, "%s", excerpt->title);
        struct table table = {.style = *style, .cuts_ends = true};
        table_headings(&table, ANNOTATE_HEADINGS "line|source");
        array_each(line, &excerpt->lines)
            add_line(&table, &profile->functions.items[function], line);
        table_print(&table, out);
    }
}
