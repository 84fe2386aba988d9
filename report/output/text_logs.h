/* The cyglogs that a program asked for through cyg-profile.h. */
#pragma once

#include "report/profile/profile.h"

#define TEXT_LOG_MAX_PATTERN 100

/* One stretch of logging, from a call of cygprofile_enable or from a fork. */
struct text_log {
    char *pattern; /* Its name, with %d for the pid. */
    pid_t pid;
    uint32_t process;
    bool inherited; /* From a fork. It gets no file if the child made no calls. */
};

/* In the order in which they began. TOKEN_LOG numbers them from 1. */
struct text_logs {
    struct text_log *items;
    size_t count, capacity;
    bool wanted; /* Some module uses cyg-profile.h, so there is no automatic log. */
};

/* Writes the last log of each name. Relative names follow `prefix`. A file that is not a cyglog is
 * left alone; the first such failure is returned once the other logs are written. Sets `written` to
 * an allocated phrase that names the files, or to NULL. */
MUST_CHECK struct error *text_logs_write(const struct text_logs *logs,
                                         const struct profile *profile, const char *prefix,
                                         char **written);

void text_logs_free(struct text_logs *logs);
