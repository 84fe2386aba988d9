#include "launcher/features/text_logs/log_switch.h"

#include "launcher/modules/code_map.h"
#include "launcher/target/procfs.h"
#include "symbols/log_note.h"

/* The start of struct cygprofile_state_. */
struct log_state {
    uint32_t switches;
    char pattern[TEXT_LOG_MAX_PATTERN + 1];
};

/* Another user's program must not choose where the launcher's rights are used. */
static const char *allowed_part(const char *pattern, pid_t pid)
{
    AUTO_FREE char *status = procfs_read(pid, "status", NULL);
    return procfs_field(status, "Uid", 10, UINT64_MAX) == getuid() ? pattern : basename(pattern);
}

static uint32_t add_log(struct tracer *tracer, const struct process *process, const char *pattern,
                        bool inherited)
{
    struct text_logs *logs = tracer->text_logs;
    array_push(logs,
               (struct text_log){memory_string(pattern), process->pid, process->record, inherited});
    return (uint32_t)logs->count;
}

static void follow_state(struct tracer *tracer, struct process *process, target_addr address)
{
    struct log_state state;
    if (!space_read(process->space, address, &state, sizeof state) ||
        state.switches == process->log_switches)
        return;
    state.pattern[TEXT_LOG_MAX_PATTERN] = '\0';
    process->log_switches = state.switches;
    process->log = 0;
    if (state.switches % 2) {
        const char *pattern = allowed_part(state.pattern, process->pid);
        process->log = add_log(tracer, process, *pattern ? pattern : "cyglog.%d", false);
    }
    tracer_each_in(thread, tracer, process->space)
        if (thread->process == process && thread->shadow) {
            drain_thread(&tracer->drain, thread);
            shadow_mark_log(thread->shadow, process->log);
        }
}

void log_switch_answer(struct tracer *tracer, struct thread *thread)
{
    follow_state(tracer, thread->process, registers_argument(thread_registers(thread), 0));
}

void log_switch_catch_up(struct tracer *tracer, struct process *process)
{
    const struct space *space = process->space;
    target_addr home = 0, state;
    array_each(mapping, &space->code->mappings) {
        link_addr noted = mapping->module ? log_note_of(mapping->module->image).home : 0;
        if (noted && (!home || mapping->module == space->code->executable))
            home = noted + mapping->bias;
    }
    if (home && space_read(process->space, home, &state, sizeof state))
        follow_state(tracer, process, state);
}

void log_switch_inherit(struct tracer *tracer, struct process *child, const struct process *parent)
{
    child->log_switches = parent->log_switches;
    child->log = parent->log;
    const char *pattern = parent->log ? tracer->text_logs->items[parent->log - 1].pattern : "";
    if (strstr(pattern, "%d"))
        child->log = add_log(tracer, child, pattern, true);
}
