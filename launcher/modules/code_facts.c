#include "launcher/modules/code_facts.h"

#include <fnmatch.h>
#include <linux/rseq.h>
#include <sys/param.h>

#include "base/sort.h"
#include "symbols/cfi.h"
#include "symbols/landing_pads.h"
#include "symbols/properties.h"
#include "symbols/relocations.h"

#define MAX_CRITICAL_SECTION 0x10000

/* Code that a program is known to copy or to checksum. `end` names its end, or a 32-bit size. */
static const struct {
    const char *start, *end;
    bool end_is_size;
    const char *reason;
} SEALED_RANGES[] = {
    {"v8_Default_embedded_blob_code_", "v8_Default_embedded_blob_code_size_", true,
     "V8 copies its builtins to another address"},
    {"BORINGSSL_bcm_text_start", "BORINGSSL_bcm_text_end", false,
     "BoringSSL verifies a checksum of it"},
};

struct gatherer {
    struct planner_input *input;
    struct image *image;
    const struct image_section *sequences; /* Of rseq critical sections. */
    bool landings;
    const struct image_section *got;
};

static bool is_code(const struct planner_input *input, link_addr address)
{
    array_each(segment, &input->segments)
        if (segment->executable && address - segment->address < segment->size)
            return true;
    return false;
}

static uint64_t number_at(const struct image *image, link_addr address, size_t size)
{
    size_t available = 0;
    const uint8_t *bytes = image_bytes_at(image, address, &available);
    struct cursor cursor = cursor_over(bytes, available);
    return cursor_unsigned(&cursor, size);
}

static bool is_one_of(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (name[0] == (*names)[0] && strcmp(name, *names) == 0)
            return true;
    return false;
}

/* Such as std::__throw_length_error. */
static bool is_standard_thrower(const char *name)
{
    static const char SPACE[] = "_ZSt", STEM[] = "__throw_";
    if (strncmp(name, SPACE, strlen(SPACE)) != 0)
        return false;
    name += strlen(SPACE);
    return strncmp(name + strspn(name, "0123456789"), STEM, strlen(STEM)) == 0;
}

/* Only names that the language reserves count. A program may have an assert_fail of its own, which
 * returns. */
