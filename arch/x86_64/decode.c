#include "arch/planner/backend/decode.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "arch/x86_64/emit.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/form.h"
#include "base/memory.h"

#define MIN_MEMO_BITS 8
#define MAX_MEMO_BITS 16
#define CODE_BYTES_PER_MEMO 32

/* For less code, filling a table for decode_skim costs more than it saves. */
#define MIN_SKIMMED_CODE (64 << 10)

/* That table is indexed by these choices: each REX prefix or none, 0F or not, the opcode, and the
 * byte after it. An entry is 0 until it is first asked for. */
#define SKIM_TABLE_SIZE (17 << 17)
enum skim_entry {
    SKIM_LENGTH = 0x0f,  /* Set only for a plain instruction. */
    SKIM_HEAD_SHIFT = 4, /* Two bits: the size of its head from the opcode on, or 0. */
    SKIM_KNOWN = 0x40,
    SKIM_MAY_BE_DEEP = 0x80, /* It is plain unless its displacement of four bytes is negative. */
};

struct memo {
    uint64_t head; /* Its bytes under a set bit, which gives its size. 0 if unused. */
    struct form form;
};

struct decoder {
    struct form_reader *reader;
    uint8_t *skim_table; /* Or NULL. */
    unsigned bits;
    struct form rare;    /* Of the last head that was too long to remember. */
    struct memo memos[]; /* In pairs, the more recent first. */
};

struct decoder *decoder_new(uint64_t code_size)
{
    unsigned bits = MIN_MEMO_BITS;
    while (bits < MAX_MEMO_BITS && code_size / CODE_BYTES_PER_MEMO >> bits)
        bits++;
    struct decoder *decoder = memory_alloc(1, sizeof *decoder + (sizeof(struct memo) << bits));
    memory_prefault(decoder->memos, sizeof(struct memo) << bits);
    decoder->reader = form_reader_new();
    decoder->bits = bits;
    if (code_size >= MIN_SKIMMED_CODE)
        decoder->skim_table = memory_alloc(SKIM_TABLE_SIZE, 1);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    form_reader_free(decoder->reader);
    free(decoder->skim_table);
    free(decoder);
}

/* Where the instruction at `bytes` is in the table of decode_skim, and where its opcode is. No
 * branch here could be predicted, so there is none. */
static inline size_t skim_index(const uint8_t *bytes, unsigned *opcode_at)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    unsigned has_rex = (word & 0xf0) == 0x40, rex = ((word & 0x0f) + 1) & -has_rex;
    word >>= 8 * has_rex;
    unsigned is_escaped = (word & 0xff) == 0x0f;
    word >>= 8 * is_escaped;
    *opcode_at = has_rex + is_escaped;
    return rex << 17 | is_escaped << 16 | __builtin_bswap16((uint16_t)word);
}

/* The table has that too, for an instruction that has been skimmed. */
static inline unsigned head_size(const struct decoder *decoder, const uint8_t *bytes)
{
    unsigned opcode_at;
    size_t index = skim_index(bytes, &opcode_at);
    unsigned rest = decoder->skim_table ? decoder->skim_table[index] >> SKIM_HEAD_SHIFT & 3 : 0;
    return rest ? opcode_at + rest : encoding_size(bytes);
}

static const struct form *form_of(struct decoder *decoder, const uint8_t *bytes)
{
    unsigned size = head_size(decoder, bytes);
    uint64_t head;
    if (size >= sizeof head) {
        decoder->rare = form_read(decoder->reader, bytes);
        return &decoder->rare;
    }
    memcpy(&head, bytes, sizeof head);
    uint64_t size_bit = UINT64_C(1) << 8 * size;
    head = (head & (size_bit - 1)) | size_bit;

    struct memo *pair = &decoder->memos[head * GOLDEN_RATIO >> (64 - decoder->bits) & ~1U];
    struct memo *memo = &pair[pair[1].head == head];
    if (memo->head != head) {
        pair[1] = pair[0];
        pair[0] = (struct memo){head, form_read(decoder->reader, bytes)};
    }
    return &memo->form;
}

/* 0, 1 or 4 bytes, with no branch to mispredict. */
static link_addr read_signed(const uint8_t *bytes, unsigned size)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    unsigned unused = 32 - 8 * size;
    return (link_addr)((int64_t)(int32_t)(uint32_t)((uint64_t)word << unused) >> unused);
}

