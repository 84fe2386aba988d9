/* The profile: one or more recordings, merged and summed. Every format is written from this.
 * Tables refer to each other by index, and every index has been checked. Strings are untrusted
 * bytes, and never NULL unless it says so; only `label` is safe to print as it is. */
#pragma once

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "report/recording/records.h"
#include "report/recording/signature.h"
#include "symbols/naming.h"

struct profile_module {
    const char *path;
    const char *name;         /* The last part of the path. */
    const char *build_id;     /* Or NULL. */
    const char *line_problem; /* Why its debug information could not be read, or NULL. */
    bool anonymous;
    bool selected; /* False if only unselected processes have it. */
    link_addr code_start, code_end;
    uint64_t code_offset; /* Of `code_start` in the file. */
    uint32_t coverage[COVERAGE_COUNT];
    /* For report/profile/probed.h, if the filter asks for it: the functions with a probe. */
    ARRAY(link_addr) probed;
    uint32_t probe_lists;  /* How many lists those were taken from. */
    bool lacks_probe_list; /* A recording of it has probes and no list. */
};

#define REASON_NEVER_PLANTED "its process never got probes"

struct profile_function {
    uint32_t module; /* NO_INDEX only for a placeholder. */
    link_addr address;
    uint64_t size;
    const char *symbol;         /* Mangled, or NULL. */
    const char *name;           /* Demangled, or module+0xADDRESS. */
    const char *title;          /* `name` with those of its aliases: "apples or pears". */
    const char *label;          /* `title`, printable. */
    const char *const *aliases; /* Its other symbols. */
    size_t alias_count;
    enum coverage coverage;
    const char *reason; /* Why it is not fully probed, or NULL. */
    bool placeholder;   /* "[module]" or "[unknown]": all code there that is in no function. */
    bool inlined;       /* It stands for the code that was inlined in others, and has no address. */
    bool seen;          /* Called, sampled or on a heap stack. Reports list only these. */
    bool focused;       /* Matches --focus. True for all if there is none. */
    bool chosen;        /* Matches --inside. */
    bool stamped;       /* --slow named it, so its calls have times in a run without timestamps. */
    bool count_only;    /* Its probe tells of calls but not of returns, as in Go, so it has no
                           timestamps. */
    bool time_is_bound; /* Timed, but an exit has no probe, so a call ends at the next event. */
    bool has_calls, has_time, has_extremes; /* Where false, the figures are unknown, not zero. */
    uint64_t calls;
    uint64_t self_samples, total_samples;
    uint64_t self_ns, total_ns; /* From the profile's time source. Recursion counts once. */
    uint64_t waiting_self_ns, waiting_total_ns; /* Their part on threads that only wait. */
    uint64_t min_ns, max_ns;
    /* Read these three through report/profile/latency.h. */
    struct durations durations;
    uint64_t duration_scale;
    bool lacks_durations;
};

/* Calls from one call site to one function. */
struct profile_arc {
    uint32_t caller; /* A function, NO_INDEX for none, or CALLER_UNKNOWN. */
    uint32_t callee;
    uint32_t site_module; /* NO_INDEX: `site` is a run-time address, or 0 if unknown. */
    link_addr site;       /* The return address. */
    uint64_t calls;       /* May be 0: filtered out, or only resumed. */
    /* With timestamps. The callee's self_ns and total_ns are the sums of these. */
    uint64_t self_ns, total_ns;
};

/* All that is known of one function calling another: its arcs, and its place in sampled stacks. */
struct profile_edge {
    uint32_t caller, callee; /* As in an arc. */
    uint64_t calls;          /* 0 if only samples saw it. */
    uint64_t samples, ns;    /* While it was on the stack, however many times. */
    /* The part where the callee was not also further up. Over the edges into a function, these add
     * up to its totals. With timestamps, `ns` is no more than this either. */
    uint64_t outer_samples, outer_ns;
};

/* One level of a source position. */
struct profile_line {
    const char *inlined; /* The inlined function's name, demangled; NULL at the last level. */
    const char *inlined_symbol;
    const char *file; /* Empty if unknown. */
    uint32_t line;
};

/* One instruction that is on some stack. */
struct profile_location {
    uint32_t module;                 /* NO_INDEX: `address` is a run-time address. */
    uint32_t function;               /* Always one, if need be a placeholder. */
    link_addr address;               /* For a caller, the return address less one. */
    uint32_t first_line, line_count; /* In `lines`, innermost first. None if unknown. */
    /* On a heap stack: how many of its innermost levels only pass allocations on. One with no lines
     * has one level. See heap_place.h. */
    uint32_t wrapper_levels;
    uint64_t self_samples, self_ns;
    uint64_t total_samples; /* With those of its callees. */
};

