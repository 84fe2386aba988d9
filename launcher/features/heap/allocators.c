/* A result is logged where a function returns, and the planner follows direct jumps to find those
 * places. This file follows the jumps through slots, which may lead to another module. So all
 * modules that are known are searched before the first of them gets its watches. */
#include "launcher/features/heap/allocators.h"

#include <elf.h>

#include "base/index_map.h"
#include "launcher/features/heap/linked_jemalloc.h"
#include "launcher/features/heap/rust_allocator.h"
#include "launcher/modules/code_facts.h"
#include "launcher/modules/ifunc.h"
#include "symbols/parameters.h"
#include "symbols/relocations.h"

/* The address in the watch of an allocator whose code could not be found. It is never planted. */
#define ALLOCATOR_NOT_FOUND 0

/* Up to glibc 2.33, an allocator's first call jumps to the function that one of these variables
 * starts with. That has no exported name, and may give the result itself. */
static const char *const HOOK_NAMES[] = {"__malloc_hook", "__realloc_hook", "__memalign_hook"};

/* Code that may give an allocator's result. With `stores`, it does so through a pointer. */
struct lead {
    link_addr address;
    bool stores;
};

/* A function that an allocator's module leaves its work to, and knows only by name. */
struct import {
    const char *name;
    enum allocator_role role;
    bool stores;
};

struct searched_module {
    const struct module *module;
    watch_array watches;
    ARRAY(struct lead) leads; /* Those that have yet to be followed. */
    struct index_map followed;
    size_t imports_tried;   /* How many of `imports`. */
    bool is_c_library;      /* Its allocators leave only in ways that the planner knows. */
    bool has_known_pointer; /* The pointers that its allocators jump through lead to its parts. */
    unsigned pointer_captures; /* What its allocators' indirect jumps call for. */
    bool may_be_inlined;       /* Its global allocator of Rust. */
    struct index_map jemalloc; /* See linked_jemalloc.h. */
    UT_hash_handle hh;
};

struct allocators allocators_create(struct modules *modules, const named_allocator_list *named)
{
    struct allocators allocators = {modules, named,
                                    .was_found = memory_alloc(named->count + 1, sizeof(bool))};
    for (enum allocator_role role = 0; role < allocator_role_named(named->count, 0, 0); role++)
        array_push(&allocators.arguments, allocator_arguments_of(role));
    allocators.first_id = watches_reserve_ids(modules, (uint32_t)allocators.arguments.count);
    return allocators;
}

/* From the entry of one that frees, another thread may be given the block, so order matters there.
 */
static unsigned captures_of(const struct allocators *allocators, enum allocator_role role)
{
    struct allocator_arguments arguments = allocators->arguments.items[role];
    return (arguments.block ? CAPTURE_ORDER : 0) |
           (arguments.size || role == ALLOCATOR_PART || role == ALLOCATOR_COPY ? CAPTURE_RESULT
                                                                               : 0) |
           (role == ALLOCATOR_POSIX_MEMALIGN ? CAPTURE_STORES : 0) |
           watch_capture_argument(arguments.block) | watch_capture_argument(arguments.size) |
           watch_capture_argument(arguments.flags);
}

/* A function has one watch for all its well-known names, and one for each name of --allocator. */
static struct watch *add_watch(const struct allocators *allocators,
                               struct searched_module *searched, link_addr address,
                               enum allocator_role role)
{
    array_each(watch, &searched->watches) {
        enum allocator_role has = allocators_role(allocators, watch->id);
        if (watch->address != address ||
            (has != role && (has >= ALLOCATOR_FIRST_NAMED || role >= ALLOCATOR_FIRST_NAMED)))
            continue;
        if (has == ALLOCATOR_PART) {
            watch->id = allocators->first_id + (uint32_t)role;
            watch->captures |= captures_of(allocators, role);
        }
        return watch;
    }
    unsigned captures = captures_of(allocators, role);
    array_push(&searched->watches, (struct watch){address, allocators->first_id + (uint32_t)role,
                                                  WATCH_LOGS, .captures = captures});
    if (captures & CAPTURE_RESULT && !(searched->is_c_library && role < ALLOCATOR_FIRST_NAMED))
        array_push(&searched->leads, (struct lead){address, captures & CAPTURE_STORES});
    return array_last(&searched->watches);
}

static void add_part(const struct allocators *allocators, struct searched_module *searched,
                     struct lead lead)
{
    add_watch(allocators, searched, lead.address, ALLOCATOR_PART)->captures |=
        CAPTURE_RESULT | (lead.stores ? CAPTURE_STORES : 0);
    array_push(&searched->leads, lead);
}

