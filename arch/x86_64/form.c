#include "arch/x86_64/form.h"

#include <stdlib.h>
#include <string.h>

#include "arch/capstone.h"
#include "arch/x86_64/apx.h"
#include "arch/x86_64/opcodes.h"
#include "base/memory.h"

struct form_reader {
    csh handle;
    cs_insn *decoded;
    uint16_t bits[X86_REG_ENDING]; /* The general register that each name is a part of. */
};

#define NUMBERED(n)                                                                                \
    {                                                                                              \
        X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B                            \
    }

static const uint16_t REGISTER_NAMES[LEGACY_REGISTER_COUNT][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    NUMBERED(8),
    NUMBERED(9),
    NUMBERED(10),
    NUMBERED(11),
    NUMBERED(12),
    NUMBERED(13),
    NUMBERED(14),
    NUMBERED(15),
};

struct form_reader *form_reader_new(void)
{
    struct form_reader *reader = NEW(struct form_reader);
    for (unsigned number = 0; number < LEGACY_REGISTER_COUNT; number++)
        for (size_t width = 0; width < COUNT_OF(REGISTER_NAMES[0]); width++)
            if (REGISTER_NAMES[number][width] != X86_REG_INVALID)
                reader->bits[REGISTER_NAMES[number][width]] = (uint16_t)(1U << number);
    reader->handle = capstone_open(CS_ARCH_X86, CS_MODE_64);
    if (reader->handle) {
        capstone.option(reader->handle, CS_OPT_DETAIL, CS_OPT_ON);
        reader->decoded = capstone.malloc(reader->handle);
    }
    return reader;
}

void form_reader_free(struct form_reader *reader)
{
    if (reader->decoded)
        capstone.free(reader->decoded, 1);
    if (reader->handle)
        capstone.close(&reader->handle);
    free(reader);
}

/* `equivalent` is NULL unless the names are those of one. */
static uint32_t register_set(const struct form_reader *reader, const uint16_t *names, size_t count,
                             const struct apx_equivalent *equivalent)
{
    uint32_t set = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bit = names[i] < X86_REG_ENDING ? reader->bits[names[i]] : 0;
        set |= bit && equivalent ? 1U << equivalent->real[__builtin_ctz(bit)] : bit;
    }
    return set;
}

/* Sets the length and the registers, if capstone knows the instruction or its equivalent. */
static void ask_capstone(const struct form_reader *reader, const uint8_t *head,
                         const struct encoding *encoding, struct form *form)
{
    struct apx_equivalent old = {.head_size = encoding->size};
    bool is_apx = encoding->escape == ESCAPE_REX2 ||
                  (encoding->escape == ESCAPE_EVEX && encoding->map == MAP_PROMOTED);
    if (is_apx ? !apx_find_equivalent(head, encoding->size, encoding, &old) : encoding->vector)
        return;
    if (!is_apx)
        memcpy(old.bytes, head, encoding->size);
    const uint8_t *code = old.bytes;
    size_t size = sizeof old.bytes;
    uint64_t address = 0;
    if (!reader->decoded ||
        !capstone.disasm_iter(reader->handle, &code, &size, &address, reader->decoded))
        return;
    form->length = (uint8_t)(reader->decoded->size + encoding->size - old.head_size);

    cs_regs read, written;
    uint8_t read_count, written_count;
    if (capstone.regs_access(reader->handle, reader->decoded, read, &read_count, written,
                             &written_count))
        return;
    form->reads = register_set(reader, read, read_count, is_apx ? &old : NULL);
    form->writes = register_set(reader, written, written_count, is_apx ? &old : NULL);
}

static void read_operand(struct form *form, const struct encoding *encoding)
{
    unsigned mod = modrm_mod(encoding->modrm);
    unsigned base = modrm_rm(encoding->has_sib ? encoding->sib : encoding->modrm);
    form->modrm_at = encoding->opcode_at + 1;
    if (mod == 3) {
        form->source = encoding_register(encoding, base, REX_B);
        return;
    }
    form->has_memory = true;
    form->uses_ring_register = encoding->prefixes & PREFIXED_GS;
    form->base = encoding_register(encoding, base, REX_B);
    form->displacement_size = mod == 2 ? 4 : (uint8_t)mod;
    if (mod == 0 && base == REGISTER_RBP) {
        form->base = encoding->has_sib ? REGISTER_NONE : REGISTER_RIP;
        form->displacement_size = 4;
    }
    uint8_t index = encoding_register(encoding, modrm_reg(encoding->sib), REX_X);
    if (encoding->has_sib && index != REGISTER_RSP)
        form->index = index;
    form->segmented = encoding->prefixes & (PREFIXED_FS | PREFIXED_GS | PREFIXED_ADDRESS_SIZE);
    form->fixed = form->base == REGISTER_RIP && encoding->prefixes & PREFIXED_ADDRESS_SIZE;
}

/* The size of the immediate where the opcode map settles it, or -1. New instructions are added to
 * these maps and groups, and capstone misreads or does not know many of them. */
