#include "arch/planner/backend/decode.h"

#include <stdlib.h>
#include <string.h>

#include "arch/x86_64/emit.h"
#include "arch/x86_64/encoding.h"
#include "arch/x86_64/form.h"
#include "base/memory.h"

#define MIN_MEMO_BITS 8
#define MAX_MEMO_BITS 16
#define CODE_BYTES_PER_MEMO 32

struct memo {
    uint64_t head; /* Its bytes under a set bit, which gives its size. 0 if unused. */
    struct form form;
};

struct decoder {
    struct form_reader *reader;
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
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    form_reader_free(decoder->reader);
    free(decoder);
}

static const struct form *form_of(struct decoder *decoder, const uint8_t *bytes)
{
    unsigned size = encoding_size(bytes);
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

bool decode_is_syscall(const struct instruction *instruction)
{
    return code_starts_with(instruction->bytes, instruction->form.length, asm_syscall());
}
