/* The layout is that of pcHeader, _func and moduledata in Go's runtime. */
#include "symbols/go_table.h"

#include <sys/param.h>

#include "symbols/image_private.h"
#include "symbols/relocations.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAGIC_SIZE 6 /* With the two zeros that follow it. */

/* Offsets in pcHeader. The last four fields hold the offsets of the table's parts. */
#define HEADER_INSTRUCTION_UNIT 6
#define HEADER_COUNT 8
#define HEADER_TEXT 24
#define HEADER_NAMES 32
#define HEADER_AFTER_NAMES 40
#define HEADER_VALUES 56
#define HEADER_FUNCTIONS 64

/* Offsets in moduledata. */
#define MODULE_NAMES 8
#define MODULE_TEXT 176

/* The functions start with an index: the offset of each one's code, and that of its _func. */
#define INDEX_ENTRY_SIZE 8

/* Offsets in _func, and the bits of its flags. */
#define FUNCTION_NAME 4
#define FUNCTION_FRAME_SIZES 16
#define FUNCTION_FLAGS_1_18 37
#define FUNCTION_FLAGS_1_20 41
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

static struct byte_span span_from(struct byte_span span, uint64_t offset)
{
    return offset < span.size ? (struct byte_span){span.bytes + offset, span.size - offset}
                              : (struct byte_span){0};
}

static uint64_t number_at(struct byte_span span, uint64_t offset, size_t size)
{
    span = span_from(span, offset);
    struct cursor cursor = cursor_over(span.bytes, span.size);
    return cursor_unsigned(&cursor, size);
}

/* The table that starts at `address`, or nothing. */
static struct byte_span table_at(const struct image *image, link_addr address)
{
    struct byte_span all;
    all.bytes = image_bytes_at(image, address, &all.size);
    uint64_t magic = number_at(all, 0, MAGIC_SIZE);
    return magic == MAGIC_1_18 || magic == MAGIC_1_20 ? all : (struct byte_span){0};
}

struct search {
    struct image *image;
    link_addr table, text; /* 0 until they are found. */
};

/* The runtime's moduledata starts with pointers to the table and to the names in it. */
static void try_module_data(void *context, const struct relocation *pointer)
{
    struct search *search = context;
    struct byte_span all = table_at(search->image, search->table ? 0 : pointer->target);
    if (!all.size || relocations_pointer_at(search->image, pointer->place + MODULE_NAMES) !=
                         pointer->target + number_at(all, HEADER_NAMES, 8))
        return;
    search->table = pointer->target;
    search->text = relocations_pointer_at(search->image, pointer->place + MODULE_TEXT);
}

static void search_bytes(struct search *search, link_addr address, struct byte_span span)
{
    for (size_t at = -address % sizeof address; at < span.size && !search->table;
         at += sizeof address)
        try_module_data(search,
                        &(struct relocation){.place = address + at,
                                             .target = number_at(span, at, sizeof address)});
}

/* Since Go 1.26 only the moduledata says where the code starts. Before that, the table may lack a
 * section of its own, and the moduledata always does. */
static struct search find_table(struct image *image)
{
    struct search search = {.image = image};
    const struct image_section *section = image_section(image, ".gopclntab");
    if (section)
        search.text = number_at(table_at(image, section->address), HEADER_TEXT, 8);
    if (search.text)
        return (struct search){image, section->address, search.text};
    section = image_section(image, ".go.module");
    if (section)
        search_bytes(&search, section->address, section_span(section));
    if (!search.table)
        relocations_each(image, try_module_data, &search);
    array_each(segment, &image->segments)
        if (segment->writable)
            search_bytes(&search, segment->address,
                         (struct byte_span){segment->bytes, segment->file_size});
    return search;
}

static void read_table(struct image *image)
{
    if (!image_is_go(image))
        return;
    struct search found = find_table(image);
    if (!found.text)
        return;
    struct byte_span all = table_at(image, found.table);
    struct go_table *table = &image->go_table;
    *table = (struct go_table){
        .instruction_unit = (uint8_t)number_at(all, HEADER_INSTRUCTION_UNIT, 1),
        .count = number_at(all, HEADER_COUNT, 8),
        .text = found.text,
        .names = span_from(all, number_at(all, HEADER_NAMES, 8)),
        .values = span_from(all, number_at(all, HEADER_VALUES, 8)),
        .functions = span_from(all, number_at(all, HEADER_FUNCTIONS, 8)),
        .flags_offset =
            number_at(all, 0, MAGIC_SIZE) == MAGIC_1_18 ? FUNCTION_FLAGS_1_18 : FUNCTION_FLAGS_1_20,
    };
    /* The next part of the table follows the names. */
    table->names.size = MIN(table->names.size, number_at(all, HEADER_AFTER_NAMES, 8) -
                                                   number_at(all, HEADER_NAMES, 8));
    if (table->count > table->functions.size / INDEX_ENTRY_SIZE)
        table->count = 0;
}

static link_addr start_of(const struct go_table *table, size_t number)
{
    return table->text + number_at(table->functions, number * INDEX_ENTRY_SIZE, 4);
}

bool go_function_numbered(struct image *image, size_t number, struct go_function *out)
{
    image_read_once(image, &image->has_go_table, read_table);
    const struct go_table *table = &image->go_table;
    if (number >= table->count)
        return false;
    struct byte_span entry =
        span_from(table->functions, number_at(table->functions, number * INDEX_ENTRY_SIZE + 4, 4));
    uint64_t flags = number_at(entry, table->flags_offset, 1);
    *out = (struct go_function){
        .address = start_of(table, number),
        .size = start_of(table, number + 1) - start_of(table, number),
        .name = string_at(table->names, number_at(entry, FUNCTION_NAME, 4)) ?: "",
        .outermost = flags & FLAG_TOP_FRAME,
        .switches_stack = flags & FLAG_WRITES_SP,
        .frame_sizes = (uint32_t)number_at(entry, FUNCTION_FRAME_SIZES, 4),
    };
    return true;
}

bool go_function_at(struct image *image, link_addr address, struct go_function *out)
{
    image_read_once(image, &image->has_go_table, read_table);
    size_t low = 0, high = image->go_table.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (start_of(&image->go_table, middle) <= address)
            low = middle;
        else
            high = middle;
    }
    return go_function_numbered(image, low, out) && address - out->address < out->size;
}

/* Go lists pairs of varints: a change of the size, which starts at -1, and for how much code the
 * new size holds. A change of 0 ends the list, unless it is the first. */
int64_t go_frame_size(const struct image *image, const struct go_function *function,
                      link_addr address)
{
    struct byte_span pairs = span_from(image->go_table.values, function->frame_sizes);
    struct cursor cursor = cursor_over(pairs.bytes, function->frame_sizes ? pairs.size : 0);
    uint32_t size = UINT32_MAX;
    for (link_addr end = function->address; end <= address;) {
        uint32_t zigzag = (uint32_t)cursor_uleb(&cursor);
        if (cursor.failed || (!zigzag && end != function->address))
            return -1;
        size += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
        end += cursor_uleb(&cursor) * image->go_table.instruction_unit;
    }
    return (int32_t)size;
}
