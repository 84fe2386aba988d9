/* The features that a run has, and the one way to call them (features/feature.h). */
#pragma once

#include "launcher/control/options.h"
#include "launcher/features/feature.h"
#include "launcher/stacks/stack_tree.h"

struct text_logs;

struct features {
    ARRAY(struct feature) list;
    struct source_lines lines; /* Of the frames in all features' stacks. */
    uint64_t sample_count;     /* For the status line. */
};

/* Fails if a feature would not accept the values that only it reads. */
MUST_CHECK struct error *features_check_options(const struct options *options);

/* Starts those that the options ask for. They keep their own fields of `run` up to date. */
void features_start(struct features *features, const struct options *options, struct replay *replay,
                    struct text_logs *text_logs, struct run_record *run);

/* Calls the member `name` of struct feature_calls in each feature that has it. */
#define FEATURES_CALL(features, name, ...)                                                         \
    do {                                                                                           \
        array_each(feature, &(features)->list)                                                     \
            if (feature->calls->name)                                                              \
                feature->calls->name(feature->state, ##__VA_ARGS__);                               \
    } while (0)

/* Returns when to call it again. */
uint64_t features_tick(const struct features *features, uint64_t now_ns);

void features_finish(struct features *features, struct modules *modules,
                     struct recording_writer *writer);
