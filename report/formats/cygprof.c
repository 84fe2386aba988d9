/* The raw stream of Mozilla's reorder tools: a word for each event, which is the function's address
 * on entry and the call site on exit. */
#include "base/memory.h"
#include "report/formats/format.h"
#include "report/output/stream.h"
#include "report/profile/events.h"

struct arc_words {
    uint64_t entry, exit;
};

static void put_thread(struct event_reader *reader, const struct arc_words *words,
                       struct line_buffer *buffer)
{
    const struct call_event *events;
    for (size_t count; !ferror(buffer->out) && (count = events_read(reader, &events));) {
        char *at = line_buffer_reserve(buffer, count * sizeof(uint64_t));
        for (const struct call_event *event = events; event < events + count; event++)
            if (event->step == STEP_CALL)
                at = mempcpy(at, &words[event->arc].entry, sizeof(uint64_t));
            else if (event_ends_call(event))
                at = mempcpy(at, &words[event->arc].exit, sizeof(uint64_t));
        line_buffer_commit(buffer, at);
    }
}

struct error *format_cygprof(const struct profile *profile, const struct view *view, FILE *out)
{
    TRY(events_require(profile));
    uint32_t busiest = profile_busiest_process(profile);
    if (busiest == NO_INDEX)
        return NULL;
    const struct profile_process *process = &profile->processes.items[busiest];
    AUTO_FREE struct arc_words *words = memory_alloc(profile->arcs.count, sizeof *words);
    for (size_t i = 0; i < profile->arcs.count; i++) {
        const struct profile_arc *arc = &profile->arcs.items[i];
        const struct profile_function *callee = &profile->functions.items[arc->callee];
        words[i].entry = profile_process_address(process, callee->module, callee->address);
        words[i].exit = profile_process_address(process, arc->site_module, arc->site);
    }

    struct line_buffer buffer = {.out = out};
    struct event_reader *reader = events_open(profile, view->progress);
    for (uint32_t i = 0; i < profile->threads.count; i++)
        if (profile->threads.items[i].process == busiest && profile->threads.items[i].selected) {
            events_start(reader, i);
            put_thread(reader, words, &buffer);
        }
    line_buffer_close(&buffer);
    return events_close(reader);
}
