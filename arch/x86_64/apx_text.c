#include "arch/x86_64/apx_text.h"

#include <ctype.h>

#include "base/array.h"

static const char *const CONDITIONS[16] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                           "s", "ns", "p", "np", "l", "ge", "le", "g"};

/* ccmp and ctest have "true" and "false" in place of the parity conditions. Where the condition
 * fails, they set the flags that the instruction lists. */
static char *conditional_test(const struct encoding *encoding, const char *mnemonic)
{
    static const char *const FLAGS[] = {",cf", ",zf", ",sf", ",of"};
    unsigned condition = encoding->evex_flags & 0x0f;
    char flags[sizeof ",cf,zf,sf,of"] = ",", *end = flags;
    for (unsigned bit = COUNT_OF(FLAGS); bit--;)
        if (~encoding->extra_register >> bit & 1)
            end = stpcpy(end, FLAGS[bit]);
    return memory_format("%s%s {dfv=%s}", mnemonic[0] == 't' ? "ctest" : "ccmp",
                         condition == 10   ? "t"
                         : condition == 11 ? "f"
                                           : CONDITIONS[condition],
                         flags + 1);
}

char *apx_mnemonic(const struct encoding *encoding, const char *mnemonic)
{
    /* On a push or a pop, W is the hint that it has a matching one. */
    const char *hint = encoding->rex & REX_W ? "p" : "";
    const char *condition = CONDITIONS[encoding->opcode & 0x0f];
    bool no_flags = encoding->evex_flags & EVEX_NO_FLAGS &&
                    (encoding->map == MAP_PROMOTED || encoding->opcode >= 0xf2);
    const char *before = no_flags ? "{nf} " : "";
    switch (apx_variant_of(encoding)) {
    case APX_CONDITIONAL_TEST:
        return conditional_test(encoding, mnemonic);
    case APX_PUSH_PAIR:
        return memory_format("push2%s", hint);
    case APX_POP_PAIR:
        return memory_format("pop2%s", hint);
    case APX_FAULTLESS_MOVE:
        return memory_format("cfcmov%s", condition);
    case APX_ZERO_UPPER:
        return mnemonic[0] == 's' ? memory_format("setzu%s", condition)
                                  : memory_format("%simulzu", before);
    default:
        break;
    }
    if (no_flags && encoding->opcode >> 4 == 0x4)
        return memory_format("cfcmov%s", condition);
    if (encoding->map == MAP_PRIMARY && encoding->opcode >> 4 == 0x5 && *hint)
        return memory_string(encoding->opcode < 0x58 ? "pushp" : "popp");
    return memory_format("%s%s", before, mnemonic);
}

/* 0 for one byte, and so on to 3 for eight. */
static unsigned destination_width(const struct encoding *encoding)
{
    unsigned opcode = encoding->opcode;
    bool has_byte_form = (opcode < 0x40 && (opcode & 7) < 4) || opcode >= 0xc0 || opcode == 0x80;
    if (has_byte_form && opcode % 2 == 0)
        return 0;
    if (encoding->rex & REX_W || apx_variant_of(encoding) != APX_NEW_DESTINATION)
        return 3;
    /* In adcx, the prefix is part of the opcode. */
    return encoding->implied_prefix == IMPLIED_66 && opcode != 0x66 ? 1 : 2;
}

static char *register_name(unsigned number, unsigned width)
{
    static const char *const NAMED[4][8] = {
        {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"},
        {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"},
        {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"},
        {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"},
    };
    static const char *const SUFFIXES[4] = {"b", "w", "d", ""};
    return number < COUNT_OF(NAMED[0]) ? memory_string(NAMED[width][number])
                                       : memory_format("r%u%s", number, SUFFIXES[width]);
}

char *apx_operands(const struct encoding *encoding, const struct apx_equivalent *equivalent,
                   const char *operands)
{
    AUTO_ARRAY ARRAY(char) text = {0};
    for (const char *at = operands; *at;) {
        array_push(&text, *at++);
        if (at[-1] != 'r' || !isdigit((unsigned char)*at) || at - operands < 2 || at[-2] != '%')
            continue;
        char *end;
        AUTO_FREE char *real =
            memory_format("%u", equivalent->real[strtoul(at, &end, 10) % LEGACY_REGISTER_COUNT]);
        array_append(&text, real, strlen(real));
        at = end;
    }
    array_push(&text, '\0');

    enum apx_variant variant = apx_variant_of(encoding);
    if (variant != APX_NEW_DESTINATION && variant != APX_PUSH_PAIR && variant != APX_POP_PAIR)
        return memory_string(text.items);
    AUTO_FREE char *extra = register_name(encoding->extra_register, destination_width(encoding));
    return memory_format("%s, %%%s", text.items, extra);
}
