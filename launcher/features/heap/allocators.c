#include "launcher/features/heap/allocators.h"

#include <elf.h>

#include "launcher/modules/ifunc.h"
#include "symbols/relocations.h"

/* The address in the watch of an allocator whose code could not be found. It is never planted. */
#define ALLOCATOR_NOT_FOUND 0

struct known_name {
    const char *name;
    enum allocator_role role;
};

static const struct known_name C_NAMES[] = {
    {"malloc", ALLOCATOR_MALLOC},
    {"valloc", ALLOCATOR_MALLOC},
    {"pvalloc", ALLOCATOR_MALLOC},
    {"mallocx", ALLOCATOR_MALLOC},
    {"calloc", ALLOCATOR_CALLOC},
    {"memalign", ALLOCATOR_MEMALIGN},
    {"aligned_alloc", ALLOCATOR_MEMALIGN},
    {"posix_memalign", ALLOCATOR_POSIX_MEMALIGN},
    {"realloc", ALLOCATOR_REALLOC},
    {"rallocx", ALLOCATOR_REALLOC},
    {"reallocarray", ALLOCATOR_REALLOCARRAY},
    {"free", ALLOCATOR_FREE},
    {"free_sized", ALLOCATOR_FREE},
    {"free_aligned_sized", ALLOCATOR_FREE},
    {"dallocx", ALLOCATOR_FREE},
    {"sdallocx", ALLOCATOR_FREE},
};

/* Up to glibc 2.33, an allocator's first call jumps to the function that one of these variables
 * starts with. That has no exported name, and may give the result itself. */
static const char *const HOOK_NAMES[] = {"__malloc_hook", "__realloc_hook", "__memalign_hook"};

/* What jemalloc, Rust's build of it, and tcmalloc may put before those. */
static const char *const C_PREFIXES[] = {"je_", "_rjem_", "tc_"};

/* Mangled names that any of CXX_ENDINGS may follow. */
static const struct known_name CXX_NAMES[] = {
    {"_Znwm", ALLOCATOR_MALLOC},
    {"_Znam", ALLOCATOR_MALLOC},
    {"_ZdlPv", ALLOCATOR_FREE},
    {"_ZdlPvm", ALLOCATOR_FREE},
    {"_ZdaPv", ALLOCATOR_FREE},
    {"_ZdaPvm", ALLOCATOR_FREE},
    {"_ZN8tcmalloc11ThreadCache21FetchFromCentralCacheEjiPFPvmE", ALLOCATOR_SLOW_PATH},
    {"_ZN8tcmalloc24allocate_full_malloc_oomEm", ALLOCATOR_SLOW_PATH},
    {"_ZN8tcmalloc27allocate_full_cpp_throw_oomEm", ALLOCATOR_SLOW_PATH},
    {"_ZN8tcmalloc29allocate_full_cpp_nothrow_oomEm", ALLOCATOR_SLOW_PATH},
};

/* Placement forms have other endings, and do not allocate. */
static const char *const CXX_ENDINGS[] = {"", "RKSt9nothrow_t", "St11align_val_t",
                                          "St11align_val_tRKSt9nothrow_t"};

/* From the entry of one that frees, another thread may be given the block, so order matters there.
 */
static const unsigned CAPTURES[ALLOCATOR_ROLE_COUNT] = {
    [ALLOCATOR_MALLOC] = CAPTURE_RESULT,
    [ALLOCATOR_CALLOC] = CAPTURE_RESULT,
    [ALLOCATOR_MEMALIGN] = CAPTURE_RESULT,
    [ALLOCATOR_POSIX_MEMALIGN] = CAPTURE_RESULT | CAPTURE_STORES,
    [ALLOCATOR_REALLOC] = CAPTURE_ORDER | CAPTURE_RESULT,
    [ALLOCATOR_REALLOCARRAY] = CAPTURE_ORDER | CAPTURE_RESULT,
    [ALLOCATOR_FREE] = CAPTURE_ORDER,
    [ALLOCATOR_SLOW_PATH] = CAPTURE_RESULT,
};

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}

static const struct known_name *find_cxx_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(CXX_NAMES); i++) {
        const char *ending = after(name, CXX_NAMES[i].name);
        for (size_t j = 0; ending && j < COUNT_OF(CXX_ENDINGS); j++)
            if (strcmp(ending, CXX_ENDINGS[j]) == 0)
                return &CXX_NAMES[i];
    }
    return NULL;
}

