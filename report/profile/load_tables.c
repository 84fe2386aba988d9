/* Checks each record of a recording's tables, and turns its numbers into the profile's. */
#include <sys/param.h>

#include "report/profile/late_names.h"
#include "report/profile/load_private.h"
#include "report/profile/probed.h"
#include "report/recording/pool_allocator.h"
#include "report/recording/tables.pb-c.h"

/* The profile's index for record `number` of one of the recording's tables. If there is no such
 * record, the recording is marked invalid. */
static uint32_t required(struct load *load, const renumbering *table, uint32_t number)
{
    if (number < table->count)
        return table->items[number];
    load->invalid = true;
    return NO_INDEX;
}

static uint32_t optional(struct load *load, const renumbering *table, uint32_t number)
{
    return number == NO_INDEX ? NO_INDEX : required(load, table, number);
}

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static void add_module(struct load *load, const Stored__Module *stored)
{
    struct module_record record = {.path = stored->path,
                                   .build_id = or_null(stored->build_id),
                                   .anonymous = stored->anonymous,
                                   .code_start = stored->code_start,
                                   .code_end = stored->code_end,
                                   .code_offset = stored->code_offset};
    for (size_t i = 0; i < MIN(stored->n_coverage, COVERAGE_COUNT); i++)
        record.coverage[i] = stored->coverage[i];
    array_push(&load->modules, merge_module(load->merge, &record));
    struct profile_module *module = &load->profile->modules.items[*array_last(&load->modules)];
    module->lacks_probe_list |= coverage_probed(record.coverage) && !stored->n_probed_gaps;
    array_push(&load->module_has_probes, coverage_probed(record.coverage) != 0);
    if (load->filter->probe_lists && stored->n_probed_gaps)
        probed_add_list(module, stored->probed_gaps, stored->n_probed_gaps);
}

static void add_function(struct load *load, const Stored__Function *stored)
{
    struct function_record record = {
        .module = required(load, &load->modules, stored->module),
        .address = stored->address,
        .size = stored->size,
        .symbol = or_null(stored->symbol),
        .coverage = stored->coverage < COVERAGE_COUNT ? stored->coverage : COVERAGE_SKIPPED,
        .reason = or_null(stored->reason),
        .aliases = (const char *const *)stored->aliases,
        .alias_count = stored->n_aliases,
        .stamped = stored->stamped,
    };
    if (load->invalid)
        return;
    late_names_complete(load->merge, &record);
    array_push(&load->functions, merge_function(load->merge, &record));
}

static bool passes(pid_t id, pid_t wanted)
{
    return !wanted || id == wanted;
}

static void add_process(struct load *load, const Stored__Process *stored)
{
    struct profile *profile = load->profile;
    load->evidence.has_children |=
        load->processes.count && array_last(&profile->processes)->pid != stored->pid;
    array_push(&load->processes, (uint32_t)profile->processes.count);
    array_push(&profile->processes,
               (struct profile_process){
                   .recording = (uint32_t)profile->recordings.count - 1,
                   .pid = stored->pid,
                   .parent_pid = stored->parent_pid,
                   .executable = optional(load, &load->modules, stored->executable),
                   .command = merge_text(load->merge, stored->command),
                   .selected = passes(stored->pid, load->filter->pid) && !load->filter->tid});
}

static void add_mapping(struct load *load, const Stored__Mapping *stored)
{
    uint32_t process = required(load, &load->processes, stored->process);
    uint32_t module = required(load, &load->modules, stored->module);
    if (load->invalid)
        return;
    array_push(
        &load->profile->processes.items[process].mappings,
        (struct profile_mapping){module, stored->bias, stored->unprobed,
                                 .has_probes = !stored->unprobed &&
                                               load->module_has_probes.items[stored->module]});
    if (stored->is_program)
        load->profile->processes.items[process].executable = module;
}

