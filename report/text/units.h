/* Numbers as people read them. Use as `units_time(ns).text`, within one expression. */
#pragma once

#include "base/types.h"

/* In place of what was not measured. */
#define UNITS_UNKNOWN "-"

struct figure {
    char text[32];
};

struct figure units_count(uint64_t count);                /* 1,234,567 */
struct figure units_time(uint64_t ns);                    /* 1.23 ms */
struct figure units_bytes(uint64_t bytes);                /* 1.23 MiB */
struct figure units_share(uint64_t part, uint64_t whole); /* 12.3% */

/* The figure, or UNITS_UNKNOWN. */
struct figure units_if(bool is_known, struct figure figure);

/* "s", unless there is one. */
const char *units_plural(uint64_t count);