/* Of an IFUNC, each function that the resolver may choose is watched, and only one is called. */
static void watch_name(const struct allocators *allocators, struct searched_module *searched,
                       const struct image_name *name, enum allocator_role role)
{
    AUTO_ARRAY address_array choices = {0};
    if (name->type == STT_FUNC)
        array_push(&choices, name->address);
    else if (!ifunc_find_choices(searched->module->image, name->address, &choices))
        array_push(&choices, ALLOCATOR_NOT_FOUND);
    array_each(choice, &choices)
        add_watch(allocators, searched, *choice, role);
    searched->has_known_pointer |= role == ALLOCATOR_PART;
}

static void watch_hook(const struct allocators *allocators, struct searched_module *searched,
                       const struct image_name *name)
{
    for (size_t i = 0; i < COUNT_OF(HOOK_NAMES); i++) {
        link_addr function = strcmp(name->name, HOOK_NAMES[i]) == 0
                                 ? relocations_pointer_at(searched->module->image, name->address)
                                 : 0;
        if (function)
            add_watch(allocators, searched, function, ALLOCATOR_PART);
        searched->has_known_pointer |= function != 0;
    }
}

/* Where a clone takes what its original has at this position, or 0 if in no register. */
static uint8_t position_in_clone(const struct placed_function *clone, unsigned position)
{
    for (size_t i = 0; i < clone->type.parameter_count && position; i++) {
        const struct value_type *type = clone->type.parameters[i].type;
        if (!type || type->kind == VALUE_OPAQUE || type->kind == VALUE_STRUCT)
            return 0;
        if (type->kind == VALUE_FLOAT || type->kind == VALUE_EXTENDED || --position)
            continue;
        const struct piece *piece = clone->parameters[i].pieces;
        bool is_for_floats = false;
        int order = clone->parameters[i].count == 1 && piece->kind == PIECE_REGISTER
                        ? convention_argument_order(piece->at.base, &is_for_floats)
                        : -1;
        return is_for_floats ? 0 : (uint8_t)(order + 1);
    }
    return 0;
}

/* The compiler may drop or move the arguments of a clone. False unless its debug information says
 * where they are. */
static bool follow_arguments(struct image *image, link_addr clone,
                             struct allocator_arguments *arguments)
{
    struct obstack *pool = pool_new();
    struct parameters *parameters = parameters_open(image, pool);
    uint32_t function = image_function_at(image, clone);
    struct placed_function placed;
    struct allocator_arguments original = *arguments;
    *arguments = (struct allocator_arguments){0};
    if (function != NO_INDEX && parameters_find(parameters, function, &placed)) {
        arguments->block = position_in_clone(&placed, original.block);
        arguments->size = position_in_clone(&placed, original.size);
    }
    parameters_close(parameters);
    pool_free(pool);
    return !arguments->block == !original.block && !arguments->size == !original.size;
}

/* A part is split off a function so that the rest can be inlined. */
static void watch_if_named(struct allocators *allocators, struct searched_module *searched,
                           const struct image_name *name, size_t index, const struct glob *glob)
{
    if (!function_names_may_match(&(struct function_names){.symbol = name->name}, &glob->word) ||
        !symbol_matches(glob->pattern, name->name) || strstr(name->name, ".cold"))
        return;
    allocators->was_found[index] = true;
    struct allocator_arguments arguments = allocators->named->items[index].arguments;
    AUTO_FREE char *original = symbol_original(name->name);
    const char *suffix = name->name + strlen(original);
    bool is_renamed = !strstr(suffix, ".isra") && !strstr(suffix, ".constprop") &&
                      !strstr(suffix, ".specialized");
    if (!strstr(suffix, ".part") &&
        (is_renamed || follow_arguments(searched->module->image, name->address, &arguments))) {
        watch_name(allocators, searched, name,
                   allocator_role_named(index, arguments.block, arguments.size));
        return;
    }
    AUTO_FREE char *note = memory_format(
        "--allocator %s may lack the calls to %s in %s: the compiler made that copy with other "
        "arguments. Build with -g, or mark the function __attribute__((noipa)).",
        glob->pattern, name->name, searched->module->path);
    recording_add_note(allocators->modules->writer, note);
}

static void watch_rust(struct allocators *allocators, struct searched_module *searched,
                       const struct rust_symbols *symbols)
{
    AUTO_ARRAY rust_function_list functions = {0};
    /* A library's private allocator is as unseen in Rust as it is in C. */
    if (!searched->module->is_own && !symbols->functions.count)
        return;
    searched->may_be_inlined = !rust_allocator_choose(searched->module->image, symbols, &functions);
    if (searched->may_be_inlined) {
        AUTO_FREE char *note =
            memory_format("The heap is unknown: Rust may have inlined the global "
                          "allocator of %s, or it has no name. " RUST_INLINING_ADVICE,
                          searched->module->path);
        recording_mark_heap_unknown(allocators->modules->writer, note);
    }
    array_each(function, &functions) {
        if (function->address)
            add_watch(allocators, searched, function->address, function->role);
        else
            array_push(&allocators->imports,
                       (struct import){function->import, function->role, false});
    }
}

