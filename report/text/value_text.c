#include "report/text/value_text.h"

#include <float.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <math.h>
#include <unistr.h>

#include "base/text.h"
#include "symbols/demangle.h"

#define CUT_MARK "..."

typedef unsigned __int128 bits128;

struct printer {
    const struct call_values *values;
    bool is_json;
    text_buffer *out;
};

static void put(const struct printer *printer, const char *text)
{
    array_append(printer->out, text, strlen(text) + 1);
    printer->out->count--;
}

static void put_unknown(const struct printer *printer)
{
    put(printer, printer->is_json ? "null" : VALUE_UNKNOWN_TEXT);
}

/* json-c escapes only the controls of ASCII. The rest of what can drive a terminal or end a script
 * in a page becomes \uXXXX here, which reads back as the same text. */
static void put_inert_json(const struct printer *printer, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        ucs4_t character;
        size_t size = (size_t)u8_mbtouc(&character, at, (size_t)(end - at));
        uint16_t units[2];
        int count = text_can_print(character) && character != '<'
                        ? 0
                        : u16_uctomb(units, character, COUNT_OF(units));
        if (!count)
            array_append(printer->out, at, size);
        for (int i = 0; i < count; i++) {
            char code[sizeof "\\uffff"];
            (void)snprintf(code, sizeof code, "\\u%04x", units[i]);
            put(printer, code);
        }
        at += size;
    }
}

/* Text with no zero in it, for between quotes. */
static void put_escaped(const struct printer *printer, const char *text)
{
    if (printer->is_json) {
        AUTO_FREE char *valid = text_valid(text);
        json_object *string = json_object_new_string(valid);
        if (!string)
            memory_report_exhaustion();
        const char *quoted = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
        put_inert_json(printer, (const uint8_t *)quoted + 1, (const uint8_t *)strrchr(quoted, '"'));
        json_object_put(string);
        return;
    }
    static const char SPECIAL[] = "\"\\\n\r\t", LETTERS[] = "\"\\nrt";
    AUTO_ARRAY text_buffer escaped = {0};
    for (; *text; text++) {
        const char *special = strchr(SPECIAL, *text);
        if (special)
            array_push(&escaped, '\\');
        array_push(&escaped, special ? LETTERS[special - SPECIAL] : *text);
    }
    array_push(&escaped, '\0');
    AUTO_FREE char *printable = text_printable(escaped.items);
    put(printer, printable);
}

/* A name or a word, which only JSON needs in quotes. */
static void put_word(const struct printer *printer, const char *word)
{
    put(printer, printer->is_json ? "\"" : "");
    put_escaped(printer, word);
    put(printer, printer->is_json ? "\"" : "");
}

/* The size of the text without the start of a character that the cut has split. */
static size_t whole_characters(struct fetched text)
{
    ucs4_t character;
    for (size_t tail = 1; text.is_cut && tail < 4 && tail <= text.size; tail++)
        if (u8_mbtoucr(&character, text.bytes + text.size - tail, tail) == -2)
            return text.size - tail;
    return text.size;
}

static void put_string(const struct printer *printer, struct fetched text)
{
    char copy[FETCH_MAX_TEXT + 1] = {0};
    size_t size = whole_characters(text);
    memcpy(copy, text.bytes, size);
    put(printer, "\"");
    for (const char *part = copy; part <= copy + size; part += strlen(part) + 1) {
        put(printer, part == copy ? "" : printer->is_json ? "\\u0000" : "\\x00");
        put_escaped(printer, part);
    }
    put(printer, !text.is_cut ? "\"" : printer->is_json ? CUT_MARK "\"" : "\"" CUT_MARK);
}

/* The bytes that hold the field, from the start of its fetch. False if they were not fetched. */
static bool find_bytes(const struct printer *printer, const struct field *field,
                       struct fetched *out)
{
    *out = (struct fetched){(const uint8_t *)&field->constant, sizeof field->constant, false};
    return field->fetch == FETCH_NONE_NEEDED ||
           call_values_find(printer->values, field->fetch, out);
}

static bits128 mask_of(uint32_t bits)
{
    return bits >= 128 ? ~(bits128)0 : ((bits128)1 << bits) - 1;
}

static bits128 bits_of(const struct field *field, const uint8_t *bytes)
{
    uint32_t shift = field->bit_offset % 8, size = (shift + field->bits + 7) / 8;
    bits128 value = 0;
    memcpy(&value, bytes + field->bit_offset / 8, size < sizeof value ? size : sizeof value);
    return value >> shift & mask_of(field->bits);
}

static void put_integer(const struct printer *printer, const struct field *field, bits128 value)
{
    for (size_t i = 0; i < field->enumerator_count; i++) {
        /* A bit field may be too narrow for some of its enumerators. */
        uint64_t named = field->enumerators[i].value;
        if ((named & mask_of(field->bits)) == value &&
            (field->bits >= 32 || (named + (UINT64_C(1) << field->bits)) >> field->bits <= 1)) {
            put_word(printer, field->enumerators[i].name);
            return;
        }
    }
    bool is_negative = field->kind == VALUE_SIGNED && value >> (field->bits - 1);
    value = is_negative ? -value & mask_of(field->bits) : value;
    char digits[sizeof "-340282366920938463463374607431768211455"], *first = digits + sizeof digits;
    *--first = '\0';
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    if (is_negative)
        *--first = '-';
    put(printer, first);
}

