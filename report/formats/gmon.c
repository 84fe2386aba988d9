/* gmon.out for one module, as if it had been built with -pg. gprof adds up repeated records, which
 * carries counts past the width of their fields. */
#include <sys/gmon_out.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/sort.h"
#include "report/formats/format.h"
#include "report/formats/modules.h"

#define BIN_BYTES 2 /* The finest that gprof reads. */
/* Only the blocks that were sampled are written, so the file does not grow with the program. */
#define BLOCK_BINS 4096
#define BLOCK_BYTES (BLOCK_BINS * BIN_BYTES)
#define UNSAMPLED_HZ 100
/* gprof sums a bin in an int. The limit on calls keeps their records to about ten megabytes. */
#define MAX_TICKS INT32_MAX
#define MAX_CALLS UINT64_C(1000000000000000)

#define SET_FIELD(field, type, value) memcpy(field, &(type){value}, sizeof(field))

struct hit {
    link_addr address;
    uint64_t ns;
};

static void put_record(FILE *out, GMON_Record_Tag tag, const void *record, size_t size)
{
    (void)fputc(tag, out);
    (void)fwrite(record, size, 1, out);
}

/* Leaves `ticks` zeroed. */
static void put_block(FILE *out, link_addr start, uint32_t hz, uint64_t ticks[BLOCK_BINS])
{
    struct gmon_hist_hdr header = {.dimen = "seconds", .dimen_abbrev = 's'};
    SET_FIELD(header.low_pc, uint64_t, start);
    SET_FIELD(header.high_pc, uint64_t, start + BLOCK_BYTES);
    SET_FIELD(header.hist_size, uint32_t, BLOCK_BINS);
    SET_FIELD(header.prof_rate, uint32_t, hz);
    for (bool more = true; more && !ferror(out);) {
        uint16_t bins[BLOCK_BINS];
        more = false;
        for (size_t i = 0; i < BLOCK_BINS; i++) {
            bins[i] = ticks[i] < UINT16_MAX ? (uint16_t)ticks[i] : UINT16_MAX;
            ticks[i] -= bins[i];
            more |= ticks[i] != 0;
        }
        put_record(out, GMON_TAG_TIME_HIST, &header, sizeof header);
        (void)fwrite(bins, sizeof bins, 1, out);
    }
}

/* gprof knows one rate, and merged recordings may have several, so ticks are made from time. */
static void put_histogram(const struct profile *profile, uint32_t module, uint32_t hz, FILE *out)
{
    AUTO_ARRAY ARRAY(struct hit) hits = {0};
    array_each(location, &profile->locations)
        if (location->module == module && location->self_ns)
            array_push(&hits, (struct hit){location->address, location->self_ns});
    if (!hits.count)
        array_push(&hits, (struct hit){profile->modules.items[module].code_start, 0});
    array_sort_by_key(&hits);

    AUTO_FREE uint64_t *ticks = memory_alloc(BLOCK_BINS, sizeof *ticks);
    unsigned __int128 owed = NS_PER_S / 2;
    array_each(hit, &hits) {
        owed += (unsigned __int128)hit->ns * hz;
        ticks[hit->address % BLOCK_BYTES / BIN_BYTES] += (uint64_t)(owed / NS_PER_S);
        owed %= NS_PER_S;
        link_addr block = hit->address / BLOCK_BYTES;
        if (hit == array_last(&hits) || hit[1].address / BLOCK_BYTES != block)
            put_block(out, block * BLOCK_BYTES, hz, ticks);
    }
}

static void put_arcs(const struct profile *profile, uint32_t module, FILE *out)
{
    array_each(arc, &profile->arcs) {
        const struct profile_function *callee = &profile->functions.items[arc->callee];
        if (callee->module != module || arc->site_module != module)
            continue;
        struct gmon_cg_arc_record record;
        /* A call that never returns can be its function's last instruction. */
        SET_FIELD(record.from_pc, uint64_t, arc->site - 1);
        SET_FIELD(record.self_pc, uint64_t, callee->address);
        for (uint64_t left = arc->calls; left && !ferror(out);) {
            uint32_t count = left < INT32_MAX ? (uint32_t)left : INT32_MAX;
            SET_FIELD(record.count, uint32_t, count);
            put_record(out, GMON_TAG_CG_ARC, &record, sizeof record);
            left -= count;
        }
    }
}

static struct error *check_limits(const struct profile *profile, uint32_t hz)
{
    unsigned __int128 calls = 0, ns = 0;
    array_each(arc, &profile->arcs)
        calls += arc->calls;
    array_each(location, &profile->locations)
        ns += location->self_ns;
    if (calls > MAX_CALLS || ns / NS_PER_S * hz > MAX_TICKS)
        return error_new("too much for gmon.out, which holds 10^15 calls and 2^31 samples; merge "
                         "fewer recordings");
    return NULL;
}

struct error *format_gmon(const struct profile *profile, const struct view *view, FILE *out)
{
    uint32_t module;
    TRY(module_choose(profile, view->module, &module));
    uint32_t hz = profile->run.sample_hz ?: UNSAMPLED_HZ;
    TRY(check_limits(profile, hz));
    struct gmon_hdr header = {0};
    memcpy(header.cookie, GMON_MAGIC, sizeof header.cookie);
    SET_FIELD(header.version, uint32_t, GMON_VERSION);
    (void)fwrite(&header, sizeof header, 1, out);
    put_histogram(profile, module, hz, out);
    put_arcs(profile, module, out);
    return NULL;
}
