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

/* What is known of the functions of one module that have the same original symbol. */
struct family {
    bool has_clones, ran, lacks_probe, is_listed;
    uint64_t calls, size;
};

struct reading {
    const struct profile *profile;
    uint32_t module;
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

static void add_function(struct reading *reading, uint32_t index, link_addr address,
                         const struct family *family, probed_functions *out)
{
    struct function_names names = image_function_names(reading->image, index);
    struct definition source;
    bool has_source = definitions_find(reading->definitions, address, &source);
    char *symbol = names.symbol ? symbol_original(names.symbol) : NULL;
    names.symbol = symbol;
    AUTO_FREE char *title =
        symbol ? function_names_title(&names)
               : memory_format("%s+0x%" PRIx64,
                               reading->profile->modules.items[reading->module].name, address);
    array_push(out, (struct probed_function){
                        .module = reading->module,
                        .address = address,
                        .size = family->size,
                        .calls = family->calls,
                        .symbol = symbol,
                        .label = text_printable(title),
                        .file = has_source ? source.file : NULL,
                        .line = has_source ? source.line : 0,
                        .outcome = family->ran         ? PROBED_RAN
                                   : !has_source       ? PROBED_NO_DEBUG_INFO
                                   : source.is_inlined ? PROBED_INLINED
                                                       : PROBED_NEVER_RAN,
                    });
}

/* Static functions of different files can share a name. They are joined only if one is a clone,
 * which cannot be told to be either's. */
static void read_functions(struct reading *reading, probed_functions *out)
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
        if (!family->lacks_probe && !family->is_listed)
            add_function(reading, i, functions[i].address, family, out);
        family->is_listed = true;
    }
}

static struct error *read_module(const struct profile *profile, uint32_t index,
                                 probed_functions *out)
{
    const struct profile_module *module = &profile->modules.items[index];
    const char *why_not = "";
    struct reading reading = {profile, index,
                              .image = module_open_names(profile, module)
                                           ?: module_open_binary(profile, module, &why_not)};
    if (!reading.image)
        return error_new("cannot name the functions of %s: %s; give its file with --symbols",
                         module->path, why_not);
    reading.definitions = definitions_open(reading.image);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (profile->functions.items[i].module == index && profile->functions.items[i].seen)
            index_map_intern(&reading.recorded,
                             (struct index_key){.a = profile->functions.items[i].address}, i);
    read_functions(&reading, out);
    array_free(&reading.families);
    index_map_free(&reading.names);
    index_map_free(&reading.recorded);
    definitions_close(reading.definitions);
    image_close(reading.image);
    return NULL;
}

struct error *probed_functions_read(const struct profile *profile, probed_functions *functions)
{
    array_each(recording, &profile->recordings)
        if (!recording->run.probed)
            return error_new("%s has no calls; record without -S", recording->path);
    /* A module may have run unseen in a process that never got its probes. */
    AUTO_FREE bool *ran_unseen = memory_alloc(profile->modules.count, sizeof *ran_unseen);
    array_each(process, &profile->processes)
        array_each(mapping, &process->mappings)
            ran_unseen[mapping->module] |= process->selected && mapping->unprobed;
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        if (module->lacks_probe_list)
            return error_new("the release that recorded %s did not list its probes; record again",
                             module->path);
        if (module->selected && module->probed.count && !ran_unseen[i])
            TRY(read_module(profile, i, functions));
    }
    return NULL;
}

void probed_functions_free(probed_functions *functions)
{
    array_each(function, functions) {
        free(function->symbol);
        free(function->label);
        free(function->file);
    }
    array_free(functions);
}
