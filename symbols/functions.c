/* Builds an image's function table, in one pass over its names and FDEs in address order. */
#include "symbols/aliases.h"
#include "symbols/image_private.h"

struct builder {
    struct image *image;
    const struct fde *fde; /* The last one that starts at or before the current address. */
    link_addr code_end;    /* Of the run of code that holds the current address. */
    link_addr claimed_end; /* Up to where a stated size has spoken for the code. */
    bool open_function;    /* The last entry is a function whose size is not stated. */
};

static bool entered_by_call(struct image *image, const struct fde *fde, link_addr address)
{
    if (fde->signal_frame)
        return false;
    enum cfi_frame frame = cfi_frame_at(image, fde, address);
    return frame == CFI_FRAME_UNKNOWN || frame == CFI_FRAME_NONE;
}

static void end_last_function(struct image *image, link_addr address)
{
    if (!image->functions.count)
        return;
    struct image_function *last = array_last(&image->functions);
    if (last->size > address - last->address)
        last->size = address - last->address;
}

/* For a name that lies within another function. A global one is there to be called, so it needs its
 * own count. But glibc before 2.26 names the middle of each cancellable call, as __read_nocancel.
 */
static bool is_inner_name(const struct candidate *name)
{
    return name->local || strstr(name->name, "_nocancel");
}

/* `name` is the best name at `address`, or NULL if only an FDE starts there. */
static void add_function(struct builder *builder, link_addr address, const struct candidate *name)
{
    struct image *image = builder->image;
    if (address >= builder->code_end)
        builder->code_end = code_end_after(image, address);
    const struct fde *fde = builder->fde;
    if (fde && address - fde->start >= fde->size)
        fde = NULL;
    bool starts_fde = fde && fde->start == address;
    bool bare_label = name && name->kind == CANDIDATE_LABEL && !starts_fde;
    uint64_t size = name ? name->size : 0;

    bool inside_another =
        address < builder->claimed_end &&
        (!size || bare_label || (size < builder->claimed_end - address && is_inner_name(name)));
    bool inner_label = bare_label && name->local && !size && builder->open_function;
    if (!builder->code_end || (!name && !fde) || inside_another || inner_label)
        return;
    if (name && name->kind == CANDIDATE_DATA) {
        if (address >= builder->claimed_end)
            end_last_function(image, address);
        return;
    }
    end_last_function(image, address);

    /* A signal trampoline's FDE starts a byte before its name. */
    bool stated = size || (starts_fde && !fde->signal_frame);
    if (!size)
        size = fde ? fde->start + fde->size - address : UINT64_MAX;
    if (size > builder->code_end - address)
        size = builder->code_end - address;
    builder->claimed_end = stated ? address + size : address;
    builder->open_function = !stated && !bare_label;
    bool is_start = name && address == image->entry && strcmp(name->name, "_start") == 0;
    array_push(&image->functions,
               (struct image_function){
                   .address = address,
                   .size = size,
                   .symbol = name && name->name[0] ? name->name : NULL,
                   .parent = (uint32_t)image->functions.count,
                   .fragment = bare_label || is_start || (name && name->kind == CANDIDATE_PLT) ||
                               (fde && !entered_by_call(image, fde, address)),
                   .may_end_sooner = !stated && !fde && !image_section(image, ".symtab"),
               });
}

/* Names are asked for until the run ends, by when their files may have been overwritten. False if
 * that has happened already. */
static bool keep_names(struct image *image)
{
    struct symbol_table table;
    for (size_t i = 0; image_symbol_table(image, i, &table); i++) {
        image_keep_bytes(image, table.strings);
        if (image->debug_file)
            image_keep_bytes(image->debug_file, table.strings);
    }
    image_keep_bytes(image, image->go_table.names);
    array_each(section, &image->sections)
        if (section_is_plt(section))
            image_keep_bytes(image, (struct byte_span){(const uint8_t *)section->name,
                                                       strlen(section->name) + 1});
    return !image_was_overwritten(image) &&
           !(image->debug_file && image_was_overwritten(image->debug_file));
}

static void read_functions(struct image *image)
{
    AUTO_ARRAY candidate_array names = candidates_collect(image);
    size_t fde_count;
    const struct fde *fdes = eh_frame_fdes(image, &fde_count);
    array_reserve(&image->functions, names.count + fde_count);
    struct builder builder = {.image = image};
    for (size_t n = 0, f = 0; n < names.count || f < fde_count;) {
        if (f + PREFETCH_DISTANCE < fde_count)
            __builtin_prefetch(fdes[f + PREFETCH_DISTANCE].program);
        link_addr address = n < names.count ? names.items[n].address : UINT64_MAX;
        if (f < fde_count && fdes[f].start < address)
            address = fdes[f].start;
        for (; f < fde_count && fdes[f].start == address; f++)
            builder.fde = &fdes[f];
        const struct candidate *best = NULL;
        for (; n < names.count && names.items[n].address == address; n++)
            if (!best || candidate_is_better(&names.items[n], best))
                best = &names.items[n];
        add_function(&builder, address, best);
    }
    link_cold_parts(image, &names);
    aliases_collect(image, &names);
    if (!keep_names(image))
        image->functions.count = 0;
}

void image_name_functions(struct image *image)
{
    AUTO_ARRAY candidate_array names = candidates_collect(image);
    if (!keep_names(image))
        return;
    array_each(function, &image->functions) {
        const struct candidate *best = NULL;
        for (size_t n = array_count_up_to(&names, address, function->address);
             !function->symbol && n && names.items[n - 1].address == function->address; n--)
            if (!best || candidate_is_better(&names.items[n - 1], best))
                best = &names.items[n - 1];
        if (best && best->name[0])
            function->symbol = best->name;
    }
    aliases_collect(image, &names);
}

const struct image_function *image_functions(struct image *image, size_t *count)
{
    image_read_once(image, &image->has_functions, read_functions);
    *count = image->functions.count;
    return image->functions.items;
}

uint32_t image_function_at(struct image *image, link_addr address)
{
    image_read_once(image, &image->has_functions, read_functions);
    size_t below = array_count_up_to(&image->functions, address, address);
    if (!below)
        return NO_INDEX;
    const struct image_function *function = &image->functions.items[below - 1];
    return address - function->address < function->size ? (uint32_t)(below - 1) : NO_INDEX;
}
