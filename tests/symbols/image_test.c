#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include "base/sort.h"
#include "symbols/cfi.h"
#include "symbols/demangle.h"
#include "symbols/frame_rules.h"
#include "symbols/naming.h"
#include "tests/programs/machine.h"
#include "tests/unit_support/run_tests.h"

/* A ret is as long. */
#define NOP_SIZE ((size_t)BY_MACHINE(1, 4))

__asm__(".text\n"
        ".globl __inner_name, outer_name, bare_label\n"
        ".type __inner_name, @function; .type outer_name, @function\n"
        "__inner_name: outer_name: nop; label_inside: nop; ret\n"
        ".size __inner_name, . - outer_name; .size outer_name, . - outer_name\n"
        ".skip 8\n"
        ".type unsized, @function; unsized: nop; loop_label: ret\n"
        ".type text_data, @object; text_data: .quad 0\n"
        "bare_label: ret\n"
        ".type unsized.cold, @function; unsized.cold: ret\n"
        ".type orphan.cold.3, @function; orphan.cold.3: ret\n"
        ".type midway, @function\n"
        "midway: .cfi_startproc; .cfi_def_cfa_offset 32; ret; .cfi_endproc\n");

static struct image *open_image(const char *path)
{
    struct image *image;
    ck_assert_ptr_null(image_open(open(path, O_RDONLY), path, &image));
    return image;
}

static struct image *open_libc(void)
{
    Dl_info info;
    ck_assert(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &info));
    return open_image(info.dli_fname);
}

static const struct image_function *function_of(struct image *image, const char *name)
{
    size_t count;
    uint32_t index = image_function_at(image, image_symbol(image, name));
    ck_assert_msg(index != NO_INDEX, "no function holds %s", name);
    return &image_functions(image, &count)[index];
}

START_TEST(odd_symbols_become_functions_or_not)
{
    struct image *image = open_image("/proc/self/exe");
    const struct image_function *aliased = function_of(image, "label_inside");
    ck_assert_str_eq(aliased->symbol, "outer_name");
    ck_assert_uint_eq(image_function_at(image, aliased->address + 3 * NOP_SIZE), NO_INDEX);
    const struct image_function *unsized = function_of(image, "unsized");
    ck_assert(unsized->size == 2 * NOP_SIZE && !unsized->fragment);
    ck_assert_uint_eq(image_function_at(image, image_symbol(image, "text_data")), NO_INDEX);
    ck_assert_uint_eq(function_of(image, "unsized.cold")->parent, unsized->parent);
    const char *const fragments[] = {"bare_label", "unsized.cold", "orphan.cold.3", "midway",
                                     "_start"};
    for (size_t i = 0; i < COUNT_OF(fragments); i++)
        ck_assert_msg(function_of(image, fragments[i])->fragment, "%s", fragments[i]);
    ck_assert(image_imports(image, "dladdr") && !image_imports(image, "main"));
    image_close(image);
}
END_TEST

START_TEST(aliases_take_the_name_that_people_write)
{
    struct image *libc = open_libc();
    const char *const names[] = {"malloc", "free", "read", "open", "printf", "fork", "raise"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_str_eq(function_of(libc, names[i])->symbol, names[i]);
    ck_assert_str_eq(image_dynamic_string(libc, DT_SONAME, 0), "libc.so.6");
    image_close(libc);
}
END_TEST

static void assert_same_frame(Dwarf_CFI *reference, enum cfi_frame state, link_addr address)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *operations;
    size_t count;
    ck_assert(dwarf_cfi_addrframe(reference, address, &frame) == 0 &&
              dwarf_frame_cfa(frame, &operations, &count) == 0);
    if (cfi_row_is_outermost(frame))
        ck_assert(state == CFI_FRAME_OUTERMOST);
    else if (count == 1 && operations->atom == DW_OP_bregx &&
             operations->number == DWARF_STACK_POINTER && operations->number2 == CALL_STACK_BYTES)
        ck_assert(state == CFI_FRAME_NONE);
    else
        ck_assert(state == CFI_FRAME_MADE);
}

START_TEST(frame_addresses_agree_with_libdw)
{
    struct image *libc = open_libc();
    Dwarf_CFI *reference = dwarf_getcfi_elf(image_elf(libc));
    size_t count;
    const struct fde *fdes = eh_frame_fdes(libc, &count);
    ck_assert_uint_gt(count, 1000);
    for (const struct fde *fde = fdes; fde < fdes + count; fde++)
        for (link_addr at = fde->start; at < fde->start + fde->size; at += 1 + fde->size / 7)
            assert_same_frame(reference, cfi_frame_at(libc, eh_frame_fde_at(libc, at), at), at);
    dwarf_cfi_end(reference);
    image_close(libc);
}
END_TEST

