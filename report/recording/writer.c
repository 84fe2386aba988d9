#include "report/recording/writer.h"

#include <sys/param.h>

#include "base/memory.h"
#include "report/recording/chunk.h"
#include "report/recording/held_back.h"
#include "report/recording/signature.h"
#include "report/recording/tables.pb-c.h"

#define TABLES_CHUNK_SIZE ((size_t)1 << 20)

/* Each chunk is compressed alone, so a thread's events are held until they are this many. */
#define EVENTS_CHUNK_TOKENS ((size_t)64 << 10)
#define MAX_HELD_TOKENS ((size_t)2 << 20)

struct held_events {
    ARRAY(uint32_t) tokens;
    byte_array ticks, values;
    struct time_span span;
    uint32_t calls;
    bool stands_alone;
    bool listed;
};

struct recording_writer {
    struct chunk_writer file;
    byte_array tables;      /* A Tables message. */
    uint64_t checkpoint_ns; /* The time of the last one. */
    uint32_t modules, functions, processes, arcs, frames;
    ARRAY(struct held_events) threads;
    ARRAY(uint32_t) holding; /* The threads that may have events held, each once. */
    size_t held_tokens;
    struct held_back held_back; /* In use if it has a time to keep. */
};

struct recording_writer *recording_create(int fd, const char *path)
{
    struct recording_writer *writer = NEW(struct recording_writer);
    chunk_writer_open(&writer->file, fd, path);
    return writer;
}

static void write_tables(struct recording_writer *writer, uint64_t to_ns)
{
    chunk_write_tables(&writer->file, &writer->tables,
                       (struct time_span){writer->checkpoint_ns, to_ns});
    writer->tables.count = 0;
}

/* Protobuf messages that follow each other read as one, with their repeated fields joined. */
static void append_tables(struct recording_writer *writer, const Stored__Tables *tables)
{
    stored__tables__pack(tables,
                         array_extend(&writer->tables, stored__tables__get_packed_size(tables)));
    if (writer->tables.count >= TABLES_CHUNK_SIZE)
        write_tables(writer, UNTIL_NEXT_CHECKPOINT);
}

