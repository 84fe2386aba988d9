/* The crashes and slow calls that are marked on the page's timeline, each with what the text
 * reports say of it, and the boxes of its chart. */
#include <sys/param.h>

#include "report/formats/slow.h"
#include "report/page/boxes.h"
#include "report/page/parts.h"
#include "report/profile/crashes.h"
#include "report/sections/sections.h"

#define MOST_SLOW_CALLS 20
#define MOST_CRASHES 10
#define CALLS_BEFORE_CRASH 12
#define FIRST_CALLS 100

/* What has under one part in this many of a slow call gets no box. */
#define LEAST_SHARE 300

static void put_parts(struct page_data *data, const struct breakdown *tree)
{
    const struct part *parts = tree->parts.items;
    data_open(data_key(data, "parts"), '[');
    for (uint32_t at = 0; at != NO_INDEX;) {
        const struct part *part = &parts[at];
        bool shown = !at || part->ns > parts->ns / LEAST_SHARE;
        if (shown) {
            bool is_function = part->kind == PART_FUNCTION;
            AUTO_FREE char *state = is_function ? NULL : part_describe_state(part);
            data_open(data, '[');
            DATA_NUMBERS(data, is_function ? data_row(data, part->function) : ROW_OTHER,
                         part->depth, part->ns, part->is_exact, part->calls, part->kind);
            data_text(data, state);
            data_close(data, ']');
        }
        uint32_t next = shown ? part->first_child : NO_INDEX;
        for (; next == NO_INDEX && at != NO_INDEX; at = parts[at].parent)
            next = parts[at].next_sibling;
        at = next;
    }
    data_close(data, ']');
}

static void add_events_of(struct boxes *boxes, struct event_reader *reader,
                          const struct slow_call *call)
{
    const struct call_event *events;
    events_start_at(reader, call->thread, call->entry.run_ns);
    for (size_t count; (count = events_read(reader, &events));)
        for (const struct call_event *event = events; event < events + count; event++) {
            if (!boxes->open.count && !(event_enters(event) && event_is_same(event, &call->entry)))
                continue;
            if (!boxes->open
                     .count) /* An earlier call, which took no time, may have looked alike. */
                boxes_clear(boxes);
            boxes_add(boxes, event);
            if (!boxes->open.count && event_is_same(event, &call->exit))
                return;
        }
}

static void put_boxes(struct page_data *data, struct event_reader *reader,
                      const struct slow_call *call, const struct breakdown *tree)
{
    uint64_t calls = 0;
    array_each(part, &tree->parts)
        calls += part->calls;
    struct boxes boxes = {data->profile, 0, FIRST_CALLS, call->ns / LEAST_SHARE,
                          .least_calls = calls / LEAST_SHARE};
    add_events_of(&boxes, reader, call);
    boxes_put(&boxes, data_key(data, "boxes"));
}

static struct error *put_slow_call(struct page_data *data, struct event_reader *reader,
                                   const struct slow_call *call)
{
    const struct profile *profile = data->profile;
    CLEANUP(breakdown_free) struct breakdown tree;
    TRY(breakdown_build(profile, reader, call, &tree));
    struct call_label label = call_label_end(call_label_begin(profile, &call->entry), &call->exit);
    CLEANUP(label_writer_free) struct label_writer labels = {.profile = profile};
    data_open(data, '{');
    data_text(data_key(data, "label"), call_label_text(&labels, &label, SIZE_MAX));
    data_text(data_key(data, "remark"), slow_call_remark(profile, call));
    data_number(data_key(data, "thread"), call->thread);
    data_number(data_key(data, "fromNs"), call->entry.run_ns);
    data_number(data_key(data, "toNs"), call->exit.run_ns);
    data_number(data_key(data, "ns"), call->ns);
    put_parts(data, &tree);
    put_boxes(data, reader, call, &tree);
    struct prose prose;
    TRY(prose_open(&prose));
    slow_print_account(profile, &(struct view){.style = prose.style}, call, &tree, prose.out);
    TRY(data_prose(data_key(data, "account"), &prose));
    data_close(data, '}');
    return NULL;
}

/* Where all is timed and no call stands out, the longest are main and its like, which are not slow.
 */
