#include "report/diff/gate.h"

#include <math.h>

#include "report/diff/rows.h"
#include "report/text/units.h"
#include "symbols/short_names.h"

/* Two runs of one build differ by up to about this much, with the caches, the clock's speed and
 * whatever else the machine is doing. No recording can measure that. */
#define MACHINE_NOISE_SHARE 0.2
#define MACHINE_NOISE_NS (5 * NS_PER_MS)

#define NAME_COLUMNS 100

/* One figure on both sides. */
struct growth {
    const char *label; /* Of its function, or NULL for the whole run. */
    uint64_t base, now;
    double noise;
};

static bool is_over(const struct growth *growth, double percent)
{
    double change = (double)growth->now - (double)growth->base;
    return change > growth->noise && change * 100 > percent * (double)growth->base;
}

/* A new function has no percentage of its own. It shows in the sum. */
static struct growth growth_of_calls(const struct diff *diff, double percent)
{
    struct growth worst = {NULL, diff->all.sides[BASE].calls, diff->all.sides[NOW].calls, 0};
    array_each(row, &diff->rows) {
        struct growth own = {row->label, row->sides[BASE].calls, row->sides[NOW].calls, 0};
        if (own.base && is_counted(diff, row) && is_over(&own, percent) &&
            (!worst.label || own.now - own.base > worst.now - worst.base))
            worst = own;
    }
    return worst;
}

/* How much of a Poisson variance these samples really have. Each weighs the time that its thread
 * was measured to use, so chance decides only which of all samples they are, and how much of each
 * thread's end is missed. On a busy machine, with few samples, that is what lets a gate see. */
static double share_left_to_chance(const struct profile *profile, uint64_t samples)
{
    if (!samples || profile->has_inside || profile->has_window)
        return 1;
    uint64_t threads = 0;
    array_each(thread, &profile->threads)
        threads += thread->selected;
    double all = (double)(profile->sample_count + profile->overhead_samples);
    return fmin(1 - (double)samples / all + (double)threads / (double)samples, 1);
}

static struct growth time_of_row(const struct diff *diff, const struct diff_row *row)
{
    uint64_t base = row->sides[BASE].total_ns;
    double machine = fmax((double)base * MACHINE_NOISE_SHARE, MACHINE_NOISE_NS);
    double variance = 0;
    for (size_t side = 0; side < SIDES; side++)
        variance += diff_sampling_variance(diff, row, side, true) *
                    share_left_to_chance(diff->profiles[side], row->sides[side].total_samples);
    return (struct growth){row->label, base, row->sides[NOW].total_ns,
                           fmax(NOISE_DEVIATIONS * sqrt(variance), machine)};
}

/* Time moves between functions when a compiler inlines differently, so only the sum is judged. A
 * function in focus is judged with all that it calls. */
static struct growth growth_of_time(const struct diff *diff, double percent)
{
    if (diff->profiles[NOW]->has_focus)
        array_each(row, &diff->rows) {
            struct growth own = time_of_row(diff, row);
            if (is_over(&own, percent))
                return own;
        }
    return time_of_row(diff, &diff->all);
}

static struct growth growth_of_allocations(const struct diff *diff, double percent)
{
    (void)percent;
    return (struct growth){.base = diff->profiles[BASE]->heap.allocations,
                           .now = diff->profiles[NOW]->heap.allocations};
}

static struct growth growth_of_bytes(const struct diff *diff, double percent)
{
    (void)percent;
    return (struct growth){.base = diff->profiles[BASE]->heap.bytes,
                           .now = diff->profiles[NOW]->heap.bytes};
}

static const struct measure {
    const char *name, *needs;
    struct growth (*growth)(const struct diff *diff, double percent);
    struct figure (*units)(uint64_t value);
} measures[GATE_MEASURE_COUNT] = {
    [GATE_CALLS] = {"calls", "whole call counts", growth_of_calls, units_count},
    [GATE_TIME] = {"time", "the time of whole runs", growth_of_time, units_time},
    [GATE_ALLOCATIONS] = {"allocations", "whole heap figures", growth_of_allocations, units_count},
    [GATE_BYTES] = {"bytes", "whole heap figures", growth_of_bytes, units_count},
};

const char *gate_measure_name(unsigned measure)
{
    return measure < GATE_MEASURE_COUNT ? measures[measure].name : NULL;
}

