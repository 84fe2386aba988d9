/* The parts that the text report and the summary are made of. Each prints nothing if the profile
 * has nothing for it. `top` is the most rows to show, or 0 for all. */
#pragma once

#include "report/formats/format.h"

/* What ran, how it ended, and the totals. */
void section_run(const struct profile *profile, const struct style *style, FILE *out);

/* What a reader must know to trust the figures: partial recordings, lost events, notes. */
void section_warnings(const struct profile *profile, const struct style *style, uint32_t top,
                      FILE *out);

/* What the times mean, the profiler's overhead, and the share of stacks that end early. */
void section_method(const struct profile *profile, const struct style *style, FILE *out);

/* All of the above and the probes, as the head of a report. */
void section_overview(const struct profile *profile, const struct style *style, FILE *out);

/* What to try next: for inlined code, for missing names, and for a program that only waited. */
void section_advice(const struct profile *profile, const struct style *style, FILE *out);

/* How many functions were probed, and the commonest reasons why any were not. */
void section_probes(const struct profile *profile, const struct style *style, FILE *out);

/* Each function that is not fully probed, with the reason. */
void section_unprobed(const struct profile *profile, const struct style *style, uint32_t top,
                      FILE *out);

enum crash_detail {
    CRASH_GLANCE,    /* One thread of one process. */
    CRASH_IN_REPORT, /* All that fits before other sections. */
    CRASH_WHOLE,     /* As the view says, and for any signal that ended a process. */
};

/* Returns how many processes there are to tell of. */
size_t section_crashes(const struct profile *profile, const struct view *view,
                       enum crash_detail detail, FILE *out);

/* One process of crashes_causes, as in the text report. */
void section_one_crash(const struct profile *profile, const struct crash_record *cause,
                       const struct style *style, FILE *out);

/* The tables alone. */
void section_flat(const struct profile *profile, const struct view *view, FILE *out);
void section_graph(const struct profile *profile, const struct view *view, FILE *out);

/* The same, unprinted. They have no row at all if there is no function to list. */
struct table section_flat_table(const struct profile *profile, const struct view *view);
struct table section_graph_table(const struct profile *profile, const struct view *view);

void section_threads(const struct profile *profile, const struct style *style, uint32_t top,
                     FILE *out);

/* Under --wall: the system calls that threads were blocked in, and from where. */
void section_waits(const struct profile *profile, const struct style *style, uint32_t top,
                   FILE *out);

/* Under --wall: the mutexes that threads waited for, and what their holders were doing. */
void section_locks(const struct profile *profile, const struct style *style, uint32_t top,
                   FILE *out);

/* These three are only for a profile that has a heap. */
void section_heap_totals(const struct profile *profile, const struct style *style, FILE *out);

/* Its live bytes over time, and the places that grew most. */
void section_heap_growth(const struct profile *profile, const struct style *style, FILE *out);

/* The totals and the main places of mmap, and of each function that --allocator names. */
void section_heap_kinds(const struct profile *profile, const struct style *style, uint32_t top,
                        FILE *out);

/* The heap's totals, and the places that lost, hold or allocated most. */
void section_heap(const struct profile *profile, const struct style *style, uint32_t top,
                  FILE *out);
