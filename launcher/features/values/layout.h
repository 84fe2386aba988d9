/* Works out what a function's probes must fetch, and where each value then is in what they fetched.
 */
#pragma once

#include "arch/fetch.h"
#include "base/array.h"
#include "report/recording/signature.h"
#include "symbols/parameters.h"

struct laid_out_fetch {
    struct fetch fetch;
    enum value_form form;
    bool at_return;
};

struct value_layout {
    uint32_t parameter_count;
    ARRAY(struct field) fields;
    ARRAY(struct laid_out_fetch) fetches;
};

/* The names that it makes up live in `pool`. */
struct value_layout value_layout_make(const struct placed_function *function, struct obstack *pool);

/* It lives in `pool`, and lacks its function. */
struct signature value_layout_signature(const struct value_layout *layout, struct obstack *pool);

void value_layout_free(struct value_layout *layout);
