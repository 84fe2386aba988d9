#include "report/profile/probed.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/index_map.h"
#include "base/text.h"
#include "report/profile/module_files.h"
#include "symbols/definitions.h"

void probed_add_list(struct profile_module *module, const uint64_t *gaps, size_t count)
{
    link_addr address = 0;
    size_t old = 0, kept = 0;
    for (size_t i = 0; i < count; i++) {
        address += gaps[i];
        if (!module->probe_lists) {
            array_push(&module->probed, address);
            continue;
        }
        while (old < module->probed.count && module->probed.items[old] < address)
            old++;
        if (old < module->probed.count && module->probed.items[old] == address)
            module->probed.items[kept++] = module->probed.items[old++];
    }
    if (module->probe_lists++)
        module->probed.count = kept;
}

/* What is known of the pieces of code that were made from one function. */
struct family {
    bool has_clones, ran, lacks_probe, is_listed;
    uint64_t calls, size;
};

struct gathered {
    struct probed_function function;
    uint64_t origin; /* Its definition's. */
    bool ran, lacks_probe;
};

struct focus_glob {
    const char *text;
    struct glob_word word;
    bool matched;
};

/* The functions of all modules. One that is linked into several, as a library is into each of its
 * test programs, is there once. */
struct gathering {
    ARRAY(struct gathered) all;
    struct index_map by_source;
    struct index_map spellings; /* Numbers the paths of sources, for `real_paths`. */
    ARRAY(char *) real_paths;
    struct inlined_set inlined;
    ARRAY(struct focus_glob) focus;
    struct probed_functions *out;
};

struct reading {
    const struct profile *profile;
    uint32_t module;
    struct gathering *gathering;
    struct image *image;
    struct definitions *definitions;
    struct index_map recorded; /* The profile's functions, by address. */
    struct index_map names;    /* Numbers the families. */
    ARRAY(struct family) families;
};

static struct family *family_of(struct reading *reading, const char *symbol)
{
    AUTO_FREE char *original = symbol_original(symbol);
    size_t index = index_map_text(&reading->names, original) - 1;
    if (index == reading->families.count)
        array_push(&reading->families, (struct family){0});
    reading->families.items[index].has_clones |= strcmp(original, symbol) != 0;
    return &reading->families.items[index];
}

static struct family family_of_one(const struct reading *reading,
                                   const struct image_function *function, bool has_probe)
{
    uint32_t index = index_map_find(&reading->recorded, (struct index_key){.a = function->address});
    const struct profile_function *recorded =
        index == NO_INDEX ? NULL : &reading->profile->functions.items[index];
    return (struct family){.ran = recorded && recorded->seen,
                           .lacks_probe = !has_probe,
                           .calls = recorded ? recorded->calls : 0,
                           .size = function->size};
}

/* A .part clone is the rest of a function whose start has run already, so it adds no calls. */
static void join_family(struct family *family, const char *symbol, struct family member)
{
    family->ran |= member.ran;
    family->lacks_probe |= member.lacks_probe;
    family->calls += strstr(symbol, ".part.") ? 0 : member.calls;
    family->size += member.size;
}

/* Programs that are built in different folders spell the path of one source differently. */
static char *real_path(struct gathering *gathering, const char *file)
{
    size_t index = index_map_text(&gathering->spellings, file) - 1;
    if (index == gathering->real_paths.count)
        array_push(&gathering->real_paths, realpath(file, NULL) ?: memory_string(file));
    return memory_string(gathering->real_paths.items[index]);
}

/* With no source, only its size tells a function from a namesake. */
static struct index_key source_key(struct index_map *map, const struct probed_function *function)
{
    if (!function->symbol)
        return (struct index_key){0, function->module, function->address};
    return (struct index_key){index_map_text(map, function->symbol),
                              index_map_text(map, function->file),
                              function->file ? function->line : function->size};
}

static void free_function(struct probed_function *function)
{
    free(function->symbol);
    free(function->label);
    free(function->file);
}

static void gather(struct gathering *gathering, struct gathered copy)
{
    struct index_key key = source_key(&gathering->by_source, &copy.function);
    uint32_t index = index_map_intern(&gathering->by_source, key, gathering->all.count);
    if (index == gathering->all.count) {
        array_push(&gathering->all, copy);
        return;
    }
    struct gathered *known = &gathering->all.items[index];
    known->ran |= copy.ran;
    known->lacks_probe |= copy.lacks_probe;
    known->function.calls += copy.function.calls;
    known->function.shares_calls |= copy.function.shares_calls;
    free_function(&copy.function);
}

static bool is_in_focus(struct gathering *gathering, const struct function_names *names)
{
    bool any = !gathering->focus.count;
    array_each(glob, &gathering->focus)
        if (function_names_may_match(names, &glob->word) && function_names_match(names, glob->text))
            any = glob->matched = true;
    return any;
}

static void add_function(struct reading *reading, uint32_t index, link_addr address,
                         const struct family *family)
{
    struct function_names names = image_function_names(reading->image, index);
    if (!is_in_focus(reading->gathering, &names))
        return;
    struct definition source = {0};
    definitions_find(reading->definitions, address, &source);
    AUTO_FREE char *file = source.file;
    if (file && *basename(file) == '<') /* As Go's "<autogenerated>". */
        return;
    char *symbol = names.symbol ? symbol_original(names.symbol) : NULL;
    names.symbol = symbol;
    AUTO_FREE char *title =
        symbol ? function_names_title(&names)
               : memory_format("%s+0x%" PRIx64,
                               reading->profile->modules.items[reading->module].name, address);
    struct probed_function function = {
        .module = reading->module,
        .address = address,
        .size = family->size,
        .calls = family->calls,
        .shares_calls = family->calls && names.alias_count && strstr(title, NAME_SEPARATOR),
        .symbol = symbol,
        .label = text_printable(title),
        .file = file ? real_path(reading->gathering, file) : NULL,
        .line = source.line,
    };
    gather(reading->gathering,
           (struct gathered){function, source.origin, family->ran, family->lacks_probe});
}

