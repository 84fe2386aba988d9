#include "launcher/features/heap/allocator_names.h"

#include "base/cleanup.h"
#include "base/command_line.h"
#include "base/memory.h"

static const struct allocator_arguments ARGUMENTS[ALLOCATOR_FIRST_NAMED] = {
    [ALLOCATOR_MALLOC] = {.size = 1},
    [ALLOCATOR_CALLOC] = {.count = 1, .size = 2},
    [ALLOCATOR_MEMALIGN] = {.size = 2},
    [ALLOCATOR_POSIX_MEMALIGN] = {.size = 3},
    [ALLOCATOR_REALLOC] = {.block = 1, .size = 2},
    [ALLOCATOR_REALLOCARRAY] = {.block = 1, .count = 2, .size = 3},
    [ALLOCATOR_FREE] = {.block = 1},
    [ALLOCATOR_NEW] = {.size = 1},
    [ALLOCATOR_RUST_ALLOC] = {.size = 1},
    [ALLOCATOR_RUST_ZEROED] = {.size = 1},
    [ALLOCATOR_RUST_FREE] = {.block = 1},
    [ALLOCATOR_RUST_REALLOC] = {.block = 1, .size = 4},
    [ALLOCATOR_RESIZE] = {.block = 1, .size = 2},
    [ALLOCATOR_OWNED_MALLOC] = {.owner = 1, .size = 2},
    [ALLOCATOR_OWNED_CALLOC] = {.owner = 1, .count = 2, .size = 3},
    [ALLOCATOR_OWNED_REALLOC] = {.owner = 1, .block = 2, .size = 3},
    [ALLOCATOR_OWNED_REALLOCARRAY] = {.owner = 1, .block = 2, .count = 3, .size = 4},
    [ALLOCATOR_FREE_OWNED] = {.block = 1},
    [ALLOCATOR_DISOWN] = {.block = 1},
    [ALLOCATOR_MMAP] = {.size = 2, .flags = 4},
    [ALLOCATOR_MUNMAP] = {.block = 1},
    [ALLOCATOR_MREMAP] = {.block = 1, .size = 3, .flags = 4},
    [ALLOCATOR_SBRK] = {.size = 1},
};

struct allocator_arguments allocator_arguments_of(enum allocator_role role)
{
    bool is_named = role >= ALLOCATOR_FIRST_NAMED;
    if (!is_named && (role < ALLOCATOR_FIRST_TAKING || role >= ALLOCATOR_PART))
        return ARGUMENTS[role];
    int both =
        (role - (is_named ? ALLOCATOR_FIRST_NAMED : ALLOCATOR_FIRST_TAKING)) % ALLOCATOR_PLACINGS;
    return (struct allocator_arguments){.block = (uint8_t)(both / ALLOCATOR_POSITIONS),
                                        .size = (uint8_t)(both % ALLOCATOR_POSITIONS)};
}

/* Lists of these end with one that has no text. */
struct stem {
    const char *text;
    enum allocator_role role;
};

static const struct stem C_STEMS[] = {
    {"malloc", ALLOCATOR_MALLOC},
    {"valloc", ALLOCATOR_MALLOC},
    {"pvalloc", ALLOCATOR_MALLOC},
    {"calloc", ALLOCATOR_CALLOC},
    {"memalign", ALLOCATOR_MEMALIGN},
    {"aligned_alloc", ALLOCATOR_MEMALIGN},
    {"posix_memalign", ALLOCATOR_POSIX_MEMALIGN},
    {"realloc", ALLOCATOR_REALLOC},
    {"reallocarray", ALLOCATOR_REALLOCARRAY},
    {"free", ALLOCATOR_FREE},
    {"cfree", ALLOCATOR_FREE},
    {"free_sized", ALLOCATOR_FREE},
    {"free_aligned_sized", ALLOCATOR_FREE},
    {"mallocx", ALLOCATOR_MALLOC},
    {"rallocx", ALLOCATOR_REALLOC},
    {"xallocx", ALLOCATOR_RESIZE},
    {"dallocx", ALLOCATOR_FREE},
    {"sdallocx", ALLOCATOR_FREE},
    {0},
};

static const struct stem MAPPING_STEMS[] = {
    {"mmap", ALLOCATOR_MMAP},     {"mmap64", ALLOCATOR_MMAP}, {"munmap", ALLOCATOR_MUNMAP},
    {"mremap", ALLOCATOR_MREMAP}, {"sbrk", ALLOCATOR_SBRK},   {0},
};

