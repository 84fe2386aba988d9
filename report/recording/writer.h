/* Writes a recording. Records are copied, and reach the file at the next checkpoint or sooner.
 * The first failure is kept, and later writes do nothing, so that callers need not check each. */
#pragma once

#include "base/error.h"
#include "report/recording/compression.h"
#include "report/recording/sample_lists.h"

struct recording_writer;
struct signature;

/* Takes over `fd`. `path` is for messages. */
struct recording_writer *recording_create(int fd, const char *path);

/* These return the new record's number. */
uint32_t recording_add_module(struct recording_writer *writer, const struct module_record *record);
uint32_t recording_add_function(struct recording_writer *writer,
                                const struct function_record *record);
uint32_t recording_add_process(struct recording_writer *writer,
                               const struct process_record *record);
uint32_t recording_add_thread(struct recording_writer *writer, const struct thread_record *record);
uint32_t recording_add_arc(struct recording_writer *writer, const struct arc_record *record);
uint32_t recording_add_frame(struct recording_writer *writer, const struct frame_record *record);

void recording_add_mapping(struct recording_writer *writer, const struct mapping_record *record);
void recording_add_tally(struct recording_writer *writer, const struct tally_record *record);
void recording_add_line(struct recording_writer *writer, const struct line_record *record);
void recording_add_sample(struct recording_writer *writer, const struct sample_record *record);
void recording_add_lock_wait(struct recording_writer *writer,
                             const struct lock_wait_record *record);
void recording_add_heap_site(struct recording_writer *writer,
                             const struct heap_site_record *record);
void recording_add_heap_slice(struct recording_writer *writer,
                              const struct heap_slice_record *record);
void recording_add_heap_end(struct recording_writer *writer, const struct heap_end_record *record);
void recording_add_crash(struct recording_writer *writer, const struct crash_record *record);
void recording_add_signature(struct recording_writer *writer, const struct signature *signature);
void recording_add_events(struct recording_writer *writer, const struct events_record *record);
void recording_add_timed_samples(struct recording_writer *writer, const timed_sample_list *samples);
void recording_rename_thread(struct recording_writer *writer, uint32_t thread, const char *name);

/* As recording_add_events, for a result of compress_events. It frees the body. */
void recording_add_compressed_events(struct recording_writer *writer,
                                     struct compressed_chunk chunk);

/* Makes the writer a flight recorder (held_back.h). Events then come through recording_hold_back,
 * and the last checkpoint says from when on the recording is whole. */
void recording_keep_last(struct recording_writer *writer, uint64_t ns);

/* As held_back_add. `extract` may have no tokens. */
void recording_hold_back(struct recording_writer *writer, const struct events_record *whole,
                         const struct events_record *extract, uint64_t reached_ns);

/* The thread is ending in a crash, so its last events are not to be dropped. */
void recording_note_crash(struct recording_writer *writer, uint32_t thread);

/* The thread has no more events for now. */
void recording_end_events(struct recording_writer *writer, uint32_t thread);

/* A timed sample from `ns` was dropped. */
void recording_note_dropped(struct recording_writer *writer, uint64_t ns);

/* With timestamps: the thread was still inside calls at `ticks`, by the clock of its events. If the
 * recording is cut before they end, they are timed up to here. */
void recording_set_clock(struct recording_writer *writer, uint32_t thread, uint64_t ticks);

/* A sentence for the summary and the report, such as why a process has only samples. Shown once,
 * however often it is added. */
void recording_add_note(struct recording_writer *writer, const char *text);

/* A note that also marks the run's counts as incomplete: some process made calls that would have
 * been counted and were not. `why` is a whole sentence. The reports warn of it, and --fail-above
 * refuses the recording. It has no such effect on a run that counts nothing, as under -S. */
void recording_mark_incomplete(struct recording_writer *writer, const char *why);

/* A note that also marks the heap's totals as unknown: the main allocator's calls were not seen. */
void recording_mark_heap_unknown(struct recording_writer *writer, const char *why);

/* The module has debug information that could not be read, or not all of it. `why` is a clause. */
void recording_add_line_problem(struct recording_writer *writer, uint32_t module, const char *why);

/* Writes all that is pending. A file that is cut later opens up to here. */
void recording_checkpoint(struct recording_writer *writer, const struct run_record *run);

const char *recording_path(const struct recording_writer *writer);

/* Bytes written so far. */
uint64_t recording_size(const struct recording_writer *writer);

/* Whether a write failed or the disk is nearly full, so that recording should stop. */
bool recording_has_failed(const struct recording_writer *writer);

/* Writes a last checkpoint and the mark of a whole recording, and frees the writer. Returns the
 * first failure. */
MUST_CHECK struct error *recording_finish(struct recording_writer *writer,
                                          const struct run_record *run);
