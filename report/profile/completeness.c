#include "report/profile/completeness.h"

#include "base/memory.h"
#include "report/text/units.h"

bool completeness_note_tells_of_loss(const char *text)
{
    static const char *const PHRASES[] = {
        "SIGUSR1 switched recording off", " only samples: ", " was not profiled",
        " was recorded only until ", " threads were not recorded"};
    for (size_t i = 0; i < COUNT_OF(PHRASES); i++)
        if (strstr(text, PHRASES[i]))
            return true;
    return false;
}

/* As after --paused, in release 0.1.0, which wrote no note for that. */
static bool program_got_no_probes(const struct profile *profile,
                                  const struct profile_recording *recording)
{
    for (size_t i = profile->processes.count; i-- > 0;) {
        const struct profile_process *process = &profile->processes.items[i];
        if (&profile->recordings.items[process->recording] != recording)
            break;
        array_each(mapping, &process->mappings)
            if (mapping->module == process->executable && mapping->unprobed)
                return true;
    }
    return false;
}

/* Why the run's own record shows that calls are missing, or NULL. The caller frees it. */
static char *loss_in_run(const struct profile_recording *recording, bool has_note)
{
    const struct run_record *run = &recording->run;
    if (recording->partial)
        return memory_string("Part of the run is not in the recording.");
    if (run->lost_events)
        return memory_format("%s events were lost.", units_count(run->lost_events).text);
    if (run->attached)
        return memory_string("They cover only the time while cyglaunch was attached.");
    if (!run->has_exit_status && !has_note)
        return memory_string("The recording ended before the program did.");
    return NULL;
}

void completeness_judge(struct merge *merge, struct profile_recording *recording,
                        const struct completeness_evidence *evidence)
{
    const text_list *notes = &evidence->losses;
    if (!recording->run.probed) {
        recording->counts = COUNTS_NONE;
        /* What would have lost calls, such as a pause, has lost samples. */
        recording->incomplete_because = notes->count ? notes->items[0] : NULL;
        return;
    }
    array_each(note, notes)
        merge_reason(merge, *note);
    AUTO_FREE char *loss = loss_in_run(recording, notes->count);
    if (!loss && !notes->count && !evidence->writer_marks &&
        program_got_no_probes(merge->profile, recording))
        loss = memory_string("A program never got its probes.");
    if (loss)
        merge_reason(merge, loss);
    recording->incomplete_because = notes->count ? notes->items[0] : merge_text(merge, loss);
    /* Release 0.1.0 left no trace of a late start after --paused, or of a child that it detached.
     */
    bool vouched = evidence->writer_marks || (evidence->main_counted && !evidence->has_children);
    recording->counts = recording->incomplete_because ? COUNTS_INCOMPLETE
                        : vouched                     ? COUNTS_COMPLETE
                                                      : COUNTS_UNCERTAIN;
}