static void search_names(struct allocators *allocators, struct searched_module *searched)
{
    struct image *image = searched->module->image;
    CLEANUP(rust_symbols_free) struct rust_symbols rusts = {0};
    AUTO_ARRAY glob_list globs = {0};
    array_each(named, allocators->named)
        array_push(&globs, glob_of(named->name));
    struct image_name_iterator iterator = {0};
    struct image_name name;
    while (
        (searched->module->is_own ? image_next_name : image_next_export)(image, &iterator, &name)) {
        rust_symbols_add(&rusts, &name);
        if (name.address && name.type == STT_OBJECT)
            watch_hook(allocators, searched, &name);
        if (!name.address || (name.type != STT_FUNC && name.type != STT_GNU_IFUNC))
            continue;
        enum allocator_role role = allocator_role_of(name.name);
        if (role != ALLOCATOR_NONE && !allocator_role_is_rusts(role))
            watch_name(allocators, searched, &name, role);
        for (size_t i = 0; i < globs.count; i++)
            watch_if_named(allocators, searched, &name, i, &globs.items[i]);
    }
    watch_rust(allocators, searched, &rusts);
}

static struct searched_module *search(struct allocators *allocators, const struct module *module)
{
    struct searched_module *searched;
    HASH_FIND_PTR(allocators->searched, &module, searched);
    if (searched)
        return searched;
    searched = NEW(struct searched_module);
    searched->module = module;
    searched->is_c_library = image_export(module->image, "__libc_start_main") != 0;
    HASH_ADD_PTR(allocators->searched, module, searched);
    /* glibc's loader has a bump allocator for its own start, whose blocks are not the heap's. */
    const char *soname = image_dynamic_string(module->image, DT_SONAME, 0) ?: "";
    if (strncmp(soname, "ld-linux", strlen("ld-linux")) != 0)
        search_names(allocators, searched);
    array_each(watch, &searched->watches)
        if (module->is_own && allocators_role(allocators, watch->id) == ALLOCATOR_MALLOC)
            linked_jemalloc_find(module->image, watch->address, &searched->jemalloc);
    return searched;
}

static bool is_in_got(const struct image *image, link_addr slot)
{
    const struct image_section *sections[] = {image_section(image, ".got"),
                                              image_section(image, ".got.plt")};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (sections[i] && slot - sections[i]->address < sections[i]->size)
            return true;
    return false;
}

static void follow_slot(struct allocators *allocators, struct searched_module *searched,
                        link_addr slot, bool stores)
{
    struct image *image = searched->module->image;
    struct relocation relocation = relocations_at(image, slot);
    searched->pointer_captures |= is_in_got(image, slot) ? 0 : CAPTURE_BY_VARIABLE;
    const struct image_function *own = image_function_holding(image, relocation.target);
    if (own && own->address == relocation.target && !own->fragment)
        add_part(allocators, searched, (struct lead){relocation.target, stores});
    else if (relocation.symbol)
        array_push(&allocators->imports,
                   (struct import){relocation.symbol, ALLOCATOR_PART, stores});
}

/* A function that is to store a result, and neither stores nor jumps, has a callee do that. */
static void follow(struct allocators *allocators, struct searched_module *searched,
                   struct lead lead)
{
    struct index_key key = {.a = image_function_at(searched->module->image, lead.address),
                            .b = lead.stores};
    if (index_map_find(&searched->followed, key) != NO_INDEX)
        return;
    index_map_intern(&searched->followed, key, 0);
    struct ways_out ways = code_facts_ways_out(searched->module->image, lead.address);
    searched->pointer_captures |= ways.has_other_jumps ? CAPTURE_BY_POINTER : 0;
    bool follows_calls = lead.stores && !ways.has_stores && !ways.has_other_jumps;
    array_each(way, &ways.known)
        follows_calls &= way->is_call;
    array_each(way, &ways.known) {
        if (way->is_call && !follows_calls)
            continue;
        if (way->is_slot)
            follow_slot(allocators, searched, way->address, lead.stores);
        else if (way->is_call)
            add_part(allocators, searched, (struct lead){way->address, lead.stores});
        else
            array_push(&searched->leads, (struct lead){way->address, lead.stores});
    }
    array_free(&ways.known);
}

