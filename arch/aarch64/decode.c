/* Every instruction is four bytes, and its group shows in four of its bits. So an instruction that
 * is newer than this file still decodes: as one that runs on, and may read any register that its
 * fields name. `reads` errs on the side of too many, and a register that may or may not be written
 * is in both `reads` and `writes`. */
#include "arch/planner/backend/decode.h"

#include "arch/aarch64/encoding.h"

#define SYSCALL_REGISTERS (0x3fU | 1U << X8)
#define WORD_BTI 0xd503241fU
#define WORD_PACIASP 0xd503233fU
#define IS_CSEL(word) matches(word, 0xffe00c00, 0x9a800000)
#define LLD_FILL 0xd4d4d4d4U

/* A decoder has no state. */
struct decoder *decoder_new(uint64_t code_size)
{
    (void)code_size;
    return NULL;
}

void decoder_free(struct decoder *decoder)
{
    (void)decoder;
}

/* The bit of a field in which 31 is the zero register, and of one in which it is sp. */
static uint32_t general(unsigned number)
{
    return (1U << number) & ~(1U << ZR);
}

static uint32_t general_or_sp(unsigned number)
{
    return 1U << number;
}

static uint8_t unless_zero(unsigned number)
{
    return number == ZR ? REGISTER_NONE : (uint8_t)number;
}

static void refer_to(struct instruction *out, link_addr target)
{
    out->form.is_relative = out->form.has_memory = true;
    out->form.base = REGISTER_PC;
    out->target = target;
}

static void decode_add_immediate(uint32_t word, struct instruction *out)
{
    struct form *form = &out->form;
    bool sets_flags = field(word, 29, 1);
    link_addr amount = (link_addr)field(word, 10, 12) << (12 * field(word, 22, 1));
    form->reads = general_or_sp(RN(word));
    form->writes = sets_flags ? general(RD(word)) : general_or_sp(RD(word));
    if (sets_flags || !field(word, 31, 1))
        return;
    out->target = field(word, 30, 1) ? -amount : amount;
    if (!amount) {
        form->operation = OPERATION_MOVE;
        form->source = RN(word);
    } else if (RD(word) == RN(word)) {
        form->operation = OPERATION_ADJUST;
    } else {
        form->operation = OPERATION_ADDRESS;
        form->has_memory = true;
        form->base = RN(word);
    }
}

/* The constant of a logical instruction: a run of ones, rotated, and repeated to fill the word. */
static uint64_t bit_pattern(uint32_t word)
{
    uint32_t sizes = field(word, 22, 1) << 6 | (~field(word, 10, 6) & 0x3f);
    unsigned size = 1U << (31 - __builtin_clz(sizes | 2));
    unsigned turn = field(word, 16, 6) % size;
    uint64_t ones = UINT64_MAX >> (63 - field(word, 10, 6) % size);
    uint64_t pattern = (ones >> turn | ones << (size - turn) % 64) & UINT64_MAX >> (64 - size);
    for (; size < 64; size *= 2)
        pattern |= pattern << size;
    return pattern;
}

static void set_constant(uint32_t word, struct instruction *out, uint64_t value)
{
    out->form.operation = OPERATION_CONSTANT;
    out->target = field(word, 31, 1) ? value : (uint32_t)value;
}

static void decode_immediate(uint32_t word, struct instruction *out)
{
    struct form *form = &out->form;
    unsigned opcode = field(word, 29, 2);
    form->writes = general(RD(word));
    switch (field(word, 23, 3)) {
    case 0 ... 1:
        if (IS_ADRP(word))
            return; /* A page is no address of anything: see groups.c. */
        form->operation = OPERATION_ADDRESS;
        refer_to(out, out->address + (link_addr)adr_distance(word));
        return;
    case 2:
        decode_add_immediate(word, out);
        return;
    case 3: /* With tags. */
        form->reads = general_or_sp(RN(word));
        return;
    case 4: /* and, orr, eor, ands */
        form->reads = general(RN(word));
        form->writes = opcode == 3 ? general(RD(word)) : general_or_sp(RD(word));
        if (opcode == 1 && RN(word) == ZR)
            set_constant(word, out, bit_pattern(word));
        else if (opcode == 0 && field(word, 31, 1) && RD(word) == RN(word))
            form->operation = OPERATION_ADJUST;
        return;
    case 5: { /* movn, movz, movk */
        uint64_t value = (uint64_t)field(word, 5, 16) << (16 * field(word, 21, 2));
        if (opcode == 3)
            form->reads = form->writes;
        else
            set_constant(word, out, opcode ? value : ~value);
        return;
    }
    case 6: /* Bit fields. An insertion keeps the other bits. */
        form->reads = general(RN(word)) | (opcode == 1 ? form->writes : 0);
        return;
    default:
        form->reads = general(RN(word)) | general(RM(word));
    }
}

