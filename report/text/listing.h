/* What the reports for people share: which functions they list, in what order, under what name. */
#pragma once

#include "base/memory.h"
#include "report/formats/format.h"

struct listing {
    const struct profile *profile;
    ARRAY(uint32_t) functions; /* Seen and focused, in order, and cut to --top. */
    size_t left_out;           /* By --top. */
    bool shows_time, shows_calls;
    char **module_tags; /* "[libc.so.6]" for each module, or NULL for the main program. */
};

/* With no functions yet. */
struct listing listing_new(const struct profile *profile);
void listing_free(struct listing *listing);

/* Fails if the profile has not measured what the key sorts by. */
MUST_CHECK struct error *listing_check_sort(const struct profile *profile, enum sort_key key);

/* Fills `functions`. `usual_key` applies if the user chose none that sorts functions. */
void listing_rank(struct listing *listing, const struct view *view, enum sort_key usual_key);

/* What follows a function's label to tell its module, or NULL. */
const char *listing_tag(const struct listing *listing, uint32_t function);

/* What a reader must know of the function's times, such as "(at most)", or NULL. */
const char *listing_remark(const struct profile *profile, const struct profile_function *function);

/* Ends the row of a function's own figures with its label. */
void listing_function(const struct listing *listing, struct table *table, enum tone tone,
                      uint32_t index);

/* Add a column to the row if the listing shows that kind of figure. */
void listing_share(const struct listing *listing, struct table *table, bool known, uint64_t ns);
void listing_time(const struct listing *listing, struct table *table, bool known, uint64_t ns);
void listing_calls(const struct listing *listing, struct table *table, bool known, uint64_t calls);

/* A line that says how many rows are not shown, if any. */
void listing_more(struct table *table, size_t left_out, const char *advice);
