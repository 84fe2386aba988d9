#include "report/annotate/source_lines.h"

#include <stdio.h>

#include "base/index_map.h"
#include "base/text.h"
#include "report/profile/module_files.h"

#define CONTEXT_LINES 3
#define TAB_WIDTH 8
#define LONGEST_LINE 400

struct hot_line {
    const char *file; /* The profile keeps one copy of each, so equal names are equal pointers. */
    const char *inlined;
    uint32_t line;
    struct source_figures figures;
    uint32_t counted_for; /* The last frame that added to its total, plus one. */
};

struct hot_lines {
    ARRAY(struct hot_line) lines;
    struct index_map by_position;
};

static struct hot_line *line_at(struct hot_lines *hot, const struct profile_line *level)
{
    uint32_t index = index_map_intern(
        &hot->by_position, (struct index_key){.a = (uintptr_t)level->file, .b = level->line},
        hot->lines.count);
    if (index == hot->lines.count)
        array_push(
            &hot->lines,
            (struct hot_line){.file = level->file, .inlined = level->inlined, .line = level->line});
    return &hot->lines.items[index];
}

/* Where inlined functions have frames of their own, each frame has only its own level. */
static const struct profile_line *levels_of(const struct profile *profile, uint32_t frame,
                                            size_t *count)
{
    const struct profile_location *location =
        &profile->locations.items[profile->frames.items[frame].location];
    *count = location->line_count;
    if (!*count)
        return NULL;
    const struct profile_line *first = &profile->lines.items[location->first_line];
    if (!profile->has_inlined_frames)
        return first;
    const struct profile_line *own = first + *count - 1;
    for (const struct profile_frame *at = &profile->frames.items[frame];
         own > first && profile->functions.items[at->function].inlined && at->parent != NO_INDEX;
         at = &profile->frames.items[at->parent])
        own--;
    *count = 1;
    return own;
}

/* Whether the line is also further up the stack, where its samples were counted. */
static bool is_recursion(const struct profile *profile, uint32_t frame, const struct hot_line *line)
{
    const struct profile_frame *frames = profile->frames.items;
    for (uint32_t at = frames[frame].parent; at != NO_INDEX; at = frames[at].parent) {
        size_t count;
        const struct profile_line *levels = levels_of(profile, at, &count);
        for (size_t i = 0; i < count && frames[at].function == frames[frame].function; i++)
            if (levels[i].file == line->file && levels[i].line == line->line)
                return true;
    }
    return false;
}

static void gather(const struct profile *profile, uint32_t function, struct hot_lines *hot)
{
    for (uint32_t index = 0; index < profile->frames.count; index++) {
        const struct profile_frame *frame = &profile->frames.items[index];
        if (frame->function != function || !frame->total_samples)
            continue;
        size_t count;
        const struct profile_line *levels = levels_of(profile, index, &count);
        bool innermost = true;
        for (size_t i = 0; i < count; i++) {
            if (!*levels[i].file || !levels[i].line)
                continue;
            struct hot_line *line = line_at(hot, &levels[i]);
            line->figures.self_samples += innermost ? frame->self_samples : 0;
            line->figures.self_ns += innermost ? frame->self_ns : 0;
            innermost = false;
            if (line->counted_for != index + 1 && !is_recursion(profile, index, line)) {
                line->figures.total_samples += frame->total_samples;
                line->figures.total_ns += frame->total_ns;
            }
            line->counted_for = index + 1;
        }
    }
    index_map_free(&hot->by_position);
}

/* The function's own file first. */
static int compare_lines(const void *left, const void *right, void *own_file)
{
    const struct hot_line *a = left, *b = right;
    if (a->file == b->file)
        return COMPARE(a->line, b->line);
    return a->file == own_file ? -1 : b->file == own_file ? 1 : strcmp(a->file, b->file);
}

struct source_file {
    FILE *file; /* NULL if it cannot be read. */
    uint32_t lines_read;
    char *line;
    size_t capacity;
};

