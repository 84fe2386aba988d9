#include "report/tui/pane.h"

#include <sys/param.h>

#include "report/tui/views.h"

/* How many of the rows that lead to a tree's first branch are in view when it opens. */
#define TRUNK_ROWS 2

static bool is_same_place(const struct place *a, const struct place *b)
{
    return a->function == b->function && a->zoom == b->zoom && a->sort == b->sort &&
           a->weight == b->weight && a->thread == b->thread && a->last_calls == b->last_calls;
}

static bool is_same_request(const struct request *a, const struct request *b)
{
    return is_same_place(&a->place, &b->place) && a->most == b->most && a->width == b->width;
}

static void fill_next(void *context)
{
    struct pane *pane = context;
    view_fill(pane->next, pane->options, &pane->progress);
}

/* A cursor that is where it began stays so, as at the head of a list that reorders, or at the end
 * of the last calls. Any other follows its row, and so does one inside a tree. */
static size_t carry_cursor(const struct pane *pane, const struct sheet *sheet)
{
    const struct sheet *old = pane->sheet;
    size_t cursor = pane->position.cursor;
    if (old && (cursor != old->start_row || (old->outline && cursor)))
        return sheet_same_row(sheet, old, cursor);
    cursor = !old && pane->has_position ? cursor : sheet->start_row;
    return MIN(cursor, MAX(sheet_row_count(sheet), 1) - 1);
}

static void adopt(struct pane *pane, struct sheet *sheet, unsigned width)
{
    struct sheet *old = pane->sheet;
    struct position *at = &pane->position;
    if (sheet->outline)
        sheet->outline->choices = &pane->choices;
    sheet->style.width = width;
    sheet_lay_out(sheet);
    size_t cursor = carry_cursor(pane, sheet);
    if (old)
        at->top = cursor - MIN(cursor, at->cursor - MIN(at->top, at->cursor));
    else if (!pane->has_position)
        *at = (struct position){.top = sheet->outline ? cursor - MIN(cursor, TRUNK_ROWS) : 0};
    at->cursor = cursor;
    pane->has_position = false;
    pane->sheet = sheet;
    sheet_free(old);
}

void pane_update(struct pane *pane, const struct pane_wish *wish, int wake_fd)
{
    struct request request = view_request(wish->place, pane->most, wish->width);
    if (pane->sheet && !is_same_place(&pane->sheet->request.place, &request.place)) {
        sheet_free(TAKE(pane->sheet));
        request = view_request(wish->place, pane->most = 0, wish->width);
    }
    if (pane->job.is_busy && !is_same_request(&pane->next->request, &request))
        pane_cancel(pane);
    if (job_collect(&pane->job)) {
        if (!pane->progress.cancelled)
            adopt(pane, TAKE(pane->next), wish->width);
        sheet_free(TAKE(pane->next));
        pane->is_awaited = false;
    }
    struct sheet *sheet = pane->sheet;
    if (sheet && sheet->outline && sheet->style.width != wish->width) {
        sheet->style.width = wish->width;
        sheet_lay_out(sheet);
    }
    bool is_other = !sheet || !is_same_request(&sheet->request, &request);
    bool is_old =
        !is_other && sheet->snapshot != wish->snapshot && (!sheet->is_replayed || wish->replays);
    pane->is_awaited |= is_other || (is_old && sheet->is_replayed);
    if (pane->job.is_busy || !(is_other || is_old))
        return;
    pane->next = sheet_new(&request, wish->snapshot);
    pane->options = wish->options;
    pane->progress = (struct progress){0};
    pane->started_ns = clock_now_ns();
    job_start(&pane->job, fill_next, pane, wake_fd);
}

void pane_return_to(struct pane *pane, struct place place, struct position position)
{
    struct request request = view_request(place, 0, 0);
    if (pane->sheet && is_same_place(&pane->sheet->request.place, &request.place))
        return;
    pane->position = position;
    pane->has_position = true;
}

void pane_cancel(struct pane *pane)
{
    pane->progress.cancelled = true;
}

void pane_free(struct pane *pane)
{
    job_wait(&pane->job);
    sheet_free(pane->next);
    sheet_free(pane->sheet);
    outline_choices_free(&pane->choices);
}
