#include "report/text/table.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "report/output/stream.h"
#include "symbols/short_names.h"

#define COLUMN_GAP 2
#define LEVEL_FORMAT "%u:"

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

void table_change(struct table *table, uint64_t base, uint64_t now, const char *amount,
                  bool is_noise)
{
    AUTO_FREE char *text =
        base == now ? memory_string("=")
                    : memory_format("%s%c%s", is_noise ? "~" : "", now > base ? '+' : '-', amount);
    table_figure(table,
                 is_noise || base == now ? TONE_FAINT
                 : now > base            ? TONE_HOT
                                         : TONE_GOOD,
                 text);
}

void table_name(struct table *table, enum tone tone, unsigned indent, const char *name,
                const char *suffix)
{
    array_push(&table->rows, (struct table_row){table->cells.count - table->columns, table->columns,
                                                indent, table->level, table->subject});
    add_cell(table, tone, name);
    add_cell(table, TONE_FAINT, suffix ? suffix : "");
    table->columns = table->level = table->subject = 0;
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
    size_t spaces;
    struct distinct_names *names;
};

static void put_text(struct pen *pen, enum tone tone, const char *text)
{
    if (!*text)
        return;
    const char *start = tone ? style_tone(pen->style, tone) : "";
    const char *end = tone ? style_tone(pen->style, TONE_PLAIN) : "";
    char *at = line_buffer_reserve(&pen->buffer,
                                   pen->spaces + strlen(start) + strlen(text) + strlen(end) + 1);
    memset(at, ' ', pen->spaces);
    line_buffer_commit(&pen->buffer, stpcpy(stpcpy(stpcpy(at + pen->spaces, start), text), end));
    pen->spaces = 0;
}

static const struct table_cell *name_cell(const struct table *table, const struct table_row *row)
{
    return &table->cells.items[row->first_cell + row->columns];
}

static unsigned gap_after(const struct table *table, unsigned column)
{
    return table->widths[column] ? COLUMN_GAP : 0;
}

static size_t width_before_name(const struct table *table, const struct table_row *row)
{
    size_t width = row->indent;
    for (unsigned column = 0; column < row->columns; column++)
        width += table->widths[column] + gap_after(table, column);
    return row->level ? width + (size_t)snprintf(NULL, 0, LEVEL_FORMAT " ", row->level) : width;
}

struct name_room {
    size_t columns;
    bool has_suffix;
};

/* The suffix goes if it would cost whole words of the name. */
static struct name_room room_for_name(const struct table *table, const struct table_row *row)
{
    const struct table_cell *name = name_cell(table, row), *suffix = name + 1;
    size_t used = width_before_name(table, row);
    struct name_room alone = {style_room_for_name(&table->style, used), false},
                     beside = {style_room_for_name(&table->style, used + suffix->width + 1), true};
    if (!suffix->width)
        return alone;
    if (!table->style.width || name->width <= beside.columns)
        return beside;
    AUTO_FREE char *shortened = name_shorten(table->text.items + name->text, beside.columns);
    return beside.columns < LEAST_NAME_WIDTH || strstr(shortened, "...") ||
                   strstr(shortened, "..::")
               ? alone
               : beside;
}

static void put_name(struct pen *pen, const struct table *table, const struct table_cell *name,
                     struct name_room room)
{
    const char *text = table->text.items + name->text;
    AUTO_FREE char *cut =
        table->cuts_ends && pen->style->width ? text_cut(text, room.columns) : NULL;
    if (!table->cuts_ends && name->width > room.columns)
        text = distinct_names_fit(pen->names, text, room.columns);
    put_text(pen, name->tone, cut ?: text);
    pen->spaces++;
    if (room.has_suffix)
        put_text(pen, name[1].tone, table->text.items + name[1].text);
}

static void put_level(struct pen *pen, unsigned level)
{
    AUTO_FREE char *text = memory_format(LEVEL_FORMAT, level);
    put_text(pen, TONE_PLAIN, text);
    pen->spaces++;
}

static void put_row(struct pen *pen, const struct table *table, const struct table_row *row,
                    struct name_room room)
{
    const struct table_cell *cell = &table->cells.items[row->first_cell];
    pen->spaces = 0;
    for (unsigned column = 0; column < row->columns; column++, cell++) {
        pen->spaces += table->widths[column] - cell->width;
        put_text(pen, cell->tone, table->text.items + cell->text);
        pen->spaces += gap_after(table, column);
    }
    pen->spaces += row->indent;
    if (row->level)
        put_level(pen, row->level);
    put_name(pen, table, cell, room);
    line_buffer_write(&pen->buffer, "\n", 1);
}

void table_fit_names(struct table *table)
{
    table->rooms = memory_alloc(table->rows.count, sizeof *table->rooms);
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct table_cell *name = name_cell(table, &table->rows.items[i]);
        struct name_room room = table->rooms[i] = room_for_name(table, &table->rows.items[i]);
        if (!table->cuts_ends && name->width > room.columns)
            distinct_names_expect(&table->names, table->text.items + name->text, room.columns);
    }
}

void table_print_rows(struct table *table, size_t first, size_t count, FILE *out)
{
    struct pen pen = {.buffer = {.out = out}, .style = &table->style, .names = &table->names};
    for (size_t i = first; i < first + count; i++)
        put_row(&pen, table, &table->rows.items[i], table->rooms[i]);
    line_buffer_close(&pen.buffer);
}

void table_print(struct table *table, FILE *out)
{
    table_fit_names(table);
    table_print_rows(table, 0, table->rows.count, out);
    table_free(table);
}

const char *table_row_name(const struct table *table, size_t row)
{
    return table->text.items + name_cell(table, &table->rows.items[row])->text;
}

const char *table_row_suffix(const struct table *table, size_t row)
{
    return table->text.items + name_cell(table, &table->rows.items[row])[1].text;
}

void table_free(struct table *table)
{
    array_free(&table->cells);
    array_free(&table->rows);
    array_free(&table->text);
    free(TAKE(table->rooms));
    distinct_names_free(&table->names);
}
