#include "report/profile/inlining.h"

#include "base/cleanup.h"

/* The innermost of the frames that `old` becomes under `parent`. */
static uint32_t expand(struct merge *merge, uint32_t old, uint32_t parent)
{
    struct profile *profile = merge->profile;
    struct profile_location place = profile->locations.items[profile->frames.items[old].location];
    struct line_run levels = merge_lines_of(merge, &place);
    struct frame_record record = {parent, place.module, place.function, place.address};
    uint32_t frame = merge_frame(merge, &record);
    /* The last level is the function that was not inlined. */
    for (uint32_t level = levels.count; level > 1; level--) {
        const char *symbol = profile->lines.items[levels.first + level - 2].inlined_symbol;
        record.function = merge_function(
            merge, &(struct function_record){.module = place.module, .symbol = symbol});
        profile->functions.items[record.function].inlined = true;
        record.parent = frame;
        frame = merge_frame(merge, &record);
    }
    return frame;
}

void inlining_add_frames(struct merge *merge)
{
    struct profile *profile = merge->profile;
    uint32_t count = (uint32_t)profile->frames.count;
    AUTO_FREE uint32_t *moved_to = memory_alloc(count, sizeof *moved_to);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parent = profile->frames.items[i].parent;
        moved_to[i] = expand(merge, i, parent == NO_INDEX ? NO_INDEX : moved_to[parent]);
    }
    array_each(kind, &profile->kinds)
        array_each(site, &kind->sites)
            if (site->frame != NO_INDEX)
                site->frame = moved_to[site->frame];
    array_each(step, &profile->heap_steps)
        if (step->frame != NO_INDEX)
            step->frame = moved_to[step->frame];
    for (uint32_t i = 0; i < count; i++)
        profile->frames.items[i].moved_to = moved_to[i];
    array_each(sample, &profile->samples)
        sample->frame = moved_to[sample->frame];
    array_each(site, &profile->heap_sites)
        if (site->frame != NO_INDEX)
            site->frame = moved_to[site->frame];
}
