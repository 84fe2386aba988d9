/* --fail-above: judges whether a program has grown too much since its base. */
#pragma once

#include "report/diff/diff.h"

enum gate_measure {
    GATE_CALLS,
    GATE_TIME,
    GATE_ALLOCATIONS,
    GATE_BYTES,
    GATE_MEASURE_COUNT
};

struct gate {
    double percent;
    bool looks_at[GATE_MEASURE_COUNT];
};

struct verdict {
    bool failed;
    ARRAY(char *) lines; /* At least one for each measure that the gate looks at. */
};

/* Its word in --fail-on, or NULL past the last. */
const char *gate_measure_name(unsigned measure);

/* Fails if a recording lacks the whole of a measure, as a check must not pass for want of it, or if
 * the sides do not cover the same. */
MUST_CHECK struct error *gate_judge(const struct gate *gate, const struct diff *diff,
                                    struct verdict *verdict);

void verdict_free(struct verdict *verdict);
