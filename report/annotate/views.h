/* The two views of an annotated function, and the columns that they share. */
#pragma once

#include "report/formats/format.h"

#define ANNOTATE_HEADINGS "self%|self|total|"

/* `self` and `total` are samples: in the code itself, and with all that it called. */
void annotate_figures(struct table *table, const struct profile_function *function, uint64_t self,
                      uint64_t total);

/* In place of rows that are left out. */
void annotate_gap(struct table *table);

void annotate_source(const struct profile *profile, uint32_t function, const struct style *style,
                     FILE *out);
void annotate_code(const struct profile *profile, uint32_t function, const struct style *style,
                   FILE *out);
