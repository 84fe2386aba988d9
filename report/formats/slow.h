/* The longest calls: when each began, where its time went, and what sets it apart. */
#pragma once

#include "report/slow/breakdown.h"

/* What qualifies its duration, such as "unfinished", or NULL. */
const char *slow_call_remark(const struct profile *profile, const struct slow_call *call);

/* What --format slow says of a call between its title and its tree. */
void slow_print_account(const struct profile *profile, const struct view *view,
                        const struct slow_call *call, const struct breakdown *tree, FILE *out);
