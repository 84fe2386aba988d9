#include "launcher/features/text_logs/log_switch.h"

#include "launcher/drain/drain.h"
#include "launcher/target/procfs.h"
#include "report/output/text_logs.h"
#include "symbols/log_note.h"

/* The start of struct cygprofile_state_. */
struct log_state {
    uint32_t switches;
    char pattern[TEXT_LOG_MAX_PATTERN + 1];
};

struct logging_process {
    const struct process *process;
    const struct code_map *code;
    ARRAY(struct thread_events *) threads;
    uint32_t log;      /* The number of the text log that its calls go to, or 0. */
    uint32_t switches; /* How often it had switched logging when that was last read. */
    UT_hash_handle hh; /* By process. */
};

struct log_switch {
    struct text_logs *logs;
    uint32_t watch_id;
    struct logging_process *processes;
};

static struct logging_process *find(const struct log_switch *feature, const struct process *process)
{
    struct logging_process *logging;
    HASH_FIND_PTR(feature->processes, &process, logging);
    return logging;
}

/* Another user's program must not choose where the launcher's rights are used. */
static const char *allowed_part(const char *pattern, pid_t pid)
{
    AUTO_FREE char *status = procfs_read(pid, "status", NULL);
    return procfs_field(status, "Uid", 10, UINT64_MAX) == getuid() ? pattern : basename(pattern);
}

static uint32_t add_log(struct text_logs *logs, const struct process *process, const char *pattern,
                        bool inherited)
{
    array_push(logs,
               (struct text_log){memory_string(pattern), process->pid, process->record, inherited});
    return (uint32_t)logs->count;
}

/* Reads the process's struct cygprofile_state_ at `address`. */
static void follow_state(struct text_logs *logs, struct logging_process *logging,
                         target_addr address)
{
    const struct process *process = logging->process;
    struct log_state state;
    if (!space_read(process->space, address, &state, sizeof state) ||
        state.switches == logging->switches)
        return;
    state.pattern[TEXT_LOG_MAX_PATTERN] = '\0';
    logging->switches = state.switches;
    logging->log = 0;
    if (state.switches % 2) {
        const char *pattern = allowed_part(state.pattern, process->pid);
        logging->log = add_log(logs, process, *pattern ? pattern : "cyglog.%d", false);
    }
    array_each(events, &logging->threads)
        if ((*events)->shadow) {
            drain_thread(*events);
            shadow_switch_log((*events)->shadow, logging->log);
        }
}

static void add_watches(void *state, const struct module *module, watch_array *watches)
{
    const struct log_switch *feature = state;
    link_addr notify = log_note_of(module->image).notify;
    if (notify)
        array_push(
            watches,
            (struct watch){.address = notify, .action = WATCH_REQUESTS, .id = feature->watch_id});
}

static void note_use(void *state, const struct module *module)
{
    struct log_switch *feature = state;
    feature->logs->wanted |= log_note_of(module->image).notify != 0;
}

static void answer(void *state, struct thread_events *events, uint32_t id)
{
    struct log_switch *feature = state;
    if (id == feature->watch_id)
        follow_state(feature->logs, find(feature, events->thread->process),
                     registers_argument(thread_registers(events->thread), 0));
}

/* Takes up the state that the process reached while it had no probes. */
static void catch_up(void *state, const struct process *process)
{
    struct log_switch *feature = state;
    struct logging_process *logging = find(feature, process);
    target_addr home = 0, address;
    array_each(mapping, &logging->code->mappings) {
        link_addr noted = mapping->module ? log_note_of(mapping->module->image).home : 0;
        if (noted && (!home || mapping->module == logging->code->executable))
            home = noted + mapping->bias;
    }
    if (home && space_read(process->space, home, &address, sizeof address))
        follow_state(feature->logs, logging, address);
}

static void add_process(void *state, const struct process *process, const struct code_map *code)
{
    struct log_switch *feature = state;
    struct logging_process *logging = NEW(struct logging_process);
    *logging = (struct logging_process){.process = process, .code = code};
    HASH_ADD_PTR(feature->processes, process, logging);
}

/* A fork child goes on logging: to its own log if the name has the pid in it. */
static void inherit(void *state, const struct process *child, const struct process *parent)
{
    struct log_switch *feature = state;
    struct logging_process *to = find(feature, child), *from = find(feature, parent);
    const char *pattern = from->log ? feature->logs->items[from->log - 1].pattern : "";
    to->switches = from->switches;
    to->log = strstr(pattern, "%d") ? add_log(feature->logs, child, pattern, true) : from->log;
}

static void remove_process(void *state, const struct process *process)
{
    struct log_switch *feature = state;
    struct logging_process *logging = find(feature, process);
    HASH_DEL(feature->processes, logging);
    array_free(&logging->threads);
    free(logging);
}

static void add_thread(void *state, const struct probed_thread *thread)
{
    struct logging_process *logging = find(state, thread->target->process);
    array_push(&logging->threads, thread->events);
}

static void mark_present_log(void *state, struct thread_events *events)
{
    uint32_t log = find(state, events->thread->process)->log;
    if (log)
        shadow_switch_log(events->shadow, log);
}

static void remove_thread(void *state, struct thread_events *events)
{
    struct logging_process *logging = find(state, events->thread->process);
    array_each(known, &logging->threads)
        if (*known == events)
            *known = logging->threads.items[--logging->threads.count];
}

struct feature log_switch_create(struct modules *modules, struct text_logs *logs)
{
    static const struct feature_calls CALLS = {
        .add_watches = add_watches,
        .mapping_recorded = note_use,
        .process_added = add_process,
        .process_forked = inherit,
        .process_removed = remove_process,
        .probes_coming = catch_up,
        .thread_added = add_thread,
        .thread_connected = mark_present_log,
        .thread_ended = remove_thread,
        .request = answer,
        .finish = free,
    };
    struct log_switch *feature = NEW(struct log_switch);
    *feature = (struct log_switch){.logs = logs, .watch_id = watches_reserve_ids(modules, 1)};
    return (struct feature){&CALLS, feature};
}
