#include "report/tui/browser.h"

#include <sys/eventfd.h>

#include "report/tui/views.h"

/* How often the progress of a job is drawn. */
#define PROGRESS_MS 100

static void ask_for_more(struct pane *pane)
{
    pane->most = pane->sheet->request.most * TRACE_GROWTH;
}

static void update_pane(struct browser *browser, unsigned width)
{
    struct snapshot *latest = browser->follower->latest;
    pane_update(browser_pane(browser),
                &(struct pane_wish){browser->place, width, latest,
                                    browser->wants_replay || !latest->may_grow, browser->options},
                browser->wake_fd);
}

int browser_update(struct browser *browser, unsigned width)
{
    eventfd_t done;
    (void)eventfd_read(browser->wake_fd, &done);
    int timeout_ms = follower_update(browser->follower, browser->wake_fd);
    update_pane(browser, width);
    browser->wants_replay = false;
    struct pane *pane = browser_pane(browser);
    if (pane->sheet && !pane->is_awaited) {
        if (browser->seeks)
            browser_search(browser, true);
        if (pane->sheet->has_more &&
            pane->position.cursor + browser->page_rows >= sheet_row_count(pane->sheet))
            ask_for_more(pane);
        update_pane(browser, width);
    }
    return pane->is_awaited ? PROGRESS_MS : timeout_ms;
}

const struct profile_function *browser_selected(struct browser *browser)
{
    const struct pane *pane = browser_pane(browser);
    return pane->sheet ? sheet_row_function(pane->sheet, pane->position.cursor) : NULL;
}

void browser_go(struct browser *browser, struct place place)
{
    array_push(&browser->history, (struct visit){browser->place, browser_pane(browser)->position});
    browser->place = place;
    browser_pane(browser)->has_position = false;
}

void browser_go_back(struct browser *browser)
{
    if (!browser->history.count)
        return;
    struct visit visit = browser->history.items[--browser->history.count];
    browser->place = visit.place;
    pane_return_to(browser_pane(browser), visit.place, visit.position);
}

void browser_search(struct browser *browser, bool forward)
{
    struct pane *pane = browser_pane(browser);
    browser->seeks = !pane->sheet && *browser->pattern;
    if (!*browser->pattern)
        browser->message = "Press / to search.";
    if (!*browser->pattern || !pane->sheet ||
        sheet_search(pane->sheet, browser->pattern, forward, &pane->position.cursor))
        return;
    browser->seeks = forward && pane->sheet->has_more;
    if (browser->seeks)
        ask_for_more(pane);
    else
        browser->message = "Nothing matches.";
}

void browser_free(struct browser *browser)
{
    for (size_t i = 0; i < VIEW_COUNT; i++)
        pane_cancel(&browser->panes[i]);
    for (size_t i = 0; i < VIEW_COUNT; i++)
        pane_free(&browser->panes[i]);
    array_free(&browser->history);
}
