/* A function's samples by instruction. The code is read from the very build that was recorded. */
#include <inttypes.h>
#include <sys/param.h>

#include "arch/disassemble.h"
#include "base/text.h"
#include "report/annotate/views.h"
#include "report/profile/module_files.h"
#include "symbols/demangle.h"
#include "symbols/lines.h"

/* A longer function shows only the surroundings of its samples. */
#define WHOLE_FUNCTION_ROWS 100
#define CONTEXT_ROWS 6

struct code_row {
    link_addr address;
    uint64_t size;
    const uint8_t *bytes; /* NULL if the code is not at hand. */
    uint64_t self, total;
};

typedef ARRAY(struct code_row) code_rows;

struct code {
    struct image *image; /* Or NULL. */
    struct lines *lines; /* Or NULL. */
    struct disassembler *disassembler;
    const struct profile_function *function;
    code_rows rows;
    char *last_position;
};

/* NULL, with the cause in `why_not`, unless it is the recorded build. */
static struct image *open_image(const struct profile *profile,
                                const struct profile_function *function, const char **why_not)
{
    *why_not = "it is in no file";
    if (function->placeholder || profile->modules.items[function->module].anonymous)
        return NULL;
    return module_open_binary(profile, &profile->modules.items[function->module], why_not);
}

static void add_instructions(struct code *code, const struct image_function *part)
{
    size_t size;
    const uint8_t *bytes = image_bytes_at(code->image, part->address, &size);
    size = bytes ? MIN(size, part->size) : 0;
    for (size_t at = 0; at < size; at += array_last(&code->rows)->size) {
        link_addr address = part->address + at;
        size_t length = disassemble(code->disassembler, bytes + at, size - at, address).size;
        array_push(&code->rows,
                   (struct code_row){.address = address, .size = length, .bytes = bytes + at});
    }
}

/* Adds the function's instructions, and those of its cold parts. */
static void add_function(struct code *code)
{
    size_t count;
    const struct image_function *parts = image_functions(code->image, &count);
    uint32_t own = image_function_at(code->image, code->function->address);
    for (size_t i = 0; i < count; i++)
        if (i == own || parts[i].parent == own)
            add_instructions(code, &parts[i]);
}

static int compare_rows(const void *left, const void *right)
{
    return COMPARE(((const struct code_row *)left)->address,
                   ((const struct code_row *)right)->address);
}

static void add_samples(struct code *code, const struct profile *profile, uint32_t function)
{
    AUTO_ARRAY code_rows bare = {0};
    array_each(location, &profile->locations) {
        if (location->function != function || !location->total_samples)
            continue;
        size_t before = array_count_up_to(&code->rows, address, location->address);
        struct code_row *row = before ? &code->rows.items[before - 1] : NULL;
        if (!row || location->address - row->address >= row->size) {
            array_push(&bare, (struct code_row){.address = location->address});
            row = array_last(&bare);
        }
        row->self += location->self_samples;
        row->total += location->total_samples;
    }
    array_each(row, &bare)
        array_push(&code->rows, *row);
    array_sort(&code->rows, compare_rows);
}

/* " <name>" if a branch leaves the function for one that has a name. */
static char *describe_target(const struct code *code, const struct disassembly *instruction)
{
    uint32_t index =
        instruction->has_target ? image_function_at(code->image, instruction->target) : NO_INDEX;
    size_t count;
    const struct image_function *functions = image_functions(code->image, &count);
    if (index == NO_INDEX || !functions[index].symbol ||
        functions[index].address != instruction->target)
        return memory_string("");
    AUTO_FREE char *name = demangle(functions[index].symbol);
    return memory_format(" <%s>", name);
}

/* "file.c:12" where the line differs from that of the row before, or else NULL. */
static const char *new_position(struct code *code, link_addr address)
{
    const source_levels *levels = code->lines ? lines_find(code->lines, address) : NULL;
    if (!levels || !levels->count || !levels->items[0].line)
        return NULL;
    AUTO_FREE char *raw =
        memory_format("# %s:%u", basename(levels->items[0].file), levels->items[0].line);
    AUTO_FREE char *position = text_printable(raw);
    if (code->last_position && !strcmp(position, code->last_position))
        return NULL;
    free(code->last_position);
    return code->last_position = TAKE(position);
}

static void add_row(struct code *code, struct table *table, const struct code_row *row)
{
    AUTO_FREE char *address = memory_format("%" PRIx64, row->address);
    annotate_figures(table, code->function, row->self, row->total);
    table_figure(table, TONE_FAINT, address);
    if (!row->bytes) {
        table_name(table, TONE_PLAIN, 0, "", NULL);
        return;
    }
    struct disassembly instruction =
        disassemble(code->disassembler, row->bytes, row->size, row->address);
    AUTO_FREE char *target = describe_target(code, &instruction);
    AUTO_FREE char *raw = memory_format("%s%s", instruction.text, target);
    const char *position = new_position(code, row->address);
    AUTO_FREE char *padded = memory_format("%-*s", position ? 28 : 0, raw);
    AUTO_FREE char *text = text_printable(padded);
    table_name(table, TONE_PLAIN, 0, text, position);
}

static bool is_shown(const code_rows *rows, size_t index)
{
    size_t end = MIN(index + CONTEXT_ROWS + 1, rows->count);
    for (size_t i = index - MIN(index, CONTEXT_ROWS); i < end; i++)
        if (rows->items[i].total)
            return true;
    return rows->count <= WHOLE_FUNCTION_ROWS;
}

void annotate_code(const struct profile *profile, uint32_t function, const struct style *style,
                   FILE *out)
{
    const char *why_not;
    struct code code = {.function = &profile->functions.items[function]};
    code.image = open_image(profile, code.function, &why_not);
    (void)fputc('\n', out);
    if (code.image) {
        code.lines = lines_open(code.image);
        code.disassembler =
            disassembler_new(image_machine(code.image), MIN(code.function->size, UINT16_MAX));
        add_function(&code);
    } else {
        style_paragraph(style, out, "Its instructions cannot be shown: %s.", why_not);
    }
    add_samples(&code, profile, function);

    struct table table = {.style = *style, .cuts_ends = true};
    table_headings(&table, code.image ? ANNOTATE_HEADINGS "address|instruction"
                                      : ANNOTATE_HEADINGS "address|");
    for (size_t i = 0; i < code.rows.count; i++) {
        if (is_shown(&code.rows, i))
            add_row(&code, &table, &code.rows.items[i]);
        else if (!i || is_shown(&code.rows, i - 1))
            annotate_gap(&table);
    }
    table_print(&table, out);

    array_free(&code.rows);
    free(code.last_position);
    if (code.lines)
        lines_close(code.lines);
    if (code.image) {
        disassembler_free(code.disassembler);
        image_close(code.image);
    }
}