/* False if there was nothing to do. */
static bool follow_all_in(struct allocators *allocators, struct searched_module *searched)
{
    while (searched->imports_tried < allocators->imports.count) {
        struct import import = allocators->imports.items[searched->imports_tried++];
        link_addr address =
            searched->is_c_library ? 0 : image_export(searched->module->image, import.name);
        if (address && import.role == ALLOCATOR_PART)
            add_part(allocators, searched, (struct lead){address, import.stores});
        else if (address)
            add_watch(allocators, searched, address, import.role);
    }
    bool had_leads = searched->leads.count;
    while (searched->leads.count)
        follow(allocators, searched, searched->leads.items[--searched->leads.count]);
    return had_leads;
}

void allocators_watch(struct allocators *allocators, const struct module *module,
                      watch_array *watches)
{
    for (const struct module *each = allocators->modules->table; each; each = each->hh.next)
        if (each->classified && !each->planned)
            search(allocators, each);
    const struct searched_module *own = search(allocators, module);
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        for (struct searched_module *each = allocators->searched; each; each = each->hh.next)
            if (each == own || !each->module->planned)
                goes_on |= follow_all_in(allocators, each);
    }
    array_each(watch, &own->watches) {
        array_push(watches, *watch);
        if (!own->has_known_pointer && !own->is_c_library)
            array_last(watches)->captures |= own->pointer_captures;
    }
}

void allocators_note_missing(const struct allocators *allocators, const struct module *module)
{
    array_each(watch, &module->watches) {
        enum allocator_role role = allocators_role(allocators, watch->id);
        if (role == ALLOCATOR_NONE || watch->planted)
            continue;
        const struct image_function *function =
            image_function_holding(module->image, watch->address);
        /* A call that ends in a part with no probe shows at run time. One that only frees leaves
         * the count and the bytes of allocations right. */
        bool is_vital = role < ALLOCATOR_PART && (allocator_arguments_of(role).size ||
                                                  watch->address == ALLOCATOR_NOT_FOUND);
        AUTO_FREE char *note = memory_format(
            "%s the calls to %s in %s: it cannot be probed in full.",
            is_vital ? "The heap is unknown, as it would lack" : "The heap's figures may lack",
            function && function->symbol ? function->symbol : "an allocator", module->path);
        (is_vital ? recording_mark_heap_unknown : recording_add_note)(allocators->modules->writer,
                                                                      note);
    }
}

bool allocators_have_gap(const struct allocators *allocators, const struct module *module,
                         bool has_probes)
{
    const struct searched_module *searched;
    HASH_FIND_PTR(allocators->searched, &module, searched);
    bool has_gap = searched && searched->may_be_inlined;
    array_each(watch, &module->watches)
        has_gap |=
            watch->id - allocators->first_id <= ALLOCATOR_PART && !(has_probes && watch->planted);
    return has_gap;
}

bool allocators_are_probed(const struct module *module, uint32_t first_id)
{
    array_each(watch, &module->watches)
        if (watch->planted &&
            (watch->id == first_id + ALLOCATOR_MALLOC || watch->id == first_id + ALLOCATOR_NEW ||
             watch->id == first_id + ALLOCATOR_RUST_ALLOC))
            return true;
    return false;
}

bool allocators_hold(const struct module *module, uint32_t first_id, link_addr address)
{
    const struct image_function *function = image_function_holding(module->image, address);
    if (!function)
        return false;
    link_addr start = image_functions(module->image, &(size_t){0})[function->parent].address;
    array_each(watch, &module->watches)
        if (watch->id - first_id < ALLOCATOR_PART && watch->planted && watch->address == start)
            return true;
    return false;
}

bool allocators_hold_jemalloc(const struct allocators *allocators, const struct module *module,
                              link_addr address)
{
    const struct searched_module *searched;
    HASH_FIND_PTR(allocators->searched, &module, searched);
    return searched && module->is_own &&
           linked_jemalloc_holds(module->image, &searched->jemalloc, address);
}

static void free_searched(struct searched_module *searched)
{
    array_free(&searched->watches);
    array_free(&searched->leads);
    index_map_free(&searched->followed);
    index_map_free(&searched->jemalloc);
    free(searched);
}

void allocators_finish(struct allocators *allocators)
{
    for (size_t i = 0; i < allocators->named->count; i++) {
        if (allocators->was_found[i])
            continue;
        AUTO_FREE char *note =
            memory_format("--allocator %s names no function. It may have been inlined or stripped.",
                          allocators->named->items[i].name);
        recording_add_note(allocators->modules->writer, note);
    }
    HASH_RELEASE(allocators->searched, free_searched);
    array_free(&allocators->imports);
    array_free(&allocators->arguments);
    free(allocators->was_found);
}
