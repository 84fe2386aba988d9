/* The arguments and the result of one call, as they were fetched. report/text/value_text.h makes
 * text of them. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "report/recording/signature.h"

struct call_values {
    const struct signature *signature;
    bool has_arguments; /* False if the call began unseen. */
    unsigned users;
    byte_array fetches;
};

/* What one fetch took: little-endian words, or the characters of a text. */
struct fetched {
    const uint8_t *bytes;
    size_t size;
    bool is_cut;
};

/* It starts with one user. */
struct call_values *call_values_new(const struct signature *signature, bool has_arguments);

/* Add a user and take one away. The last frees it. Both accept NULL. */
struct call_values *call_values_keep(struct call_values *values);
void call_values_release(struct call_values *values);

/* Reads what the signature's `fetch` took from a recording's stream of values. With no `values`, it
 * is passed over. */
void call_values_read(struct call_values *values, const struct signature *signature, uint32_t fetch,
                      struct cursor *stream);

/* False if the fetch is missing. Accepts NO_INDEX. */
bool call_values_find(const struct call_values *values, uint32_t fetch, struct fetched *out);
