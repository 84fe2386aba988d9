/* The dynamic section and the symbol tables of an image. */
#include "base/cursor.h"
#include "symbols/image_private.h"

#define VERSION_IS_HIDDEN 0x8000

enum {
    TABLE_DYNAMIC,
    TABLE_OWN,
    TABLE_OF_DEBUG_FILE
};

bool image_dynamic(const struct image *image, int64_t tag, size_t nth, uint64_t *value)
{
    struct cursor cursor = cursor_over(image->dynamic.bytes, image->dynamic.size);
    for (;;) {
        int64_t found = (int64_t)cursor_unsigned(&cursor, 8);
        uint64_t content = cursor_unsigned(&cursor, 8);
        if (found == DT_NULL || cursor.failed)
            return false;
        if (found == tag && nth-- == 0) {
            *value = content;
            return true;
        }
    }
}

struct byte_span image_dynamic_span(const struct image *image, int64_t tag)
{
    struct byte_span span = {0};
    link_addr address;
    if (image_dynamic(image, tag, 0, &address))
        span.bytes = image_bytes_at(image, address, &span.size);
    return span;
}

const char *image_dynamic_string(const struct image *image, int64_t tag, size_t nth)
{
    uint64_t offset;
    if (!image_dynamic(image, tag, nth, &offset))
        return NULL;
    return string_at(image_dynamic_span(image, DT_STRTAB), offset);
}

static struct symbol_table table_of_section(const struct image *image, uint32_t type)
{
    array_each(section, &image->sections)
        if (section->type == type && section->link < image->sections.count)
            return (struct symbol_table){
                .symbols = section_span(section),
                .strings = section_span(&image->sections.items[section->link]),
            };
    return (struct symbol_table){0};
}

/* With no section header, only the start of the next table tells where this one ends. */
static struct symbol_table table_of_dynamic_section(const struct image *image)
{
    static const int64_t neighbours[] = {DT_STRTAB, DT_VERSYM, DT_GNU_HASH, DT_HASH};
    struct symbol_table table = {
        .symbols = image_dynamic_span(image, DT_SYMTAB),
        .strings = image_dynamic_span(image, DT_STRTAB),
    };
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        uintptr_t next = (uintptr_t)image_dynamic_span(image, neighbours[i]).bytes;
        if (next - (uintptr_t)table.symbols.bytes < table.symbols.size)
            table.symbols.size = next - (uintptr_t)table.symbols.bytes;
    }
    return table;
}

bool image_symbol_table(struct image *image, size_t number, struct symbol_table *out)
{
    switch (number) {
    case TABLE_DYNAMIC:
        *out = image->sections.count ? table_of_section(image, SHT_DYNSYM)
                                     : table_of_dynamic_section(image);
        out->versions = image_dynamic_span(image, DT_VERSYM);
        out->exported = true;
        return true;
    case TABLE_OWN:
        *out = table_of_section(image, SHT_SYMTAB);
        return true;
    case TABLE_OF_DEBUG_FILE:
        if (table_of_section(image, SHT_SYMTAB).symbols.size || !image_debug_file(image))
            return false;
        *out = table_of_section(image->debug_file, SHT_SYMTAB);
        return true;
    default:
        return false;
    }
}

bool symbol_table_read(const struct symbol_table *table, size_t index, struct image_name *out)
{
    Elf64_Sym symbol;
    Elf64_Versym version = 0;
    if (index >= table->symbols.size / sizeof symbol)
        return false;
    memcpy(&symbol, table->symbols.bytes + index * sizeof symbol, sizeof symbol);
    if (index < table->versions.size / sizeof version)
        memcpy(&version, table->versions.bytes + index * sizeof version, sizeof version);
    const char *name = string_at(table->strings, symbol.st_name);
    bool defined = symbol.st_shndx != SHN_UNDEF;
    *out = (struct image_name){
        .name = name ? name : "",
        .address = defined && symbol.st_shndx != SHN_ABS ? symbol.st_value : 0,
        .stand_in = defined ? 0 : symbol.st_value,
        .size = symbol.st_size,
        .type = ELF64_ST_TYPE(symbol.st_info),
        .defined = defined,
        .local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL,
        .exported = table->exported,
        .obsolete = version & VERSION_IS_HIDDEN,
    };
    return true;
}

bool image_next_name(struct image *image, struct image_name_iterator *iterator,
                     struct image_name *out)
{
    while (!symbol_table_read(&iterator->table, iterator->index++, out)) {
        if (!image_symbol_table(image, iterator->next_table++, &iterator->table))
            return false;
        iterator->index = 0;
    }
    return true;
}

bool image_next_export(struct image *image, struct image_name_iterator *iterator,
                       struct image_name *out)
{
    if (!iterator->next_table)
        image_symbol_table(image, iterator->next_table++, &iterator->table);
    return symbol_table_read(&iterator->table, iterator->index++, out);
}

/* The first entry from `*index` on that has this name, and is defined or not. Names lie all over a
 * large table of strings, so an entry's other fields are looked at first. */
static bool find_name(const struct symbol_table *table, const char *name, bool is_defined,
                      size_t *index, struct image_name *out)
{
    for (Elf64_Sym symbol; *index < table->symbols.size / sizeof symbol; ++*index) {
        memcpy(&symbol, table->symbols.bytes + *index * sizeof symbol, sizeof symbol);
        if ((symbol.st_shndx != SHN_UNDEF) != is_defined)
            continue;
        const char *own = string_at(table->strings, symbol.st_name);
        if (own && own[0] == name[0] && strcmp(own, name) == 0)
            return symbol_table_read(table, *index, out);
    }
    return false;
}

static link_addr find_definition(struct image *image, const char *name, size_t last_table)
{
    link_addr second_best = 0;
    struct symbol_table table;
    for (size_t number = 0; number <= last_table && image_symbol_table(image, number, &table);
         number++) {
        struct image_name entry;
        for (size_t i = 0; find_name(&table, name, true, &i, &entry); i++) {
            if (!entry.address || entry.type > STT_FUNC)
                continue;
            if (!entry.local && !entry.obsolete)
                return entry.address;
            second_best = second_best ?: entry.address;
        }
    }
    return second_best;
}

link_addr image_symbol(struct image *image, const char *name)
{
    return find_definition(image, name, TABLE_OF_DEBUG_FILE);
}

link_addr image_export(struct image *image, const char *name)
{
    return find_definition(image, name, TABLE_DYNAMIC);
}

bool image_imports(struct image *image, const char *name)
{
    struct symbol_table table;
    image_symbol_table(image, TABLE_DYNAMIC, &table);
    return find_name(&table, name, false, &(size_t){1}, &(struct image_name){0});
}
