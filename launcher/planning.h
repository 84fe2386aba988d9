/* From an ELF image and the user's scope to a plan. */
#pragma once

#include "arch/event.h"
#include "arch/plan.h"
#include "launcher/scope.h"
#include "symbols/image.h"

/* A function that the launcher itself needs to hear of, in scope or not. */
struct watch {
    link_addr address;
    /* EVENT_REQUEST, EVENT_ARGUMENTS or EVENT_ORDERED_ARGUMENTS, logged at its entry after any
     * EVENT_ENTER. */
    enum event_kind kind;
    uint32_t id;
    /* Also log EVENT_RESULT, before any EVENT_EXIT, at its returns and at those of the functions
     * that it reaches by direct tail calls (id 0), and at their indirect and PLT tail calls, before
     * any EVENT_TAIL (id 1). */
    bool results;
    bool planted; /* Set by planning. */
};

struct planning_request {
    struct image *image;
    struct scope *scope;
    bool in_scope;     /* Otherwise only the watches, and the stack switches if asked for. */
    bool switches;     /* Out of scope: probe the well-known functions that switch stacks. */
    uint32_t first_id; /* The events of function i of the image carry first_id + i. */
    struct watch *watches;
    size_t watch_count;
};

struct function_verdict {
    enum coverage coverage;
    const char *reason; /* Static text, for COVERAGE_ENTRY_ONLY and COVERAGE_SKIPPED. */
};

struct module_plan {
    struct plan *plan;                 /* NULL if there is nothing to patch. */
    struct function_verdict *verdicts; /* One for each image function; NULL if not in scope. */
    bool uses_ring_register;           /* Its code needs the register that rings are found by. */
};

/* Uses all cores. What cannot be probed safely is left out, with a reason. */
struct module_plan planning_run(const struct planning_request *request);

void module_plan_free(struct module_plan *plan);

/* Whether the image imports a well-known function that switches stacks. */
bool planning_imports_switches(struct image *image);
