/* A watch is a probe on a function that the launcher needs to hear of, whether or not its calls are
 * counted. It is plain data: what it does, and what it captures. The planner makes the code. */
#pragma once

#include "arch/fetch.h"

/* What happens at the function's entry, after any EVENT_ENTER. */
enum watch_action {
    /* The thread logs what the watch captures, and runs on. */
    WATCH_LOGS,
    /* The thread makes a request, and waits for the answer. It captures nothing, since the launcher
     * can stop it and read what it likes. */
    WATCH_REQUESTS,
    /* The thread logs the watch's `fetch`, and runs on. With CAPTURE_RESULT it does so not here,
     * but at each return that can give the function's result. */
    WATCH_FETCHES,
};

/* How many arguments an entry's event holds, and how many a watch can capture. Floats do not count.
 */
#define WATCH_LOGGED_ARGUMENTS 3
#define WATCH_MAX_ARGUMENTS 6

/* A watch that logs always captures the return address and three arguments, in an EVENT_ARGUMENTS.
 * These add to that. */
enum watch_capture {
    /* A sequence number at the entry, which makes that an EVENT_ORDERED_ARGUMENTS. */
    CAPTURE_ORDER = 1,
    /* An EVENT_RESULT wherever the function, or one that it reaches by direct tail calls, returns
     * or jumps out of sight. It comes before any EVENT_EXIT or EVENT_TAIL. Its id is a
     * result_id, so it is matched with its entry by stack pointer and return address. */
    CAPTURE_RESULT = 2,
    /* With CAPTURE_RESULT: EVENT_VALUEs at their plain stores through a pointer, where there is
     * room for a probe. */
    CAPTURE_STORES = 4,
    /* The function's calls are counted, in scope or not, so that its values have a call to go with.
     * With CAPTURE_RESULT, so are those of the functions that return its result for it. */
    CAPTURE_CALLS = 8,
    /* With CAPTURE_RESULT: if it has an indirect tail call, then every function of the module whose
     * address is taken logs its result too, where there is room for a probe. A jump through a word
     * at a fixed address may be one through the GOT, and is such a call only for the second. */
    CAPTURE_BY_POINTER = 16,
    CAPTURE_BY_VARIABLE = 32,
    CAPTURE_FIRST_LATE_ARGUMENT = 64, /* See watch_capture_argument. */
};

/* What captures the argument at this position, counted from 1. One that the entry's event does not
 * hold comes just before that, in an EVENT_VALUE with value_id_of_argument. */
static inline unsigned watch_capture_argument(unsigned position)
{
    return position > WATCH_LOGGED_ARGUMENTS
               ? (unsigned)CAPTURE_FIRST_LATE_ARGUMENT << (position - WATCH_LOGGED_ARGUMENTS - 1)
               : 0;
}

/* The calls for which a watch makes its request. They are told apart by the low half of one of the
 * first four arguments. A zeroed filter passes every call. */
struct watch_filter {
    uint32_t argument;
    uint32_t bits; /* It passes a call that has any of these, or that has one of the values. */
    uint32_t value_count, values[3];
};

struct watch {
    link_addr address;
    uint32_t id; /* Says what it is for. Its entry's event or its request has this id. */
    enum watch_action action;
    unsigned captures; /* Of enum watch_capture. */
    struct watch_filter filter;
    struct fetch fetch;
    uint32_t value_id; /* Of the fetch's event. */
    bool planted;      /* Set by planning. */
};

static inline enum event_kind watch_entry_event(const struct watch *watch)
{
    if (watch->action == WATCH_REQUESTS)
        return EVENT_REQUEST;
    return watch->captures & CAPTURE_ORDER ? EVENT_ORDERED_ARGUMENTS : EVENT_ARGUMENTS;
}

static inline bool watch_has_filter(const struct watch *watch)
{
    return watch->filter.bits || watch->filter.value_count;
}

static inline bool watch_captures(const struct watch *watch, enum watch_capture capture)
{
    return watch->captures & capture;
}
