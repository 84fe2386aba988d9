#include "report/formats/cyglog.h"

#include <inttypes.h>

#include "base/memory.h"
#include "report/output/stream.h"

#define READY_LEVELS 256

/* The two halves of a line are made once. Each is copied as a whole struct, which is much faster
 * than a copy of variable length. */
struct level_text {
    char text[7]; /* "+ 12" */
    uint8_t size;
};

struct arc_text {
    char text[47]; /* " 0x401136 0x40118c\n" */
    uint8_t size;  /* 0 until it is first needed. */
};

#define MAX_LINE (sizeof "+ -" + MAX_DECIMAL_DIGITS + sizeof(struct arc_text))

/* A call whose "+" line has no "-" line yet, and that is off the stack. A link to one is its index
 * plus one, or 0 for none. */
struct suspended {
    uint32_t arc;
    uint32_t earlier; /* Links to the one before with the same arc, or to the next free entry. */
    int64_t level;    /* For its "-" line. */
    uint64_t order;   /* Counts suspensions from 1. It is 0 in a free entry. */
};

enum frame_kind {
    FRAME_LOGGED,    /* Its "+" line is in this section. */
    FRAME_INHERITED, /* It began before the log did, so it has only a "-" line. */
    FRAME_FOREIGN,   /* A fiber's, that began on another thread, whose section has both lines. */
};

struct cyglog {
    const struct profile *profile;
    const struct profile_process *process;
    struct line_buffer buffer;
    struct level_text levels[READY_LEVELS];
    struct arc_text *arcs;

    int64_t level;
    bool past_inherited; /* A call that is resumed from here on belongs to a fiber. */
    byte_array frames;   /* enum frame_kind, by depth. */
    ARRAY(struct suspended) suspended;
    uint32_t *last_suspended; /* By arc: a link to its latest suspended call. */
    uint32_t first_free;      /* A link to the first free entry of `suspended`. */
    uint64_t suspensions;
};

static void render_arc(struct cyglog *log, uint32_t index)
{
    const struct profile_arc *arc = &log->profile->arcs.items[index];
    const struct profile_function *callee = &log->profile->functions.items[arc->callee];
    struct arc_text *text = &log->arcs[index];
    text->size =
        (uint8_t)snprintf(text->text, sizeof text->text, " 0x%" PRIx64 " 0x%" PRIx64 "\n",
                          profile_process_address(log->process, callee->module, callee->address),
                          profile_process_address(log->process, arc->site_module, arc->site));
}

static char *put_level(char *at, int64_t level)
{
    at = mempcpy(at, "+ -", level < 0 ? 3 : 2);
    return put_decimal(at, (uint64_t)llabs(level));
}

static inline char *put_line(struct cyglog *log, char *at, bool enters, int64_t level, uint32_t arc)
{
    char *sign = at;
    if ((uint64_t)level < READY_LEVELS) {
        memcpy(at, &log->levels[level], sizeof(struct level_text));
        at += log->levels[level].size;
    } else {
        at = put_level(at, level);
    }
    *sign = enters ? '+' : '-';
    if (!log->arcs[arc].size)
        render_arc(log, arc);
    memcpy(at, &log->arcs[arc], sizeof(struct arc_text));
    return at + log->arcs[arc].size;
}

static void suspend(struct cyglog *log, uint32_t arc, int64_t level)
{
    if (!log->first_free) {
        array_push(&log->suspended, (struct suspended){0});
        log->first_free = (uint32_t)log->suspended.count;
    }
    uint32_t entry = log->first_free;
    log->first_free = log->suspended.items[entry - 1].earlier;
    log->suspended.items[entry - 1] =
        (struct suspended){arc, log->last_suspended[arc], level, ++log->suspensions};
    log->last_suspended[arc] = entry;
}

static enum frame_kind resume(struct cyglog *log, uint32_t arc)
{
    uint32_t entry = log->last_suspended[arc];
    if (!entry)
        return log->past_inherited ? FRAME_FOREIGN : FRAME_INHERITED;
    log->last_suspended[arc] = log->suspended.items[entry - 1].earlier;
    log->suspended.items[entry - 1] = (struct suspended){.earlier = log->first_free};
    log->first_free = entry;
    return FRAME_LOGGED;
}

/* Takes any event but the call or return of a logged frame. Returns whether it has a "-" line. */
static bool switch_frame(struct cyglog *log, const struct call_event *event)
{
    uint8_t *kind = &log->frames.items[event->depth];
    if (event->step == STEP_RESUME) {
        *kind = resume(log, event->arc);
        log->level += *kind != FRAME_INHERITED;
        return false;
    }
    log->past_inherited = true;
    if (event->step == STEP_SUSPEND && *kind == FRAME_LOGGED)
        suspend(log, event->arc, log->level);
    log->level--;
    return event_ends_call(event) && *kind == FRAME_INHERITED;
}

