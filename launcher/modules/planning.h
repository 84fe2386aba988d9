/* From an ELF image and the user's scope to a plan. */
#pragma once

#include "arch/planner.h"
#include "launcher/modules/scope.h"
#include "symbols/image.h"

struct planning_job {
    struct image *image;
    struct scope *scope;
    bool in_scope;    /* If false, only watches are probed, and what `switches` asks for. */
    bool is_own;      /* In scope: if false, only its watches have calls counted. */
    bool switches;    /* Out of scope: probe the well-known functions that switch stacks. */
    bool is_unwinder; /* Out of scope: probe where it jumps to landing pads (unwinders.h). */
    bool has_probed_unwinder; /* So its own landing pads need no probes. */
    uint32_t first_id;        /* The events of function i of the image carry first_id + i. */
    struct watch *watches;
    size_t watch_count;
};

/* Whether planning the image in scope takes long enough for its plan to be kept. */
bool planning_is_slow(const struct image *image);

/* Does a part of planning_run ahead, for an image in scope. Several threads may call this. */
void planning_prepare(struct image *image, const struct scope *scope);

/* Uses all cores. What cannot be probed safely is left out, with a reason. */
struct module_plan planning_run(const struct planning_job *job);

/* Whether the image imports a well-known function that switches stacks. */
bool planning_imports_switches(struct image *image);

/* Whether it exports one. */
bool planning_defines_switches(struct image *image);