/* A node in the tree of sampled stacks and heap stacks. */
struct profile_frame {
    uint32_t parent; /* A lower index, or NO_INDEX. */
    uint32_t location;
    uint32_t function;              /* Its location's. */
    uint64_t self_samples, self_ns; /* Of the stacks that end here. */
    uint64_t total_samples, total_ns;
    /* The innermost of the frames that it became when inlined ones were added, or 0 if it stayed.
     * Timed samples and crashes name the frames from before that. */
    uint32_t moved_to;
    bool inside; /* With --inside: its stack counts. Not set in frames that inlining added. */
};

/* The samples of one thread with one stack. The profiler's own are not among them. */
struct profile_sample {
    uint32_t thread, frame;
    uint64_t count, ns;
    bool truncated;
    const char *waits_in; /* A system call, or NULL. */
};

struct profile_mapping {
    uint32_t module;
    target_addr bias;
    bool unprobed;   /* The module was planned, but this process never got its probes. */
    bool has_probes; /* It was planned, and this process did get them. */
};

struct profile_process {
    uint32_t recording;
    pid_t pid, parent_pid;
    uint32_t executable; /* A module, or NO_INDEX. */
    const char *command;
    ARRAY(struct profile_mapping) mappings;
    bool selected; /* It passes --pid and --thread. If not, it adds to no figure. */
    uint64_t calls, samples, ns;
};

/* A chunk of events or of timed samples, which is read when it is needed. */
struct profile_chunk {
    uint64_t offset;
    struct time_span span;
    uint32_t calls;
    bool stands_alone;
};

struct profile_thread {
    uint32_t process;
    tid_t tid;
    const char *name;
    bool selected;
    uint64_t calls, samples, ns;
    bool only_waits;           /* See waiting.h. */
    bool has_calls;            /* False if its process had no probes. */
    uint64_t open_until_ticks; /* Calls that its events leave open lasted at least until then. */
    ARRAY(struct profile_chunk) event_chunks; /* For report/profile/events.h. */
};

struct heap_figures {
    uint64_t allocations, bytes, live_objects, live_bytes;
    uint64_t peak_bytes;  /* At the peak of the one process that had most. */
    uint64_t short_lived; /* How many were freed within SHORT_LIFE allocations. */
    /* Of the live ones: those that no pointer reached, and those of which that is unknown. The rest
     * were reachable. See heap_lost_is_known. */
    uint64_t lost_objects, lost_bytes, unsearched_objects, unsearched_bytes;
};

/* One allocating stack, over all processes. */
struct profile_heap_site {
    uint32_t frame; /* The innermost, or NO_INDEX if the stack is unknown. */
    struct heap_figures figures;
};

typedef ARRAY(struct profile_heap_site) heap_site_list;

/* At this time, the live bytes of the site with this frame had changed by so much. */
struct heap_step {
    uint64_t ns;
    int64_t bytes;
    uint32_t frame, process;
};

/* Allocations that are kept apart from the heap's: the program's own mappings, or the blocks of a
 * function that --allocator names. */
struct profile_kind {
    const char *name;
    struct heap_figures total;
    heap_site_list sites;
};

/* Whether the counts hold every call that the run was meant to count. */
enum completeness {
    COUNTS_NONE, /* It had no probes. */
    COUNTS_COMPLETE,
    COUNTS_UNCERTAIN, /* An old recording that cannot show it. */
    COUNTS_INCOMPLETE,
};

typedef ARRAY(const char *) text_list;

struct profile_fetch {
    uint32_t signature, index;
};

struct profile_recording {
    const char *path;
    struct run_record run;
    const char *partial; /* Why it is not whole, or NULL. */
    bool cut; /* It lacks its end: the file is cut off, damaged or still being written. */
    enum completeness counts;
    const char *incomplete_because; /* A sentence, or NULL. */
    /* Its events and samples say when they happened. Those of format 1 do not. */
    bool has_run_clock;
    ARRAY(uint32_t) arcs, frames;              /* The profile's for each of its own. */
    uint32_t first_thread, thread_count;       /* Its threads in the profile. */
    ARRAY(struct profile_chunk) sample_chunks; /* For report/profile/timed_samples.h. */
    ARRAY(struct signature) signatures;        /* With the profile's functions. */
    ARRAY(struct profile_fetch) fetches;       /* By their numbers. */
};

