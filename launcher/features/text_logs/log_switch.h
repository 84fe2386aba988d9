/* The feature that follows a program's calls of cyg-profile.h. It marks in each thread's events
 * which text log they belong to, and the report writes the logs. */
#pragma once

#include "launcher/features/feature.h"

struct text_logs;

/* It adds the logs that the program asks for to `logs`. */
struct feature log_switch_create(struct modules *modules, struct text_logs *logs);
