#include "report/profile/heap_chart.h"

#include <sys/param.h>

#include "base/memory.h"

/* The sums are unsigned, since those of a damaged recording may overflow. */
struct course {
    struct heap_place place;
    uint64_t bytes, first_bytes, most_bytes;
};

/* A replay of the profile's steps. */
struct walk {
    const struct profile *profile;
    size_t next;
    uint64_t bytes;
    ARRAY(struct course) courses;
    uint32_t *course_of_frame; /* Plus one, or 0 if not yet known. The last is for NO_INDEX. */
    struct index_map places;
};

static uint64_t level_of(uint64_t sum)
{
    return (uint64_t)MAX((int64_t)sum, 0);
}

static struct course *course_of(struct walk *walk, uint32_t frame)
{
    uint32_t *known = &walk->course_of_frame[MIN(frame, walk->profile->frames.count)];
    if (!*known) {
        struct heap_place place = heap_place_of(walk->profile, frame);
        *known = 1 + index_map_intern(&walk->places, heap_place_key(walk->profile, place),
                                      walk->courses.count);
        if (*known > walk->courses.count)
            array_push(&walk->courses, (struct course){.place = place});
    }
    return &walk->courses.items[*known - 1];
}

static bool has_step_by(const struct walk *walk, uint64_t ns)
{
    return walk->next < walk->profile->heap_steps.count &&
           walk->profile->heap_steps.items[walk->next].ns <= ns;
}

static struct heap_point walk_to(struct walk *walk, uint64_t ns)
{
    const struct heap_step *steps = walk->profile->heap_steps.items;
    size_t first = walk->next;
    for (; has_step_by(walk, ns); walk->next++) {
        walk->bytes += (uint64_t)steps[walk->next].bytes;
        course_of(walk, steps[walk->next].frame)->bytes += (uint64_t)steps[walk->next].bytes;
    }
    for (size_t i = first; i < walk->next; i++) {
        struct course *course = course_of(walk, steps[i].frame);
        course->most_bytes = MAX(course->most_bytes, level_of(course->bytes));
    }
    return (struct heap_point){ns, level_of(walk->bytes)};
}

/* The highest point up to `end_ns`, or the one at `end_ns` if none is higher. */
static struct heap_point highest_until(struct walk *walk, uint64_t end_ns)
{
    struct heap_point highest = {0};
    while (has_step_by(walk, end_ns)) {
        struct heap_point point = walk_to(walk, walk->profile->heap_steps.items[walk->next].ns);
        highest = point.bytes > highest.bytes ? point : highest;
    }
    struct heap_point last = walk_to(walk, end_ns);
    return highest.bytes > last.bytes ? highest : last;
}

static void add_point(struct heap_chart *chart, struct heap_point point)
{
    if (!chart->points.count || point.ns > array_last(&chart->points)->ns)
        array_push(&chart->points, point);
}

static void choose_points(struct heap_chart *chart, struct walk *walk, uint32_t parts)
{
    const struct profile *profile = walk->profile;
    uint64_t to_ns = MIN(profile->window.to_ns, profile->run.wall_ns);
    uint64_t from_ns = MIN(profile->window.from_ns, to_ns);
    add_point(chart, walk_to(walk, from_ns));
    array_each(course, &walk->courses)
        course->first_bytes = course->most_bytes = level_of(course->bytes);
    for (uint32_t left = parts; left--;)
        add_point(chart, highest_until(walk, to_ns - (to_ns - from_ns) / parts * left));
    add_point(chart, walk_to(walk, to_ns));
}

static uint64_t rise_of(const struct course *course)
{
    return course->most_bytes - course->first_bytes;
}

static int compare_rises(const void *left, const void *right)
{
    const struct course *a = *(struct course *const *)left, *b = *(struct course *const *)right;
    return COMPARE(rise_of(b), rise_of(a)) ?: COMPARE(a, b);
}

/* The second walk meets no new place, so the courses stay where they are. */
static void fill_series(struct heap_chart *chart, struct walk *walk, uint32_t most)
{
    AUTO_ARRAY ARRAY(struct course *) risen = {0};
    array_each(course, &walk->courses) {
        course->bytes = 0;
        if (rise_of(course))
            array_push(&risen, course);
    }
    array_sort(&risen, compare_rises);
    risen.count = MIN(risen.count, most);
    array_each(course, &risen)
        array_push(&chart->series,
                   (struct heap_series){(*course)->place,
                                        memory_alloc(chart->points.count, sizeof(uint64_t)),
                                        (*course)->most_bytes});
    walk->next = walk->bytes = 0;
    for (size_t point = 0; point < chart->points.count; point++) {
        walk_to(walk, chart->points.items[point].ns);
        for (size_t i = 0; i < risen.count; i++)
            chart->series.items[i].bytes[point] = level_of(risen.items[i]->bytes);
    }
}

struct heap_chart heap_chart_new(const struct profile *profile, uint32_t parts,
                                 uint32_t most_series)
{
    struct heap_chart chart = {0};
    if (!profile->has_timeline)
        return chart;
    AUTO_FREE uint32_t *courses = memory_alloc(profile->frames.count + 1, sizeof *courses);
    struct walk walk = {profile, .course_of_frame = courses};
    choose_points(&chart, &walk, parts);
    fill_series(&chart, &walk, most_series);
    array_free(&walk.courses);
    index_map_free(&walk.places);
    return chart;
}

void heap_chart_free(struct heap_chart *chart)
{
    array_each(series, &chart->series)
        free(series->bytes);
    array_free(&chart->series);
    array_free(&chart->points);
}
