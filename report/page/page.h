/* One page that works offline: body.html, page.css and scripts/, with the profile in it as JSON. */
#pragma once

#include "report/diff/diff.h"

/* As format_html. `diff` is NULL, or compares a base with `profile`. */
MUST_CHECK struct error *page_write(const struct profile *profile, const struct diff *diff,
                                    const struct view *view, FILE *out);