static void add_thread(struct load *load, const Stored__Thread *stored)
{
    uint32_t index = required(load, &load->processes, stored->process);
    if (load->invalid)
        return;
    struct profile_process *process = &load->profile->processes.items[index];
    bool selected =
        passes(process->pid, load->filter->pid) && passes(stored->tid, load->filter->tid);
    process->selected |= selected;
    array_push(&load->threads, (uint32_t)load->profile->threads.count);
    array_push(&load->profile->threads,
               (struct profile_thread){.process = index,
                                       .tid = stored->tid,
                                       .name = merge_text(load->merge, stored->name),
                                       .selected = selected});
}

static void add_rename(struct load *load, const Stored__Rename *stored)
{
    uint32_t thread = required(load, &load->threads, stored->thread);
    if (!load->invalid)
        load->profile->threads.items[thread].name = merge_text(load->merge, stored->name);
}

static void add_clock(struct load *load, const Stored__Clock *stored)
{
    uint32_t thread = required(load, &load->threads, stored->thread);
    if (!load->invalid)
        load->profile->threads.items[thread].open_until_ticks = stored->ticks;
}

static void add_arc(struct load *load, const Stored__Arc *stored)
{
    struct arc_record record = {
        .caller = stored->caller == CALLER_UNKNOWN
                      ? CALLER_UNKNOWN
                      : optional(load, &load->functions, stored->caller),
        .callee = required(load, &load->functions, stored->callee),
        .site_module = optional(load, &load->modules, stored->site_module),
        .site = stored->site,
    };
    if (load->invalid)
        return;
    uint32_t arc = merge_arc(load->merge, &record);
    array_push(&load->arcs, arc);
    array_push(&load->tallies, (struct tally_record){.arc = arc, .min_ticks = UINT64_MAX});
}

static bool calls_main(const struct profile *profile, uint32_t arc)
{
    const char *callee = profile->functions.items[profile->arcs.items[arc].callee].symbol;
    return callee && !strcmp(callee, "main");
}

static void add_tally(struct load *load, const Stored__Tally *stored)
{
    uint32_t thread = required(load, &load->threads, stored->thread);
    uint32_t arc = required(load, &load->arcs, stored->arc);
    load->invalid |= stored->first_bucket + (uint64_t)stored->n_bucket_counts > DURATION_BUCKETS;
    if (load->invalid)
        return;
    load->evidence.main_counted |=
        !stored->thread && stored->calls && calls_main(load->profile, arc);
    if (!load->profile->threads.items[thread].selected || !load->takes_sums)
        return;
    load->profile->threads.items[thread].calls += stored->calls;
    thread_times_add(&load->thread_times, load->profile,
                     &(struct tally_record){.thread = thread,
                                            .arc = arc,
                                            .self_ticks = stored->self_ticks,
                                            .total_ticks = stored->total_ticks});
    struct tally_record *sum = &load->tallies.items[stored->arc];
    sum->calls += stored->calls;
    sum->self_ticks += stored->self_ticks;
    sum->total_ticks += stored->total_ticks;
    if (stored->min_ticks <= stored->max_ticks) {
        sum->min_ticks = MIN(sum->min_ticks, stored->min_ticks);
        sum->max_ticks = MAX(sum->max_ticks, stored->max_ticks);
        durations_merge(&sum->durations,
                        &(struct durations){stored->bucket_counts, stored->first_bucket,
                                            (uint32_t)stored->n_bucket_counts},
                        1);
    }
}

static void add_frame(struct load *load, const Stored__Frame *stored)
{
    struct frame_record record = {
        .parent = optional(load, &load->frames, stored->parent),
        .module = optional(load, &load->modules, stored->module),
        .function = optional(load, &load->functions, stored->function),
        .address = stored->address,
    };
    if (load->invalid)
        return;
    if (record.function == NO_INDEX)
        record.function = late_names_function_at(load->merge, record.module, record.address);
    array_push(&load->frames, merge_frame(load->merge, &record));
}

static void add_line(struct load *load, const Stored__Line *stored)
{
    merge_line(load->merge, &(struct line_record){optional(load, &load->modules, stored->module),
                                                  stored->address, or_null(stored->inlined),
                                                  stored->file, stored->line});
}

