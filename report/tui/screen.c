#include "report/tui/screen.h"

#include <sys/param.h>

#include "base/text.h"
#include "report/text/units.h"
#include "report/tui/terminal.h"
#include "report/tui/views.h"
#include "symbols/short_names.h"

/* The whole line of names fits in this many columns. */
#define TABS_WIDTH 77

/* On a screen that is too low for all, the head gives way to this many rows. */
#define FEWEST_ROWS 5

#define HINT_GAP "  "
#define ALWAYS_HINTS "/ searches  ? keys  q quits"

static void draw_tabs(enum view_kind current)
{
    int column = 0;
    for (enum view_kind kind = 0; kind < VIEW_KEYS; kind++) {
        bool is_named = kind == current || terminal_columns() >= TABS_WIDTH;
        AUTO_FREE char *tab = memory_format(" %d %s%s", kind + 1, is_named ? view_name(kind) : "",
                                            is_named ? " " : "");
        column = terminal_put(0, column, tab, kind == current);
    }
}

/* A cursor that has jumped is put in the middle. */
static void scroll_to_cursor(struct position *at, size_t count, size_t height)
{
    if (at->cursor + 1 < at->top || at->cursor > at->top + height)
        at->top = at->cursor - MIN(at->cursor, height / 2);
    at->top = MIN(at->top, at->cursor);
    at->top = MAX(at->top, at->cursor + 1 - MIN(height, at->cursor + 1));
    at->top = MIN(at->top, count - MIN(count, height));
}

static void draw_function(const struct sheet *sheet, const struct profile_function *function,
                          unsigned row)
{
    const char *module =
        function->module == NO_INDEX ? "" : sheet->profile->modules.items[function->module].name;
    AUTO_FREE char *name = name_shorten(function->label, terminal_columns());
    AUTO_FREE char *printable = text_printable(module);
    AUTO_FREE char *place =
        memory_format("%s  %s", style_tone(&sheet->style, TONE_FAINT), printable);
    int column = terminal_put(row, 0, name, false);
    if ((size_t)column + 2 + text_width(printable) <= terminal_columns())
        terminal_put(row, column, place, false);
}

/* Between the rows `row` and `end` of the screen. Returns that of the cursor. */
static unsigned draw_sheet(struct browser *browser, unsigned row, unsigned end)
{
    struct pane *pane = browser_pane(browser);
    struct sheet *sheet = pane->sheet;
    struct position *at = &pane->position;
    AUTO_FREE char *headings = sheet_headings(sheet);
    bool has_frame = headings && end - row > FEWEST_ROWS;
    end -= has_frame;
    size_t room = end - row - MIN(end - row, FEWEST_ROWS + 1), lines = sheet->head.lines.count;
    for (size_t i = lines - MIN(lines, room); i < lines; i++)
        terminal_put(row++, 0, sheet->head.lines.items[i], false);
    if (has_frame)
        terminal_put(row++, -(int)at->left, headings, false);
    if (has_frame && browser_selected(browser))
        draw_function(sheet, browser_selected(browser), end);

    size_t count = sheet_row_count(sheet);
    browser->page_rows = end - row;
    scroll_to_cursor(at, count, browser->page_rows);
    for (size_t i = at->top; i < MIN(count, at->top + browser->page_rows); i++) {
        AUTO_FREE char *text = sheet_row_text(sheet, i);
        unsigned place = row + (unsigned)(i - at->top);
        int column = terminal_put(place, -(int)at->left, text, i == at->cursor);
        if (i == at->cursor)
            terminal_highlight_rest(place, column);
    }
    return row + (unsigned)(at->cursor - at->top);
}

static const char *describe_following(struct browser *browser)
{
    const struct follower *follower = browser->follower;
    const struct sheet *sheet = browser_pane(browser)->sheet;
    if (sheet->is_replayed && sheet->snapshot != follower->latest)
        return "behind: r updates  ";
    return follower->is_paused ? "paused  " : follower_is_live(follower) ? "live  " : "";
}

static char *describe_state(struct browser *browser)
{
    const struct pane *pane = browser_pane(browser);
    if (pane->is_awaited || !pane->sheet)
        return pane->progress.percent ? memory_format("working %u%%", pane->progress.percent)
                                      : memory_string("working");
    size_t count = sheet_row_count(pane->sheet);
    return memory_format("%s%s/%s%s", describe_following(browser),
                         units_count(MIN(pane->position.cursor + 1, count)).text,
                         units_count(count).text, pane->sheet->has_more ? "+" : "");
}

/* The view's own hints go first, from the last, if there is no room for all. */
static char *describe_keys(enum view_kind kind, size_t room)
{
    const char *hints = view_hints(kind);
    size_t length = strlen(hints);
    while (length && (length + strlen(HINT_GAP ALWAYS_HINTS) > room ||
                      (hints[length] && strncmp(hints + length, HINT_GAP, strlen(HINT_GAP)) != 0)))
        length--;
    return memory_format("%.*s%s" ALWAYS_HINTS, (int)length, hints, length ? HINT_GAP : "");
}

static void draw_status(struct browser *browser, unsigned row)
{
    AUTO_FREE char *state = describe_state(browser);
    size_t room = terminal_columns() - MIN(terminal_columns(), strlen(state) + 2);
    const struct error *failure = browser->follower->failure;
    AUTO_FREE char *raw = browser->message ? memory_string(browser->message)
                          : failure ? memory_format("No longer following: %s", failure->message)
                                    : describe_keys(browser->place.kind, room);
    AUTO_FREE char *text = text_printable(raw);
    AUTO_FREE char *fitted = text_cut(text, room);
    terminal_highlight_rest(row, terminal_put(row, 0, fitted, true));
    terminal_put(row, (int)terminal_columns() - 1 - (int)strlen(state), state, true);
}

/* Its end stays in view. Returns where that is. */
static unsigned draw_prompt(const char *typed, unsigned row)
{
    AUTO_FREE char *prompt = memory_format("/%s", typed);
    int column = MIN(0, (int)terminal_columns() - 1 - (int)text_width(prompt));
    return (unsigned)terminal_put(row, column, prompt, false);
}

void screen_draw(struct browser *browser)
{
    unsigned last = terminal_rows() - 1, cursor_row = last;
    terminal_erase();
    if (last)
        draw_tabs(browser->place.kind);
    if (browser_pane(browser)->sheet && last > 1)
        cursor_row = draw_sheet(browser, 1, last);
    if (browser->is_typing) {
        terminal_show(last, draw_prompt(browser->typed, last), true);
        return;
    }
    draw_status(browser, last);
    terminal_show(cursor_row, 0, false);
}