static const struct stem CXX_STEMS[] = {
    {"nwm", ALLOCATOR_NEW},
    {"nam", ALLOCATOR_NEW},
    {"dlPv", ALLOCATOR_FREE},
    {"daPv", ALLOCATOR_FREE},
    /* tcmalloc's way to its handler for running out of memory. */
    {"N8tcmalloc11ThreadCache21FetchFromCentralCacheEjiPFPvmE", ALLOCATOR_PART},
    {0},
};

static const struct stem TCMALLOC_STEMS[] = {
    {"malloc_skip_new_handler", ALLOCATOR_MALLOC},
    {"new", ALLOCATOR_NEW},
    {"newarray", ALLOCATOR_NEW},
    {"delete", ALLOCATOR_FREE},
    {"deletearray", ALLOCATOR_FREE},
    {0},
};

static const struct stem MIMALLOC_STEMS[] = {
    {"malloc", ALLOCATOR_MALLOC},
    {"zalloc", ALLOCATOR_MALLOC},
    {"new", ALLOCATOR_NEW},
    {"calloc", ALLOCATOR_CALLOC},
    {"mallocn", ALLOCATOR_CALLOC},
    {"new_n", ALLOCATOR_CALLOC},
    {"realloc", ALLOCATOR_REALLOC},
    {"reallocf", ALLOCATOR_REALLOC},
    {"rezalloc", ALLOCATOR_REALLOC},
    {"expand", ALLOCATOR_REALLOC},
    {"new_realloc", ALLOCATOR_REALLOC},
    {"reallocn", ALLOCATOR_REALLOCARRAY},
    {"recalloc", ALLOCATOR_REALLOCARRAY},
    {"new_reallocn", ALLOCATOR_REALLOCARRAY},
    {"aligned_recalloc", ALLOCATOR_REALLOCARRAY},
    {"aligned_offset_recalloc", ALLOCATOR_REALLOCARRAY},
    {"free", ALLOCATOR_FREE},
    {"free_size", ALLOCATOR_FREE},
    {"heap_malloc", ALLOCATOR_OWNED_MALLOC},
    {"heap_zalloc", ALLOCATOR_OWNED_MALLOC},
    {"heap_alloc_new", ALLOCATOR_OWNED_MALLOC},
    {"heap_calloc", ALLOCATOR_OWNED_CALLOC},
    {"heap_mallocn", ALLOCATOR_OWNED_CALLOC},
    {"heap_alloc_new_n", ALLOCATOR_OWNED_CALLOC},
    {"heap_realloc", ALLOCATOR_OWNED_REALLOC},
    {"heap_reallocf", ALLOCATOR_OWNED_REALLOC},
    {"heap_rezalloc", ALLOCATOR_OWNED_REALLOC},
    {"heap_reallocn", ALLOCATOR_OWNED_REALLOCARRAY},
    {"heap_recalloc", ALLOCATOR_OWNED_REALLOCARRAY},
    {"heap_strdup", ALLOCATOR_COPY},
    {"heap_strndup", ALLOCATOR_COPY},
    {"strdup", ALLOCATOR_COPY},
    {"strndup", ALLOCATOR_COPY},
    {"heap_destroy", ALLOCATOR_FREE_OWNED},
    {"heap_delete", ALLOCATOR_DISOWN},
    {0},
};

static const struct stem TBB_STEMS[] = {
    {"malloc", ALLOCATOR_MALLOC},
    {"realloc", ALLOCATOR_REALLOC},
    {"free", ALLOCATOR_FREE},
    {0},
};

static const struct stem RUST_STEMS[] = {
    {"alloc", ALLOCATOR_RUST_ALLOC},
    {"alloc_zeroed", ALLOCATOR_RUST_ZEROED},
    {"realloc", ALLOCATOR_RUST_REALLOC},
    {"dealloc", ALLOCATOR_RUST_FREE},
    {"no_alloc_shim_is_unstable_v2", ALLOCATOR_RUST_NOTICE},
    {0},
};