/* Static functions of different files can share a name. They are joined only if one is a clone,
 * which cannot be told to be either's. */
static void read_functions(struct reading *reading)
{
    const struct profile_module *module = &reading->profile->modules.items[reading->module];
    size_t count, next = 0;
    const struct image_function *functions = image_functions(reading->image, &count);
    AUTO_FREE struct family *alone = memory_alloc(count, sizeof *alone);
    for (size_t i = 0; i < count; i++) {
        while (next < module->probed.count && module->probed.items[next] < functions[i].address)
            next++;
        alone[i] = family_of_one(reading, &functions[i],
                                 next < module->probed.count &&
                                     module->probed.items[next] == functions[i].address);
        if (functions[i].symbol && functions[i].parent == i)
            join_family(family_of(reading, functions[i].symbol), functions[i].symbol, alone[i]);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (functions[i].parent != i)
            continue;
        struct family *family =
            functions[i].symbol ? family_of(reading, functions[i].symbol) : NULL;
        if (!family || !family->has_clones)
            family = &alone[i];
        if (!family->is_listed)
            add_function(reading, i, functions[i].address, family);
        family->is_listed = true;
    }
}

/* Such as the shell and the compiler, when a whole build was recorded. */
static struct error *add_stripped(const struct profile *profile, uint32_t index,
                                  struct probed_functions *out)
{
    const struct profile_module *module = &profile->modules.items[index];
    const char *why_not;
    struct image *image = module_open_binary(profile, module, &why_not);
    if (!image)
        return error_new("cannot name the functions of %s: %s; give its file with --symbols",
                         module->path, why_not);
    image_close(image);
    array_push(&out->left_out,
               (struct left_out_module){index, "stripped; --symbols gives it names"});
    return NULL;
}

static struct error *read_module(const struct profile *profile, uint32_t index,
                                 struct gathering *gathering)
{
    const struct profile_module *module = &profile->modules.items[index];
    struct reading reading = {profile, index, gathering,
                              .image = module_open_names(profile, module)};
    if (!reading.image)
        return add_stripped(profile, index, gathering->out);
    reading.definitions = definitions_open(reading.image, &gathering->inlined);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (profile->functions.items[i].module == index && profile->functions.items[i].seen)
            index_map_intern(&reading.recorded,
                             (struct index_key){.a = profile->functions.items[i].address}, i);
    read_functions(&reading);
    array_free(&reading.families);
    index_map_free(&reading.names);
    index_map_free(&reading.recorded);
    definitions_close(reading.definitions);
    image_close(reading.image);
    return NULL;
}

static struct error *read_modules(const struct profile *profile, struct gathering *gathering)
{
    array_each(recording, &profile->recordings)
        if (!recording->run.probed)
            return error_new("%s has no calls; record without -S", recording->path);
    /* A module may have run unseen in a process that never got its probes. */
    AUTO_FREE bool *ran_unseen = memory_alloc(profile->modules.count, sizeof *ran_unseen);
    array_each(process, &profile->processes)
        array_each(mapping, &process->mappings)
            ran_unseen[mapping->module] |= process->selected && !mapping->has_probes;
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        if (module->lacks_probe_list)
            return error_new("the release that recorded %s did not list its probes; record again",
                             module->path);
        if (!module->selected || !module->probed.count)
            continue;
        if (ran_unseen[i])
            array_push(&gathering->out->left_out,
                       (struct left_out_module){i, "a process ran it without probes"});
        else
            TRY(read_module(profile, i, gathering));
    }
    return NULL;
}

static enum probed_outcome outcome_of(const struct gathering *gathering,
                                      const struct gathered *gathered)
{
    if (gathered->ran)
        return PROBED_RAN;
    if (!gathered->function.file)
        return PROBED_NO_DEBUG_INFO;
    return inlined_set_has(&gathering->inlined, gathered->origin) ? PROBED_INLINED
                                                                  : PROBED_NEVER_RAN;
}

struct error *probed_functions_read(const struct profile *profile,
                                    struct probed_functions *functions)
{
    struct gathering gathering = {.out = functions};
    array_each(glob, &profile->probe_focus)
        array_push(&gathering.focus, (struct focus_glob){*glob, .word = glob_word_of(*glob)});
    struct error *error = read_modules(profile, &gathering);
    array_each(glob, &gathering.focus)
        if (!error && !glob->matched)
            error = error_new("no function with a name and a probe matches '%s'", glob->text);
    array_each(gathered, &gathering.all) {
        gathered->function.outcome = outcome_of(&gathering, gathered);
        if (gathered->lacks_probe)
            free_function(&gathered->function);
        else
            array_push(&functions->listed, gathered->function);
    }
    array_free(&gathering.all);
    array_free(&gathering.focus);
    index_map_free(&gathering.by_source);
    index_map_free(&gathering.spellings);
    array_each(path, &gathering.real_paths)
        free(*path);
    array_free(&gathering.real_paths);
    inlined_set_free(&gathering.inlined);
    return error;
}

void probed_functions_free(struct probed_functions *functions)
{
    array_each(function, &functions->listed)
        free_function(function);
    array_free(&functions->listed);
    array_free(&functions->left_out);
}
