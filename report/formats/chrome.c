/* The Trace Event format, for Perfetto and Chromium's tools. A call is a "B" and an "E" event. One
 * "X" event would be shorter, but readers add its duration in floating point, and then drop a call
 * that ends on the same nanosecond as its caller. */
#include "base/clock.h"
#include "base/index_map.h"
#include "report/formats/call_filter.h"
#include "report/formats/call_label.h"
#include "report/formats/json_text.h"
#include "report/output/stream.h"

#define FIRST_SPARE_PID (1 << 22) /* Every real pid is lower. */
#define MAX_TIME_TEXT (MAX_DECIMAL_DIGITS + sizeof ".000")
#define OPENING ",\n{\"ph\":\"B\",\"name\":%s,\"ts\":"
#define INSTANT_SCOPE ",\"s\":\"t\""
#define PHASE_OFFSET strcspn(OPENING, "B")

struct text {
    char *bytes;
    size_t size;
};

struct timeline {
    const struct profile *profile;
    struct line_buffer buffer;
    struct label_writer labels;
    struct text *openings; /* By function: the text before an event's time. Made when needed. */
    struct text closing;   /* The text after the time, for every event of this thread. */
    ARRAY(bool) shown;     /* For each open call, whether it has an event. */
    uint64_t latest_ns;
};

static struct text text_of(char *allocated)
{
    return (struct text){allocated, strlen(allocated)};
}

static char *put_microseconds(char *at, uint64_t ns)
{
    unsigned fraction = ns % NS_PER_US;
    at = put_decimal(at, ns / NS_PER_US);
    const char digits[] = {'.', '0' + fraction / 100, '0' + fraction / 10 % 10,
                           '0' + fraction % 10};
    return mempcpy(at, digits, sizeof digits);
}

/* `before` is what must come before the next member. */
static void put_members(struct timeline *timeline, const char **before, const char *key,
                        const char *json)
{
    if (!json || !*json)
        return;
    char *at =
        line_buffer_reserve(&timeline->buffer, strlen(*before) + strlen(key) + strlen(json) + 1);
    line_buffer_commit(&timeline->buffer, stpcpy(stpcpy(stpcpy(at, *before), key), json));
    *before = ", ";
}

/* A call's values are complete only at its end. Readers join the "args" of its two events. */
static void put_args(struct timeline *timeline, const struct call_event *event)
{
    static const char *const REMARKS[] = {[STEP_RESUME] = "\"resumed\":true",
                                          [STEP_SUSPEND] = "\"suspended\":true",
                                          [STEP_ABANDON] = "\"unfinished\":true"};
    const char *const opening = ",\"args\":{", *before = opening;
    put_members(timeline, &before, "", REMARKS[event->step]);
    if (!event_enters(event)) {
        struct call_label label = call_label_end(call_label_begin(timeline->profile, event), event);
        put_members(timeline, &before, "", call_label_json_arguments(&timeline->labels, &label));
        if (label.result) {
            char key[sizeof "\"result\": "];
            (void)snprintf(key, sizeof key,
                           "\"%s\": ", signature_result_name(label.result->signature));
            put_members(timeline, &before, key, call_label_json_result(&timeline->labels, &label));
        }
    }
    if (before != opening)
        line_buffer_write(&timeline->buffer, "}", 1);
}

static void put_step(struct timeline *timeline, const struct call_event *event, uint64_t ns)
{
    uint32_t function = timeline->profile->arcs.items[event->arc].callee;
    enum event_step step = event->step;
    /* A call whose end is unknown is an instant, not a call that took no time. */
    bool is_instant = timeline->profile->functions.items[function].count_only;
    if (is_instant && step != STEP_CALL)
        return;
    struct text *opening = &timeline->openings[function];
    if (!opening->bytes) {
        AUTO_FREE char *name = json_text(timeline->profile->functions.items[function].title);
        *opening = text_of(memory_format(OPENING, name));
    }
    char *start = line_buffer_reserve(&timeline->buffer,
                                      opening->size + MAX_TIME_TEXT + sizeof INSTANT_SCOPE);
    char *at = put_microseconds(mempcpy(start, opening->bytes, opening->size), ns);
    start[PHASE_OFFSET] = (char)(is_instant ? 'i' : step <= STEP_RESUME ? 'B' : 'E');
    line_buffer_commit(&timeline->buffer, is_instant ? stpcpy(at, INSTANT_SCOPE) : at);
    if (event->values || (step != STEP_CALL && step != STEP_RETURN))
        put_args(timeline, event);
    line_buffer_write(&timeline->buffer, timeline->closing.bytes, timeline->closing.size);
}

