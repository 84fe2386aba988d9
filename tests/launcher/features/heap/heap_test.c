/* The live set and a heap's figures, against models that keep everything. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "launcher/features/heap/heap.h"
#include "report/profile/heap_chart.h"
#include "tests/unit_support/run_tests.h"

#define ADDRESSES 50000
#define SITES 20

static target_addr address_of(unsigned index)
{
    return UINT64_C(0x7f0000000000) + index * UINT64_C(48);
}

START_TEST(live_set_agrees_with_an_array_and_shrinks)
{
    static uint64_t sizes[ADDRESSES];
    struct live_set set = {0};
    unsigned seed = 1;
    size_t count = 0, largest = 0;
    for (uint64_t step = 1; step <= 1000000; step++) {
        unsigned index = (unsigned)rand_r(&seed) % ADDRESSES;
        bool puts = step < 400000 ? rand_r(&seed) % 4 : step < 500000 && rand_r(&seed) % 2;
        struct block former =
            puts ? live_set_put(&set, (struct block){.address = address_of(index), .size = step})
                 : live_set_take(&set, address_of(index));
        if ((former.address ? former.size : 0) != sizes[index])
            ck_abort_msg("step %lu found the wrong block", step);
        count = count + puts - (sizes[index] != 0);
        sizes[index] = puts ? step : 0;
        largest = set.size > largest ? set.size : largest;
    }
    ck_assert_uint_eq(set.count, count);
    ck_assert_uint_le(largest, 4UL * ADDRESSES);
    ck_assert_uint_le(set.size, 1024);
    live_set_free(&set);
}
END_TEST

struct model {
    struct heap_figures sites[SITES];
    struct block blocks[500];
    uint64_t births[500]; /* How many allocations there had been, with each block's own. */
    uint64_t allocations, live_bytes, peak_bytes;
};

static void step_both(struct heap *heap, struct model *model, unsigned *seed)
{
    unsigned index = (unsigned)rand_r(seed) % COUNT_OF(model->blocks);
    struct block *block = &model->blocks[index];
    if (block->address) {
        if (index % 8)
            heap_free(heap, block->address);
        else
            heap_release(heap, heap_take(heap, block->address));
        model->sites[block->site].live_objects--;
        model->sites[block->site].live_bytes -= block->size;
        model->sites[block->site].short_lived +=
            model->allocations - model->births[index] < SHORT_LIFE;
        model->live_bytes -= block->size;
        block->address = 0;
        return;
    }
    *block = (struct block){address_of(index), (unsigned)rand_r(seed) % 1000,
                            .site = (unsigned)rand_r(seed) % SITES};
    model->births[index] = ++model->allocations;
    heap_allocate(heap, block->address, block->size, heap_site(heap, block->site));
    heap_figures_add(&model->sites[block->site],
                     &(struct heap_figures){1, block->size, 1, .live_bytes = block->size});
    model->live_bytes += block->size;
    if (model->live_bytes <= model->peak_bytes)
        return;
    model->peak_bytes = model->live_bytes;
    for (int i = 0; i < SITES; i++)
        model->sites[i].peak_bytes = model->sites[i].live_bytes;
}

START_TEST(recorded_figures_agree_with_a_model)
{
    char path[] = "/tmp/cyglaunch-heap-XXXXXX";
    struct recording_writer *writer = recording_create(mkstemp(path), path);
    struct run_record run = {.command = "", .host = "", .heap = true, .allocator_found = true};
    uint32_t process = recording_add_process(writer, &(struct process_record){1, 0, NO_INDEX, ""});
    for (unsigned i = 0; i < SITES; i++)
        recording_add_frame(writer, &(struct frame_record){NO_INDEX, NO_INDEX, NO_INDEX, i});

    struct heap *heap = heap_create(writer, process, NULL);
    static struct model model;
    unsigned seed = 2;
    for (uint64_t step = 0; step < 100000; step++) {
        run.wall_ns = (step + 1) * 100 * NS_PER_US;
        heap_set_time(heap, (struct time_span){step * 100 * NS_PER_US, run.wall_ns});
        step_both(heap, &model, &seed);
        if (rand_r(&seed) % 50 == 0)
            heap_checkpoint(heap);
    }
    heap_finish(heap);
    run.wall_ns += NS_PER_MS;
    recording_add_heap_end(writer, &(struct heap_end_record){process, .ns = run.wall_ns});
    ck_assert_ptr_null(recording_finish(writer, &run));

    struct profile *profile = NULL;
    struct error *error =
        profile_load((const char *[]){path}, 1, &(struct profile_filter){0}, &profile);
    unlink(path);
    ck_assert_ptr_null(error);
    ck_assert_uint_eq(profile->heap.peak_bytes, model.peak_bytes);
    ck_assert_uint_eq(profile->heap_sites.count, SITES);
    array_each(site, &profile->heap_sites) {
        link_addr number =
            profile->locations.items[profile->frames.items[site->frame].location].address;
        ck_assert_mem_eq(&site->figures, &model.sites[number], sizeof site->figures);
    }
    struct heap_chart chart = heap_chart_new(profile, 7, 1);
    uint64_t highest = 0;
    array_each(point, &chart.points)
        highest = point->bytes > highest ? point->bytes : highest;
    ck_assert_uint_eq(highest, model.peak_bytes);
    ck_assert_uint_eq(array_last(&chart.points)->bytes, model.live_bytes);
    heap_chart_free(&chart);
    profile_free(profile);
}
END_TEST

int main(void)
{
    return RUN_TESTS("heap", live_set_agrees_with_an_array_and_shrinks,
                     recorded_figures_agree_with_a_model);
}
