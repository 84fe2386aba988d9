#include "arch/instruction_text.h"

#include "arch/aarch64/encoding.h"
#include "base/array.h"

/* Nearly every function of a hardened build has some of these. */
static const struct {
    uint32_t word;
    const char *mnemonic, *operands;
} BRANCH_PROTECTION[] = {
    {0xd503233f, "paciasp", ""},   {0xd503237f, "pacibsp", ""}, {0xd50323bf, "autiasp", ""},
    {0xd50323ff, "autibsp", ""},   {0xd65f0bff, "retaa", ""},   {0xd65f0fff, "retab", ""},
    {WORD_BTI_C, "bti", "c"},      {0xd503249f, "bti", "j"},    {0xd50324df, "bti", "jc"},
    {WORD_XPACLRI, "xpaclri", ""},
};

bool instruction_text(csh handle, const uint8_t *bytes, link_addr address, struct disassembly *out)
{
    for (size_t i = 0; i < COUNT_OF(BRANCH_PROTECTION); i++)
        if (BRANCH_PROTECTION[i].word == word_at(bytes)) {
            disassembly_put_text(out, BRANCH_PROTECTION[i].mnemonic, BRANCH_PROTECTION[i].operands);
            return true;
        }
    return disassembly_ask_capstone(handle, bytes, address, out);
}
