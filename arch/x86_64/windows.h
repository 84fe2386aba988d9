/* Which runs of instructions can become a window, and what each would cost at run time. */
#pragma once

#include "arch/planner/layout.h"

#define WINDOW_MAX_TARGETS 8
#define WINDOW_MAX_CHOICES 12

struct window_rules {
    enum way way;
    bool targets;    /* It may hold branch targets, whose branches must then be redirected. */
    bool call;       /* It may end in a call. */
    link_addr avoid; /* The head of a window that it must not touch, or 0. */
};

struct window {
    link_addr start, end;
    int cost;
    unsigned target_count;
    link_addr targets[WINDOW_MAX_TARGETS];
};

/* The shortest window from `start` that reaches `end`. It extends a window whose head is at
 * `start`, and absorbs any that it runs into. */
bool window_measure(const struct layout *layout, const struct part *part, link_addr start,
                    link_addr end, struct window_rules rules, struct window *out);

/* False if loops are being spared, and the window would take an instruction out of one. */
bool window_is_allowed(const struct layout *layout, const struct part *part,
                       const struct window *window);

/* The windows that would move the instruction at `site`, cheapest first. Returns how many. */
size_t window_choices(const struct layout *layout, const struct part *part, link_addr site,
                      struct window_rules rules, struct window out[WINDOW_MAX_CHOICES]);

/* Whether the byte is padding that nothing enters or has claimed. */
bool window_is_free_padding(const struct layout *layout, link_addr address);
