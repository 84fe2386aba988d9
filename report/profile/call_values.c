#include "report/profile/call_values.h"

/* In `fetches`, each of these is followed by its bytes. */
struct fetch_header {
    uint8_t fetch, size, is_cut;
};

struct call_values *call_values_new(const struct signature *signature, bool has_arguments)
{
    struct call_values *values = NEW(struct call_values);
    *values = (struct call_values){signature, has_arguments, .users = 1};
    return values;
}

struct call_values *call_values_keep(struct call_values *values)
{
    if (values)
        values->users++;
    return values;
}

void call_values_release(struct call_values *values)
{
    if (!values || --values->users)
        return;
    array_free(&values->fetches);
    free(values);
}

void call_values_read(struct call_values *values, const struct signature *signature, uint32_t fetch,
                      struct cursor *stream)
{
    uint64_t words[FETCH_MAX_WORDS];
    uint32_t count = signature->fetch_words[fetch];
    struct fetched read = {(const uint8_t *)words, count * sizeof *words, false};
    for (uint32_t i = 0; i < count; i++)
        words[i] = cursor_uleb(stream);
    if (count == FETCH_IS_TEXT) {
        uint64_t size_and_cut = cursor_uleb(stream);
        read = (struct fetched){cursor_take(stream, size_and_cut / 2), size_and_cut / 2,
                                size_and_cut % 2};
        stream->failed |= read.size > FETCH_MAX_TEXT;
    }
    /* A fetch comes once in a call, so a damaged stream cannot make this grow. */
    if (!values || stream->failed || call_values_find(values, fetch, &(struct fetched){0}))
        return;
    struct fetch_header header = {(uint8_t)fetch, (uint8_t)read.size, read.is_cut};
    array_append(&values->fetches, &header, sizeof header);
    array_append(&values->fetches, read.bytes, read.size);
}

bool call_values_find(const struct call_values *values, uint32_t fetch, struct fetched *out)
{
    for (size_t at = 0; at < values->fetches.count;) {
        struct fetch_header header;
        memcpy(&header, values->fetches.items + at, sizeof header);
        at += sizeof header;
        if (header.fetch == fetch) {
            *out = (struct fetched){values->fetches.items + at, header.size, header.is_cut};
            return true;
        }
        at += header.size;
    }
    return false;
}
