#include "symbols/candidates.h"

#include "base/hash.h"
#include "base/sort.h"
#include "symbols/go_table.h"
#include "symbols/image_private.h"

static uint64_t code_size(const struct image *image, const struct image_segment *segment)
{
    return image->names_only ? segment->memory_size : segment->file_size;
}

link_addr code_end_after(const struct image *image, link_addr address)
{
    size_t below = array_count_up_to(&image->segments, address, address);
    const struct image_segment *segment = below ? &image->segments.items[below - 1] : NULL;
    if (!segment || !segment->executable || address - segment->address >= code_size(image, segment))
        return 0;
    link_addr end = segment->address + code_size(image, segment);
    /* Some linkers put read-only data in the executable segment. */
    array_each(section, &image->sections)
        if (section->executable && address >= section->address &&
            address - section->address < section->size)
            return section->size < end - section->address ? section->address + section->size : end;
    return image->sections.count ? 0 : end;
}

/* Arm's assemblers mark where code and data begin with $x and $d, which may have a suffix. */
static bool is_mapping_symbol(const char *name)
{
    return name[0] == '$' && (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

static void add_name(candidate_array *candidates, const struct image_name *name,
                     uint32_t source_file)
{
    enum candidate_kind kind;
    switch (name->type) {
    case STT_FUNC:
        kind = CANDIDATE_FUNCTION;
        break;
    case STT_GNU_IFUNC:
        kind = CANDIDATE_RESOLVER;
        break;
    case STT_NOTYPE:
        if (is_mapping_symbol(name->name))
            return;
        kind = CANDIDATE_LABEL;
        break;
    case STT_OBJECT:
        kind = CANDIDATE_DATA;
        break;
    default:
        return;
    }
    array_push(candidates, (struct candidate){
                               .address = name->address,
                               .name = name->name,
                               .size = name->size < UINT32_MAX ? (uint32_t)name->size : 0,
                               .source_file = source_file,
                               .kind = (uint8_t)kind,
                               .local = name->local,
                               .exported = name->exported,
                               .obsolete = name->obsolete,
                           });
}

static bool in_executable_segment(const struct image *image, link_addr address)
{
    array_each(segment, &image->segments)
        if (segment->executable && address - segment->address < code_size(image, segment))
            return true;
    return false;
}

candidate_array candidates_collect(struct image *image)
{
    candidate_array candidates = {0};
    uint32_t source_file = 0;
    struct image_name_iterator iterator = {0};
    for (struct image_name name; image_next_name(image, &iterator, &name);) {
        if (name.type == STT_FILE)
            source_file++;
        else if (name.address && in_executable_segment(image, name.address))
            add_name(&candidates, &name, source_file);
    }
    struct go_function function;
    bool stripped = !image_section(image, ".symtab");
    for (size_t i = 0; stripped && go_function_numbered(image, i, &function); i++)
        array_push(&candidates, (struct candidate){.address = function.address,
                                                   .name = function.name,
                                                   .size = (uint32_t)function.size,
                                                   .kind = CANDIDATE_FUNCTION});
    array_each(section, &image->sections)
        if (section_is_plt(section) && section->size)
            array_push(&candidates, (struct candidate){.address = section->address,
                                                       .name = section->name,
                                                       .size = (uint32_t)section->size,
                                                       .kind = CANDIDATE_PLT});
    array_sort_by_key(&candidates);
    return candidates;
}

bool candidate_is_better(const struct candidate *a, const struct candidate *b)
{
    int order = COMPARE(a->kind, b->kind);
    order = order ?: COMPARE(a->size != 0, b->size != 0);
    order = order ?: COMPARE(!a->obsolete, !b->obsolete);
    order = order ?: COMPARE(a->exported, b->exported);
    if (order)
        return order > 0;
    /* In a full symbol table, a version is part of the name. */
    order = COMPARE(!strchr(a->name, '@'), !strchr(b->name, '@'));
    order = order ?: COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    order = order ?: COMPARE(!a->local, !b->local);
    order = order ?: COMPARE(strlen(b->name), strlen(a->name));
    return (order ?: strcmp(b->name, a->name)) > 0;
}

/* The length of the parent's name in "NAME.cold" or "NAME.cold.N", else 0. The other two suffixes
 * are clang's, for blocks in sections of their own. */
static size_t cold_stem(const char *name)
{
    static const char *const suffixes[] = {".cold", ".__part", ".eh"};
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
        for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
            size_t length = strlen(suffixes[i]);
            if (strncmp(dot, suffixes[i], length) == 0 &&
                (dot[length] == '\0' || dot[length] == '.'))
                return (size_t)(dot - name);
        }
    return 0;
}

struct cold_part {
    const struct candidate *part, *parent;
    int closeness; /* Of `parent`: see offer_parent. */
    bool ambiguous;
    struct cold_part *namesake; /* The next one with the same stem. */
    UT_hash_handle hh;
};

/* The likeliest parent is a static function of the part's own file, and the next a global one. Last
 * comes a local one of another file, since the linker may move a hidden function's symbol there. */
static void offer_parent(struct cold_part *cold, const struct candidate *parent)
{
    int closeness = !parent->local ? 2 : parent->source_file == cold->part->source_file ? 3 : 1;
    if (closeness > cold->closeness) {
        cold->closeness = closeness;
        cold->parent = parent;
        cold->ambiguous = false;
    } else if (closeness == cold->closeness && parent->address != cold->parent->address) {
        cold->ambiguous = true;
    }
}

static uint32_t function_starting_at(const struct image *image, link_addr address)
{
    size_t below = array_count_up_to(&image->functions, address, address);
    return below && image->functions.items[below - 1].address == address ? (uint32_t)(below - 1)
                                                                         : NO_INDEX;
}

static void adopt_part(struct image *image, const struct cold_part *cold)
{
    uint32_t part = function_starting_at(image, cold->part->address);
    if (part == NO_INDEX || image->functions.items[part].symbol != cold->part->name)
        return;
    image->functions.items[part].fragment = true;
    if (!cold->parent || cold->ambiguous)
        return;
    uint32_t parent = function_starting_at(image, cold->parent->address);
    if (parent != NO_INDEX && image->functions.items[parent].symbol &&
        !cold_stem(image->functions.items[parent].symbol))
        image->functions.items[part].parent = parent;
}

void link_cold_parts(struct image *image, const candidate_array *candidates)
{
    AUTO_ARRAY ARRAY(struct cold_part) parts = {0};
    array_each(candidate, candidates)
        if (candidate->local && cold_stem(candidate->name))
            array_push(&parts, (struct cold_part){.part = candidate});
    if (!parts.count)
        return;

    struct cold_part *by_stem = NULL, *first;
    array_each(cold, &parts) {
        size_t stem = cold_stem(cold->part->name);
        HASH_FIND(hh, by_stem, cold->part->name, stem, first);
        if (first) {
            cold->namesake = first->namesake;
            first->namesake = cold;
        } else {
            HASH_ADD_KEYPTR(hh, by_stem, cold->part->name, stem, cold);
        }
    }
    array_each(candidate, candidates) {
        if (array_last(candidates) - candidate >= PREFETCH_DISTANCE)
            __builtin_prefetch(candidate[PREFETCH_DISTANCE].name);
        HASH_FIND_STR(by_stem, candidate->name, first);
        for (struct cold_part *cold = first; cold; cold = cold->namesake)
            offer_parent(cold, candidate);
    }
    HASH_CLEAR(hh, by_stem);
    array_each(cold, &parts)
        adopt_part(image, cold);
}