static int immediate_size_by_map(const struct encoding *encoding)
{
    static const int8_t VECTOR_MAPS[32] = {-1, 0, 0, 1, -1, 0, 0, 4, 1, 0, 4, [11 ... 31] = -1};
    if (encoding->escape == ESCAPE_EVEX && encoding->map == MAP_PROMOTED)
        return (int)apx_immediate_size(encoding);
    if (encoding->vector && encoding->map != MAP_0F)
        return VECTOR_MAPS[encoding->map];
    if (encoding->map != MAP_0F)
        return encoding->map == MAP_PRIMARY ? -1 : encoding->map == MAP_0F3A;
    switch (encoding->opcode) {
    case 0x70 ... 0x73:
    case 0xc2:
    case 0xc4 ... 0xc6:
        return encoding->vector ? 1 : -1;
    case 0x01:
    case 0x0d:
    case 0x18 ... 0x1f:
    case 0xa6 ... 0xa7:
    case 0xae:
    case 0xb9:
    case 0xc7:
    case 0xff:
        return 0;
    default:
        return encoding->vector ? 0 : -1;
    }
}

static void set_direct(struct form *form, const struct encoding *encoding, enum flow flow,
                       uint8_t size)
{
    form->flow = flow;
    form->displacement_size = size;
    /* Processors disagree on the length of a branch with a 16-bit operand size. */
    bool ambiguous = encoding->prefixes & PREFIXED_OPERAND_SIZE && !(encoding->rex & REX_W);
    form->length = ambiguous ? 0 : encoding->size + size;
}

static void classify_primary_flow(struct form *form, const struct encoding *encoding)
{
    switch (encoding->opcode) {
    case 0xe0 ... 0xe3: /* loop and jrcxz have no long form. */
        form->fixed = true;
        __attribute__((fallthrough));
    case 0x70 ... 0x7f:
        set_direct(form, encoding, FLOW_BRANCH, 1);
        break;
    case 0xe8:
        set_direct(form, encoding, FLOW_CALL, 4);
        break;
    case 0xe9:
    case 0xeb:
        set_direct(form, encoding, FLOW_JUMP, encoding->opcode == 0xe9 ? 4 : 1);
        break;
    case 0xc7:
        if (encoding->modrm == 0xf8) { /* xbegin */
            set_direct(form, encoding, FLOW_BRANCH, 4);
            form->fixed = true;
        }
        break;
    case 0xc2 ... 0xc3:
        form->flow = FLOW_RETURN;
        break;
    case 0xca ... 0xcb: /* Far returns */
    case 0xcf:
    case 0xf4: /* hlt */
        form->flow = FLOW_STOP;
        break;
    case 0x9c ... 0x9d: /* pushf, popf */
    case 0xcc ... 0xcd: /* int3, int */
    case 0xf1:
        form->fixed = true;
        break;
    case 0xff: {
        static const uint8_t FLOWS[8] = {
            [2] = FLOW_INDIRECT_CALL, FLOW_INDIRECT_CALL, FLOW_INDIRECT_JUMP, FLOW_STOP};
        form->flow = FLOWS[modrm_reg(encoding->modrm)];
        form->fixed |= modrm_reg(encoding->modrm) == 3 || /* A far call */
                       (form->flow != FLOW_NEXT && encoding->prefixes & PREFIXED_OPERAND_SIZE &&
                        !(encoding->rex & REX_W));
        break;
    }
    default:
        break;
    }
}

static void classify_primary_operation(struct form *form, const struct encoding *encoding)
{
    bool wide = encoding->rex & REX_W;
    unsigned reg = modrm_reg(encoding->modrm);
    enum operation operation = OPERATION_OTHER;
    form->is_narrow = !wide && (encoding->opcode & 0xf8) != 0xd8; /* Not x87 */
    switch (encoding->opcode) {
    case 0xa0 ... 0xa3: /* mov with a 64-bit address */
        form->uses_ring_register = encoding->prefixes & PREFIXED_GS;
        break;
    case 0xa4 ... 0xa5:
        form->operation = OPERATION_COPY_STRING;
        break;
    case 0x90: /* With REX.B an exchange, with REP a pause. */
        if (!encoding_register(encoding, 0, REX_B) && !(encoding->prefixes & PREFIXED_REP))
            form->operation = OPERATION_FILLER;
        break;
    case 0xcc:
        form->operation = OPERATION_FILLER;
        break;
    case 0x50 ... 0x5f:
        form->operation = encoding->opcode < 0x58 ? OPERATION_PUSH : OPERATION_POP;
        form->source = encoding_register(encoding, encoding->opcode & 7, REX_B);
        break;
    case 0x68:
    case 0xb8 ... 0xbf:
    case 0xc7:
        if (form->flow == FLOW_NEXT && form->base != REGISTER_RIP &&
            !(encoding->prefixes & PREFIXED_OPERAND_SIZE))
            form->operation = OPERATION_CONSTANT;
        break;
    case 0x8d:
        form->operation = OPERATION_ADDRESS;
        break;
    case 0x89:
        form->source = encoding_register(encoding, reg, REX_R);
        operation = form->has_memory ? OPERATION_OTHER : OPERATION_MOVE;
        break;
    case 0x87: /* xchg with memory */
        operation = form->has_memory ? OPERATION_MOVE : OPERATION_OTHER;
        break;
    case 0x8b:
        operation = OPERATION_MOVE;
        break;
    case 0x01:
    case 0x03:
        operation = OPERATION_ADD;
        break;
    case 0x29:
    case 0x2b:
    case 0x05:
    case 0x25:
    case 0x2d:
        operation = OPERATION_ADJUST;
        break;
    case 0x81:
    case 0x83:
        operation = reg == 0 || reg == 4 || reg == 5 ? OPERATION_ADJUST : OPERATION_OTHER;
        break;
    case 0x3b:
        operation = form->has_memory ? OPERATION_COMPARE : OPERATION_OTHER;
        break;
    default:
        break;
    }
    if (wide && operation != OPERATION_OTHER)
        form->operation = operation;
}

