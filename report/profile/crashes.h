/* The processes that a signal ended, from the records of their threads. */
#pragma once

#include "base/memory.h"
#include "report/profile/profile.h"
#include "report/text/units.h"

typedef ARRAY(const struct crash_record *) crash_list;

/* For each such process that has a selected thread, in the order of their ends: the record of the
 * thread that was the cause. The caller frees the list. */
crash_list crashes_causes(const struct profile *profile);

/* That of the program that was launched or attached to, or NULL. */
const struct crash_record *crashes_of_program(const struct profile *profile);

static inline uint32_t crash_process(const struct profile *profile,
                                     const struct crash_record *crash)
{
    return profile->threads.items[crash->thread].process;
}

/* Whether the signal is one that dumps core. The others are how programs are asked to end. */
bool crash_is_abnormal(const struct crash_record *crash);

/* Whether a handler ran between the fault and the end. */
static inline bool crash_has_handler(const struct crash_record *crash)
{
    return crash->fault_signal && (crash->sender || !crash->received);
}

/* The kernel gives none for some faults, such as the use of an address that is not canonical. */
bool crash_has_address(const struct crash_record *crash);

/* "SIGSEGV at address 0x10". The caller frees it. */
NEVER_NULL char *crash_describe(const struct crash_record *crash);

/* What went wrong, such as "stack overflow" or "uncaught exception", or NULL if the signal says
 * all. */
const char *crash_reason(const struct profile *profile, const struct crash_record *crash);

struct figure signal_name(int signal); /* SIGSEGV */