/* Either of the two formats that are wider than a double. The reading machine may have neither. */
static long double wide_float(bits128 value, bool is_extended)
{
    const int bias = 16383, top = 0x7fff, fraction_bits = is_extended ? 63 : 112;
    unsigned high = (unsigned)(value >> (is_extended ? 64 : 112));
    int exponent = (int)high & top;
    bits128 fraction = value & mask_of((uint32_t)fraction_bits);
    long double size =
        exponent == top ? (fraction ? NAN : INFINITY)
                        : ldexpl((long double)(fraction | (bits128)(exponent > 0) << fraction_bits),
                                 (exponent ?: 1) - bias - fraction_bits);
    return high >> 15 ? -size : size;
}

/* With the fewest digits that read back as the same number. */
static void put_float(const struct printer *printer, const struct field *field, bits128 value)
{
    union {
        bits128 bits;
        float narrow;
        double normal;
    } as = {value};
    long double number = field->bits == 32   ? as.narrow
                         : field->bits == 64 ? as.normal
                                             : wide_float(value, field->kind == VALUE_EXTENDED);
    if (!isfinite(number)) {
        put_word(printer, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    char text[64];
    for (int digits = field->bits == 32 ? FLT_DIG : DBL_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*Lg", digits, number);
        if ((field->bits == 32   ? strtof(text, NULL)
             : field->bits == 64 ? strtod(text, NULL)
                                 : strtold(text, NULL)) == number)
            break;
    }
    put(printer, text);
}

static void put_address(const struct printer *printer, uint64_t address)
{
    char text[sizeof "\"0xffffffffffffffff\""];
    snprintf(text, sizeof text, printer->is_json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, address);
    put(printer, address || printer->is_json ? text : "NULL");
}

static void put_function(const struct printer *printer, struct fetched symbol)
{
    AUTO_FREE char *text = memory_format("%.*s%s", (int)symbol.size, (const char *)symbol.bytes,
                                         symbol.is_cut ? CUT_MARK : "");
    AUTO_FREE char *name = demangle_bare(text);
    put_word(printer, name);
}

static void put_characters(const struct printer *printer, const struct field *field,
                           const uint8_t *bytes)
{
    bytes += field->bit_offset / 8;
    size_t size = strnlen((const char *)bytes, field->bits / 8);
    put_string(printer, (struct fetched){bytes, size, field->is_cut && size == field->bits / 8});
}

static void put_scalar(const struct printer *printer, const struct field *field)
{
    struct fetched fetched;
    if (call_values_find(printer->values, field->text, &fetched))
        (field->kind == VALUE_FUNCTION ? put_function : put_string)(printer, fetched);
    else if (field->kind == VALUE_OPAQUE || !find_bytes(printer, field, &fetched))
        put_unknown(printer);
    else if (field->kind == VALUE_CHARACTERS)
        put_characters(printer, field, fetched.bytes);
    else if (field->kind == VALUE_SIGNED || field->kind == VALUE_UNSIGNED)
        put_integer(printer, field, bits_of(field, fetched.bytes));
    else if (field->kind == VALUE_BOOLEAN)
        put(printer, bits_of(field, fetched.bytes) ? "true" : "false");
    else if (field->kind == VALUE_FLOAT || field->kind == VALUE_EXTENDED)
        put_float(printer, field, bits_of(field, fetched.bytes));
    else
        put_address(printer, (uint64_t)bits_of(field, fetched.bytes));
}

static void put_field(const struct printer *printer, const struct field *field);

// NOLINTNEXTLINE(misc-no-recursion): signature_load bounds the nesting.
static void put_list(const struct printer *printer, const struct field *field, uint32_t count,
                     bool with_names)
{
    put(printer, "");
    for (uint32_t i = 0; i < count; i++, field = field_next(field)) {
        put(printer, i ? ", " : "");
        if (with_names) {
            put_word(printer, field->name ?: "");
            put(printer, printer->is_json ? ": " : "=");
        }
        put_field(printer, field);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): signature_load bounds the nesting.
static void put_field(const struct printer *printer, const struct field *field)
{
    bool is_struct = field->kind == VALUE_STRUCT;
    if (!is_struct && field->kind != VALUE_ARRAY) {
        put_scalar(printer, field);
        return;
    }
    put(printer, is_struct ? "{" : "[");
    put_list(printer, field + 1, field->member_count, is_struct);
    put(printer, is_struct ? "}" : "]");
}

void value_text_field(const struct call_values *values, const struct field *field,
                      enum value_notation notation, text_buffer *out)
{
    put_field(&(struct printer){values, notation == NOTATION_JSON, out}, field);
}

void value_text_arguments(const struct call_values *values, enum value_notation notation,
                          text_buffer *out)
{
    put_list(&(struct printer){values, notation == NOTATION_JSON, out}, values->signature->fields,
             values->signature->parameter_count, true);
}
