/* What all probed address spaces of a run share. */
#pragma once

#include "launcher/drain/drain.h"
#include "launcher/modules/module.h"

struct prober {
    struct scope *scope;
    struct modules *modules;
    struct drain *drain;
    struct recording_writer *writer;

    /* Set with each pending change. Whoever carries those out clears it when none is left. */
    bool has_pending_changes;
};
