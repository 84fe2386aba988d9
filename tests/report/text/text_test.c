#include <unistr.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "report/text/units.h"
#include "symbols/demangle.h"
#include "symbols/short_names.h"
#include "tests/unit_support/random.h"
#include "tests/unit_support/run_tests.h"

static void assert_gives(char *actual, const char *expected)
{
    ck_assert_str_eq(actual, expected);
    free(actual);
}

START_TEST(controls_and_invalid_bytes_are_escaped)
{
    assert_gives(text_printable("a\033[2J\n\x7f"), "a\\x1b[2J\\x0a\\x7f");
    assert_gives(text_printable("größe 名"), "größe 名");
    assert_gives(text_printable("\xc2\x9b \xe2\x80\xae\xe2\x80\xac"),
                 "\\xc2\\x9b \\xe2\\x80\\xae\\xe2\\x80\\xac");
    assert_gives(text_valid("\n\xc0\xaf\xed\xa0\x80\xe5\x90"),
                 "\n\\xc0\\xaf\\xed\\xa0\\x80\\xe5\\x90");
}
END_TEST

START_TEST(any_text_becomes_valid_and_fits)
{
    static const char *const pieces[] = {"a", "名", "\xcc\x81", "\xff", "\033",     "<",
                                         ">", "(",  ")",        "\xe5", "operator", "-"};
    for (uint64_t round = 1; round <= 5000; round++) {
        uint64_t seed = round;
        char text[256] = "", *at = text;
        for (unsigned i = random_below(&seed, 30); i > 0; i--)
            at = stpcpy(at, pieces[random_below(&seed, COUNT_OF(pieces))]);
        size_t columns = random_below(&seed, 40);
        AUTO_FREE char *printable = text_printable(text);
        AUTO_FREE char *name = name_shorten(printable, columns);
        AUTO_FREE char *line = text_cut(printable, columns);
        ck_assert(text_width(name) <= columns && text_width(line) <= columns);
        AUTO_FREE char *tagged = name_shorten_tagged(printable, columns);
        ck_assert(text_width(tagged) <= columns);
        ck_assert_msg(name_is_shortened(name, printable), "%s from %s", name, printable);
        ck_assert_msg(name_is_shortened(tagged, printable), "%s from %s", tagged, printable);
        ck_assert(!u8_check((uint8_t *)name, strlen(name)) && !strchr(name, '\033'));
    }
}
END_TEST

START_TEST(long_names_lose_their_brackets_first)
{
    const char *name = "std::vector<std::pair<int, long> >::operator<<(char const*) const";
    assert_gives(name_shorten(name, 60),
                 "std::vector<std::pair<..> >::operator<<(char const*) const");
    assert_gives(name_shorten(name, 40), "std::vector<..>::operator<<(..) const");
    assert_gives(name_shorten("(anonymous namespace)::f()", 20), "(anon)::f()");
    assert_gives(name_shorten("<a::B<long> as c::D>::run", 24), "<a::B<..> as c::D>::run");
    assert_gives(name_shorten("<core::fmt::Formatter>::pad", 20), "<Formatter>::pad");
    assert_gives(name_shorten("core::hash::Hasher::one::<long>", 20), "Hasher::one::<..>");
    assert_gives(name_shorten("ns::Parser::ParseDeclaration(int) const", 20),
                 "..::ParseDeclaration");
    assert_gives(name_shorten("a_very_long_function_name", 13), "a_ver..._name");
}
END_TEST

START_TEST(a_symbol_that_would_expand_without_bound_stays_mangled)
{
    char symbol[512], *at = stpcpy(symbol, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
        at += sprintf(at, "S_IS%c_S%c_E", *digit, *digit);
        if (*digit == '0')
            assert_gives(demangle(symbol), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
    }
    assert_gives(demangle(symbol), symbol);
}
END_TEST

START_TEST(figures_round_into_the_next_unit)
{
    ck_assert_str_eq(units_time(999).text, "999 ns");
    ck_assert_str_eq(units_time(1005001).text, "1.01 ms");
    ck_assert_str_eq(units_time(999600).text, "1.00 ms");
    ck_assert_str_eq(units_time(99960000).text, "100 ms");
    ck_assert_str_eq(units_time(UINT64_MAX).text, "18446744074 s");
    ck_assert_str_eq(units_bytes(1536).text, "1.50 KiB");
    ck_assert_str_eq(units_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    ck_assert_str_eq(units_share(1, 2000).text, "0.1%");
    ck_assert_str_eq(units_share(0, 0).text, UNITS_UNKNOWN);
}
END_TEST

int main(void)
{
    return RUN_TESTS("text", controls_and_invalid_bytes_are_escaped,
                     any_text_becomes_valid_and_fits, long_names_lose_their_brackets_first,
                     a_symbol_that_would_expand_without_bound_stays_mangled,
                     figures_round_into_the_next_unit);
}