void cyglog_put(struct cyglog *log, const struct call_event *events, size_t count)
{
    size_t deepest = events[0].depth + count;
    if (deepest > log->frames.count) {
        size_t more = deepest - log->frames.count;
        memset(array_extend(&log->frames, more), FRAME_INHERITED, more);
    }
    uint8_t *frames = log->frames.items;
    char *at = line_buffer_reserve(&log->buffer, count * MAX_LINE);
    int64_t level = log->level;
    for (const struct call_event *event = events; event < events + count; event++) {
        bool enters = event->step == STEP_CALL;
        if (enters | (event_ends_call(event) & (frames[event->depth] == FRAME_LOGGED))) {
            frames[event->depth] = FRAME_LOGGED;
            log->past_inherited = true;
            at = put_line(log, at, enters, level, event->arc);
            level += enters ? 1 : -1;
            continue;
        }
        log->level = level;
        if (switch_frame(log, event))
            at = put_line(log, at, false, level, event->arc);
        level = log->level;
    }
    log->level = level;
    line_buffer_commit(&log->buffer, at);
}

static int compare_suspended(const void *left, const void *right)
{
    return COMPARE(((const struct suspended *)left)->order,
                   ((const struct suspended *)right)->order);
}

void cyglog_begin_section(struct cyglog *log, FILE *out)
{
    log->buffer.out = out;
    log->frames.count = 0;
    log->level = 0;
    log->past_inherited = false;
}

void cyglog_end_section(struct cyglog *log)
{
    array_sort(&log->suspended, compare_suspended);
    array_each(call, &log->suspended)
        if (call->order) {
            char *at = line_buffer_reserve(&log->buffer, MAX_LINE);
            line_buffer_commit(&log->buffer, put_line(log, at, false, call->level, call->arc));
            log->last_suspended[call->arc] = 0;
        }
    log->suspended.count = log->first_free = 0;
    line_buffer_flush(&log->buffer);
}

struct cyglog *cyglog_open(const struct profile *profile, uint32_t process)
{
    struct cyglog *log = NEW(struct cyglog);
    log->profile = profile;
    log->process = &profile->processes.items[process];
    log->arcs = memory_alloc(profile->arcs.count, sizeof *log->arcs);
    log->last_suspended = memory_alloc(profile->arcs.count, sizeof *log->last_suspended);
    for (int64_t level = 0; level < READY_LEVELS; level++) {
        char *text = log->levels[level].text;
        log->levels[level].size = (uint8_t)(put_level(text, level) - text);
    }
    return log;
}

void cyglog_close(struct cyglog *log)
{
    if (!log)
        return;
    line_buffer_close(&log->buffer);
    array_free(&log->frames);
    array_free(&log->suspended);
    free(log->arcs);
    free(log->last_suspended);
    free(log);
}

/* How many of the events come before the first call that is one too many. */
static size_t count_allowed(const struct call_event *events, size_t count, uint64_t *calls_left)
{
    if (*calls_left == UINT64_MAX)
        return count;
    for (size_t i = 0; i < count; i++)
        if (events[i].step == STEP_CALL && !(*calls_left)--)
            return i;
    return count;
}

/* `events` begins with the first call that is left out. Suspends the calls under it. */
static void close_at_cut(struct cyglog *log, struct event_reader *reader,
                         const struct call_event *events, size_t count)
{
    uint32_t open = events->depth;
    events_stop(reader);
    do {
        for (const struct call_event *event = events; event < events + count; event++)
            if (event->depth < open) {
                open = event->depth;
                cyglog_put(
                    log,
                    &(struct call_event){.arc = event->arc, .depth = open, .step = STEP_SUSPEND},
                    1);
            }
    } while ((count = events_read(reader, &events)));
}

/* Returns whether it left events out. */
static bool put_thread(struct cyglog *log, struct event_reader *reader, uint64_t *calls_left)
{
    bool cut = false;
    const struct call_event *events;
    for (size_t count; !cut && (count = events_read(reader, &events));) {
        size_t allowed = count_allowed(events, count, calls_left);
        cyglog_put(log, events, allowed);
        if (allowed < count)
            close_at_cut(log, reader, events + allowed, count - allowed);
        cut = allowed < count || ferror(log->buffer.out);
    }
    cyglog_end_section(log);
    return cut;
}

struct error *cyglog_write(const struct profile *profile, uint64_t max_calls,
                           struct progress *progress, FILE *out, bool *cut)
{
    *cut = false;
    uint32_t process = profile_busiest_process(profile);
    if (process == NO_INDEX)
        return NULL;
    struct cyglog *log = cyglog_open(profile, process);
    struct event_reader *reader = events_open(profile, progress);
    for (uint32_t thread = 0; thread < profile->threads.count && !*cut; thread++)
        if (profile->threads.items[thread].process == process &&
            profile->threads.items[thread].selected) {
            events_start(reader, thread);
            cyglog_begin_section(log, out);
            *cut = put_thread(log, reader, &max_calls);
        }
    cyglog_close(log);
    return events_close(reader);
}

struct error *format_cyglog(const struct profile *profile, const struct view *view, FILE *out)
{
    bool cut;
    TRY(events_require(profile));
    return cyglog_write(profile, UINT64_MAX, view->progress, out, &cut);
}