/* A name is a prefix, a stem, and any of the endings in their order. */
static const struct family {
    const char *prefix;
    const struct stem *stems;
    const char *endings[4];
} FAMILIES[] = {
    {"", C_STEMS, {0}},
    {"", MAPPING_STEMS, {0}},
    /* The placement forms have other endings, and do not allocate. */
    {"_Z", CXX_STEMS, {"m", "St11align_val_t", "RKSt9nothrow_t", "12__hot_cold_t"}},
    {"je_", C_STEMS, {0}},
    {"_rjem_", C_STEMS, {0}},
    {"tc_", C_STEMS, {0}},
    {"tc_", TCMALLOC_STEMS, {"_sized", "_aligned", "_nothrow"}},
    {"mi_", C_STEMS, {0}},
    {"mi_", MIMALLOC_STEMS, {"_small", "_aligned", "_at", "_nothrow"}},
    {"scalable_", C_STEMS, {0}},
    {"scalable_aligned_", TBB_STEMS, {0}},
    {"__rust_", RUST_STEMS, {0}},
};

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}

/* Newer compilers mangle Rust's own symbols, as items of a crate named __rustc. */
static const char *without_rust_mangling(const char *symbol)
{
    static const char CRATE[] = "7___rustc";
    const char *item = after(symbol, "_RNvC") ? strstr(symbol, CRATE) : NULL;
    if (!item)
        return symbol;
    item += strlen(CRATE);
    return after(item + strspn(item, "0123456789"), "_") ?: symbol;
}

static enum allocator_role role_in(const struct family *family, const char *symbol)
{
    const char *name = after(symbol, family->prefix);
    for (const struct stem *stem = family->stems; name && stem->text; stem++) {
        const char *rest = after(name, stem->text);
        for (size_t i = 0; rest && i < COUNT_OF(family->endings) && family->endings[i]; i++)
            rest = after(rest, family->endings[i]) ?: rest;
        if (rest && !*rest)
            return stem->role;
    }
    return ALLOCATOR_NONE;
}

enum allocator_role allocator_role_of(const char *symbol)
{
    symbol = without_rust_mangling(symbol);
    enum allocator_role role = ALLOCATOR_NONE;
    for (size_t i = 0; i < COUNT_OF(FAMILIES) && role == ALLOCATOR_NONE; i++)
        role = role_in(&FAMILIES[i], symbol);
    return role;
}

bool allocator_is_of_heap(const char *symbol)
{
    enum allocator_role role = allocator_role_of(symbol);
    return role != ALLOCATOR_NONE && role < ALLOCATOR_PART && !allocator_role_is_rusts(role);
}

bool allocator_is_rust_default(const char *symbol)
{
    return after(without_rust_mangling(symbol), "__rdl_") != NULL;
}

static struct named_allocator *find_or_add(named_allocator_list *list, const char *name)
{
    array_each(named, list)
        if (strcmp(named->name, name) == 0)
            return named;
    array_push(list, (struct named_allocator){.name = memory_string(name)});
    return array_last(list);
}

/* A name may hold colons too, as Pool::take does. */
static struct error *add_named(named_allocator_list *list, const char *text)
{
    const char *colon = strrchr(text, ':');
    const char *size = colon ? after(colon, ":size=") : NULL;
    const char *position = size ?: colon ? after(colon, ":free=") : NULL;
    if (!position || colon == text)
        return error_new("'%s' is not NAME:size=N or NAME:free=N, such as 'pool_alloc:size=2'",
                         text);
    uint64_t number;
    TRY(command_line_number(position, 1, WATCH_MAX_ARGUMENTS, &number));
    AUTO_FREE char *name = memory_format("%.*s", (int)(colon - text), text);
    if (strcmp(name, "heap") == 0 || strcmp(name, "mmap") == 0)
        return error_new("'%s' is a kind of allocation that --heap records anyway", name);

    struct allocator_arguments *arguments = &find_or_add(list, name)->arguments;
    uint8_t *field = size ? &arguments->size : &arguments->block;
    if (*field && *field != number)
        return error_new("'%s' contradicts an earlier --allocator", text);
    *field = (uint8_t)number;
    if (arguments->size == arguments->block)
        return error_new("one argument of '%s' cannot be both its size and what it frees", name);
    return NULL;
}

struct error *named_allocators_read(const char *const *texts, size_t count,
                                    named_allocator_list *list)
{
    for (size_t i = 0; i < count; i++)
        TRY(add_named(list, texts[i]));
    return NULL;
}

void named_allocators_free(named_allocator_list *list)
{
    array_each(named, list)
        free(named->name);
    array_free(list);
}