/* Under --slow, only some calls have times, and the end of one that was cut off may lack its own.
 */
static void put_stamped(struct timeline *timeline, const struct call_event *event, uint64_t origin)
{
    if (event_enters(event))
        array_push(&timeline->shown, event->timed);
    if (event->timed)
        timeline->latest_ns = event->ns;
    if (*array_last(&timeline->shown))
        put_step(timeline, event, origin + timeline->latest_ns);
    timeline->shown.count -= !event_enters(event);
}

static void put_event(struct timeline *timeline, const struct call_event *event, uint64_t origin)
{
    if (timeline->profile->run.timed)
        put_step(timeline, event, origin + event->ns);
    else
        put_stamped(timeline, event, origin);
}

static void put_name(struct timeline *timeline, const char *kind, const char *name)
{
    AUTO_FREE char *quoted = json_text(name);
    AUTO_FREE char *event =
        memory_format(",\n{\"name\":\"%s_name\",\"ph\":\"M\",\"ts\":0,\"args\":{\"name\":%s}%s",
                      kind, quoted, timeline->closing.bytes);
    line_buffer_write(&timeline->buffer, event, strlen(event));
}

/* Recordings from two hosts can hold the same pid. The later one gets a number that no host has. */
static pid_t shown_pid(const struct profile *profile, struct index_map *owners, uint32_t index)
{
    const struct profile_process *process = &profile->processes.items[index];
    struct index_key key = {.a = (uint64_t)process->pid};
    if (index_map_intern(owners, key, process->recording) == process->recording)
        return process->pid;
    key.b = process->recording + UINT64_C(1);
    return (pid_t)index_map_intern(owners, key, FIRST_SPARE_PID + (size_t)index);
}

static void put_threads(struct timeline *timeline, struct call_filter *filter)
{
    const struct profile *profile = timeline->profile;
    uint64_t earliest = UINT64_MAX;
    array_each(recording, &profile->recordings)
        if (recording->run.started_unix_ns < earliest)
            earliest = recording->run.started_unix_ns;

    struct index_map owners = {0};
    for (uint32_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (!thread->selected || ferror(timeline->buffer.out))
            continue;
        AUTO_FREE char *closing =
            memory_format(",\"cat\":\"\",\"pid\":%d,\"tid\":%d}",
                          shown_pid(profile, &owners, thread->process), thread->tid);
        timeline->closing = text_of(closing);
        put_name(timeline, "process", process->command);
        put_name(timeline, "thread", thread->name);

        uint64_t origin =
            profile->recordings.items[process->recording].run.started_unix_ns - earliest;
        call_filter_start(filter, index);
        const struct call_event *events;
        for (size_t count;
             !ferror(timeline->buffer.out) && (count = call_filter_read(filter, &events));)
            for (size_t i = 0; i < count; i++)
                put_event(timeline, &events[i], origin);
    }
    index_map_free(&owners);
}

struct error *format_chrome(const struct profile *profile, const struct view *view, FILE *out)
{
    if (!profile_times_calls(profile))
        return error_new("a timeline needs timestamps; record with --times or --slow");
    struct call_filter *filter;
    TRY(call_filter_open(profile, view, CALLS_IN_CONTEXT, &filter));
    struct timeline timeline = {
        .profile = profile,
        .buffer = {.out = out},
        .labels = {.profile = profile},
        .openings = memory_alloc(profile->functions.count, sizeof *timeline.openings),
    };
    /* The first event is there so that every other one can begin with its comma. */
    (void)fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                "{\"name\":\"version\",\"ph\":\"M\",\"ts\":0,\"args\":{\"cyglaunch\":\"" VERSION
                "\"},\"cat\":\"\",\"pid\":0,\"tid\":0}",
                out);
    put_threads(&timeline, filter);
    line_buffer_close(&timeline.buffer);
    (void)fputs("\n]}\n", out);
    for (size_t i = 0; i < profile->functions.count; i++)
        free(timeline.openings[i].bytes);
    free(timeline.openings);
    label_writer_free(&timeline.labels);
    array_free(&timeline.shown);
    return call_filter_close(filter);
}
