/* The one screen that cyglaunch prints when a run ends. */
#pragma once

#include <stdio.h>

#include "report/profile/profile.h"

struct summary_files {
    const char *recording, *report, *cyglog; /* No cyglog if the program never asked for one. */
    bool cyglog_cut, cyglog_omitted;
};

void summary_print(const struct profile *profile, const struct summary_files *files, FILE *out);
