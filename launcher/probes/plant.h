/* Puts probes into the modules of an address space. That takes these steps, which are apart so that
 * running code stands still as briefly as can be. control/probing.c puts them together. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* 1. Plans the modules that are new. It is slow, and the process may run. `tid` is any live thread.
 */
void plant_plan(struct probed_space *space, tid_t tid);

/* 2. With `any` thread at rest: maps the arena and room for the stubs, after planning whatever has
 * come since. False if the space can have no probes. */
bool plant_place(struct probed_thread *any);

/* 3. Writes the stubs. It is slow, and the process may run. */
void plant_write_stubs(struct probed_space *space);

/* At an exec stop, these do for steps 1 and 2, and for step 3. No code has run that could have
 * changed the modules, so less is checked. */
bool plant_place_at_exec(struct probed_thread *thread);
void plant_write_stubs_at_exec(struct probed_space *space);

/* 4. With all threads stopped: marks the space as active. Each thread must then be given a ring. */
void plant_begin_activation(struct probed_space *space);

/* 5. Makes the code jump to the stubs. */
void plant_patch_sites(struct probed_space *space);

enum loader_outcome {
    LOADER_NOTHING_NEW,
    LOADER_PROBED,
    LOADER_NEEDS_STOP, /* Call it again once the thread is at rest. */
};

/* With the thread waiting in the dynamic loader of an active space: forgets the modules that are
 * gone, and takes all steps for the new ones. No thread runs their code yet. */
enum loader_outcome plant_follow_loader(struct probed_thread *thread);

/* Notes in the recording that `what` has no probes. Takes over the error. */
void plant_note_samples_only(const struct probed_space *space, const char *what, struct error *why);