static const struct known_name *find_c_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(C_PREFIXES); i++)
        name = after(name, C_PREFIXES[i]) ?: name;
    for (size_t i = 0; i < COUNT_OF(C_NAMES); i++) {
        const char *rest = after(name, C_NAMES[i].name);
        if (rest && !*rest)
            return &C_NAMES[i];
    }
    return NULL;
}

static bool is_allocator(const struct watch *watch, uint32_t first_id)
{
    return watch->id - first_id < ALLOCATOR_ROLE_COUNT;
}

static void add_watch(link_addr address, enum allocator_role role, uint32_t first_id,
                      watch_array *watches)
{
    array_each(watch, watches)
        if (watch->address == address && is_allocator(watch, first_id))
            return;
    array_push(watches,
               (struct watch){address, first_id + role, WATCH_LOGS, .captures = CAPTURES[role]});
}

/* Each function that the resolver may choose is watched, and only the chosen one is called. */
static void watch_choices(struct image *image, link_addr resolver, enum allocator_role role,
                          uint32_t first_id, watch_array *watches)
{
    AUTO_ARRAY address_array choices = {0};
    if (!ifunc_find_choices(image, resolver, &choices))
        add_watch(ALLOCATOR_NOT_FOUND, role, first_id, watches);
    array_each(choice, &choices)
        add_watch(*choice, role, first_id, watches);
}

static void watch_hook(struct image *image, const struct image_name *name, uint32_t first_id,
                       watch_array *watches)
{
    for (size_t i = 0; i < COUNT_OF(HOOK_NAMES); i++) {
        link_addr function = strcmp(name->name, HOOK_NAMES[i]) == 0
                                 ? relocations_pointer_at(image, name->address)
                                 : 0;
        if (function)
            add_watch(function, ALLOCATOR_SLOW_PATH, first_id, watches);
    }
}

void allocators_watch(struct image *image, bool exported_only, uint32_t first_id,
                      watch_array *watches)
{
    /* glibc's loader has a bump allocator for its own start, whose blocks are not the heap's. */
    if (after(image_dynamic_string(image, DT_SONAME, 0) ?: "", "ld-linux"))
        return;
    struct image_name_iterator iterator = {0};
    struct image_name name;
    while ((exported_only ? image_next_export : image_next_name)(image, &iterator, &name)) {
        if (name.address && name.type == STT_OBJECT)
            watch_hook(image, &name, first_id, watches);
        if (!name.address || (name.type != STT_FUNC && name.type != STT_GNU_IFUNC))
            continue;
        const struct known_name *known =
            after(name.name, "_Z") ? find_cxx_name(name.name) : find_c_name(name.name);
        if (known && name.type == STT_FUNC)
            add_watch(name.address, known->role, first_id, watches);
        else if (known)
            watch_choices(image, name.address, known->role, first_id, watches);
    }
}

void allocators_note_missing(const struct module *module, uint32_t first_id,
                             struct recording_writer *writer)
{
    array_each(watch, &module->watches) {
        if (!is_allocator(watch, first_id) || watch->planted)
            continue;
        size_t count;
        const struct image_function *functions = image_functions(module->image, &count);
        uint32_t function = image_function_at(module->image, watch->address);
        const char *name = function == NO_INDEX ? NULL : functions[function].symbol;
        AUTO_FREE char *note = memory_format(
            "The heap's figures may lack the calls to %s in %s: it cannot be probed in full.",
            name ?: "an allocator", module->path);
        /* Without malloc itself, what the other allocators add up to is not the heap. */
        bool is_vital = watch->address == ALLOCATOR_NOT_FOUND ||
                        watch->address == image_symbol(module->image, "malloc");
        (is_vital ? recording_mark_heap_unknown : recording_add_note)(writer, note);
    }
}

bool allocators_are_probed(const struct module *module, uint32_t first_id)
{
    array_each(watch, &module->watches)
        if (watch->id == first_id + ALLOCATOR_MALLOC && watch->planted)
            return true;
    return false;
}

bool allocators_hold(const struct module *module, uint32_t first_id, link_addr address)
{
    uint32_t function = image_function_at(module->image, address);
    if (function == NO_INDEX)
        return false;
    size_t count;
    const struct image_function *functions = image_functions(module->image, &count);
    array_each(watch, &module->watches)
        if (is_allocator(watch, first_id) && watch->planted &&
            watch->address == functions[functions[function].parent].address)
            return true;
    return false;
}