static void classify_escaped(struct form *form, const struct encoding *encoding)
{
    bool has_rep = encoding->prefixes & PREFIXED_REP;
    switch (encoding->opcode) {
    case 0x80 ... 0x8f:
        set_direct(form, encoding, FLOW_BRANCH, 4);
        break;
    case 0x0b: /* ud2, ud1, ud0 */
    case 0xb9:
    case 0xff:
        form->flow = FLOW_STOP;
        break;
    case 0x05: /* syscall, sysret, sysenter, sysexit */
    case 0x07:
    case 0x34 ... 0x35:
        form->fixed = true;
        break;
    case 0x0f: /* 3DNow! has its opcode last, and moves to control registers ignore `mod`. */
    case 0x20 ... 0x23:
        form->length = 0;
        break;
    case 0x1e:
        if (has_rep && encoding->modrm == 0xfa) {
            form->operation = OPERATION_END_BRANCH;
            form->fixed = true;
        }
        break;
    case 0x1f:
        form->operation = OPERATION_FILLER;
        break;
    case 0xae: /* rdgsbase, wrgsbase */
        form->uses_ring_register |= has_rep && (encoding->modrm & 0xe8) == 0xc8;
        break;
    default:
        break;
    }
}

/* The sums and differences of this map have the opcodes of the primary one. */
static void classify_promoted(struct form *form, const struct encoding *encoding)
{
    uint32_t extra = 1U << encoding->extra_register;
    switch (apx_variant_of(encoding)) {
    case APX_PUSH_PAIR:
        form->operation = OPERATION_PUSH_PAIR;
        form->reads |= extra;
        return;
    case APX_POP_PAIR:
        form->operation = OPERATION_POP;
        form->writes |= extra;
        return;
    case APX_CONDITIONAL_TEST:
        form->writes = 0;
        return;
    case APX_NEW_DESTINATION:
        form->writes = extra;
        break;
    default:
        break;
    }
    if (encoding->opcode < 0x40 || encoding->opcode == 0x81 || encoding->opcode == 0x83)
        classify_primary_operation(form, encoding);
}

struct form form_read(struct form_reader *reader, const uint8_t *head)
{
    const struct encoding split = encoding_split(head), *encoding = &split;
    struct form form = {.opcode_at = encoding->opcode_at,
                        .displacement_at = encoding->size,
                        .base = REGISTER_NONE,
                        .index = REGISTER_NONE,
                        .source = REGISTER_NONE};
    if (encoding->has_modrm)
        read_operand(&form, encoding);

    ask_capstone(reader, head, encoding, &form);
    int immediate_size = immediate_size_by_map(encoding);
    if (immediate_size >= 0)
        form.length = (uint8_t)(encoding->size + form.displacement_size + immediate_size);

    if (apx_is_undefined(encoding)) {
        form.length = 0;
    } else if (apx_is_absolute_jump(encoding)) {
        /* Only a loader writes one, into a PLT. As with a far jump, it is not followed. */
        form.length = encoding->size + sizeof(target_addr);
        form.flow = FLOW_STOP;
    } else if (encoding->escape == ESCAPE_EVEX && encoding->map == MAP_PROMOTED) {
        classify_promoted(&form, encoding);
    } else if (!encoding->vector && encoding->map == MAP_PRIMARY) {
        classify_primary_flow(&form, encoding);
        classify_primary_operation(&form, encoding);
    } else if (!encoding->vector && encoding->map == MAP_0F) {
        classify_escaped(&form, encoding);
    }
    form.fixed |= form.flow == FLOW_STOP;
    form.is_relative = form.base == REGISTER_RIP || (form.displacement_size && !form.has_memory);
    if (form.length > INSTRUCTION_MAX_SIZE || form.length < encoding->size + form.displacement_size)
        form.length = 0;
    return form;
}