static struct error *put_slow_calls(struct page_data *data)
{
    const struct profile *profile = data->profile;
    CLEANUP(slow_choice_free) struct slow_choice choice;
    TRY(slow_choose(profile, &(struct view){.progress = data->view->progress}, MOST_SLOW_CALLS,
                    &choice));
    if (profile->run.timed && !profile->has_focus && !choice.only_outliers)
        return NULL;
    struct event_reader *reader = events_open(profile, NULL);
    events_want_values(reader);
    struct error *error = NULL;
    for (size_t i = 0; i < choice.calls.count && !error; i++)
        error = put_slow_call(data, reader, &choice.calls.items[i]);
    error_keep_first(&error, events_close(reader));
    return error;
}

/* The stack is worth having without any calls, so a recording that has none is no failure. */
static void put_last_calls(struct page_data *data, const struct crash_record *crash)
{
    struct view view = {.last = CALLS_BEFORE_CRASH, .closes_handlers = crash_has_handler(crash)};
    struct boxes boxes = {data->profile, 1, .first_few = SIZE_MAX};
    struct call_filter *filter;
    struct error *error = call_filter_open(data->profile, &view, CALLS_IN_CONTEXT, &filter);
    if (!error) {
        call_filter_start(filter, crash->thread);
        const struct call_event *events;
        for (size_t count; (count = call_filter_read(filter, &events));)
            for (size_t i = 0; i < count; i++)
                boxes_add(&boxes, &events[i]);
        error = call_filter_close(filter);
    }
    error_free(error);
    boxes_put(&boxes, data_key(data, "boxes"));
}

/* A crash has no time of its own, so it is marked where the last trace of its process ends. */
static uint64_t end_of_process(const struct profile *profile, uint32_t thread)
{
    const struct run_record *run = &profile_recording_of(profile, thread)->run;
    uint32_t process = profile->threads.items[thread].process;
    uint64_t end_ns = 0;
    array_each(member, &profile->threads)
        if (member->process == process && member->event_chunks.count)
            end_ns = MAX(end_ns, array_last(&member->event_chunks)->span.to_ns);
    return profile->processes.items[process].pid == run->pid ? run->wall_ns : end_ns;
}

static struct error *put_crash(struct page_data *data, const struct crash_record *crash)
{
    const struct profile *profile = data->profile;
    AUTO_FREE char *label = crash_describe(crash);
    uint64_t end_ns = end_of_process(profile, crash->thread);
    data_open(data, '{');
    data_text(data_key(data, "label"), label);
    data_number(data_key(data, "isCrash"), true);
    data_number(data_key(data, "thread"), crash->thread);
    data_figure(data_key(data, "toNs"), end_ns, end_ns);
    data_open(data_key(data, "stack"), '[');
    for (uint32_t at = crash->frame; at != NO_INDEX; at = profile->frames.items[at].parent)
        data_number(data, data_row(data, profile->frames.items[at].function));
    data_close(data, ']');
    put_last_calls(data, crash);
    struct prose prose;
    TRY(prose_open(&prose));
    section_one_crash(profile, crash, &prose.style, prose.out);
    TRY(data_prose(data_key(data, "account"), &prose));
    data_close(data, '}');
    return NULL;
}

struct error *page_put_calls(struct page_data *data)
{
    const struct profile *profile = data->profile;
    const struct view *view = data->view;
    const struct crash_record *own = crashes_of_program(profile);
    bool asks_for_graph = view->weight || view->reverse || view->sort;
    data_number(data_key(data, "opensOnCall"),
                !asks_for_graph && (profile->run.stamped || (own && crash_is_abnormal(own))));
    data_open(data_key(data, "calls"), '[');
    AUTO_ARRAY crash_list causes = crashes_causes(profile);
    /* The program's own is the last, and must have room. */
    for (size_t i = causes.count, shown = 0; i-- > 0 && shown < MOST_CRASHES;)
        if (crash_is_abnormal(causes.items[i])) {
            TRY(put_crash(data, causes.items[i]));
            shown++;
        }
    if (profile_times_calls(profile) && !profile->run.counts_only)
        TRY(put_slow_calls(data));
    data_close(data, ']');
    return NULL;
}
