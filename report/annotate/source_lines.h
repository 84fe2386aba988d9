/* A function's samples by source line, from the positions in the recording, with the text of those
 * lines and of a few around them. */
#pragma once

#include "base/memory.h"
#include "report/profile/profile.h"

/* In the line's own code, and with all that it called. Zeros for a line that is only context. */
struct source_figures {
    uint64_t self_samples, total_samples, self_ns, total_ns;
};

struct source_line {
    uint32_t number; /* 0 in place of lines that are left out. */
    char *text;      /* Printable, or NULL with a number of 0. */
    struct source_figures figures;
};

struct source_excerpt {
    char *title; /* The file's path, and why its text may be missing or wrong. */
    ARRAY(struct source_line) lines;
};

typedef ARRAY(struct source_excerpt) source_excerpts;

/* One for each file, the function's own first. None if no sample of it has a position. */
source_excerpts source_read(const struct profile *profile, uint32_t function);

/* A sentence on why there are none. The caller frees it. */
NEVER_NULL char *source_explain_lack(const struct profile *profile, uint32_t function);

void source_free(source_excerpts *excerpts);
