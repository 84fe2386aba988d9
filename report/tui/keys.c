#include "report/tui/keys.h"

#include <sys/param.h>
#include <unistr.h>

#include "base/text.h"
#include "report/tui/browser.h"
#include "report/tui/function_key.h"
#include "report/tui/terminal.h"
#include "report/tui/views.h"

#define SIDEWAYS_STEP 16U
#define MOST_SLOW_CALLS 5000U

static void move_by(struct browser *browser, bool down, size_t rows, bool scrolls)
{
    struct pane *pane = browser_pane(browser);
    if (!pane->sheet)
        return;
    struct position *at = &pane->position;
    size_t last = MAX(sheet_row_count(pane->sheet), 1) - 1;
    rows = MIN(rows, down ? last - at->cursor : at->cursor);
    at->cursor = down ? at->cursor + rows : at->cursor - rows;
    if (scrolls)
        at->top = down ? at->top + rows : at->top - MIN(rows, at->top);
}

static void move_by_row(struct browser *browser, uint32_t key)
{
    move_by(browser, key == PRESS_DOWN || key == 'j', 1, false);
}

static void move_by_page(struct browser *browser, uint32_t key)
{
    move_by(browser, key == PRESS_PAGE_DOWN || key == ' ', browser->page_rows, true);
}

static void move_to_end(struct browser *browser, uint32_t key)
{
    move_by(browser, key == PRESS_END || key == 'G', SIZE_MAX, true);
}

/* The present place, but about the cursor's function if it has one. */
static struct place place_of_cursor(struct browser *browser, enum view_kind kind)
{
    const struct profile_function *function = browser_selected(browser);
    struct place place = browser->place;
    place.kind = kind;
    place.function = function ? function_key(function) : place.function;
    return place;
}

static void show_view(struct browser *browser, enum view_kind kind)
{
    if (kind != browser->place.kind)
        browser_go(browser, place_of_cursor(browser, kind));
}

static void show_numbered(struct browser *browser, uint32_t key)
{
    show_view(browser, key - '1');
}

static void show_neighbour(struct browser *browser, uint32_t key)
{
    unsigned step = key == PRESS_TAB ? 1 : VIEW_KEYS - 1;
    show_view(browser, (browser->place.kind + step) % VIEW_KEYS);
}

static void show_source(struct browser *browser, uint32_t key)
{
    (void)key;
    show_view(browser, VIEW_SOURCE);
}

static void show_calls(struct browser *browser)
{
    struct place place = place_of_cursor(browser, VIEW_CALLS);
    if (browser_selected(browser) &&
        (browser->place.kind != VIEW_CALLS || place.function != browser->place.function))
        browser_go(browser, place);
}

static void go_back(struct browser *browser, uint32_t key)
{
    (void)key;
    browser_go_back(browser);
}

static void show_keys(struct browser *browser, uint32_t key)
{
    if (browser->place.kind == VIEW_KEYS)
        go_back(browser, key);
    else
        show_view(browser, VIEW_KEYS);
}

/* The node of the cursor's row, or NO_INDEX if it is in no tree. */
static uint32_t selected_node(const struct pane *pane)
{
    const struct outline *outline = pane->sheet ? pane->sheet->outline : NULL;
    return outline && outline->rows.count ? outline->rows.items[pane->position.cursor] : NO_INDEX;
}

static void set_open(struct pane *pane, uint32_t node, bool is_open)
{
    outline_set_open(pane->sheet->outline, node, is_open);
    sheet_lay_out(pane->sheet);
}

static void enter(struct browser *browser, uint32_t key)
{
    (void)key;
    struct pane *pane = browser_pane(browser);
    uint32_t node = selected_node(pane);
    if (node != NO_INDEX)
        set_open(pane, node, !outline_is_open(pane->sheet->outline, node));
    else
        show_calls(browser);
}

static void move_sideways(struct browser *browser, uint32_t key)
{
    bool right = key == PRESS_RIGHT || key == 'l';
    struct pane *pane = browser_pane(browser);
    struct position *at = &pane->position;
    uint32_t node = selected_node(pane);
    if (node == NO_INDEX) {
        at->left = right ? at->left + SIDEWAYS_STEP : at->left - MIN(at->left, SIDEWAYS_STEP);
        return;
    }
    const struct outline *outline = pane->sheet->outline;
    uint32_t parent = outline->tree.nodes.items[node].parent;
    if (right != outline_is_open(outline, node))
        set_open(pane, node, right);
    else if (right)
        at->cursor++;
    else if (parent)
        at->cursor = outline_row_of(outline, parent);
}

