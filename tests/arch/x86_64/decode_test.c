/* Compares the length of every instruction that the planner proves with objdump's. */
#include <fcntl.h>
#include <pthread.h>

#include "arch/planner/backend/stack_use.h"
#include "arch/planner/survey.h"
#include "base/memory.h"
#include "launcher/modules/code_facts.h"
#include "tests/unit_support/run_tests.h"

#define SYSTEM "/usr/lib/x86_64-linux-gnu/"

static const char *const *files = (const char *const[]){SYSTEM "libc.so.6", SYSTEM "libstdc++.so.6",
                                                        SYSTEM "libcrypto.so.3", NULL};

static const struct {
    const char *bytes;
    uint8_t size, length;
} samples[] = {
#define SAMPLE(bytes)                                                                              \
    {                                                                                              \
        bytes, sizeof(bytes) - 1, sizeof(bytes) - 1                                                \
    }
#define INVALID(bytes)                                                                             \
    {                                                                                              \
        bytes, sizeof(bytes) - 1, 0                                                                \
    }
    SAMPLE("\x0f\xff\x40\x01"),                         /* ud0 */
    SAMPLE("\x67\x0f\xb9\x80\x01\x02\x03\x04"),         /* ud1 */
    SAMPLE("\x62\xf1\x6c\x18\x58\xd9"),                 /* vaddps {rn-sae} */
    SAMPLE("\x62\xf3\x75\x48\x25\x57\x01\xc3"),         /* vpternlogd */
    SAMPLE("\x62\xf5\x7c\x48\x58\x05\x01\x02\x03\x04"), /* vaddph */
    SAMPLE("\xc4\xe1\xfb\x93\xc1"),                     /* kmovq */
    SAMPLE("\xc5\xf8\x77"),                             /* vzeroupper */
    SAMPLE("\x8f\xe8\x78\xc2\xc1\x05"),                 /* vprotd */
    SAMPLE("\xf3\x48\x0f\x1e\xc8"),                     /* rdsspq */
    SAMPLE("\x66\x66\x48\xe8\x01\x02\x03\x04"),         /* A call of __tls_get_addr */
    SAMPLE("\x48\xa1\x01\x02\x03\x04\x05\x06\x07\x08"), /* movabs */
    SAMPLE("\x66\xf7\x00\x01\x02"),                     /* testw */
    INVALID("\x06"),
    INVALID("\x66\xe9\x01\x02\x03\x04"),
    INVALID("\xe8\x01\x02\x03"),
    INVALID("\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x90"),
};

START_TEST(lengths_are_right_where_capstone_is_not)
{
    struct decoder *decoder = decoder_new(0);
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct instruction instruction;
        bool is_valid =
            decode(decoder, (const uint8_t *)samples[i].bytes, samples[i].size, 0, &instruction);
        ck_assert_int_eq(is_valid ? instruction.form.length : 0, samples[i].length);
    }
    decoder_free(decoder);
}
END_TEST

/* Random bytes soon repeat each other's first three, so most answers come from what the decoder has
 * learnt of other instructions. */
START_TEST(skimming_agrees_with_decoding)
{
    static const uint8_t COMMON[] = {0x48, 0x4c, 0x41, 0x0f, 0x89, 0x8b, 0x8d, 0x84, 0x24, 0x04,
                                     0x25, 0xff, 0x44, 0xc4, 0x5c, 0x65, 0x66, 0x00, 0xa4, 0x11};
    struct decoder *decoder = decoder_new(UINT32_MAX);
    unsigned seed = 1, skimmed = 0;
    for (unsigned round = 0; round < 200000; round++) {
        uint8_t bytes[64];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = rand_r(&seed) % 4 ? COMMON[rand_r(&seed) % COUNT_OF(COMMON)]
                                         : (uint8_t)rand_r(&seed);
        uint64_t starts = decode_skim(decoder, bytes, sizeof bytes);
        for (size_t at = 0; starts &= starts - 1; skimmed++) {
            struct instruction step;
            const struct form *form = &step.form;
            if (!decode(decoder, bytes + at, sizeof bytes - at, at, &step) ||
                step.end != (unsigned)__builtin_ctzll(starts) || form->flow != FLOW_NEXT ||
                form->is_relative || form->fixed || form->uses_ring_register ||
                stack_use_is_deep(&step) ||
                (form->operation == OPERATION_MOVE && form_writes(form, REGISTER_SP)))
                ck_abort_msg("round %u, offset %zu", round, at);
            at = step.end;
        }
    }
    ck_assert_uint_gt(skimmed, 100000);
    decoder_free(decoder);
}
END_TEST

