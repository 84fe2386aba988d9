/* cygreport --tui: browses a profile in the terminal. docs/terminal.md tells how its parts fit. */
#pragma once

#include "report/options.h"

/* Returns when the user quits. */
MUST_CHECK struct error *tui_run(const struct report_options *options, const char *const *paths,
                                 size_t path_count);