/* Why the recording cannot serve, to follow its path, or NULL. */
static const char *lack_of(enum gate_measure measure, const struct profile *profile,
                           const struct profile_recording *recording)
{
    const struct run_record *run = &recording->run;
    if (recording->partial)
        return "is partial";
    if (measure == GATE_CALLS)
        return recording->counts == COUNTS_NONE ? "was recorded with -S" : NULL;
    if (!run->has_exit_status || run->attached)
        return "does not cover its program from start to end";
    if (measure == GATE_TIME && !run->timed && !run->sample_hz)
        return "was recorded with -F 0";
    if (measure == GATE_TIME)
        return profile->total_ns ? NULL : "is too short for samples; record with --times";
    if (!run->heap)
        return "was recorded without --heap";
    return profile->has_heap && !run->lost_events ? NULL : "has missed some allocations";
}

static struct error *check_whole(enum gate_measure measure, const struct profile *profile)
{
    const char *needs = measures[measure].needs;
    array_each(recording, &profile->recordings) {
        const char *lack = lack_of(measure, profile, recording);
        if (lack)
            return error_new("--fail-above needs %s, but %s %s", needs, recording->path, lack);
        if (recording->incomplete_because)
            return error_new("--fail-above needs %s, but the figures of %s are incomplete. %s",
                             needs, recording->path, recording->incomplete_because);
    }
    if (measure >= GATE_ALLOCATIONS && profile->has_focus)
        return error_new("--fail-on %s judges the whole run, so it cannot be used with --focus",
                         measures[measure].name);
    return NULL;
}

static char *describe(const struct measure *measure, const struct growth *growth, double percent)
{
    AUTO_FREE char *whose = name_shorten(growth->label ?: "all functions together", NAME_COLUMNS);
    struct figure base = measure->units(growth->base), now = measure->units(growth->now);
    if (is_over(growth, percent))
        return memory_format("failed: the %s of %s grew from %s to %s, which is more than %g%%",
                             measure->name, whose, base.text, now.text, percent);
    bool is_noise = is_over(&(struct growth){.base = growth->base, .now = growth->now}, percent);
    return memory_format("passed: the %s of %s went from %s to %s, which is within the %s%s",
                         measure->name, whose, base.text, now.text,
                         is_noise ? "noise of " : "limit",
                         is_noise ? measure->units((uint64_t)growth->noise).text : "");
}

/* A user who checks only calls should still hear that the program got much slower. */
static void mention_time(const struct diff *diff, double percent, struct verdict *verdict)
{
    struct growth time = growth_of_time(diff, percent);
    if (diff->has_time && is_over(&time, percent))
        array_push(&verdict->lines,
                   memory_format("not judged: the time grew from %s to %s; --fail-on time fails "
                                 "on that",
                                 units_time(time.base).text, units_time(time.now).text));
}

/* A base that holds more than the other side would pass anything. A folder gains a recording with
 * each run, so that is easily done. */
static struct error *check_alike(const struct diff *diff)
{
    size_t base = diff->profiles[BASE]->recordings.count,
           now = diff->profiles[NOW]->recordings.count;
    if (base != now)
        return error_new("--fail-above compares sums, but the base has %zu recording%s and the new "
                         "side has %zu; give both the same runs",
                         base, units_plural(base), now);
    if (diff->base_is_wider)
        return error_new(
            "--fail-above would compare the part that --pid or --thread chose with all "
            "of the base, which lacks that id; use --focus or --inside");
    return NULL;
}

struct error *gate_judge(const struct gate *gate, const struct diff *diff, struct verdict *verdict)
{
    for (enum gate_measure measure = 0; measure < GATE_MEASURE_COUNT; measure++)
        for (size_t side = 0; side < SIDES && gate->looks_at[measure]; side++)
            TRY(check_whole(measure, diff->profiles[side]));
    TRY(check_alike(diff));
    for (enum gate_measure measure = 0; measure < GATE_MEASURE_COUNT; measure++) {
        if (!gate->looks_at[measure])
            continue;
        struct growth growth = measures[measure].growth(diff, gate->percent);
        verdict->failed |= is_over(&growth, gate->percent);
        array_push(&verdict->lines, describe(&measures[measure], &growth, gate->percent));
    }
    if (!gate->looks_at[GATE_TIME])
        mention_time(diff, gate->percent, verdict);
    return NULL;
}

void verdict_free(struct verdict *verdict)
{
    array_each(line, &verdict->lines)
        free(*line);
    array_free(&verdict->lines);
}
