/* Compares the length of every instruction that the planner proves with objdump's. */
#include <check.h>
#include <fcntl.h>

#include "arch/x86_64/survey.h"
#include "base/memory.h"
#include "launcher/code_facts.h"

#define SYSTEM "/usr/lib/x86_64-linux-gnu/"
#define MAX_FILES 16

static const char *files[MAX_FILES] = {SYSTEM "libc.so.6", SYSTEM "libstdc++.so.6",
                                       SYSTEM "libcrypto.so.3"};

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
    struct instruction instruction;
    bool is_valid =
        decode(decoder, (const uint8_t *)samples[_i].bytes, samples[_i].size, 0, &instruction);
    ck_assert_int_eq(is_valid ? instruction.form.length : 0, samples[_i].length);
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
    if (strncmp(bytes, ":\t", 2) != 0 || !code_holds(code, address) ||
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

START_TEST(lengths_agree_with_objdump)
{
    struct image *image;
    ck_assert_ptr_null(image_open(open(files[_i], O_RDONLY), files[_i], &image));
    CLEANUP(planner_input_free) struct planner_input input = {.whole = true};
    describe(image, &input);
    CLEANUP(code_free) struct code code;
    code_init(&code, &input);
    survey(&code);

    size_t proven = 0, compared = 0;
    for (link_addr address = code.low; address < code.high; address++)
        proven += code_is_instruction(&code, address);
    AUTO_FREE char *command = memory_format("objdump -dz --insn-width=15 '%s'", files[_i]);
    FILE *listing = popen(command, "r");
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, listing) > 0;)
        compared += compare_line(&code, line);
    ck_assert_int_eq(pclose(listing), 0);
    printf("%s: %zu of %zu instructions compared\n", files[_i], compared, proven);
    /* objdump loses its way for a few instructions after data. */
    ck_assert_uint_gt(compared, proven - proven / 1000);
    image_close(image);
}
END_TEST

/* Compares the files that are named, if any. */
int main(int argc, char **argv)
{
    int file_count = argc > 1 ? 0 : 3;
    for (; file_count + 1 < argc && file_count < MAX_FILES; file_count++)
        files[file_count] = argv[file_count + 1];
    TCase *tests = tcase_create("decode");
    tcase_set_timeout(tests, 300);
    tcase_add_loop_test(tests, lengths_are_right_where_capstone_is_not, 0, COUNT_OF(samples));
    tcase_add_loop_test(tests, lengths_agree_with_objdump, 0, file_count);
    Suite *suite = suite_create("decode");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