bool decode(struct decoder *decoder, const uint8_t *bytes, size_t size, link_addr address,
            struct instruction *out)
{
    uint8_t padded[ENCODING_MAX_READ];
    out->bytes = bytes;
    if (size < sizeof padded) {
        memset(padded, 0, sizeof padded);
        bytes = memcpy(padded, bytes, size);
    }
    const struct form *form = form_of(decoder, bytes);
    if (form->length == 0 || form->length > size)
        return false;

    out->form = *form;
    out->address = address;
    out->end = address + form->length;
    out->target = read_signed(bytes + form->displacement_at, form->displacement_size) +
                  out->end * form->is_relative;
    if (form->operation == OPERATION_CONSTANT) {
        unsigned at = form->displacement_at + form->displacement_size;
        if (form->length - at == sizeof out->target)
            memcpy(&out->target, bytes + at, sizeof out->target);
        else
            out->target = (uint32_t)read_signed(bytes + at, sizeof(uint32_t));
    }
    return true;
}

static bool is_plain(const struct form *form)
{
    bool steps_stack = form->operation == OPERATION_PUSH ||
                       (form->operation == OPERATION_POP && form->source != REGISTER_SP);
    return form->flow == FLOW_NEXT && !form->is_relative && !form->fixed &&
           !form->uses_ring_register && form->operation != OPERATION_FILLER &&
           form->operation != OPERATION_CONSTANT &&
           (steps_stack || !form_writes(form, REGISTER_SP));
}

/* The entry serves all instructions that are the same up to the byte after `opcode_at`. A SIB byte
 * lies beyond that, and changes the length where ModRM asks for no displacement. */
__attribute__((noinline)) static uint8_t skim_entry_for(struct decoder *decoder,
                                                        const uint8_t *bytes, unsigned opcode_at)
{
    struct encoding encoding = encoding_split(bytes);
    unsigned mod = modrm_mod(encoding.modrm);
    if (encoding.opcode_at != opcode_at)
        return SKIM_KNOWN;
    const struct form *form = form_of(decoder, bytes);
    bool has_one_length = !(encoding.has_sib && mod == 0);
    return SKIM_KNOWN | (encoding.size - opcode_at) << SKIM_HEAD_SHIFT |
           (is_plain(form) && has_one_length ? form->length : 0) |
           (encoding.has_sib && mod == 2 ? SKIM_MAY_BE_DEEP : 0);
}

uint64_t decode_skim(struct decoder *decoder, const uint8_t *bytes, size_t size)
{
    uint64_t starts = 1;
    if (!decoder->skim_table || size < ENCODING_MAX_READ)
        return starts;
    size_t last = MIN(size - ENCODING_MAX_READ, 63 - INSTRUCTION_MAX_SIZE);
    for (size_t at = 0; at <= last;) {
        unsigned opcode_at;
        uint8_t *entry = &decoder->skim_table[skim_index(bytes + at, &opcode_at)];
        if (!*entry)
            *entry = skim_entry_for(decoder, bytes + at, opcode_at);
        /* The displacement's last byte comes after the opcode, ModRM, SIB and three others. */
        unsigned length = *entry & SKIM_LENGTH, last_byte = bytes[at + opcode_at + 6];
        if (!length || *entry & last_byte & SKIM_MAY_BE_DEEP)
            break;
        at += length;
        starts |= UINT64_C(1) << at;
    }
    return starts;
}

bool decode_is_syscall(const struct instruction *instruction)
{
    return code_starts_with(instruction->bytes, instruction->form.length, asm_syscall());
}

/* xor of a 32-bit register with itself */
bool decode_loads_zero(const struct instruction *instruction)
{
    const uint8_t *bytes = instruction->bytes;
    return instruction->form.length == 2 && bytes[0] == 0x31 &&
           bytes[1] == 0xc0 + 9 * (bytes[1] & 7);
}

bool decode_copies(const struct instruction *instruction, uint32_t *alternatives)
{
    uint8_t head[ENCODING_MAX_READ] = {0};
    struct encoding encoding =
        encoding_split(memcpy(head, instruction->bytes, instruction->form.length));
    unsigned opcode = encoding.opcode;
    bool is_cmov = !encoding.vector && encoding.map == MAP_0F && opcode >> 4 == 0x4;
    *alternatives = is_cmov ? instruction->form.writes : 0;
    return is_cmov ||
           (encoding.map == MAP_PRIMARY && (opcode == OPCODE_LOAD || opcode == OPCODE_STORE));
}

bool decode_stores_word(const struct instruction *instruction)
{
    const struct form *form = &instruction->form;
    return instruction->bytes[form->opcode_at] == OPCODE_STORE && !form->is_narrow &&
           form->has_memory;
}
