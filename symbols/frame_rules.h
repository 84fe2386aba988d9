/* Steps from a frame to its caller by .eh_frame or .debug_frame, with libunwind. */
#pragma once

#include "symbols/eh_frame.h"
#include "symbols/unwind.h"

struct frame_rules;

/* What the tables say about one address. */
struct frame_rule {
    const struct fde *fde; /* NULL if they say nothing usable. */
    bool outermost;
    void *state; /* libunwind's. */
};

struct frame_rules *frame_rules_create(void);
void frame_rules_free(struct frame_rules *rules);

/* The result holds until the next call. */
const struct frame_rule *frame_rules_find(struct frame_rules *rules, struct image *image,
                                          link_addr address);

/* Turns `registers` into the caller's, by the rule that was found last. */
bool frame_rules_apply(struct frame_rules *rules, const struct frame_rule *rule,
                       const struct unwind_target *target, struct unwind_registers *registers);