/* Line `number`, made printable, or NULL past the end. Lines must be asked for in rising order. */
static char *read_line(struct source_file *source, uint64_t number)
{
    for (; source->lines_read < number; source->lines_read++)
        if (!source->file || getline(&source->line, &source->capacity, source->file) < 0)
            return NULL;
    const char *at = source->line;
    if (number == 1 && !strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        at += strlen(BYTE_ORDER_MARK);
    AUTO_ARRAY ARRAY(char) text = {0};
    for (; *at && *at != '\r' && *at != '\n' && text.count < LONGEST_LINE; at++)
        do
            array_push(&text, *at == '\t' ? ' ' : *at);
        while (*at == '\t' && text.count % TAB_WIDTH);
    array_push(&text, '\0');
    return text_printable(text.items);
}

/* `hot` is NULL for a line with no samples. */
static void add_line(struct source_excerpt *excerpt, struct source_file *source, uint64_t number,
                     const struct hot_line *hot)
{
    char *text = read_line(source, number);
    if (text || hot)
        array_push(&excerpt->lines,
                   (struct source_line){(uint32_t)number,
                                        text ?: text_printable(hot->inlined ?: ""),
                                        hot ? hot->figures : (struct source_figures){0}});
}

static struct source_excerpt read_excerpt(const struct profile *profile,
                                          const struct hot_line *first, const struct hot_line *end)
{
    bool changed = false;
    int fd = recorded_file_open(profile, first->file, &changed);
    struct source_file source = {.file = fd < 0 ? NULL : fdopen(fd, "r")};
    struct source_excerpt excerpt = {
        .title =
            memory_format("%s%s", first->file,
                          !source.file ? " (not found on this machine)"
                          : changed    ? " (changed since the recording, so the text may not match)"
                                       : "")};
    uint64_t next = 1;
    for (const struct hot_line *hot = first; hot < end; hot++) {
        if (hot->line > next + CONTEXT_LINES) {
            if (hot > first && source.file)
                array_push(&excerpt.lines, (struct source_line){0});
            next = hot->line - CONTEXT_LINES;
        }
        uint64_t stop = (uint64_t)hot->line + CONTEXT_LINES + 1;
        if (hot + 1 < end && hot[1].line < stop)
            stop = hot[1].line;
        for (; next < stop; next++)
            add_line(&excerpt, &source, next, next == hot->line ? hot : NULL);
    }
    cleanup_fclose(&source.file);
    free(source.line);
    return excerpt;
}

source_excerpts source_read(const struct profile *profile, uint32_t function)
{
    struct hot_lines hot = {0};
    source_excerpts excerpts = {0};
    gather(profile, function, &hot);
    if (!hot.lines.count)
        return excerpts;
    const char *own_file = NULL;
    array_each(line, &hot.lines)
        own_file = line->inlined ? own_file : line->file;
    qsort_r(hot.lines.items, hot.lines.count, sizeof *hot.lines.items, compare_lines,
            (void *)own_file);
    const struct hot_line *last = hot.lines.items + hot.lines.count;
    for (const struct hot_line *first = hot.lines.items, *end = first; first < last; first = end) {
        while (end < last && end->file == first->file)
            end++;
        array_push(&excerpts, read_excerpt(profile, first, end));
    }
    array_free(&hot.lines);
    return excerpts;
}

char *source_explain_lack(const struct profile *profile, uint32_t function)
{
    uint32_t module = profile->functions.items[function].module;
    const char *problem = module == NO_INDEX ? NULL : profile->modules.items[module].line_problem;
    return memory_format("It has no source lines: %s.",
                         problem ?: "build it with -g, and name a system library with -l");
}

void source_free(source_excerpts *excerpts)
{
    array_each(excerpt, excerpts) {
        array_each(line, &excerpt->lines)
            free(line->text);
        array_free(&excerpt->lines);
        free(excerpt->title);
    }
    array_free(excerpts);
}
