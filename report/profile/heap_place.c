#include "report/profile/heap_place.h"

#include <sys/param.h>

#include "base/memory.h"

/* How sure its name alone makes it that a function is a wrapper. */
enum likeness {
    LIKE_NO_WRAPPER,
    LIKE_PART,  /* It has no name, so it is one only if a wrapper called it. */
    LIKE_MAYBE, /* As list_alloc or read_malloc. It is one also if several places called it. */
    LIKE_WRAPPER,
};

/* Glued to what precedes them, as in xmalloc or sqlite3Malloc, these make a wrapper's name. */
static const char *const VERBS[] = {"malloc", "calloc",  "realloc", "zalloc",  "memalign",
                                    "strdup", "strndup", "memdup",  "asprintf"};

/* So do they after one of these. */
static const char *const PREFIXES[] = {"_",   "__",    "g_",       "g_try_",
                                       "my_", "safe_", "checked_", "ck_"};

/* Mangled: the namespaces of libstdc++ and libc++, operator new, and Rust's allocator shims. */
static const char *const LIBRARY_SYMBOLS[] = {
    "_ZSt",           "_ZNSt",  "_ZNKSt", "_ZNSs", "_ZNKSs",  "_ZNSa",  "_ZN9__gnu_cxx",
    "_ZNK9__gnu_cxx", "_ZZNSt", "_Znw",   "_Zna",  "__rust_", "__rdl_", "__rg_"};

static const char *const RUST_CRATES[] = {"alloc::", "core::", "std::", "hashbrown::", "__rustc::"};

/* Where those libraries' inlined code comes from. */
static const char *const LIBRARY_FOLDERS[] = {"/include/c++/", "/library/alloc/src/",
                                              "/library/core/src/", "/library/std/src/",
                                              "/hashbrown-"};

static const char *const LIBRARY_FILES[] = {"libstdc++.so", "libc++.so", "libstd-"};

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strncmp(text, starts[i], strlen(starts[i])))
            return true;
    return false;
}

static bool is_in_library(const char *symbol, const char *name, const char *file)
{
    for (size_t i = 0; i < COUNT_OF(LIBRARY_FOLDERS); i++)
        if (strstr(file, LIBRARY_FOLDERS[i]))
            return true;
    return starts_with_any(symbol, LIBRARY_SYMBOLS, COUNT_OF(LIBRARY_SYMBOLS)) ||
           starts_with_any(name + (*name == '<'), RUST_CRATES, COUNT_OF(RUST_CRATES));
}

static bool is_wrapper_prefix(const char *text, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (strlen(PREFIXES[i]) == length && !strncmp(text, PREFIXES[i], length))
            return true;
    return !length || text[length - 1] != '_';
}

static enum likeness judge_name(const char *name)
{
    /* Without its scope, its template arguments, its parameters and a clone's suffix. */
    AUTO_FREE char *head = memory_format("%.*s", (int)strcspn(name, "(<."), name);
    const char *scope_end = strrchr(head, ':'), *word = scope_end ? scope_end + 1 : head;
    for (size_t i = 0; i < COUNT_OF(VERBS); i++) {
        const char *verb = strcasestr(word, VERBS[i]);
        /* malloc_test and mallocs are no surer than test_malloc. */
        if (verb)
            return is_wrapper_prefix(word, (size_t)(verb - word)) &&
                           (verb > word || !verb[strlen(VERBS[i])])
                       ? LIKE_WRAPPER
                       : LIKE_MAYBE;
    }
    size_t length = strlen(word), ending = strlen("alloc");
    return length >= ending && !strcasecmp(word + length - ending, "alloc") ? LIKE_MAYBE
                                                                            : LIKE_NO_WRAPPER;
}

static uint32_t level_count(const struct profile_location *location)
{
    return MAX(location->line_count, 1);
}

static const struct profile_location *location_of(const struct profile *profile, uint32_t frame)
{
    return &profile->locations.items[profile->frames.items[frame].location];
}

static const struct profile_line *line_at(const struct profile *profile,
                                          const struct profile_location *location, uint32_t level)
{
    return level < location->line_count ? &profile->lines.items[location->first_line + level]
                                        : NULL;
}

static enum likeness judge_level(const struct profile *profile,
                                 const struct profile_location *location, uint32_t level)
{
    const struct profile_function *function = &profile->functions.items[location->function];
    const struct profile_line *line = line_at(profile, location, level);
    bool is_inlined = line && line->inlined;
    const char *symbol = is_inlined ? line->inlined_symbol : function->symbol;
    const char *name = is_inlined ? line->inlined : function->name;
    const char *module =
        location->module == NO_INDEX ? "" : profile->modules.items[location->module].name;
    if (!symbol)
        return starts_with_any(module, LIBRARY_FILES, COUNT_OF(LIBRARY_FILES)) ? LIKE_WRAPPER
                                                                               : LIKE_PART;
    return is_in_library(symbol, name, line ? line->file : "") ? LIKE_WRAPPER : judge_name(name);
}

