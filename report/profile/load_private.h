/* What the two halves of loading share. load.c goes through a recording's chunks and adds up its
 * figures. load_tables.c takes in the records of one chunk. */
#pragma once

#include "report/profile/completeness.h"
#include "report/profile/event_sums.h"
#include "report/profile/heap_load.h"
#include "report/profile/load.h"
#include "report/profile/waiting.h"

/* For each record of one table of the recording, its index in the profile. */
typedef ARRAY(uint32_t) renumbering;

struct event_chunk {
    uint32_t thread;
    struct profile_chunk chunk;
};

struct load {
    struct merge *merge;
    struct profile *profile;
    const struct profile_filter *filter;
    struct profile_recording *recording;
    renumbering modules, functions, processes, threads, arcs, frames;
    /* By record. With --program, a module may be recorded without probes and later with them. */
    ARRAY(bool) module_has_probes;
    /* By arc. Ticks become nanoseconds at the end, when their rate is known. */
    ARRAY(struct tally_record) tallies;
    struct thread_times thread_times;
    struct heap_load heap;
    ARRAY(struct event_chunk) event_chunks; /* They may come before their thread's record. */
    struct completeness_evidence evidence;

    /* With a window. Only the last checkpoint tells whether timed samples can take the place of the
     * sums, so those wait until then. */
    struct time_span sums_span; /* Of the tables that are being read. */
    bool takes_sums;            /* The window touches that span. */
    ARRAY(struct sample_record) samples;

    struct recording_reader *reader;
    uint64_t offset;           /* Of the first chunk that has not been read. */
    enum chunk_state state;    /* Of that chunk. CHUNK_GOOD if it is the end. */
    uint64_t checkpoint;       /* The offset of the last one. */
    struct event_sums settled; /* For prefer_events. */

    bool invalid; /* A record refers to one that does not exist. */
};

/* Adds the records of a CHUNK_TABLES. A bad one marks the load invalid. */
void load_tables(struct load *load, const byte_array *message);
