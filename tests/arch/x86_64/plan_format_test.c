/* Plans that are read back from a target, which may have written anything over them. */
#include "arch/stub.h"
#include "base/memory.h"
#include "tests/arch/x86_64/random_code.h"
#include "tests/unit_support/run_tests.h"

#define SEED_COUNT 200
#define STUBS_AT 0x100000

static struct module_plan plan_random_code(uint64_t seed)
{
    static struct random_code code;
    random_code_make(&code, seed);
    code.input.timed = seed % 2;
    struct module_plan plan = planner_run(&code.input);
    planner_input_free(&code.input);
    return plan;
}

/* What a journal keeps of it. */
static struct plan *copy_tables(const struct plan *plan)
{
    struct plan *copy = NEW(struct plan);
    array_append(&copy->stubs, plan->stubs.items, plan->stubs.count);
    array_append(&copy->groups, plan->groups.items, plan->groups.count);
    array_append(&copy->patches, plan->patches.items, plan->patches.count);
    array_append(&copy->points, plan->points.items, plan->points.count);
    return copy;
}

/* Every word of the stack is an address in the stubs. */
static bool read_stack(void *word, target_addr address, void *out, size_t size)
{
    (void)address;
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        memcpy((uint64_t *)out + i, word, sizeof(uint64_t));
    return true;
}

static struct registers leave_at(const struct plan *plan, size_t offset)
{
    struct registers registers = {0};
    struct stub_departure departure;
    uint64_t word = STUBS_AT + offset * 7 % plan->stubs.count;
    registers_set_pc(&registers, STUBS_AT + offset);
    stub_leave(&(struct placed_plan){plan, .groups_at = {STUBS_AT}}, &registers, read_stack, &word,
               false, &departure);
    return registers;
}

START_TEST(a_plan_that_is_read_back_leaves_its_stubs_as_the_original_does)
{
    unsigned compared = 0;
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        CLEANUP(module_plan_free) struct module_plan original = plan_random_code(seed);
        if (!original.plan)
            continue;
        struct plan *copy = copy_tables(original.plan);
        ck_assert(plan_accept(copy));
        ck_assert_uint_eq(copy->phase_count, original.plan->phase_count);
        bool is_same = true;
        for (size_t offset = 0; offset < copy->stubs.count; offset++) {
            struct registers one = leave_at(original.plan, offset), other = leave_at(copy, offset);
            is_same &= memcmp(&one, &other, sizeof one) == 0;
        }
        ck_assert(is_same);
        plan_free(copy);
        compared++;
    }
    ck_assert_uint_gt(compared, SEED_COUNT / 2);
}

static void damage(void *bytes, size_t size, uint64_t *random)
{
    ((uint8_t *)bytes)[random_below(random, (uint32_t)size)] =
        (uint8_t)random_below(random, UINT8_MAX + 1);
}

/* The sanitizers watch the reads. */
START_TEST(a_damaged_plan_is_refused_or_safe_to_use)
{
    unsigned accepted = 0, refused = 0;
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        CLEANUP(module_plan_free) struct module_plan original = plan_random_code(seed);
        if (!original.plan)
            continue;
        struct plan *plan = copy_tables(original.plan);
        uint64_t random = seed;
        damage(plan->patches.items, plan->patches.count * sizeof(struct patch), &random);
        for (uint64_t i = 0; i <= seed % 3; i++)
            damage(plan->points.items, plan->points.count * sizeof(struct point), &random);
        bool is_accepted = plan_accept(plan);
        accepted += is_accepted;
        refused += !is_accepted;
        for (size_t offset = 0; is_accepted && offset < plan->stubs.count; offset++)
            leave_at(plan, offset);
        for (size_t i = 0; is_accepted && i < plan->patches.count; i++)
            plan_place_patch(&(struct placed_plan){plan, .groups_at = {STUBS_AT}},
                             &plan->patches.items[i], (uint8_t[PATCH_MAX_SIZE]){0});
        plan_free(plan);
    }
    ck_assert_uint_gt(accepted, 0);
    ck_assert_uint_gt(refused, 0);
}

int main(void)
{
    return RUN_TESTS("plan_format", a_plan_that_is_read_back_leaves_its_stubs_as_the_original_does,
                     a_damaged_plan_is_refused_or_safe_to_use);
}
