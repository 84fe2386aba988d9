/* The state of the browser: what is in view, and how the user got there. */
#pragma once

#include "report/tui/pane.h"
#include "report/tui/search.h"

struct visit {
    struct place place;
    struct position position;
};

struct browser {
    const struct view *options;
    struct follower *follower;
    int wake_fd; /* Readable once a job is done. */
    struct place place;
    struct pane panes[VIEW_COUNT];
    ARRAY(struct visit) history;
    size_t page_rows; /* How many rows scroll on the screen. */

    bool is_typing; /* A pattern. */
    char typed[SEARCH_MAX_SIZE], pattern[SEARCH_MAX_SIZE];
    bool seeks;          /* The search goes on when the sheet has come, or has grown. */
    bool wants_replay;   /* The next update is to be made even if it reads all events again. */
    const char *message; /* Until the next key, or NULL. */
    bool quits;
};

static inline struct pane *browser_pane(struct browser *browser)
{
    return &browser->panes[browser->place.kind];
}

/* Takes in what jobs have done, and starts those that are due. Returns in how many milliseconds to
 * call it again, or -1 if only after a key or a job. */
int browser_update(struct browser *browser, unsigned width);

/* The function of the cursor's row, or NULL. */
const struct profile_function *browser_selected(struct browser *browser);

/* Goes to a place, and remembers the way back. */
void browser_go(struct browser *browser, struct place place);
void browser_go_back(struct browser *browser);

/* Moves the cursor to the next match of `pattern`, or to the one before. */
void browser_search(struct browser *browser, bool forward);

/* Waits for its jobs, which it ends early. */
void browser_free(struct browser *browser);
