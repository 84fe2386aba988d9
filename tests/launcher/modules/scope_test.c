#include <fcntl.h>

#include "launcher/modules/scope.h"
#include "symbols/demangle.h"
#include "symbols/short_names.h"
#include "tests/programs/machine.h"
#include "tests/unit_support/run_tests.h"

/* Each glob is a seeded piece of the name, or the name as printed, so it must match, whichever
 * words of the name the demangler has added. Returns how many had a word to look for in symbols. */
static unsigned try_pieces_of(const char *symbol, unsigned *seed)
{
    AUTO_FREE char *name = demangle(symbol);
    unsigned with_word = 0;
    for (unsigned i = 0; i < 8 && !strpbrk(name, "[\\"); i++) {
        int start = rand_r(seed) % (int)strlen(name), length = 3 + rand_r(seed) % 12;
        AUTO_FREE char *pattern = memory_format("*%.*s*", length, name + start);
        struct glob glob = glob_of(pattern);
        struct scope scope = {.functions = {&glob, 1, 1}};
        if (!scope_has_function(&scope, (struct function_names){.symbol = symbol}))
            ck_abort_msg("%s does not match %s", pattern, name);
        with_word += glob.word.text[0] != '\0';
    }
    AUTO_FREE char *printed = name_shorten_tagged(name, 15 + (size_t)rand_r(seed) % 60);
    struct glob glob = glob_of(printed);
    struct scope scope = {.functions = {&glob, 1, 1}};
    if (!scope_has_function(&scope, (struct function_names){.symbol = symbol}))
        ck_abort_msg("%s does not match %s", printed, name);
    return with_word;
}

START_TEST(no_symbol_that_matches_is_passed_over)
{
    static const char PATH[] =
        "/usr/lib/" BY_MACHINE("x86_64", "aarch64") "-linux-gnu/libstdc++.so.6";
    static const char *const OTHERS[] = {
        "_RNCNvCs1234_7mycrate4main0B3_", "_RINvCs1234_7mycrate3fooRShQjPbE",
        "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
        "_ZZN12_GLOBAL__N_11fEvENKUlvE_clEv", "_D3std5stdio7writelnFNaNbNfAyaZv"};
    struct image *image;
    ck_assert_ptr_null(image_open(open(PATH, O_RDONLY), PATH, &image));
    unsigned seed = 1, with_word = 0;
    struct image_name_iterator iterator = {0};
    for (struct image_name name; image_next_export(image, &iterator, &name);)
        with_word += name.name[0] ? try_pieces_of(name.name, &seed) : 0;
    for (size_t i = 0; i < 100 * COUNT_OF(OTHERS); i++)
        try_pieces_of(OTHERS[i % COUNT_OF(OTHERS)], &seed);
    ck_assert_uint_gt(with_word, 1000);
    image_close(image);
}
END_TEST

int main(void)
{
    return RUN_TESTS("scope", no_symbol_that_matches_is_passed_over);
}
