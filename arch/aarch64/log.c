/* The sequence that logs one event, or makes a request. */
#include "arch/aarch64/sequence.h"
#include "arch/cache.h"

static void store(struct sequence *sequence, unsigned from, uint32_t word)
{
    emit(sequence->code, asm_str(WIDTH_64, from, X16, event_word(word)));
}

static void store_return_address(struct sequence *sequence, uint32_t word)
{
    sequence_load_code_address(sequence, X30);
    store(sequence, X30, word);
}

static void store_payload(struct sequence *sequence, enum event_kind kind,
                          const struct payload *payload)
{
    uint32_t word = event_is_ordered(kind) ? 2 : 1;
    switch (kind) {
    case EVENT_ENTER:
        store_return_address(sequence, word);
        break;
    case EVENT_TAIL:
    case EVENT_VALUE:
        sequence_load_payload(sequence, payload, kind == EVENT_TAIL);
        store(sequence, X30, word);
        break;
    case EVENT_LAND:
    case EVENT_SWITCH_OUT:
    case EVENT_SWITCH_IN:
        emit(sequence->code, asm_add_constant(X30, SP, 0));
        store(sequence, X30, word);
        break;
    case EVENT_ARGUMENTS:
    case EVENT_ORDERED_ARGUMENTS:
        store_return_address(sequence, word);
        for (unsigned i = 0; i < WATCH_LOGGED_ARGUMENTS; i++)
            store(sequence, X0 + i, word + 1 + i);
        break;
    case EVENT_HOOK_ENTER:
        store(sequence, X0, word);
        sequence_load_code_address(sequence, X1);
        store(sequence, X30, word + 1);
        break;
    case EVENT_RESULT: /* The first argument is in the same register. */
        store(sequence, X0, word);
        store_return_address(sequence, word + 1);
        break;
    default:
        break;
    }
}

static void append_event(struct sequence *sequence, enum event_kind kind, uint32_t id,
                         const struct payload *payload)
{
    if (event_is_ordered(kind)) {
        sequence_add_one(sequence, RING_SEQUENCE);
        emit(sequence->code, asm_add_constant(X30, X17, -1));
    }
    sequence_find_event(sequence, X16);
    if (event_is_ordered(kind))
        store(sequence, X30, 1);
    if (kind != EVENT_EXIT && kind != EVENT_HOOK_EXIT)
        emit(sequence->code, asm_prefetch_for_store(X16, RING_DATA + CACHE_LOOKAHEAD));
    sequence_load_head(sequence, kind, id);
    store(sequence, X30, 0);
    store_payload(sequence, kind, payload);
    sequence_commit_event(sequence, event_words(kind));
}

void assembler_log(struct assembler *assembler, link_addr original, enum event_kind kind,
                   uint32_t id, const struct payload *payload)
{
    struct sequence sequence = sequence_begin(assembler, original, kind, id);
    if (kind == EVENT_REQUEST) {
        emit_constant(sequence.code, X16, id + 1);
        sequence_call(&sequence, runtime_request);
        sequence_commit(&sequence);
    } else {
        append_event(&sequence, kind, id, payload);
    }
    sequence_end(&sequence);
}
