/* The layout is that of pcHeader and _func in Go's runtime. */
#include "symbols/go_table.h"

#include "symbols/image_private.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define INDEX_ENTRY_SIZE 8
#define FUNCTION_NAME 4
#define FUNCTION_FRAME_SIZES 16
#define FUNCTION_FLAGS_1_18 37
#define FUNCTION_FLAGS_1_20 41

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

static struct byte_span find_table(struct image *image)
{
    struct byte_span span = section_span(image_section(image, ".gopclntab")
                                             ?: image_section(image, ".data.rel.ro.gopclntab"));
    link_addr address = span.size ? 0 : image_symbol(image, "runtime.pclntab");
    if (address)
        span.bytes = image_bytes_at(image, address, &span.size);
    return span;
}

static void read_table(struct image *image)
{
    if (!image_is_go(image))
        return;
    struct byte_span all = find_table(image);
    uint64_t magic = number_at(all, 0, 4);
    if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
        return;
    struct go_table *table = &image->go_table;
    *table = (struct go_table){
        .instruction_unit = (uint8_t)number_at(all, 6, 1),
        .count = number_at(all, 8, 8),
        .text = number_at(all, 24, 8) ?: image_symbol(image, "runtime.text"),
        .names = span_from(all, number_at(all, 32, 8)),
        .values = span_from(all, number_at(all, 56, 8)),
        .functions = span_from(all, number_at(all, 64, 8)),
        .flags_offset = magic == MAGIC_1_18 ? FUNCTION_FLAGS_1_18 : FUNCTION_FLAGS_1_20,
    };
    if (!table->text || table->count > table->functions.size / INDEX_ENTRY_SIZE)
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
