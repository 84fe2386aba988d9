#include "launcher/stacks/code_versions.h"

#include "arch/ticks.h"
#include "base/clock.h"
#include "base/memory.h"

#define COMPARED_BYTES 32

/* More would delay the next sample. The rest are read then. */
#define MAX_RECORDS_AT_ONCE 1000

/* A stack is noted a little after it was copied, so its code may have been replaced in between.
 * One such sample at either end must not cost the version its name, so `from` and `to` are the
 * times of its second sample and its last but one. */
struct version {
    target_addr address;
    struct jitdump_time from, to, newest;
    bool has_several_samples;
};

struct sampled_address {
    target_addr address;
    uint8_t bytes[COMPARED_BYTES];
    size_t version; /* Its latest. */
    bool is_replaced;
};

struct code_versions {
    struct jitdump_reader reader;
    struct jitdump_time now;
    ARRAY(struct sampled_address) addresses; /* By address. */
    ARRAY(struct version) all;               /* By number, less `forgotten`. */
    uint64_t forgotten;
    ARRAY(struct jitdump_query) answers; /* Two for each version, once a name has been asked for. */
};

struct code_versions *code_versions_create(int fd)
{
    struct code_versions *versions = NEW(struct code_versions);
    versions->reader.fd = fd;
    return versions;
}

static void mark_replaced(struct code_versions *versions, const struct jitdump_code *code,
                          target_addr start)
{
    size_t end = array_count_up_to(&versions->addresses, address, start + code->size - 1);
    while (end && versions->addresses.items[end - 1].address >= start) {
        struct sampled_address *sampled = &versions->addresses.items[--end];
        const struct version *version = &versions->all.items[sampled->version];
        sampled->is_replaced |= code->time > jitdump_clock(&versions->reader, version->from);
    }
}

void code_versions_catch_up(struct code_versions *versions)
{
    if (versions->answers.count) {
        versions->forgotten += versions->all.count;
        versions->addresses.count = versions->all.count = versions->answers.count = 0;
    }
    versions->now = (struct jitdump_time){clock_now_ns(), ticks_now()};
    struct jitdump_code code;
    for (int i = 0; i < MAX_RECORDS_AT_ONCE && jitdump_next(&versions->reader, &code); i++) {
        mark_replaced(versions, &code, code.start);
        if (code.moved_from)
            mark_replaced(versions, &code, code.moved_from);
    }
}

static void extend(struct version *version, struct jitdump_time now)
{
    if (version->newest.monotonic_ns == now.monotonic_ns)
        return;
    if (version->has_several_samples)
        version->to = version->newest;
    else
        version->from = version->to = now;
    version->newest = now;
    version->has_several_samples = true;
}

uint64_t code_versions_note(struct code_versions *versions, const struct space *space,
                            target_addr address)
{
    struct sampled_address fresh = {.address = address, .version = versions->all.count};
    bool is_read = space_read_some(space, address, fresh.bytes, sizeof fresh.bytes) > 0;
    size_t end = array_count_up_to(&versions->addresses, address, address);
    struct sampled_address *known = end ? &versions->addresses.items[end - 1] : NULL;
    if (!known || known->address != address) {
        array_insert_by(&versions->addresses, address, fresh);
    } else if (known->is_replaced ||
               (is_read && memcmp(known->bytes, fresh.bytes, sizeof fresh.bytes) != 0)) {
        *known = fresh;
    } else {
        extend(&versions->all.items[known->version], versions->now);
        return versions->forgotten + known->version;
    }
    array_push(&versions->all,
               (struct version){address, versions->now, versions->now, versions->now, false});
    return versions->forgotten + fresh.version;
}

const struct jitdump_code *code_versions_find(struct code_versions *versions, uint64_t number)
{
    uint64_t index = number - versions->forgotten;
    if (index >= versions->all.count)
        return NULL;
    if (!versions->answers.count) {
        array_each(version, &versions->all) {
            array_push(&versions->answers,
                       (struct jitdump_query){.address = version->address, .time = version->from});
            array_push(&versions->answers,
                       (struct jitdump_query){.address = version->address, .time = version->to});
        }
        jitdump_answer(versions->reader.fd, versions->answers.items, versions->answers.count);
    }
    const struct jitdump_query *ends = &versions->answers.items[2 * index];
    return ends[0].code.name_offset == ends[1].code.name_offset ? &ends[0].code : NULL;
}

char *code_versions_name(const struct code_versions *versions, const struct jitdump_code *code)
{
    return jitdump_name(versions->reader.fd, code);
}

void code_versions_free(struct code_versions *versions)
{
    if (!versions)
        return;
    close(versions->reader.fd);
    array_free(&versions->addresses);
    array_free(&versions->all);
    array_free(&versions->answers);
    free(versions);
}