static void add_line_problem(struct load *load, const Stored__LineProblem *stored)
{
    uint32_t index = required(load, &load->modules, stored->module);
    if (load->invalid)
        return;
    struct profile_module *module = &load->profile->modules.items[index];
    module->line_problem = merge_text(load->merge, stored->reason);
    AUTO_FREE char *note = memory_format("%s lacks source lines or inlined functions: %s.",
                                         module->name, stored->reason);
    merge_note(load->merge, note);
}

static void add_sample(struct load *load, const Stored__Sample *stored)
{
    struct sample_record record = {
        .thread = required(load, &load->threads, stored->thread),
        .frame = optional(load, &load->frames, stored->frame),
        .count = stored->count,
        .ns = stored->ns,
        .truncated = stored->truncated,
        .waits_in = or_null(stored->waits_in),
    };
    if (load->invalid || !load->profile->threads.items[record.thread].selected || !load->takes_sums)
        return;
    if (!load->profile->has_window) {
        merge_sample(load->merge, &record);
        return;
    }
    record.waits_in = merge_text(load->merge, record.waits_in);
    array_push(&load->samples, record);
}

static void add_lock_wait(struct load *load, const Stored__LockWait *stored)
{
    struct profile *profile = load->profile;
    struct lock_wait_record record = {
        .thread = required(load, &load->threads, stored->thread),
        .address = stored->address,
        .symbol = merge_text(load->merge, or_null(stored->symbol)),
        .offset = stored->offset,
        .holder = optional(load, &load->threads, stored->holder),
        .frame = optional(load, &load->frames, stored->frame),
        .ns = stored->ns,
    };
    /* The record says neither when the thread waited nor in which call, so no excerpt has it. */
    if (!load->invalid && profile->threads.items[record.thread].selected && !profile->has_window &&
        !load->filter->inside.count)
        array_push(&profile->lock_waits, record);
}

static void add_heap_site(struct load *load, const Stored__HeapSite *stored)
{
    struct heap_site_record record = {
        .process = required(load, &load->processes, stored->process),
        .frame = optional(load, &load->frames, stored->frame),
        .allocations = stored->allocations,
        .bytes = stored->bytes,
        .live_objects = stored->live_objects,
        .live_bytes = stored->live_bytes,
        .peak_bytes = stored->peak_bytes,
        .kind = or_null(stored->kind),
        .short_lived = stored->short_lived,
    };
    if (!load->invalid)
        heap_load_site(&load->heap, &record);
}

static void add_heap_slice(struct load *load, const Stored__HeapSlice *stored)
{
    struct heap_change *changes = (struct heap_change *)stored->changes;
    struct heap_survivors *survivors = (struct heap_survivors *)stored->survivors;
    struct heap_slice_record record = {
        .process = required(load, &load->processes, stored->process),
        .kind = or_null(stored->kind),
        .span = {stored->from_ns, stored->to_ns},
        .changes = changes,
        .survivors = survivors,
        .change_count = stored->n_changes * sizeof *stored->changes / sizeof *changes,
        .survivor_count = stored->n_survivors * sizeof *stored->survivors / sizeof *survivors,
    };
    for (size_t i = 0; i < record.change_count; i++)
        changes[i].frame = optional(load, &load->frames, (uint32_t)changes[i].frame);
    for (size_t i = 0; i < record.survivor_count; i++)
        survivors[i].frame = optional(load, &load->frames, (uint32_t)survivors[i].frame);
    if (!load->invalid)
        heap_load_slice(&load->heap, &record);
}

static void add_heap_end(struct load *load, const Stored__HeapEnd *stored)
{
    struct heap_end_record record = {
        .process = required(load, &load->processes, stored->process),
        .ns = stored->ns,
        .fate = stored->fate <= HEAP_REPLACED ? stored->fate : HEAP_DETACHED,
        .unsearched_because = merge_text(load->merge, or_null(stored->unsearched_because)),
    };
    if (!load->invalid)
        heap_load_end(&load->heap, &record);
}

static void add_crash(struct load *load, const Stored__Crash *stored)
{
    struct crash_record record = {
        .thread = required(load, &load->threads, stored->thread),
        .signal = stored->signal,
        .received = stored->received,
        .sender = stored->sender,
        .fault_signal = stored->fault_signal,
        .fault_code = stored->fault_code,
        .fault_address = stored->fault_address,
        .stack_overflow = stored->stack_overflow,
        .frame = required(load, &load->frames, stored->frame),
        .depth = stored->depth,
        .truncated = stored->truncated,
    };
    if (!load->invalid)
        array_push(&load->profile->crashes, record);
}