/* Adds one message, given by its fields, to a table. */
#define STORE(writer, table, type, ...)                                                            \
    do {                                                                                           \
        Stored__Tables tables = STORED__TABLES__INIT;                                              \
        __typeof__(**tables.table) message = {                                                     \
            .base = PROTOBUF_C_MESSAGE_INIT(&stored__##type##__descriptor), __VA_ARGS__};          \
        __typeof__(*tables.table) list = &message;                                                 \
        tables.n_##table = 1;                                                                      \
        tables.table = &list;                                                                      \
        append_tables(writer, &tables);                                                            \
    } while (0)

/* The fields that a message takes from `record` under the same name. */
#define SAME(field) .field = record->field
#define TEXT(field) .field = (char *)record->field

uint32_t recording_add_module(struct recording_writer *writer, const struct module_record *record)
{
    STORE(writer, modules, module, TEXT(path), TEXT(build_id), SAME(anonymous), SAME(code_start),
          SAME(code_end), SAME(code_offset), .n_coverage = COVERAGE_COUNT,
          .coverage = (uint32_t *)record->coverage, .n_probed_gaps = record->probed_count,
          .probed_gaps = (uint64_t *)record->probed_gaps);
    return writer->modules++;
}

uint32_t recording_add_function(struct recording_writer *writer,
                                const struct function_record *record)
{
    STORE(writer, functions, function, SAME(module), SAME(address), SAME(size), TEXT(symbol),
          SAME(coverage), TEXT(reason), SAME(stamped), .n_aliases = record->alias_count,
          .aliases = (char **)record->aliases);
    return writer->functions++;
}

uint32_t recording_add_process(struct recording_writer *writer, const struct process_record *record)
{
    STORE(writer, processes, process, SAME(pid), SAME(parent_pid), SAME(executable), TEXT(command));
    return writer->processes++;
}

uint32_t recording_add_thread(struct recording_writer *writer, const struct thread_record *record)
{
    STORE(writer, threads, thread, SAME(process), SAME(tid), TEXT(name));
    array_push(&writer->threads, (struct held_events){0});
    return (uint32_t)writer->threads.count - 1;
}

uint32_t recording_add_arc(struct recording_writer *writer, const struct arc_record *record)
{
    STORE(writer, arcs, arc, SAME(caller), SAME(callee), SAME(site_module), SAME(site));
    return writer->arcs++;
}

uint32_t recording_add_frame(struct recording_writer *writer, const struct frame_record *record)
{
    STORE(writer, frames, frame, SAME(parent), SAME(module), SAME(function), SAME(address));
    return writer->frames++;
}

void recording_add_mapping(struct recording_writer *writer, const struct mapping_record *record)
{
    STORE(writer, mappings, mapping, SAME(process), SAME(module), SAME(bias), SAME(unprobed),
          SAME(is_program));
}

void recording_add_tally(struct recording_writer *writer, const struct tally_record *record)
{
    STORE(writer, tallies, tally, SAME(thread), SAME(arc), SAME(calls), SAME(self_ticks),
          SAME(total_ticks), SAME(min_ticks), SAME(max_ticks),
          .first_bucket = record->durations.first, .n_bucket_counts = record->durations.size,
          .bucket_counts = record->durations.counts);
}

void recording_add_line(struct recording_writer *writer, const struct line_record *record)
{
    STORE(writer, lines, line, SAME(module), SAME(address), TEXT(inlined), TEXT(file), SAME(line));
}

void recording_add_sample(struct recording_writer *writer, const struct sample_record *record)
{
    STORE(writer, samples, sample, SAME(thread), SAME(frame), SAME(count), SAME(ns),
          SAME(truncated), TEXT(waits_in));
}

void recording_add_lock_wait(struct recording_writer *writer, const struct lock_wait_record *record)
{
    STORE(writer, lock_waits, lock_wait, SAME(thread), SAME(address), TEXT(symbol), SAME(offset),
          SAME(holder), SAME(frame), SAME(ns));
}

void recording_add_heap_site(struct recording_writer *writer, const struct heap_site_record *record)
{
    STORE(writer, heap_sites, heap_site, SAME(process), SAME(frame), SAME(allocations), SAME(bytes),
          SAME(live_objects), SAME(live_bytes), SAME(peak_bytes), TEXT(kind), SAME(short_lived));
}

void recording_add_heap_slice(struct recording_writer *writer,
                              const struct heap_slice_record *record)
{
    STORE(writer, heap_slices, heap_slice, SAME(process), TEXT(kind),
          .from_ns = record->span.from_ns, .to_ns = record->span.to_ns,
          .n_changes = record->change_count * sizeof *record->changes / sizeof(int64_t),
          .changes = (int64_t *)record->changes,
          .n_survivors = record->survivor_count * sizeof *record->survivors / sizeof(int64_t),
          .survivors = (int64_t *)record->survivors);
}

void recording_add_heap_end(struct recording_writer *writer, const struct heap_end_record *record)
{
    STORE(writer, heap_ends, heap_end, SAME(process), SAME(ns), SAME(fate),
          TEXT(unsearched_because));
}

void recording_add_crash(struct recording_writer *writer, const struct crash_record *record)
{
    STORE(writer, crashes, crash, SAME(thread), SAME(signal), SAME(received), SAME(sender),
          SAME(fault_signal), SAME(fault_code), SAME(fault_address), SAME(stack_overflow),
          SAME(frame), SAME(depth), SAME(truncated));
}

void recording_add_signature(struct recording_writer *writer, const struct signature *signature)
{
    struct obstack *pool = pool_new();
    Stored__Signature *stored = signature_store(signature, pool);
    Stored__Tables tables = STORED__TABLES__INIT;
    tables.n_signatures = 1;
    tables.signatures = &stored;
    append_tables(writer, &tables);
    pool_free(pool);
}

void recording_rename_thread(struct recording_writer *writer, uint32_t thread, const char *name)
{
    STORE(writer, renames, rename, .thread = thread, .name = (char *)name);
}

void recording_set_clock(struct recording_writer *writer, uint32_t thread, uint64_t ticks)
{
    STORE(writer, clocks, clock, .thread = thread, .ticks = ticks);
}

void recording_add_note(struct recording_writer *writer, const char *text)
{
    STORE(writer, notes, note, .text = (char *)text);
}

void recording_mark_incomplete(struct recording_writer *writer, const char *why)
{
    STORE(writer, notes, note, .text = (char *)why, .counts_incomplete = true);
}

void recording_mark_heap_unknown(struct recording_writer *writer, const char *why)
{
    STORE(writer, notes, note, .text = (char *)why, .heap_unknown = true);
}

void recording_add_line_problem(struct recording_writer *writer, uint32_t module, const char *why)
{
    STORE(writer, line_problems, line_problem, .module = module, .reason = (char *)why);
}

/* Values can take many times the memory of their tokens, so each byte of them counts as one. */
static size_t tokens_worth(size_t tokens, size_t values_size)
{
    return tokens + values_size;
}

static void write_held(struct recording_writer *writer, uint32_t thread)
{
    struct held_events *held = &writer->threads.items[thread];
    if (!held->tokens.count)
        return;
    chunk_write_events(&writer->file,
                       &(struct events_record){thread, held->tokens.items, held->tokens.count,
                                               held->ticks.items, held->ticks.count, held->span,
                                               held->calls, held->stands_alone, held->values.items,
                                               held->values.count});
    writer->held_tokens -= tokens_worth(held->tokens.count, held->values.count);
    held->tokens.count = held->ticks.count = held->values.count = 0;
}

static void write_all_held(struct recording_writer *writer)
{
    array_each(thread, &writer->holding) {
        struct held_events *held = &writer->threads.items[*thread];
        write_held(writer, *thread);
        array_free(&held->tokens);
        array_free(&held->ticks);
        array_free(&held->values);
        held->listed = false;
    }
    writer->holding.count = 0;
}

void recording_add_events(struct recording_writer *writer, const struct events_record *record)
{
    if (!record->token_count || writer->file.failure)
        return;
    if (record->token_count >= EVENTS_CHUNK_TOKENS) {
        write_held(writer, record->thread);
        chunk_write_events(&writer->file, record);
        return;
    }
    struct held_events *held = &writer->threads.items[record->thread];
    if (!held->listed)
        array_push(&writer->holding, record->thread);
    held->listed = true;
    if (!held->tokens.count) {
        held->span.from_ns = record->span.from_ns;
        held->stands_alone = record->stands_alone;
        held->calls = 0;
    }
    held->span.to_ns = record->span.to_ns;
    held->calls += record->calls;
    array_append(&held->tokens, record->tokens, record->token_count);
    if (record->ticks_size)
        array_append(&held->ticks, record->ticks, record->ticks_size);
    if (record->values_size)
        array_append(&held->values, record->values, record->values_size);
    writer->held_tokens += tokens_worth(record->token_count, record->values_size);
    if (held->tokens.count >= EVENTS_CHUNK_TOKENS)
        write_held(writer, record->thread);
    if (writer->held_tokens >= MAX_HELD_TOKENS)
        write_all_held(writer);
}

void recording_add_compressed_events(struct recording_writer *writer, struct compressed_chunk chunk)
{
    write_held(writer, chunk.header.thread);
    chunk_write_compressed(&writer->file, chunk);
}

void recording_keep_last(struct recording_writer *writer, uint64_t ns)
{
    writer->held_back = (struct held_back){&writer->file, .keep_ns = ns};
}

void recording_hold_back(struct recording_writer *writer, const struct events_record *whole,
                         const struct events_record *extract, uint64_t reached_ns)
{
    struct compressor *compressor = writer->file.compressor;
    held_back_add(&writer->held_back, compress_events(compressor, whole),
                  extract->token_count ? compress_events(compressor, extract)
                                       : (struct compressed_chunk){0},
                  reached_ns);
}

void recording_note_crash(struct recording_writer *writer, uint32_t thread)
{
    if (writer->held_back.keep_ns)
        held_back_note_crash(&writer->held_back, thread);
}

void recording_end_events(struct recording_writer *writer, uint32_t thread)
{
    if (writer->held_back.keep_ns)
        held_back_end_thread(&writer->held_back, thread);
}

void recording_note_dropped(struct recording_writer *writer, uint64_t ns)
{
    writer->held_back.dropped_until_ns = MAX(writer->held_back.dropped_until_ns, ns);
}

void recording_add_timed_samples(struct recording_writer *writer, const timed_sample_list *samples)
{
    if (!samples->count)
        return;
    AUTO_ARRAY byte_array message = {0};
    struct time_span span = sample_lists_pack(samples, &message);
    chunk_write_samples(&writer->file, &message, span);
}

void recording_checkpoint(struct recording_writer *writer, const struct run_record *run)
{
    write_all_held(writer);
    const struct run_record *record = run;
    const struct error *failure = writer->file.failure;
    STORE(writer, runs, run, TEXT(command), TEXT(host), SAME(pid), SAME(started_unix_ns),
          SAME(wall_ns), SAME(sample_hz), SAME(probed), SAME(counts_only), SAME(timed), SAME(wall),
          SAME(heap), SAME(attached), SAME(allocator_found), SAME(has_exit_status),
          SAME(exit_status), SAME(signal), SAME(lost_events), SAME(stamped), SAME(keep_last_ns),
          SAME(whole_from_ns), SAME(tick_hz), SAME(probe_cost_ps), .marks_incomplete = true,
          .stopped_by = failure ? failure->message : NULL);
    write_tables(writer, run->wall_ns);
    writer->checkpoint_ns = run->wall_ns;
    chunk_writer_flush(&writer->file);
}

const char *recording_path(const struct recording_writer *writer)
{
    return writer->file.path;
}

uint64_t recording_size(const struct recording_writer *writer)
{
    return chunk_writer_size(&writer->file);
}

bool recording_has_failed(const struct recording_writer *writer)
{
    return writer->file.failure != NULL;
}

struct error *recording_finish(struct recording_writer *writer, const struct run_record *run)
{
    struct run_record last = *run;
    struct held_back *held = &writer->held_back;
    if (held->keep_ns) {
        held_back_finish(held);
        last.whole_from_ns = held->dropped_until_ns ? held->dropped_until_ns + 1 : 0;
    }
    if (held->was_full)
        recording_add_note(
            writer,
            "--keep-last kept less than it was asked to, since it holds no more than 256 MiB.");
    _Static_assert(HELD_BACK_MAX_BYTES == 256 << 20, "the note above gives it");
    recording_checkpoint(writer, &last);
    struct error *failure = chunk_writer_close(&writer->file);
    array_free(&writer->tables);
    array_free(&writer->threads);
    array_free(&writer->holding);
    free(writer);
    return failure;
}
