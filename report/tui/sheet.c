#include "report/tui/sheet.h"

#include <sys/param.h>

#include "report/tui/function_key.h"
#include "report/tui/search.h"

struct sheet *sheet_new(const struct request *request, struct snapshot *snapshot)
{
    struct sheet *sheet = NEW(struct sheet);
    *sheet = (struct sheet){.request = *request,
                            .snapshot = snapshot_hold(snapshot),
                            .profile = snapshot->profile,
                            .first_row = 1,
                            .thread = NO_INDEX};
    return sheet;
}

static void text_lines_free(struct text_lines *lines)
{
    free(lines->text);
    array_free(&lines->lines);
}

void sheet_free(struct sheet *sheet)
{
    if (!sheet)
        return;
    text_lines_free(&sheet->head);
    text_lines_free(&sheet->body);
    table_free(&sheet->table);
    if (sheet->outline)
        outline_free(sheet->outline);
    free(sheet->outline);
    if (sheet->zoomed)
        array_free(&sheet->zoomed->functions);
    free(sheet->zoomed);
    snapshot_release(sheet->snapshot);
    free(sheet);
}

FILE *text_lines_open(struct text_lines *lines)
{
    FILE *stream;
    while (!(stream = open_memstream(&lines->text, &lines->size)))
        memory_report_exhaustion();
    return stream;
}

void text_lines_close(struct text_lines *lines, FILE *stream)
{
    bool failed = ferror(stream);
    if (fclose(stream) != 0 || failed || !lines->text)
        memory_report_exhaustion();
    for (char *rest = lines->text; rest && *rest;)
        array_push(&lines->lines, strsep(&rest, "\n"));
}

void sheet_lay_out(struct sheet *sheet)
{
    if (!sheet->outline)
        return;
    table_free(&sheet->table);
    sheet->table = outline_lay_out(sheet->outline, &sheet->style);
    table_fit_names(&sheet->table);
}

size_t sheet_row_count(const struct sheet *sheet)
{
    return sheet->table.rows.count ? sheet->table.rows.count - sheet->first_row
                                   : sheet->body.lines.count;
}

static char *print_table_row(struct sheet *sheet, size_t index)
{
    struct text_lines printed = {0};
    FILE *stream = text_lines_open(&printed);
    table_print_rows(&sheet->table, index, 1, stream);
    text_lines_close(&printed, stream);
    array_free(&printed.lines);
    return printed.text;
}

char *sheet_headings(struct sheet *sheet)
{
    return sheet->table.rows.count ? print_table_row(sheet, 0) : NULL;
}

char *sheet_row_text(struct sheet *sheet, size_t row)
{
    return sheet->table.rows.count ? print_table_row(sheet, sheet->first_row + row)
                                   : memory_string(sheet->body.lines.items[row]);
}

const struct profile_function *sheet_row_function(const struct sheet *sheet, size_t row)
{
    size_t index = sheet->first_row + row;
    uint32_t subject = index < sheet->table.rows.count ? sheet->table.rows.items[index].subject : 0;
    return subject ? &sheet->profile->functions.items[subject - 1] : NULL;
}

/* What a row is about, or NO_FUNCTION_KEY. */
static uint64_t row_key(const struct sheet *sheet, size_t row)
{
    if (sheet->outline && row < sheet->outline->rows.count)
        return sheet->outline->keys[sheet->outline->rows.items[row]];
    const struct profile_function *function = sheet_row_function(sheet, row);
    return function ? function_key(function) : NO_FUNCTION_KEY;
}

size_t sheet_same_row(const struct sheet *sheet, const struct sheet *earlier, size_t row)
{
    size_t count = sheet_row_count(sheet), same = MIN(row, MAX(count, 1) - 1), least = SIZE_MAX;
    uint64_t key = row_key(earlier, row);
    /* A function can be among both the callers and the callees. */
    for (size_t i = 0; i < count && key != NO_FUNCTION_KEY; i++)
        if (MAX(i, row) - MIN(i, row) < least && row_key(sheet, i) == key) {
            least = MAX(i, row) - MIN(i, row);
            same = i;
        }
    return same;
}

static bool row_matches(const struct sheet *sheet, size_t row, const char *pattern)
{
    if (sheet->table.rows.count)
        return search_matches_name(pattern, table_row_name(&sheet->table, sheet->first_row + row),
                                   table_row_suffix(&sheet->table, sheet->first_row + row));
    const char *line = sheet->body.lines.items[row];
    if (!strchr(line, '\033'))
        return search_matches(pattern, line);
    AUTO_ARRAY ARRAY(char) plain = {0};
    for (enum tone tone; *line;)
        if (!style_take_tone(&line, &tone))
            array_push(&plain, *line++);
    array_push(&plain, '\0');
    return search_matches(pattern, plain.items);
}

bool sheet_search(struct sheet *sheet, const char *pattern, bool forward, size_t *row)
{
    size_t count = sheet_row_count(sheet);
    if (!count)
        return false;
    if (sheet->outline) {
        uint32_t node =
            outline_search(sheet->outline, sheet->outline->rows.items[*row], pattern, forward);
        if (node == NO_INDEX)
            return false;
        sheet_lay_out(sheet);
        *row = outline_row_of(sheet->outline, node);
        return true;
    }
    size_t steps = !sheet->has_more ? count : forward ? count - 1 - *row : *row;
    for (size_t step = 1; step <= steps; step++) {
        size_t at = (forward ? *row + step : *row + count - step) % count;
        if (row_matches(sheet, at, pattern)) {
            *row = at;
            return true;
        }
    }
    return false;
}
