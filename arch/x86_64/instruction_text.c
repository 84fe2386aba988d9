#include "arch/instruction_text.h"

#include <inttypes.h>
#include <string.h>

#include "arch/x86_64/apx_text.h"
#include "base/cleanup.h"

bool instruction_text(csh handle, const uint8_t *bytes, link_addr address, struct disassembly *out)
{
    uint8_t padded[ENCODING_MAX_READ] = {0};
    struct encoding encoding = encoding_split(memcpy(padded, bytes, out->size));
    if (encoding.size > out->size)
        return false;
    if (apx_is_absolute_jump(&encoding)) {
        uint64_t target;
        memcpy(&target, padded + encoding.size, sizeof target);
        AUTO_FREE char *operand = memory_format("$0x%" PRIx64, target);
        disassembly_put_text(out, "jmpabs", operand);
        return true;
    }

    struct apx_equivalent equivalent;
    bool is_apx = apx_find_equivalent(padded, out->size, &encoding, &equivalent);
    if (!is_apx && encoding.escape == ESCAPE_EVEX && encoding.map == MAP_PROMOTED)
        return false;
    size_t size = is_apx ? out->size + equivalent.head_size - encoding.size : out->size;
    cs_insn *named;
    if (!handle ||
        !capstone.disasm(handle, is_apx ? equivalent.bytes : bytes, size, address, 1, &named))
        return false;
    bool is_whole = named->size == size;
    AUTO_FREE char *mnemonic = is_apx ? apx_mnemonic(&encoding, named->mnemonic) : NULL;
    AUTO_FREE char *operands = is_apx ? apx_operands(&encoding, &equivalent, named->op_str) : NULL;
    disassembly_put_text(out, mnemonic ?: named->mnemonic, operands ?: named->op_str);
    capstone.free(named, 1);
    return is_whole;
}