/* The frame of the function that holds the code of `frame`, which may be NO_INDEX. */
static uint32_t host_of(const struct profile *profile, uint32_t frame)
{
    while (frame != NO_INDEX &&
           profile->functions.items[profile->frames.items[frame].function].inlined)
        frame = profile->frames.items[frame].parent;
    return frame;
}

/* What the heap's stacks show of who calls a function. */
struct callers {
    uint32_t location; /* Of the first that was met, plus one. */
    bool are_several;
};

struct survey {
    struct profile *profile;
    bool *is_on_stack;       /* By frame. */
    struct callers *callers; /* By function. */
};

static void survey_sites(const struct survey *survey, const heap_site_list *sites)
{
    const struct profile *profile = survey->profile;
    array_each(site, sites)
        for (uint32_t at = host_of(profile, site->frame), parent;
             at != NO_INDEX && !survey->is_on_stack[at]; at = parent) {
            survey->is_on_stack[at] = true;
            parent = host_of(profile, profile->frames.items[at].parent);
            if (parent == NO_INDEX)
                break;
            struct callers *callers = &survey->callers[profile->frames.items[at].function];
            uint32_t location = profile->frames.items[parent].location + 1;
            callers->are_several |= callers->location && callers->location != location;
            callers->location = location;
        }
}

/* Goes inwards, since a level may be a wrapper because its caller is. */
static uint32_t count_wrapper_levels(const struct survey *survey, uint32_t frame)
{
    const struct profile *profile = survey->profile;
    const struct profile_location *location = location_of(profile, frame);
    uint32_t parent = host_of(profile, profile->frames.items[frame].parent);
    uint32_t count = level_count(location), own = count;
    /* A library's layer also calls the program's own code, as std::sort does. */
    bool is_under_wrapper =
        parent != NO_INDEX && location_of(profile, parent)->wrapper_levels &&
        judge_name(heap_place_name(profile, (struct heap_place){parent, 0})) != LIKE_NO_WRAPPER;
    for (uint32_t level = count; level--;) {
        enum likeness likeness = judge_level(profile, location, level);
        bool is_shared = level == count - 1 && survey->callers[location->function].are_several;
        is_under_wrapper = likeness == LIKE_WRAPPER || (likeness == LIKE_MAYBE && is_shared) ||
                           (likeness != LIKE_NO_WRAPPER && is_under_wrapper);
        own = is_under_wrapper ? own : level;
    }
    return own;
}

void heap_place_find_wrappers(struct profile *profile)
{
    if (!profile->run.heap)
        return;
    AUTO_FREE bool *is_on_stack = memory_alloc(profile->frames.count, sizeof *is_on_stack);
    AUTO_FREE bool *is_judged = memory_alloc(profile->locations.count, sizeof *is_judged);
    AUTO_FREE struct callers *callers = memory_alloc(profile->functions.count, sizeof *callers);
    struct survey survey = {profile, is_on_stack, callers};
    survey_sites(&survey, &profile->heap_sites);
    array_each(kind, &profile->kinds)
        survey_sites(&survey, &kind->sites);
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        uint32_t location = profile->frames.items[frame].location;
        if (!is_on_stack[frame] || is_judged[location])
            continue;
        is_judged[location] = true;
        profile->locations.items[location].wrapper_levels = count_wrapper_levels(&survey, frame);
    }
}

struct heap_place heap_place_of(const struct profile *profile, uint32_t frame)
{
    for (frame = host_of(profile, frame); frame != NO_INDEX;) {
        const struct profile_location *location = location_of(profile, frame);
        uint32_t parent = host_of(profile, profile->frames.items[frame].parent);
        uint32_t last = level_count(location) - 1;
        if (location->wrapper_levels <= last || parent == NO_INDEX)
            return (struct heap_place){frame, MIN(location->wrapper_levels, last)};
        frame = parent;
    }
    return (struct heap_place){NO_INDEX, 0};
}

const struct profile_line *heap_place_line(const struct profile *profile, struct heap_place place)
{
    return place.frame == NO_INDEX
               ? NULL
               : line_at(profile, location_of(profile, place.frame), place.level);
}

const char *heap_place_name(const struct profile *profile, struct heap_place place)
{
    const struct profile_line *line = heap_place_line(profile, place);
    if (line && line->inlined)
        return line->inlined;
    return place.frame == NO_INDEX
               ? "[unknown]"
               : profile->functions.items[profile->frames.items[place.frame].function].title;
}

/* The profile keeps one copy of each symbol and path, so their addresses stand for them. */
struct index_key heap_place_key(const struct profile *profile, struct heap_place place)
{
    if (place.frame == NO_INDEX)
        return (struct index_key){0};
    const struct profile_frame *frame = &profile->frames.items[place.frame];
    const struct profile_line *line = heap_place_line(profile, place);
    if (!line || !line->line)
        return (struct index_key){.c = index_key_pair(place.level + 1, frame->location)};
    return (struct index_key){line->inlined ? (uintptr_t)line->inlined_symbol : frame->function,
                              (uintptr_t)line->file, line->line};
}
