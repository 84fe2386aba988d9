#include "report/text/stack_rows.h"

#include <inttypes.h>

#include "base/text.h"

/* Allocated, or NULL if it is not known. */
static char *position_of(const struct profile_line *line, const char *remark)
{
    AUTO_FREE char *file = line && line->line ? text_printable(basename(line->file)) : NULL;
    return file && *file ? memory_format("%s:%" PRIu32 "%s", file, line->line, remark) : NULL;
}

/* Ends a row. `elsewhere` stands in for a position that is not known, and may be NULL. */
static void add_level(struct table *table, unsigned columns, const char *name,
                      const struct profile_line *line, const char *elsewhere)
{
    bool first = table->columns;
    while (table->columns < columns)
        table_figure(table, TONE_PLAIN, "");
    AUTO_FREE char *label = text_printable(name);
    AUTO_FREE char *position = position_of(line, line && line->inlined ? " (inlined)" : "");
    table_name(table, first ? TONE_STRONG : TONE_PLAIN, 0, label, position ?: elsewhere);
}

/* The first frame's levels begin at `level`. */
static uint32_t add_frames(const struct profile *profile, const struct listing *listing,
                           struct table *table, uint32_t frame, uint32_t level, uint32_t depth)
{
    unsigned columns = table->columns;
    if (frame == NO_INDEX)
        add_level(table, columns, "[unknown]", NULL, NULL);
    for (; depth && frame != NO_INDEX;
         depth--, level = 0, frame = profile->frames.items[frame].parent) {
        const struct profile_location *location =
            &profile->locations.items[profile->frames.items[frame].location];
        const char *name = profile->functions.items[location->function].title;
        const char *module = listing ? listing_tag(listing, location->function) : NULL;
        if (!location->line_count)
            add_level(table, columns, name, NULL, module);
        for (uint32_t i = level; i < location->line_count; i++) {
            const struct profile_line *line = &profile->lines.items[location->first_line + i];
            add_level(table, columns, line->inlined ?: name, line, module);
        }
    }
    return frame;
}

uint32_t stack_rows_add(const struct profile *profile, const struct listing *listing,
                        struct table *table, uint32_t frame, uint32_t depth)
{
    return add_frames(profile, listing, table, frame, 0, depth);
}

void stack_rows_add_from(const struct profile *profile, struct table *table,
                         struct heap_place place, uint32_t depth)
{
    add_frames(profile, NULL, table, place.frame, place.level, depth);
}

void stack_rows_add_place(const struct profile *profile, struct table *table,
                          struct heap_place place)
{
    AUTO_FREE char *label = text_printable(heap_place_name(profile, place));
    AUTO_FREE char *position = position_of(heap_place_line(profile, place), "");
    table_name(table, TONE_PLAIN, 0, label, position);
}