static void decode_registers(uint32_t word, struct instruction *out)
{
    struct form *form = &out->form;
    bool is_extended = matches(word, 0x1f200000, 0x0b200000);
    form->reads = (is_extended ? general_or_sp : general)(RN(word)) | general(RM(word));
    form->writes = (is_extended && !field(word, 29, 1) ? general_or_sp : general)(RD(word));
    if (matches(word, 0x1f000000, 0x1b000000)) { /* With a third source. */
        form->reads |= general(RT2(word));
    } else if (matches(word, 0x1fa00000, 0x1a000000) &&
               (field(word, 22, 1) || field(word, 10, 6))) {
        form->writes = 0; /* It sets only flags. */
    } else if (matches(word, 0x5fff0000, 0x5ac10000)) {
        form->reads |= form->writes; /* It signs or authenticates Rd. */
    } else if (matches(word, 0x7fe0ffe0, 0x2a0003e0) && RM(word) == ZR) {
        set_constant(word, out, 0);
    } else if (matches(word, 0xffe0ffe0, 0xaa0003e0)) {
        form->operation = OPERATION_MOVE;
        form->source = RM(word);
    } else if (matches(word, 0xff000000, 0x8b000000)) {
        form->operation = OPERATION_ADD;
        form->source = unless_zero(RN(word));
    } else if (matches(word, 0xff000000, 0xcb000000) && RD(word) == RN(word)) {
        form->operation = OPERATION_ADJUST;
    } else if (IS_CSEL(word)) {
        form->source = unless_zero(RN(word));
    }
}

static void decode_system(uint32_t word, struct form *form)
{
    if (word == WORD_NOP) {
        form->operation = OPERATION_FILLER;
    } else if (matches(word, 0xffffff3f, WORD_BTI)) {
        form->operation = OPERATION_END_BRANCH;
        form->fixed = true;
    } else if (matches(word, 0xffffffbf, WORD_PACIASP)) {
        /* An indirect call may land here, just as on a bti. */
        form->operation = OPERATION_END_BRANCH;
        form->signs_return = true;
        form->reads = 1U << X30;
    } else if (matches(word, 0xfffff01f, 0xd503201f)) { /* Other hints sign or authenticate. */
        form->reads = field(word, 8, 4) == 1 ? 1U << X16 | 1U << X17 : 1U << X30;
    } else if (field(word, 21, 1)) {
        form->writes = general(RD(word));
    } else {
        form->reads = general(RD(word));
    }
}

static void branch(struct instruction *out, enum flow flow, int64_t words)
{
    out->form.flow = flow;
    out->form.is_relative = true;
    out->target = out->address + (link_addr)words * WORD_SIZE;
}

static bool decode_register_branch(uint32_t word, struct form *form)
{
    unsigned opcode = field(word, 21, 4);
    bool authenticates = field(word, 11, 1);
    if (RM(word) != ZR || opcode % 8 > 2)
        return false;
    form->source = opcode == 2 && authenticates ? X30 : RN(word);
    form->reads = general(form->source) | (opcode & 8 ? general_or_sp(RD(word)) : 0);
    form->flow = opcode == 2 ? FLOW_RETURN : opcode % 8 ? FLOW_INDIRECT_CALL : FLOW_INDIRECT_JUMP;
    if (form->flow == FLOW_INDIRECT_CALL) {
        form->writes = 1U << X30;
        form->fixed = form->reads & form->writes; /* A stub would set x30 before it jumps. */
    }
    return true;
}