static void show_more(struct browser *browser, uint32_t key)
{
    struct pane *pane = browser_pane(browser);
    uint32_t node = selected_node(pane);
    if (node != NO_INDEX) {
        outline_set_all_open(pane->sheet->outline, key == '*' ? 0 : node, key != '-');
        sheet_lay_out(pane->sheet);
        pane->position.cursor = outline_row_of(pane->sheet->outline, node);
    } else if (browser->place.kind == VIEW_SLOW && key != '*') {
        uint32_t most = view_request(browser->place, pane->most, 0).most;
        pane->most = key == '+' ? MIN(most * 2, MOST_SLOW_CALLS) : MAX(most / 2, 1);
    }
}

static void zoom(struct browser *browser, uint32_t key)
{
    enum view_kind kind = browser->place.kind;
    struct place place = place_of_cursor(browser, view_can_zoom(kind) ? kind : VIEW_TREE);
    place.zoom = key == 'z' ? place.function : NO_FUNCTION_KEY;
    place.kind = key == 'z' ? place.kind : kind;
    if (place.zoom != browser->place.zoom || place.kind != kind)
        browser_go(browser, place);
}

static bool can_sort_by(const struct profile *profile, enum sort_key key)
{
    struct error *error = listing_check_sort(profile, key);
    bool can = !error && (key > SORT_TOTAL || profile->total_ns);
    error_free(error);
    return can;
}

static void next_sort(struct browser *browser, uint32_t key)
{
    (void)key;
    const struct profile *profile = browser->follower->latest->profile;
    enum sort_key *sort = &browser->place.sort;
    if (browser->place.kind != VIEW_FUNCTIONS)
        return;
    *sort = *sort ?: profile->total_ns ? SORT_SELF : SORT_CALLS;
    do
        *sort = *sort % SORT_MAX + 1;
    while (!can_sort_by(profile, *sort));
}

static void next_weight(struct browser *browser, uint32_t key)
{
    (void)key;
    const struct sheet *sheet = browser_pane(browser)->sheet;
    if (browser->place.kind != VIEW_TREE && browser->place.kind != VIEW_BOTTOM_UP)
        return;
    enum weight weight = sheet && sheet->outline ? sheet->outline->tree.weight
                                                 : browser->place.weight ?: WEIGHT_TIME;
    for (unsigned tries = WEIGHT_LOST; tries--;) {
        weight = weight % WEIGHT_LOST + 1;
        if (weight_is_measured(browser->follower->latest->profile, weight)) {
            browser->place.weight = weight;
            return;
        }
    }
}

static void next_thread(struct browser *browser, uint32_t key)
{
    const struct sheet *sheet = browser_pane(browser)->sheet;
    const struct profile *profile = browser->follower->latest->profile;
    size_t thread = browser->place.thread ? browser->place.thread - 1
                    : sheet               ? sheet->thread
                                          : NO_INDEX;
    if (browser->place.kind != VIEW_TRACE || thread == NO_INDEX)
        return;
    do
        thread = (thread + (key == ']' ? 1 : profile->threads.count - 1)) % profile->threads.count;
    while (!thread_has_trace(&profile->threads.items[thread]));
    browser->place.thread = (uint32_t)thread + 1;
}

static void switch_end(struct browser *browser, uint32_t key)
{
    (void)key;
    browser->place.last_calls ^= browser->place.kind == VIEW_TRACE;
}

static void start_search(struct browser *browser, uint32_t key)
{
    (void)key;
    browser->is_typing = true;
    browser->typed[0] = '\0';
}

static void search_again(struct browser *browser, uint32_t key)
{
    browser_search(browser, key == 'n');
}

static void pause_updates(struct browser *browser, uint32_t key)
{
    (void)key;
    browser->follower->is_paused ^= browser->follower->latest->may_grow;
}

static void refresh_view(struct browser *browser, uint32_t key)
{
    if (key == 'r')
        browser->wants_replay = true;
    else
        terminal_repaint();
}

