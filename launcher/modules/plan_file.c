/* The file is a struct, its arrays, and a checksum of the key and all of those. An array is a
 * count of bytes, and those bytes. */
#include "launcher/modules/plan_file.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Bytes are summed while they are still in the processor's cache. */
#define BYTES_PER_STEP ((size_t)256 << 10)

/* One code path serves both directions, so that they cannot disagree. */
struct stream {
    int fd;
    bool is_reading, failed;
    uint64_t left; /* When reading: of the file. */
    XXH3_state_t sum;
};

static void transfer(struct stream *stream, void *bytes, size_t size)
{
    for (uint8_t *at = bytes; size && !stream->failed;) {
        size_t step = MIN(size, BYTES_PER_STEP);
        ssize_t done =
            stream->is_reading ? read(stream->fd, at, step) : write(stream->fd, at, step);
        stream->failed = done <= 0;
        if (stream->failed)
            return;
        XXH3_128bits_update(&stream->sum, at, (size_t)done);
        stream->left -= (size_t)done;
        size -= (size_t)done;
        at += done;
    }
}

/* Reading allocates the items, of which there must be none yet. Returns them. */
static void *transfer_items(struct stream *stream, void *items, size_t *count, size_t item_size)
{
    uint64_t size = *count * item_size;
    transfer(stream, &size, sizeof size);
    if (stream->is_reading) {
        stream->failed |= size > stream->left || size % item_size;
        if (stream->failed || !size)
            return NULL;
        *count = size / item_size;
        items = memory_resize(NULL, *count, item_size);
        memory_expect_use(items, size);
    }
    transfer(stream, items, size);
    return items;
}

#define TRANSFER_ARRAY(array)                                                                      \
    ((array)->items =                                                                              \
         transfer_items(stream, (array)->items, &(array)->count, sizeof *(array)->items),          \
     (array)->capacity = (array)->count)
#define EMPTY_ARRAY(array) memset(array, 0, sizeof *(array))

/* A module_plan with no pointers but those of its arrays. */
struct contents {
    struct plan plan;
    bool has_plan, uses_ring_register;
    ARRAY(struct function_verdict) verdicts; /* Without their reasons. */
    offset_array reason_offsets;             /* For each verdict: in `reasons`, or NO_INDEX. */
    ARRAY(char) reasons;
    ARRAY(bool) planted; /* For each watch. */
};

#define OWN_ARRAYS(each, contents)                                                                 \
    each(&(contents)->verdicts);                                                                   \
    each(&(contents)->reason_offsets);                                                             \
    each(&(contents)->reasons);                                                                    \
    each(&(contents)->planted)

static bool transfer_contents(struct stream *stream, XXH128_hash_t key, struct contents *contents)
{
    XXH3_128bits_reset(&stream->sum);
    XXH3_128bits_update(&stream->sum, &key, sizeof key);
    struct contents scalars = *contents;
    PLAN_ARRAYS(EMPTY_ARRAY, &scalars.plan);
    OWN_ARRAYS(EMPTY_ARRAY, &scalars);
    transfer(stream, &scalars, sizeof scalars);
    if (stream->is_reading) {
        *contents = scalars;
        PLAN_ARRAYS(EMPTY_ARRAY, &contents->plan);
        OWN_ARRAYS(EMPTY_ARRAY, contents);
    }
    PLAN_ARRAYS(TRANSFER_ARRAY, &contents->plan);
    OWN_ARRAYS(TRANSFER_ARRAY, contents);

    XXH128_hash_t sum = XXH3_128bits_digest(&stream->sum), stated = sum;
    transfer(stream, &stated, sizeof stated);
    return !stream->failed && XXH128_isEqual(sum, stated);
}

uint64_t plan_file_size(const struct planner_input *input, const struct module_plan *plan)
{
    uint64_t size = sizeof(struct contents) +
                    input->functions.count * (sizeof *plan->verdicts + sizeof(uint32_t));
#define ADD_SIZE(array) size += (array)->count * sizeof *(array)->items
    if (plan->plan) {
        PLAN_ARRAYS(ADD_SIZE, plan->plan);
    }
    return size;
}

/* There are only a few different reasons. */
static uint32_t intern_reason(struct contents *contents, const char *reason)
{
    if (!reason)
        return NO_INDEX;
    size_t size = strlen(reason) + 1, count = contents->reasons.count;
    const char *known = count ? memmem(contents->reasons.items, count, reason, size) : NULL;
    if (known)
        return (uint32_t)(known - contents->reasons.items);
    array_append(&contents->reasons, reason, size);
    return (uint32_t)count;
}

bool plan_file_write(int fd, XXH128_hash_t key, const struct planner_input *input,
                     const struct module_plan *plan)
{
    struct contents contents = {.has_plan = plan->plan != NULL,
                                .uses_ring_register = plan->uses_ring_register};
    if (plan->plan)
        contents.plan = *plan->plan;
    for (size_t i = 0; plan->verdicts && i < input->functions.count; i++) {
        array_push(&contents.reason_offsets, intern_reason(&contents, plan->verdicts[i].reason));
        array_push(&contents.verdicts, plan->verdicts[i]);
        array_last(&contents.verdicts)->reason = NULL;
    }
    for (size_t i = 0; i < input->watch_count; i++)
        array_push(&contents.planted, input->watches[i].planted);
    bool is_written = transfer_contents(&(struct stream){.fd = fd}, key, &contents);
    OWN_ARRAYS(array_free, &contents);
    return is_written;
}

static bool fits(const struct contents *contents, const struct planner_input *input)
{
    size_t count = contents->verdicts.count;
    return (!count || count == input->functions.count) && contents->reason_offsets.count == count &&
           contents->planted.count == input->watch_count &&
           (!contents->reasons.count || !*array_last(&contents->reasons));
}

/* The reasons go behind the verdicts, so that they are freed with them. */
static struct function_verdict *join_verdicts(const struct contents *contents)
{
    size_t count = contents->verdicts.count, text_size = contents->reasons.count;
    struct function_verdict *verdicts = memory_alloc(1, count * sizeof *verdicts + text_size);
    char *text = (char *)(verdicts + count);
    if (text_size)
        memcpy(text, contents->reasons.items, text_size);
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = contents->reason_offsets.items[i];
        verdicts[i] = contents->verdicts.items[i];
        verdicts[i].reason = offset < text_size ? text + offset : NULL;
    }
    return verdicts;
}

bool plan_file_read(int fd, XXH128_hash_t key, const struct planner_input *input,
                    struct module_plan *out)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    struct stream stream = {.fd = fd, .is_reading = true, .left = (uint64_t)status.st_size};
    struct contents contents = {0};
    bool is_good =
        transfer_contents(&stream, key, &contents) && !stream.left && fits(&contents, input);
    if (is_good) {
        *out = (struct module_plan){.verdicts =
                                        contents.verdicts.count ? join_verdicts(&contents) : NULL,
                                    .uses_ring_register = contents.uses_ring_register};
        for (size_t i = 0; i < input->watch_count; i++)
            input->watches[i].planted = contents.planted.items[i];
    }
    if (is_good && contents.has_plan) {
        out->plan = NEW(struct plan);
        *out->plan = contents.plan;
    } else {
        PLAN_ARRAYS(array_free, &contents.plan);
    }
    OWN_ARRAYS(array_free, &contents);
    return is_good;
}