static bool decode_control(uint32_t word, struct instruction *out)
{
    struct form *form = &out->form;
    if (IS_B(word) || IS_BL(word)) {
        branch(out, IS_B(word) ? FLOW_JUMP : FLOW_CALL, signed_field(word, 0, 26));
        form->writes = IS_BL(word) ? 1U << X30 : 0;
    } else if (IS_B_COND(word)) {
        branch(out, field(word, 1, 3) == 7 ? FLOW_JUMP : FLOW_BRANCH, signed_field(word, 5, 19));
    } else if (IS_CBZ(word) || IS_TBZ(word)) {
        branch(out, FLOW_BRANCH, signed_field(word, 5, IS_CBZ(word) ? 19 : 14));
        form->reads = general(RD(word));
    } else if (matches(word, 0xffe0001f, WORD_SVC)) {
        form->reads = SYSCALL_REGISTERS;
        form->writes = 1U << X0;
        form->fixed = true;
    } else if (matches(word, 0xff000000, 0xd4000000)) {
        /* A handler, or a debugger, may step over a breakpoint. */
        form->operation = matches(word, 0xffe0001f, WORD_BRK) || word == LLD_FILL ? OPERATION_FILLER
                                                                                  : OPERATION_OTHER;
        form->flow =
            form->operation == OPERATION_FILLER && word == WORD_BRK ? FLOW_NEXT : FLOW_STOP;
    } else if (matches(word, 0xffc00000, 0xd5000000)) {
        decode_system(word, form);
    } else {
        return matches(word, 0xfe000000, 0xd6000000) && decode_register_branch(word, form);
    }
    return true;
}

/* `second` is REGISTER_NONE unless it moves a pair. */
static void transfer(uint32_t word, struct form *form, bool loads, unsigned second)
{
    if (field(word, 26, 1))
        return; /* Of vector registers. */
    form->first = unless_zero(RD(word));
    form->second = second == REGISTER_NONE ? REGISTER_NONE : unless_zero(second);
    uint32_t moved = general(RD(word)) | (second == REGISTER_NONE ? 0 : general(second));
    *(loads ? &form->writes : &form->reads) |= moved;
    if (!loads)
        form->source = form->first;
    else if (form->access_size == sizeof(uint64_t))
        form->operation = OPERATION_MOVE;
}

/* The low bit of `mode` says that the base gets the offset added, and the other, when. */
static void address_by(struct instruction *out, int64_t offset, unsigned mode)
{
    out->target = mode == 1 ? 0 : (link_addr)offset;
    if (mode & 1) {
        out->form.step = (int16_t)offset;
        out->form.writes |= general_or_sp(out->form.base);
    }
}

static void decode_single_access(uint32_t word, struct instruction *out)
{
    struct form *form = &out->form;
    bool is_vector = field(word, 26, 1);
    unsigned opcode = field(word, 22, 2), mode = field(word, 10, 2);
    form->access_size = is_vector && opcode & 2 ? 16 : 1U << field(word, 30, 2);
    if (field(word, 24, 1)) {
        address_by(out, (int64_t)field(word, 10, 12) * form->access_size, 0);
    } else if (!field(word, 21, 1)) {
        address_by(out, signed_field(word, 12, 9), mode);
    } else if (mode == 2) {
        form->index = unless_zero(RM(word));
        form->reads |= general(RM(word));
    } else { /* An atomic operation, or a load that authenticates. */
        form->reads |= general(RM(word)) | general(RD(word));
        form->writes |= general(RD(word));
        return;
    }
    bool prefetches = !is_vector && form->access_size == 8 && opcode == 2;
    if (!prefetches)
        transfer(word, form, opcode != 0, REGISTER_NONE);
}

static void decode_access(uint32_t word, struct instruction *out)
{
    struct form *form = &out->form;
    unsigned size = field(word, 30, 2);
    if (IS_LOAD_LITERAL(word)) {
        refer_to(out, out->address + (link_addr)signed_field(word, 5, 19) * WORD_SIZE);
        form->access_size = size == 1 ? 8 : 4;
        /* A stub would need a spare register to reach a vector's literal. */
        form->fixed = field(word, 26, 1);
        if (size != 3)
            transfer(word, form, true, REGISTER_NONE);
        return;
    }
    form->has_memory = true;
    form->base = RN(word);
    form->reads = general_or_sp(RN(word));
    if (matches(word, 0x3a000000, 0x28000000)) {
        form->access_size = field(word, 26, 1) ? 4U << size : size & 2 ? 8 : 4;
        address_by(out, signed_field(word, 15, 7) * form->access_size, field(word, 23, 2));
        transfer(word, form, field(word, 22, 1), RT2(word));
    } else if (matches(word, 0x3a000000, 0x38000000)) {
        decode_single_access(word, out);
    } else {
        /* Some of the rest work on two registers in a row. */
        uint32_t named = general(RD(word)) | general(RM(word));
        form->reads |= named | (named << 1 & ~(1U << ZR)) | general(RT2(word));
        form->writes = field(word, 26, 1) ? field(word, 23, 1) * general_or_sp(RN(word)) : named;
    }
}

