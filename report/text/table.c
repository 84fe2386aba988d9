#include "report/text/table.h"

#include <sys/param.h>

#include "base/text.h"
#include "report/output/stream.h"
#include "report/text/short_names.h"

#define COLUMN_GAP 2

/* A suffix is dropped rather than leave its name fewer columns than this. */
#define LEAST_NAME_WIDTH 24

static unsigned add_cell(struct table *table, enum tone tone, const char *text)
{
    unsigned width = (unsigned)text_width(text);
    array_push(&table->cells, (struct table_cell){table->text.count, width, tone});
    array_append(&table->text, text, strlen(text) + 1);
    return width;
}

void table_figure(struct table *table, enum tone tone, const char *text)
{
    unsigned width = add_cell(table, tone, text);
    table->widths[table->columns] = MAX(table->widths[table->columns], width);
    table->columns++;
}

void table_name(struct table *table, enum tone tone, unsigned indent, const char *name,
                const char *suffix)
{
    add_cell(table, tone, name);
    add_cell(table, TONE_FAINT, suffix ? suffix : "");
    array_push(&table->rows, (struct table_row){table->columns, indent});
    table->columns = 0;
}

void table_headings(struct table *table, const char *headings)
{
    AUTO_FREE char *copy = memory_string(headings);
    for (char *rest = copy; rest;) {
        const char *heading = strsep(&rest, "|");
        if (rest)
            table_figure(table, TONE_STRONG, heading);
        else
            table_name(table, TONE_STRONG, 0, heading, NULL);
    }
}

/* Spaces wait until text follows them, so that no line ends in any. */
struct pen {
    struct line_buffer buffer;
    const struct style *style;
    size_t column, spaces;
};

static void put_text(struct pen *pen, enum tone tone, const char *text, size_t width)
{
    if (!*text)
        return;
    const char *start = tone ? style_tone(pen->style, tone) : "";
    const char *end = tone ? style_tone(pen->style, TONE_PLAIN) : "";
    char *at = line_buffer_reserve(&pen->buffer,
                                   pen->spaces + strlen(start) + strlen(text) + strlen(end) + 1);
    memset(at, ' ', pen->spaces);
    line_buffer_commit(&pen->buffer, stpcpy(stpcpy(stpcpy(at + pen->spaces, start), text), end));
    pen->column += pen->spaces + width;
    pen->spaces = 0;
}

static void put_name(struct pen *pen, const struct table *table, const struct table_cell *name)
{
    const char *texts = table->text.items;
    char *(*shorten)(const char *, size_t) = table->cuts_ends ? text_cut : name_shorten;
    const struct table_cell *suffix = name + 1;
    size_t used = pen->column + pen->spaces, page = pen->style->width;
    size_t room = !page ? SIZE_MAX : page > used ? page - used : 0;
    size_t suffix_width = suffix->width ? suffix->width + 1 : 0;
    if (room < suffix_width + MIN(name->width, LEAST_NAME_WIDTH))
        suffix_width = 0;
    AUTO_FREE char *shortened = NULL;
    if (name->width > room - suffix_width)
        shortened = shorten(texts + name->text, room - suffix_width);
    /* Whole words of the name matter more than the suffix. */
    if (shortened && suffix_width && (strstr(shortened, "...") || strstr(shortened, "..::"))) {
        free(shortened);
        shortened = shorten(texts + name->text, room);
        suffix_width = 0;
    }
    put_text(pen, name->tone, shortened ? shortened : texts + name->text, 0);
    pen->spaces++;
    if (suffix_width)
        put_text(pen, suffix->tone, texts + suffix->text, 0);
}

void table_print(struct table *table, FILE *out)
{
    struct pen pen = {.buffer = {.out = out}, .style = &table->style};
    const struct table_cell *cell = table->cells.items;
    array_each(row, &table->rows) {
        pen.column = pen.spaces = 0;
        for (unsigned column = 0; column < row->columns; column++, cell++) {
            pen.spaces += table->widths[column] - cell->width;
            put_text(&pen, cell->tone, table->text.items + cell->text, cell->width);
            pen.spaces += table->widths[column] ? COLUMN_GAP : 0;
        }
        pen.spaces += row->indent;
        put_name(&pen, table, cell);
        cell += 2;
        line_buffer_write(&pen.buffer, "\n", 1);
    }
    line_buffer_close(&pen.buffer);
    array_free(&table->cells);
    array_free(&table->rows);
    array_free(&table->text);
}