static void describe(struct image *image, struct planner_input *input)
{
    size_t count;
    const struct image_function *functions = image_functions(image, &count);
    for (size_t i = 0; i < count; i++)
        array_push(&input->functions, (struct code_function){.address = functions[i].address,
                                                             .size = functions[i].size,
                                                             .parent = functions[i].parent,
                                                             .fragment = functions[i].fragment});
    code_facts_add_layout(input, image);
    code_facts_add_tables(input, image, true);
}

/* A line is "ADDRESS:\tBYTES\tTEXT". Returns whether the planner has an instruction there. */
static bool compare_line(const struct code *code, const char *line)
{
    char *bytes;
    link_addr address = strtoull(line, &bytes, 16);
    if (strncmp(bytes, ":\t", 2) != 0 || strstr(line, "(bad)") || !code_holds(code, address) ||
        !code_is_instruction(code, address))
        return false;
    unsigned length = 0;
    for (bytes += 2; *bytes != ' ' && *bytes != '\t'; bytes += 3)
        length++;
    struct instruction ours = code_instruction(code, code_part_at(code, address), address);
    /* objdump shows fwait and the x87 instruction after it as one. */
    if (ours.form.length != length && ours.bytes[0] != 0x9b)
        ck_abort_msg("%u bytes, but objdump has %s", ours.form.length, line);
    return true;
}

static void compare_file(const char *path)
{
    struct image *image;
    ck_assert_ptr_null(image_open(open(path, O_RDONLY), path, &image));
    CLEANUP(planner_input_free) struct planner_input input = {.whole = true};
    describe(image, &input);
    CLEANUP(code_free) struct code code;
    code_init(&code, &input);
    survey(&code);

    size_t proven = 0, compared = 0;
    for (link_addr address = code.low; address < code.high; address++)
        proven += code_is_instruction(&code, address);
    AUTO_FREE char *command = memory_format("objdump -dz --insn-width=15 '%s'", path);
    FILE *listing = popen(command, "r");
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, listing) > 0;)
        compared += compare_line(&code, line);
    ck_assert_int_eq(pclose(listing), 0);
    printf("%s: %zu of %zu instructions compared\n", path, compared, proven);
    /* objdump loses its way for a few instructions after data. */
    ck_assert_uint_gt(compared, proven - proven / 1000);
    image_close(image);
}

START_TEST(lengths_agree_with_objdump)
{
    for (const char *const *path = files; *path; path++)
        compare_file(*path);
}
END_TEST

static _Thread_local bool is_racing;
static _Atomic unsigned racing_sorts;

static int call_compare(const void *a, const void *b, void *compare)
{
    return (*(comparison_fn_t *)compare)(a, b);
}

/* Takes the place of the C library's, to see when capstone sorts its global table. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void qsort(void *items, size_t count, size_t size, comparison_fn_t compare)
{
    racing_sorts += is_racing;
    qsort_r(items, count, size, call_compare, &compare);
}

static void *decode_every_opcode(void *unused)
{
    struct decoder *decoder = decoder_new(0);
    is_racing = true;
    struct instruction instruction;
    for (unsigned opcode = 0; opcode <= UINT8_MAX; opcode++)
        decode(decoder, (uint8_t[16]){(uint8_t)opcode}, 16, 0, &instruction);
    decoder_free(decoder);
    return unused;
}

START_TEST(decoding_threads_change_no_table_of_capstone)
{
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, decode_every_opcode, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(racing_sorts, 0);
}
END_TEST

/* Compares the files that are named, if any. */
int main(int argc, char **argv)
{
    if (argc > 1)
        files = (const char *const *)argv + 1;
    return RUN_TESTS("decode", decoding_threads_change_no_table_of_capstone,
                     lengths_are_right_where_capstone_is_not, skimming_agrees_with_decoding,
                     lengths_agree_with_objdump);
}