/* Returns how many functions it has. */
static size_t assert_sane(struct image *image)
{
    size_t count, size;
    const struct image_function *functions = image_functions(image, &count);
    struct frame_rules rules = {0};
    for (const struct image_function *function = functions; function < functions + count;
         function++) {
        ck_assert(function == functions ||
                  function[-1].address + function[-1].size <= function->address);
        ck_assert(function->size && functions[function->parent].parent == function->parent);
        ck_assert(!function->symbol || strlen(function->symbol) > 0);
        ck_assert(image_bytes_at(image, function->address, &size) && size >= function->size);
        frame_rules_find(&rules, image, function->address + function->size / 2);
    }
    frame_rules_free(&rules);
    return count;
}

START_TEST(a_damaged_file_gives_a_sane_table_or_an_error)
{
    const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-int-to-ptr)
    size_t size = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize, functions = 0;
    AUTO_FREE uint8_t *bytes = malloc(size);
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 3000; round++) {
        memcpy(bytes, vdso, size);
        for (int i = round % 100; i > 0; i--)
            bytes[(size_t)nrand48(seed) % size] = (uint8_t)nrand48(seed);
        struct image *image = NULL;
        error_free(image_open_bytes(bytes, round % 10 ? size : (size_t)nrand48(seed) % size, "vdso",
                                    &image));
        functions += image ? assert_sane(image) : 0;
        image_close(image);
    }
    ck_assert_uint_gt(functions, 3000);
}
END_TEST

START_TEST(names_are_demangled)
{
    static const char *const names[][2] = {
        {"_ZN2ns1fEi", "ns::f(int)"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvC5crate4work", "crate::work"},
        {"f", "f"},
        {"_Z", "_Z"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *name = demangle(names[i][0]);
        ck_assert_str_eq(name, names[i][1]);
    }
}
END_TEST

START_TEST(a_function_goes_by_the_name_that_its_source_gives_it)
{
    static const struct {
        const char *glob, *symbol;
        bool matches;
    } cases[] = {
        {"ns::f(int)", "_ZN2ns1fEi", true},
        {"ns::f", "_ZN2ns1fEi.isra.0", true},
        {"f", "_ZN2ns1fEi", false},
        {"ns::*", "_ZN2ns1fIdEEvT_", true},
        {"ns::f<double>", "_ZN2ns1fIdEEvT_", true},
        {"ns::f<int>", "_ZN2ns1fIdEEvT_", false},
        {"ns::f", "_ZN2ns1fIdEEvT_", true},
        {"name", "_Z4nameB5cxx11v", true},
        {"name", "_Z4nameB5cxx11IiEvv", true},
        {"A<int>::operator>", "_ZNK1AIiEgtEi", true},
        {"A", "_ZNK1AIiEgtEi", false},
        {"A::operator[]", "_ZN1AixEi", true},
        {"core::fmt::write", "_ZN4core3fmt5write17h0123456789abcdefE", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(symbol_matches(cases[i].glob, cases[i].symbol) == cases[i].matches, "%s, %s",
                      cases[i].glob, cases[i].symbol);
}
END_TEST

START_TEST(sorting_by_key_is_stable)
{
    struct pair {
        uint64_t key, place;
    };
    AUTO_ARRAY ARRAY(struct pair) pairs = {0};
    unsigned short seed[3] = {4, 5, 6};
    for (uint64_t i = 0; i < 5000; i++)
        array_push(&pairs, (struct pair){(uint64_t)(nrand48(seed) % 50) << nrand48(seed) % 64, i});
    array_sort_by_key(&pairs);
    for (const struct pair *pair = pairs.items; pair < array_last(&pairs); pair++)
        ck_assert((COMPARE(pair->key, pair[1].key) ?: COMPARE(pair->place, pair[1].place)) < 0);
}
END_TEST

int main(void)
{
    return RUN_TESTS("image", odd_symbols_become_functions_or_not,
                     aliases_take_the_name_that_people_write, frame_addresses_agree_with_libdw,
                     a_damaged_file_gives_a_sane_table_or_an_error, names_are_demangled,
                     a_function_goes_by_the_name_that_its_source_gives_it,
                     sorting_by_key_is_stable);
}
