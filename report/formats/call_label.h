/* What is shown of one call besides its times, in every format that lists calls. */
#pragma once

#include "report/output/stream.h"
#include "report/profile/events.h"
#include "report/text/distinct_names.h"
#include "report/text/value_text.h"

/* Its values last as long as those of its events, unless it is kept. */
struct call_label {
    uint32_t function;
    struct call_values *arguments, *result; /* NULL where there is nothing to show. */
};

/* The label as it is known at the call's entry. */
static inline struct call_label call_label_begin(const struct profile *profile,
                                                 const struct call_event *entry)
{
    struct call_values *values = entry->values;
    return (struct call_label){profile->arcs.items[entry->arc].callee,
                               .arguments = values && values->has_arguments ? values : NULL};
}

/* The label as it is known at the event that leaves the call. */
static inline struct call_label call_label_end(struct call_label label,
                                               const struct call_event *exit)
{
    if (exit->values && exit->step == STEP_RETURN && signature_result(exit->values->signature))
        label.result = exit->values;
    return label;
}

static inline struct call_label call_label_keep(struct call_label label)
{
    call_values_keep(label.arguments);
    call_values_keep(label.result);
    return label;
}

static inline void call_label_release(const struct call_label *label)
{
    if (label->arguments)
        call_values_release(label->arguments);
    if (label->result)
        call_values_release(label->result);
}

uint64_t call_label_hash(struct call_label label);

/* Equal for labels that read the same. */
static inline uint64_t call_label_key(struct call_label label)
{
    return label.arguments || label.result ? call_label_hash(label) : label.function;
}

/* How a call comes into view or leaves it. */
enum call_edge {
    EDGE_OWN, /* By its own start or return. */
    EDGE_RESUMED,
    EDGE_BEGUN_EARLIER,
    EDGE_SUSPENDED,
    EDGE_GOES_ON,
    EDGE_UNFINISHED,
    EDGE_END_UNSEEN, /* It returned later than it was last seen. */
};

static inline enum call_edge call_edge_of(const struct call_event *event)
{
    switch (event->step) {
    case STEP_RESUME:
        return event->at_gap ? EDGE_BEGUN_EARLIER : EDGE_RESUMED;
    case STEP_SUSPEND:
        return event->at_gap ? EDGE_GOES_ON : EDGE_SUSPENDED;
    case STEP_ABANDON:
        return EDGE_UNFINISHED;
    default:
        return event->is_bound ? EDGE_END_UNSEEN : EDGE_OWN;
    }
}

/* What marks such a call, or NULL for EDGE_OWN. */
const char *call_edge_word(enum call_edge edge);

/* Writes labels. Start with `struct label_writer labels = {.profile = profile};`. */
struct label_writer {
    const struct profile *profile;
    struct distinct_names names;
    char **quoted_names, **bare_names; /* By function. Made when needed. */
    text_buffer text;
};

/* Printable. The name is shortened to fit `columns`, but values are not. It holds until the next
 * call. */
const char *call_label_text(struct label_writer *labels, const struct call_label *label,
                            size_t columns);

/* The function's name as a JSON string. It lives as long as `labels`. */
const char *call_label_quoted_name(struct label_writer *labels, const struct call_label *label);

/* The arguments as the members of a JSON object, and the result as a JSON value. NULL if the label
 * has none. Each holds until the next call. */
const char *call_label_json_arguments(struct label_writer *labels, const struct call_label *label);
const char *call_label_json_result(struct label_writer *labels, const struct call_label *label);

void label_writer_free(struct label_writer *labels);