/* Only conversions and copies touch a general register. */
static void decode_vector(uint32_t word, struct form *form)
{
    if (matches(word, 0x5f20fc00, 0x1e200000) || matches(word, 0x5f200000, 0x1e000000)) {
        unsigned opcode = field(word, 16, 3);
        if (opcode == 2 || opcode == 3 || opcode == 7)
            form->reads = general(RN(word));
        else
            form->writes = general(RD(word));
    } else if (matches(word, 0xbfe08c00, 0x0e000c00)) {
        if (field(word, 13, 1))
            form->writes = general(RD(word));
        else
            form->reads = general(RN(word));
    }
}

/* Of these, only what counts by the vector length has a known effect on a general register. */
static void decode_scalable(uint32_t word, struct form *form)
{
    form->reads = general(RD(word)) | general(RN(word)) | general(RM(word)) | 0xff00U;
    /* A movprfx must come just before the instruction that it is a prefix of. */
    form->fixed = matches(word, 0xfffffc00, 0x0420bc00) || matches(word, 0xff3ee000, 0x04102000);
    if (matches(word, 0xffa0f000, 0x04205000))
        form->writes = general_or_sp(RD(word));
    else if (matches(word, 0xff20e000, 0x0420e000))
        form->writes = general(RD(word));
}

bool decode_word(const uint8_t *bytes, link_addr address, struct instruction *out)
{
    uint32_t word = word_at(bytes);
    *out = (struct instruction){.form = {.length = WORD_SIZE,
                                         .base = REGISTER_NONE,
                                         .index = REGISTER_NONE,
                                         .source = REGISTER_NONE,
                                         .first = REGISTER_NONE,
                                         .second = REGISTER_NONE},
                                .address = address,
                                .end = address + WORD_SIZE,
                                .bytes = bytes};
    unsigned group = field(word, 25, 4);
    if (word <= UINT16_MAX) { /* udf */
        out->form.flow = FLOW_STOP;
        out->form.operation = word ? OPERATION_OTHER : OPERATION_FILLER;
    } else if (group == 2 || (group == 0 && field(word, 31, 1))) {
        decode_scalable(word, &out->form);
    } else if (group < 4) {
        return false;
    } else if (group >> 1 == 4) {
        decode_immediate(word, out);
    } else if (group >> 1 == 5) {
        return decode_control(word, out);
    } else if (!(group & 1)) {
        decode_access(word, out);
    } else if (!(group & 2)) {
        decode_registers(word, out);
    } else {
        decode_vector(word, &out->form);
    }
    out->form.is_narrow = out->form.access_size && out->form.access_size <= 4;
    return true;
}

bool decode(struct decoder *decoder, const uint8_t *bytes, size_t size, link_addr address,
            struct instruction *out)
{
    (void)decoder;
    return size >= WORD_SIZE && address % WORD_SIZE == 0 && decode_word(bytes, address, out);
}

static bool is_plain(uint32_t word)
{
    unsigned group = field(word, 25, 4);
    if (group >> 1 == 4) /* No address, no constant, and no write to sp. */
        return field(word, 23, 3) >= 6 || (field(word, 23, 3) == 2 && RD(word) != SP);
    if ((group & 7) == 5)
        return RD(word) != SP && RM(word) != ZR;
    if (IS_LOAD_WORD(word) && RN(word) != SP)
        return false; /* It may end a group that reads the GOT. */
    return (group & 7) == 7 || ((group & 5) == 4 && !IS_LOAD_LITERAL(word));
}

uint64_t decode_skim(struct decoder *decoder, const uint8_t *bytes, size_t size)
{
    (void)decoder;
    uint64_t starts = 1;
    for (size_t end = WORD_SIZE;
         end <= size && end < 64 && is_plain(word_at(bytes + end - WORD_SIZE)); end += WORD_SIZE)
        starts |= UINT64_C(1) << end;
    return starts;
}

bool decode_is_syscall(const struct instruction *instruction)
{
    return word_at(instruction->bytes) == WORD_SVC;
}

bool decode_loads_zero(const struct instruction *instruction)
{
    return instruction->form.operation == OPERATION_CONSTANT && !instruction->target;
}

bool decode_copies(const struct instruction *instruction, uint32_t *alternatives)
{
    const struct form *form = &instruction->form;
    uint32_t word = word_at(instruction->bytes);
    *alternatives = IS_CSEL(word) ? 1U << RM(word) : 0;
    return IS_CSEL(word) || decode_stores_word(instruction) ||
           (form->operation == OPERATION_MOVE && form->second == REGISTER_NONE);
}

bool decode_stores_word(const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    return form->flow == FLOW_NEXT && form->access_size == sizeof(uint64_t) &&
           form->source != REGISTER_NONE && form->second == REGISTER_NONE;
}
