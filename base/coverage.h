/* How far a function is probed: decided by the planner, stored in the recording, shown in reports.
 * Recordings hold these numbers, so they never change. */
#pragma once

enum coverage {
    COVERAGE_OUT_OF_SCOPE = 0, /* Not asked for. */
    COVERAGE_JUMP = 1,         /* Jumps at all its sites. */
    COVERAGE_ENTRY_ONLY = 2,   /* An exact count, but at least one exit has no probe. */
    COVERAGE_BREAKPOINT = 3,   /* All its sites are probed, at least one with a breakpoint. */
    COVERAGE_SKIPPED = 4,      /* In scope, but left to the samples. */
    COVERAGE_COUNT
};
