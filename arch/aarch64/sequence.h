/* What the sequences that log, fetch and count have in common: a frame (runtime.h), the search for
 * the thread's ring, and the writing of an event. A sequence changes no flag. */
#pragma once

#include "arch/aarch64/emit.h"
#include "arch/aarch64/runtime.h"
#include "arch/planner/backend/assembler.h"

/* Two instructions save the registers, and the last two restore them. */
#define SEQUENCE_SAVED_AT (2 * WORD_SIZE)
#define SEQUENCE_FIRST_WORD asm_stp(X16, X17, SP, -FRAME_SIZE, STEP_FIRST)
#define SEQUENCE_SECOND_WORD asm_stp(X15, X30, SP, FRAME_X15_X30, AT_OFFSET)
#define SEQUENCE_LAST_WORD asm_ldp(X16, X17, SP, FRAME_SIZE, THEN_STEP)

struct sequence {
    struct assembler *assembler;
    byte_array *code;
    size_t point;   /* Its index. */
    size_t no_ring; /* The branch that skips the work. */
};

/* Starts one, and leaves the ring's header in x15. A thread that has no ring skips to the end. */
struct sequence sequence_begin(struct assembler *assembler, link_addr original, unsigned kind,
                               uint32_t id);

/* Call it after the instruction from which on the sequence must not be run again. */
void sequence_commit(struct sequence *sequence);

void sequence_end(struct sequence *sequence);

/* Jumps to an entry of the runtime, which comes back to the next instruction. */
void sequence_call(struct sequence *sequence, const uint8_t *entry);

/* The register that holds what the program has in `number`. That is `scratch`, after a load, if the
 * sequence uses the register itself. */
unsigned sequence_register(struct sequence *sequence, unsigned number, unsigned scratch);

/* Each gives its value in x30. An address of code comes without its signature. */
void sequence_load_code_address(struct sequence *sequence, unsigned number);
void sequence_load_payload(struct sequence *sequence, const struct payload *payload, bool is_code);

/* Gives the position in w17, and in `place` the address that lies RING_DATA below the event. */
void sequence_find_event(struct sequence *sequence, unsigned place);

/* The offset from such an address of an event's word. */
static inline uint32_t event_word(uint32_t index)
{
    return RING_DATA + index * (uint32_t)sizeof(uint64_t);
}

/* Gives the head of an event in x30. */
void sequence_load_head(struct sequence *sequence, enum event_kind kind, uint32_t id);

/* Ends the event at the position in w17 and the place in x16, of which `words` are written. */
void sequence_commit_event(struct sequence *sequence, uint32_t words);

/* Adds one to the word that a field of the ring's header points to. Gives the sum in x17. */
void sequence_add_one(struct sequence *sequence, uint32_t field);

/* From assembler.c. The first gives a link address's page, and returns its low bits. */
uint32_t assembler_load_page(struct assembler *assembler, unsigned to, link_addr address);
void assembler_load_address(struct assembler *assembler, unsigned to, link_addr address);
