#include "symbols/relocations.h"

#include <sys/param.h>

#include "symbols/image_private.h"

struct visitor {
    struct image *image;
    void (*visit)(void *context, const struct relocation *relocation);
    void *context;
};

static struct cursor table_at(const struct image *image, int64_t address_tag, int64_t size_tag)
{
    struct byte_span span = image_dynamic_span(image, address_tag);
    uint64_t size = 0;
    image_dynamic(image, size_tag, 0, &size);
    return cursor_over(span.bytes, MIN(size, span.size));
}

/* Reads a table of Elf64_Rela, whose entries state their own addends. */
static void read_rela(const struct visitor *visitor, struct cursor table)
{
    struct symbol_table symbols;
    image_symbol_table(visitor->image, 0, &symbols);
    Elf64_Rela entry;
    for (const uint8_t *bytes; (bytes = cursor_take(&table, sizeof entry));) {
        memcpy(&entry, bytes, sizeof entry);
        struct relocation relocation = {entry.r_offset, (link_addr)entry.r_addend, NULL};
        struct image_name name;
        if (ELF64_R_SYM(entry.r_info)) {
            if (!symbol_table_read(&symbols, ELF64_R_SYM(entry.r_info), &name))
                name = (struct image_name){0};
            relocation.symbol = name.name;
            relocation.target = name.address ? name.address + relocation.target : 0;
        }
        visitor->visit(visitor->context, &relocation);
    }
}

/* Visits a relocation whose target is the word that the file holds at `place`. */
static void visit_in_place(const struct visitor *visitor, link_addr place)
{
    size_t size = 0;
    const uint8_t *bytes = image_bytes_at(visitor->image, place, &size);
    struct cursor word = cursor_over(bytes, size);
    visitor->visit(visitor->context,
                   &(struct relocation){place, cursor_unsigned(&word, sizeof(link_addr)), NULL});
}

/* Reads a DT_RELR table. An even entry is the address of a word to relocate. An odd one is a
 * bitmap: its upper 63 bits say which of the next 63 words are relocated too. */
static void read_relr(const struct visitor *visitor, struct cursor table)
{
    link_addr next = 0;
    while (cursor_left(&table) >= sizeof next) {
        uint64_t entry = cursor_unsigned(&table, sizeof entry);
        if (entry % 2 == 0) {
            visit_in_place(visitor, entry);
            next = entry + sizeof next;
            continue;
        }
        for (unsigned bit = 1; bit < 64; bit++, next += sizeof next)
            if (entry >> bit & 1)
                visit_in_place(visitor, next);
    }
}

void relocations_each(struct image *image,
                      void (*visit)(void *context, const struct relocation *relocation),
                      void *context)
{
    struct visitor visitor = {image, visit, context};
    read_rela(&visitor, table_at(image, DT_RELA, DT_RELASZ));
    read_rela(&visitor, table_at(image, DT_JMPREL, DT_PLTRELSZ));
    /* A static program fills the slots of its IFUNCs by itself. */
    const struct image_section *own = image_section(image, ".rela.plt");
    if (own && own->bytes && !image_is_relocatable(image) && !image_interpreter(image))
        read_rela(&visitor, cursor_over(own->bytes, own->size));
    read_relr(&visitor, table_at(image, DT_RELR, DT_RELRSZ));
}

static void keep_if_same_place(void *context, const struct relocation *relocation)
{
    struct relocation *wanted = context;
    if (relocation->place == wanted->place)
        *wanted = *relocation;
}

struct relocation relocations_at(struct image *image, link_addr place)
{
    struct relocation wanted = {.place = place};
    visit_in_place(&(struct visitor){image, keep_if_same_place, &wanted}, place);
    relocations_each(image, keep_if_same_place, &wanted);
    return wanted;
}

link_addr relocations_pointer_at(struct image *image, link_addr place)
{
    return relocations_at(image, place).target;
}

bool relocations_change_code(struct image *image)
{
    uint64_t flags = 0, unused;
    image_dynamic(image, DT_FLAGS, 0, &flags);
    return flags & DF_TEXTREL || image_dynamic(image, DT_TEXTREL, 0, &unused);
}
