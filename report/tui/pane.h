/* One view on the screen: its sheet, the cursor in it, and the job that makes the next sheet. */
#pragma once

#include "report/tui/sheet.h"

/* Where the user is in a sheet. */
struct position {
    size_t cursor;
    size_t top;    /* The first row on the screen. */
    unsigned left; /* How many columns are scrolled out of view. */
};

/* A zeroed one is empty. */
struct pane {
    struct sheet *sheet; /* NULL until there is one of the place that is wanted. */
    struct position position;
    bool has_position; /* The next sheet is to keep it, and not to take its start row. */
    uint32_t most;     /* For the next request. */
    bool is_awaited;   /* The user waits for the job; it is no mere update. */
    uint64_t started_ns;
    struct progress progress;

    /* The rest is private. */
    struct outline_choices choices;
    struct job job;
    struct sheet *next;
    const struct view *options;
};

struct pane_wish {
    struct place place;
    unsigned width;
    struct snapshot *snapshot;
    bool replays; /* Even a sheet that must read all events again is to have that snapshot. */
    const struct view *options;
};

/* Takes in a finished sheet, and starts a job if the pane does not show what is wished. */
void pane_update(struct pane *pane, const struct pane_wish *wish, int wake_fd);

/* The place is about to be wished again. If the pane has shown another since, its next sheet gets
 * this position. */
void pane_return_to(struct pane *pane, struct place place, struct position position);

/* Tells a job to end early. */
void pane_cancel(struct pane *pane);

void pane_free(struct pane *pane);