static void quit(struct browser *browser, uint32_t key)
{
    (void)key;
    browser->quits = true;
}

static const struct {
    uint32_t keys[VIEW_KEYS];
    void (*act)(struct browser *browser, uint32_t key);
    const char *label, *help;
} bindings[] = {
    {{'1', '2', '3', '4', '5', '6', '7', '8'},
     show_numbered,
     "1 to 8",
     "Show a view. 2 and 5 are of the cursor's function."},
    {{PRESS_TAB, PRESS_BACK_TAB},
     show_neighbour,
     "Tab, Shift-Tab",
     "Show the next view, or the one before."},
    {{PRESS_ESCAPE, PRESS_BACKSPACE}, go_back, "Esc, Backspace", "Go back."},
    {{PRESS_UP, PRESS_DOWN, 'k', 'j'}, move_by_row, "Up, Down, k, j", "Move by a row."},
    {{PRESS_PAGE_UP, PRESS_PAGE_DOWN, 'b', ' '},
     move_by_page,
     "PgUp, PgDn, b, Space",
     "Move by a page."},
    {{PRESS_HOME, PRESS_END, 'g', 'G'},
     move_to_end,
     "Home, End, g, G",
     "Move to the first row, or the last."},
    {{PRESS_LEFT, PRESS_RIGHT, 'h', 'l'},
     move_sideways,
     "Left, Right, h, l",
     "Scroll sideways. In a tree, close or open."},
    {{PRESS_ENTER}, enter, "Enter", "Show callers and callees. In a tree, open or close."},
    {{'a'}, show_source, "a", "Show the function's annotated source."},
    {{'z', 'Z'}, zoom, "z, Z", "Zoom views 3, 4, 6 and 7 to the function, or out."},
    {{'/'}, start_search, "/", "Search names, modules or text. * stands for anything."},
    {{'n', 'N'}, search_again, "n, N", "Move to the next match, or the one before."},
    {{'s'}, next_sort, "s", "Sort the functions by the next key."},
    {{'w'}, next_weight, "w", "Weigh a tree by the next measure."},
    {{'+', '-'}, show_more, "+, -", "Open or close a whole subtree; more or fewer slow calls."},
    {{'*'}, show_more, "*", "Open all of a tree that has over 0.1%."},
    {{'[', ']'}, next_thread, "[, ]", "Trace the thread before, or the next."},
    {{'e'}, switch_end, "e", "Trace the last calls, or from the start."},
    {{'p'}, pause_updates, "p", "Pause or resume following a recording."},
    {{'r', PRESS_CONTROL('l')},
     refresh_view,
     "r, Ctrl-L",
     "Update a view that is behind; redraw the screen."},
    {{'?'}, show_keys, "?", "List the keys."},
    {{'q'}, quit, "q", "Quit."},
};

void keys_print_help(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        (void)fprintf(out, "%-22s%s\n", bindings[i].label, bindings[i].help);
}

static void type(struct browser *browser, uint32_t key)
{
    uint8_t *typed = (uint8_t *)browser->typed, *end = typed + strlen(browser->typed);
    ucs4_t last;
    if (key == PRESS_ENTER && *typed)
        memcpy(browser->pattern, typed, sizeof browser->pattern);
    if (key == PRESS_ENTER)
        browser_search(browser, true);
    browser->is_typing =
        key != PRESS_ENTER && key != PRESS_ESCAPE && (key != PRESS_BACKSPACE || *typed);
    if (key == PRESS_BACKSPACE && *typed) {
        end = (uint8_t *)u8_prev(&last, end, typed);
    } else if (key < PRESS_BACKSPACE && text_can_print(key)) {
        int size = u8_uctomb(end, key, (int)(typed + sizeof browser->typed - 1 - end));
        end += MAX(size, 0);
    }
    *end = '\0';
}

void keys_press(struct browser *browser, uint32_t key)
{
    if (key == PRESS_NONE)
        return;
    browser->message = NULL;
    browser->seeks = false;
    browser->quits = key == PRESS_HANGUP;
    if (browser->is_typing) {
        type(browser, key);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        for (size_t j = 0; j < COUNT_OF(bindings[i].keys); j++)
            if (bindings[i].keys[j] == key)
                bindings[i].act(browser, key);
}