static void add_signature(struct load *load, const Stored__Signature *stored)
{
    struct profile_recording *recording = load->recording;
    struct signature signature;
    load->invalid |= !signature_load(stored, load->profile->strings, &signature);
    signature.function = required(load, &load->functions, stored->function);
    if (load->invalid)
        return;
    for (uint32_t i = 0; i < signature.fetch_count; i++)
        array_push(&recording->fetches,
                   (struct profile_fetch){(uint32_t)recording->signatures.count, i});
    array_push(&recording->signatures, signature);
}

static void add_note(struct load *load, const Stored__Note *stored)
{
    merge_note(load->merge, stored->text);
    load->profile->allocator_missed |= stored->heap_unknown;
    if (stored->counts_incomplete ||
        (!load->evidence.writer_marks && completeness_note_tells_of_loss(stored->text)))
        array_push(&load->evidence.losses, merge_text(load->merge, stored->text));
}

static void add_run(struct load *load, const Stored__Run *stored)
{
    load->recording->run = (struct run_record){
        .command = merge_text(load->merge, stored->command),
        .host = merge_text(load->merge, stored->host),
        .pid = stored->pid,
        .started_unix_ns = stored->started_unix_ns,
        .wall_ns = stored->wall_ns,
        .sample_hz = stored->sample_hz,
        .probed = stored->probed,
        .counts_only = stored->counts_only,
        .timed = stored->timed && stored->tick_hz,
        .wall = stored->wall,
        .heap = stored->heap,
        .attached = stored->attached,
        .allocator_found = stored->allocator_found,
        .has_exit_status = stored->has_exit_status,
        .exit_status = stored->exit_status,
        .signal = stored->signal,
        .lost_events = stored->lost_events,
        .stamped = stored->stamped && stored->tick_hz,
        .keep_last_ns = stored->keep_last_ns,
        .whole_from_ns = stored->whole_from_ns,
        .tick_hz = stored->tick_hz,
        .probe_cost_ps = stored->probe_cost_ps,
    };
    load->recording->partial = merge_text(load->merge, or_null(stored->stopped_by));
    load->evidence.writer_marks = stored->marks_incomplete;
}

#define ADD_EACH(table, add)                                                                       \
    for (size_t i = 0; i < tables->n_##table && !load->invalid; i++)                               \
    add(load, tables->table[i])

/* In an order where each table refers only to itself and to those before it. */
static void add_tables(struct load *load, const Stored__Tables *tables)
{
    ADD_EACH(modules, add_module);
    ADD_EACH(functions, add_function);
    ADD_EACH(processes, add_process);
    ADD_EACH(mappings, add_mapping);
    ADD_EACH(threads, add_thread);
    ADD_EACH(renames, add_rename);
    ADD_EACH(clocks, add_clock);
    ADD_EACH(arcs, add_arc);
    ADD_EACH(tallies, add_tally);
    ADD_EACH(frames, add_frame);
    ADD_EACH(lines, add_line);
    ADD_EACH(line_problems, add_line_problem);
    ADD_EACH(samples, add_sample);
    ADD_EACH(lock_waits, add_lock_wait);
    ADD_EACH(heap_sites, add_heap_site);
    ADD_EACH(heap_slices, add_heap_slice);
    ADD_EACH(heap_ends, add_heap_end);
    ADD_EACH(crashes, add_crash);
    ADD_EACH(signatures, add_signature);
    ADD_EACH(runs, add_run);
    ADD_EACH(notes, add_note);
}

void load_tables(struct load *load, const byte_array *message)
{
    struct obstack *pool = pool_new();
    ProtobufCAllocator allocator = pool_allocator(pool);
    const Stored__Tables *tables =
        stored__tables__unpack(&allocator, message->count, message->items);
    if (tables)
        add_tables(load, tables);
    else
        load->invalid = true;
    pool_free(pool);
}