enum time_source {
    TIME_NONE,
    TIME_SAMPLES,
    TIME_TIMESTAMPS
};

struct profile {
    ARRAY(struct profile_recording) recordings;
    ARRAY(struct profile_module) modules;
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_arc) arcs;
    ARRAY(struct profile_edge) edges; /* By caller, then callee. */
    ARRAY(struct profile_location) locations;
    ARRAY(struct profile_line) lines;
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_sample) samples;
    ARRAY(struct profile_process) processes;
    ARRAY(struct profile_thread) threads;
    heap_site_list heap_sites;
    ARRAY(struct heap_step) heap_steps; /* By time, from the run's start. See heap_chart.h. */
    ARRAY(struct profile_kind) kinds;
    ARRAY(struct crash_record) crashes; /* With the profile's threads and frames. See crashes.h. */
    ARRAY(struct lock_wait_record) lock_waits; /* Likewise. None in an excerpt. See locks.h. */
    text_list notes;
    text_list caveats; /* The notes that say which part of the run is covered. See excerpt.h. */
    text_list incomplete_because; /* Sentences. One that is also a note has the note's address. */
    enum completeness counts;     /* The worst of the recordings'. */

    /* The first recording's, with the sums of wall_ns and lost_events. A merge has no exit status,
     * and is `probed` or `heap` if any part is. */
    struct run_record run;
    enum time_source
        time_source; /* Samples also in a timed run whose timestamps miss most of it. */
    bool has_inlined_frames;
    bool sampled, partial, has_focus;
    bool has_window, has_inside;  /* --from or --to, and --inside. */
    struct time_span window;      /* From 0 to UINT64_MAX if there is none. */
    struct time_span reach;       /* With a window: all that is counted happened within this. */
    struct time_span checkpoints; /* The span of the checkpoints that the window touches. */
    bool sums_by_checkpoint;      /* Some figures of the window are the sums of those. */
    bool has_heap;                /* Asked for, an allocator was found, and none was missed. */
    bool allocator_missed;
    /* Which of the heap's figures are known. In a window they are those of the blocks that were
     * allocated in it, and so have no peak. */
    bool has_live, has_peak, has_short_lived, has_timeline;
    bool has_search;                /* Some process was searched for lost blocks. */
    bool has_lost;                  /* So were all that had live blocks at an exit or a detach. */
    const char *unsearched_because; /* A clause on a process that was not, or NULL. */
    struct time_span heap_reach;    /* With a window: its allocations happened within this. */
    uint64_t calls;
    uint64_t sample_count, sampled_ns; /* The sums over `samples`. */
    uint64_t truncated_samples;
    uint64_t overhead_samples, overhead_ns; /* In the probes. No other figure includes them. */
    uint64_t total_ns;                      /* The sum of all functions' self_ns. */
    uint32_t coverage[COVERAGE_COUNT];      /* Over the modules of the selected processes. */
    struct heap_figures heap;

    const struct symbol_files *symbols; /* The filter's. */
    text_list probe_focus; /* The filter's focus, if it is for the functions of probed.h. */
    struct obstack *strings;
};

/* Which part of the recordings counts. Zeros and NULL choose everything. */
struct profile_filter {
    pid_t pid;
    tid_t tid;
    text_list focus;         /* Globs over names and symbols. They only set `focused`. */
    struct time_span window; /* A `to_ns` of 0 is the end of the run. */
    text_list inside;        /* Globs, as `focus`. */
    bool is_base;            /* It is only compared with, so the filter may leave nothing of it. */
    bool inlined_frames, probe_lists; /* Whether the profile is to have these. */
    /* Where to look first for the names that the recordings lack. With NULL, none are looked for.
     */
    const struct symbol_files *symbols;
};

/* Reads events only for a part of a run, or if a timed one lacks its end. Fails if a filter matches
 * nothing, or the kinds of time differ. */
MUST_CHECK struct error *profile_load(const char *const *paths, size_t path_count,
                                      const struct profile_filter *filter, struct profile **out);

/* The copy shares the strings of `profile`, so it must be freed first. */
struct profile *profile_copy(const struct profile *profile);

/* Accepts NULL. */
void profile_free(struct profile *profile);

/* Loads as profile_load does, but can go on reading the last recording while that grows. */
struct profile_loader;

/* `filter` must outlive the loader, which must be freed even on failure. */
MUST_CHECK struct error *profile_loader_open(const char *const *paths, size_t path_count,
                                             const struct profile_filter *filter,
                                             struct profile_loader **out);