static bool never_returns(const char *name)
{
    static const char *const NAMES[] = {
        "abort",       "exit",          "_exit",          "__assert_fail",   "__stack_chk_fail",
        "longjmp",     "_longjmp",      "__longjmp",      "__longjmp_chk",   "____longjmp_chk",
        "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "_ZSt9terminatev", NULL};
    return is_one_of(name, NAMES) || is_standard_thrower(name);
}

/* `address` is the function's, or that of a slot that it is called through. */
static void add_if_well_known(struct gatherer *gatherer, const char *name, link_addr address)
{
    static const char *const RETURN_TWICE[] = {"setjmp", "sigsetjmp", "getcontext", NULL};
    static const char *const HANDLE_BYTES[] = {"memcpy",        "memmove", "mempcpy", "memcpy_chk",
                                               "memmove_chk",   "memcmp",  "bcmp",    "mprotect",
                                               "pkey_mprotect", "write",   "pwrite",  "pwrite64",
                                               "fwrite",        "send",    "crc32",   NULL};
    static const char *const GROW_STACK[] = {"morestack", "morestack_non_split", NULL};
    static const char *const RETURN_ARGUMENT[] = {
        "memset", "memcpy", "memmove", "memset_chk", "memcpy_chk", "memmove_chk", NULL};
    if (never_returns(name))
        array_push(&gatherer->input->never_return, address);
    while (*name == '_')
        name++;
    if (gatherer->landings && is_one_of(name, RETURN_TWICE))
        array_push(&gatherer->input->return_twice, address);
    if (gatherer->landings && strcmp(name, "cyg_profile_func_enter") == 0)
        array_push(&gatherer->input->enter_hook, address);
    if (gatherer->landings && strcmp(name, "cyg_profile_func_exit") == 0)
        array_push(&gatherer->input->exit_hook, address);
    if (is_one_of(name, GROW_STACK))
        array_push(&gatherer->input->grow_stack, address);
    if (strcmp(name, "syscall") == 0)
        array_push(&gatherer->input->syscall_watch.functions, address);
    if (strcmp(name, "mprotect") == 0 && gatherer->input->syscall_watch.count)
        array_push(&gatherer->input->syscall_watch.protectors, address);
    if (is_one_of(name, HANDLE_BYTES))
        array_push(&gatherer->input->handle_bytes, address);
    if (is_one_of(name, RETURN_ARGUMENT))
        array_push(&gatherer->input->return_argument, address);
}

static bool has_frame(void *image, link_addr address)
{
    return cfi_frame_at(image, eh_frame_fde_at(image, address), address) == CFI_FRAME_MADE;
}

static void add_fixed(struct planner_input *input, link_addr start, uint64_t size,
                      const char *reason)
{
    if (is_code(input, start))
        array_push(&input->fixed,
                   (struct fixed_range){start, start + MIN(size, UINT64_MAX - start), reason});
}

/* The kernel restarts such a section only if it finds the thread at one of its addresses. */
static void add_critical_section(struct gatherer *gatherer, link_addr descriptor, link_addr start)
{
    uint64_t size = number_at(
        gatherer->image, descriptor + offsetof(struct rseq_cs, post_commit_offset), sizeof size);
    add_fixed(gatherer->input, start, MIN(size, MAX_CRITICAL_SECTION),
              "it starts in a restartable sequence");
}

/* Where no section lists the descriptors, one shows by its last field, which points just past the
 * signature that the kernel asks for. */
static void add_if_abort_handler(struct gatherer *gatherer, const struct relocation *relocation)
{
    link_addr descriptor = relocation->place - offsetof(struct rseq_cs, abort_ip);
    link_addr start_field = descriptor + offsetof(struct rseq_cs, start_ip);
    if (descriptor % _Alignof(struct rseq_cs) == 0 &&
        number_at(gatherer->image, relocation->target - sizeof(uint32_t), sizeof(uint32_t)) ==
            RSEQ_SIGNATURE)
        add_critical_section(gatherer, descriptor,
                             relocations_pointer_at(gatherer->image, start_field));
}

static void add_text_relocation(void *input, const struct relocation *relocation)
{
    add_fixed(input, relocation->place, sizeof(link_addr), NULL);
}

static void add_code_slot(void *context, const struct relocation *relocation)
{
    struct planner_input *input = context;
    if (is_code(input, relocation->target))
        array_push(&input->code_slots, (struct code_slot){relocation->place, relocation->target});
}

/* With a fixed address, the linker has filled these in. */
static void add_fixed_slots(struct planner_input *input, struct image *image,
                            const struct image_section *got)
{
    for (uint64_t at = 0; got && input->fixed_address && at < got->size; at += sizeof(link_addr)) {
        link_addr place = got->address + at;
        add_code_slot(input,
                      &(struct relocation){place, .target = number_at(image, place, sizeof place)});
    }
}

static void add_relocation(void *context, const struct relocation *relocation)
{
    struct gatherer *gatherer = context;
    struct planner_input *input = gatherer->input;
    if (is_code(input, relocation->target))
        array_push(&input->pointers, relocation->target);
    if (gatherer->got && relocation->place - gatherer->got->address < gatherer->got->size)
        add_code_slot(input, relocation);
    if (relocation->symbol)
        add_if_well_known(gatherer, relocation->symbol, relocation->place);
    const struct image_section *sequences = gatherer->sequences;
    link_addr descriptor = relocation->place - offsetof(struct rseq_cs, start_ip);
    if (sequences && descriptor - sequences->address < sequences->size &&
        descriptor % _Alignof(struct rseq_cs) == 0)
        add_critical_section(gatherer, descriptor, relocation->target);
    if (!sequences && is_code(input, relocation->target))
        add_if_abort_handler(gatherer, relocation);
}

/* A module calls its own IFUNC through a slot that has no name, only the resolver's address. */
static void add_if_own_memset(void *context, const struct relocation *relocation)
{
    address_array *known = &((struct planner_input *)context)->return_argument;
    bool is_known = false;
    array_each(address, known)
        is_known |= *address == relocation->target;
    if (is_known && !relocation->symbol)
        array_push(known, relocation->place);
}

static bool captures_results(const struct planner_input *input)
{
    for (size_t i = 0; i < input->watch_count; i++)
        if (watch_captures(&input->watches[i], CAPTURE_RESULT))
            return true;
    return false;
}

static void add_landing_pad(void *context, link_addr pad)
{
    struct gatherer *gatherer = context;
    struct planner_input *input = gatherer->input;
    array_push(gatherer->landings ? &input->landing_pads : &input->silent_pads, pad);
}

static void add_names(struct gatherer *gatherer)
{
    struct planner_input *input = gatherer->input;
    struct image *image = gatherer->image;
    struct image_name_iterator iterator = {0};
    for (struct image_name name; image_next_name(image, &iterator, &name);) {
        if (!name.address || !is_code(input, name.address))
            continue;
        if (name.exported)
            array_push(&input->pointers, name.address);
        add_if_well_known(gatherer, name.name, name.address);
        for (size_t i = 0; i < COUNT_OF(SEALED_RANGES); i++) {
            if (name.name[0] != SEALED_RANGES[i].start[0] ||
                strcmp(name.name, SEALED_RANGES[i].start) != 0)
                continue;
            link_addr end = image_symbol(image, SEALED_RANGES[i].end);
            uint64_t size = SEALED_RANGES[i].end_is_size ? number_at(image, end, sizeof(uint32_t))
                                                         : end - name.address;
            add_fixed(input, name.address, size, SEALED_RANGES[i].reason);
        }
    }
}

void code_facts_add_layout(struct planner_input *input, struct image *image)
{
    size_t count;
    const struct image_segment *segments = image_segments(image, &count);
    for (size_t i = 0; i < count; i++) {
        const struct image_segment *segment = &segments[i];
        array_push(&input->segments,
                   (struct code_segment){segment->address, segment->file_size, segment->bytes,
                                         segment->executable, segment->writable});
        input->high = MAX(input->high, segment->address + segment->memory_size);
    }
    input->low = count ? segments[0].address : 0;
    input->fixed_address = !image_is_relocatable(image);
    input->hardware_shadow_stack = properties_allow_shadow_stack(image);
    input->has_frame = has_frame;
    input->context = image;

    if (relocations_change_code(image))
        relocations_each(image, add_text_relocation, input);
}

void code_facts_add_tables(struct planner_input *input, struct image *image, bool landings)
{
    struct gatherer gatherer = {input, image, image_section(image, "__rseq_cs"), landings,
                                .got = image_section(image, ".got")};
    relocations_each(image, add_relocation, &gatherer);
    landing_pads_each(image, add_landing_pad, &gatherer);
    add_names(&gatherer);
    if (captures_results(input))
        relocations_each(image, add_if_own_memset, input);
    /* Its tools come stripped, so only their file names tell. */
    if (fnmatch("*/valgrind/*-linux", image_path(image), 0) == 0)
        array_each(segment, &input->segments)
            add_fixed(input, segment->address, segment->size, "Valgrind emulates parts of itself");
    if (input->enter_hook.count)
        relocations_each(image, add_code_slot, input);
    add_fixed_slots(input, image, gatherer.got);
    array_sort_by_key(&input->code_slots);

    const struct image_section *sequences = gatherer.sequences;
    for (uint64_t at = 0; sequences && sequences->bytes && at < sequences->size;
         at += sizeof(struct rseq_cs)) {
        link_addr descriptor = sequences->address + at;
        add_critical_section(
            &gatherer, descriptor,
            number_at(image, descriptor + offsetof(struct rseq_cs, start_ip), sizeof(link_addr)));
    }
}

struct ways_out code_facts_ways_out(struct image *image, link_addr address)
{
    const struct image_function *function = image_function_holding(image, address);
    if (!function)
        return (struct ways_out){0};
    CLEANUP(planner_input_free) struct planner_input input = {0};
    code_facts_add_layout(&input, image);
    return ways_out_of(&input, function->address, function->size);
}