/* Whether the last recording lacks its end, and is not damaged. */
bool profile_loader_may_grow(const struct profile_loader *loader);

/* Reads what has been written since, and says whether there was any. */
MUST_CHECK struct error *profile_loader_read_more(struct profile_loader *loader, bool *grew);

/* The profile of all that has been read, and the same with no inlined frames and no focus. Other
 * threads may read them while the loader goes on. They share strings, so free them in that order,
 * even on failure, and before the loader. */
MUST_CHECK struct error *profile_loader_take(struct profile_loader *loader, struct profile **out,
                                             struct profile **not_inlined);

/* Accepts NULL. */
void profile_loader_free(struct profile_loader *loader);

/* The selected process with most calls, then most samples, or NO_INDEX if there is none. */
uint32_t profile_busiest_process(const struct profile *profile);

/* An address as single-process formats show it: link-time in the executable, run-time elsewhere.
 * `module` may be NO_INDEX. */
uint64_t profile_process_address(const struct profile_process *process, uint32_t module,
                                 link_addr address);

/* By any of the names of symbols/naming.h. */
bool profile_function_matches(const struct profile_function *function, const char *glob);

/* What its times come from, in words, or NULL if it has none. Only equal kinds compare. */
const char *profile_time_kind(const struct profile *profile);

static inline const struct profile_recording *profile_recording_of(const struct profile *profile,
                                                                   uint32_t thread)
{
    uint32_t process = profile->threads.items[thread].process;
    return &profile->recordings.items[profile->processes.items[process].recording];
}

/* Whether the time between a caller and a callee is known. That of a call to itself is not: it is
 * part of the call further up. */
static inline bool edge_has_time(const struct profile_edge *edge)
{
    return edge->ns && edge->caller != edge->callee;
}

/* Nanoseconds per tick of a timed run, with 32 bits of fraction. */
static inline uint64_t tick_scale(const struct run_record *run)
{
    return (NS_PER_S << 32) / run->tick_hz;
}

static inline uint64_t ticks_to_ns(uint64_t ticks, uint64_t scale)
{
    return (uint64_t)((unsigned __int128)ticks * scale >> 32);
}

/* The scale that leaves a number as it is. */
#define UNIT_SCALE (UINT64_C(1) << 32)

/* Adds `ticks` to a running sum, and returns what that adds in nanoseconds. Rounding each arc alone
 * could leave a function's self time above its total. */
static inline uint64_t ticks_add_as_ns(uint64_t *sum, uint64_t ticks, uint64_t scale)
{
    uint64_t before = ticks_to_ns(*sum, scale);
    *sum += ticks;
    return ticks_to_ns(*sum, scale) - before;
}

/* Of counts by enum coverage, how many functions have a probe, and how many were asked for. */
static inline uint64_t coverage_probed(const uint32_t *counts)
{
    return (uint64_t)counts[COVERAGE_JUMP] + counts[COVERAGE_ENTRY_ONLY] +
           counts[COVERAGE_BREAKPOINT];
}

static inline uint64_t coverage_in_scope(const uint32_t *counts)
{
    return coverage_probed(counts) + counts[COVERAGE_SKIPPED];
}

static inline void time_span_widen(struct time_span *span, struct time_span other)
{
    span->from_ns = other.from_ns < span->from_ns ? other.from_ns : span->from_ns;
    span->to_ns = other.to_ns > span->to_ns ? other.to_ns : span->to_ns;
}

static inline void heap_figures_add(struct heap_figures *sum, const struct heap_figures *more)
{
    sum->allocations += more->allocations;
    sum->bytes += more->bytes;
    sum->live_objects += more->live_objects;
    sum->live_bytes += more->live_bytes;
    sum->peak_bytes += more->peak_bytes;
    sum->short_lived += more->short_lived;
    sum->lost_objects += more->lost_objects;
    sum->lost_bytes += more->lost_bytes;
    sum->unsearched_objects += more->unsearched_objects;
    sum->unsearched_bytes += more->unsearched_bytes;
}

/* For sites of any kind. They are listed even if the heap's totals are unknown. */
static inline bool heap_live_is_known(const struct profile *profile)
{
    return profile->has_live || !profile->has_window;
}

/* For the figures of one or more of the heap's sites. */
static inline bool heap_lost_is_known(const struct profile *profile,
                                      const struct heap_figures *figures)
{
    return profile->has_search && !figures->unsearched_objects;
}
