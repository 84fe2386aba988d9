/* The events that stubs write to a ring. An event is a head word and the payload of its kind, in
 * 64-bit words. Under --times, every event ends with one more word, the tick counter. */
#pragma once

#include "arch/machine.h"
#include "base/types.h"

enum event_kind {
    /* At a function's entry. Payload: the return address. */
    EVENT_ENTER,
    /* At a return, or at a jump to code that has no entry probe. No payload. */
    EVENT_EXIT,
    /* At a jump that may leave the function, to a target known only at run time.
     * Payload: the target, or TAIL_TO_PROBED. */
    EVENT_TAIL,
    /* Where control arrives from frames that never returned: a landing pad, or the return from a
     * function that returns twice, such as setjmp. Payload: the stack pointer. */
    EVENT_LAND,
    /* A call where frames cannot be followed, as in Go. No payload. */
    EVENT_COUNT,
    /* Before and after an instruction that moves the thread to another stack.
     * Payload: a sequence number, the stack pointer. */
    EVENT_SWITCH_OUT,
    EVENT_SWITCH_IN,
    /* At the entry of a watched function. Payload: the return address, three arguments. */
    EVENT_ARGUMENTS,
    /* The same, where the order between threads matters.
     * Payload: a sequence number, the return address, three arguments. */
    EVENT_ORDERED_ARGUMENTS,
    /* At each exit of a watched function. Payload: a sequence number, the result, the
     * return address. */
    EVENT_RESULT,
    /* Not written to the ring: the thread posts its id and waits until the launcher answers. */
    EVENT_REQUEST,
    /* Where instrumented code calls its entry hook.
     * Payload: the hook's arguments, a function and its return address. */
    EVENT_HOOK_ENTER,
    /* Where it calls its exit hook. The head holds the low half of the function in place of the
     * stack pointer. No payload. */
    EVENT_HOOK_EXIT,
    /* Values from the program. Its id is a value_id, which gives the size of its payload. It comes
     * from a fetch (arch/fetch.h), or before a store that may hand back a watched function's
     * result: one with the id VALUE_STORED_AT, then one with VALUE_STORED. */
    EVENT_VALUE,
    /* In a call stub, in place of the callee's EVENT_ENTER. Its id is a call_id. No payload. */
    EVENT_CALL,
    /* With --slow: another event, followed by the tick counter. Its id is that event's tag. */
    EVENT_STAMPED,
    EVENT_KIND_COUNT
};

/* The size of an event, without the tick counter. For EVENT_VALUE, that with one word of payload.
 */
static inline unsigned event_words(enum event_kind kind)
{
    static const uint8_t payload[1 << 4] = {
        [EVENT_ENTER] = 1,
        [EVENT_TAIL] = 1,
        [EVENT_LAND] = 1,
        [EVENT_SWITCH_OUT] = 2,
        [EVENT_SWITCH_IN] = 2,
        [EVENT_ARGUMENTS] = 4,
        [EVENT_ORDERED_ARGUMENTS] = 5,
        [EVENT_RESULT] = 3,
        [EVENT_HOOK_ENTER] = 2,
        [EVENT_VALUE] = 1,
    };
    return 1U + payload[kind];
}

/* Whether a watch has captured values in it. */
static inline bool event_is_capture(enum event_kind kind)
{
    return kind == EVENT_ARGUMENTS || kind == EVENT_ORDERED_ARGUMENTS || kind == EVENT_RESULT ||
           kind == EVENT_VALUE;
}

static inline bool event_is_ordered(enum event_kind kind)
{
    return kind == EVENT_SWITCH_OUT || kind == EVENT_SWITCH_IN || kind == EVENT_ORDERED_ARGUMENTS ||
           kind == EVENT_RESULT;
}

/* An event holds the stub's own stack pointer, which is lower than the program's by a constant.
 * This gives the one that a stub logs where the program has `program_sp`. */
static inline target_addr event_stack_for(target_addr program_sp)
{
    return program_sp - EVENT_STACK_BIAS;
}

/* The events of a call have the stack pointer that they would have if the call had pushed so many
 * bytes, whether or not this machine's calls push any. */
#define RETURN_SLOT_BYTES 8

/* Whether an entry is a tail call from an open call, by the stack pointer and return address that
 * each logged. Replay relies on this much from every machine: a function's entry and exits log the
 * same stack pointer, and what it calls logs a lower one. */
static inline bool event_is_tail_call(uint32_t open_stack, target_addr open_return, uint32_t stack,
                                      target_addr returns_to)
{
    return stack == open_stack && returns_to == open_return;
}

/* The id of a switch that resumes a stack with the return address of its own call popped. */
#define SWITCH_POPS_RETURN 1

/* In the id of a hook's entry: the call is for the function that holds it, not for an inlined one.
 * The rest of the id says how far below that function's stack pointer the event's is. */
#define HOOK_OUTERMOST 1

/* What the payload of an EVENT_VALUE is. It may always be empty instead. */
enum value_form {
    FORM_CAPTURE, /* A word for a capture listener. */
    FORM_WORDS,
    FORM_TEXT,     /* A word with the length, and above it whether there is more. Then the text. */
    FORM_FUNCTION, /* The address of one. */
};

#define VALUE_COUNT_BITS 5
#define VALUE_NUMBER_SHIFT (VALUE_COUNT_BITS + 2)
#define VALUE_MAX_NUMBER (EVENT_MAX_ID >> VALUE_NUMBER_SHIFT)

/* With these, an event fits in a segment's slack. */
#define VALUE_MAX_WORDS 30
#define VALUE_MAX_TEXT 200

static inline uint32_t value_id(enum value_form form, uint32_t number, uint32_t word_count)
{
    return number << VALUE_NUMBER_SHIFT | (uint32_t)form << VALUE_COUNT_BITS | word_count;
}

static inline uint32_t value_count_of(uint32_t id)
{
    return id & ((1U << VALUE_COUNT_BITS) - 1);
}

static inline enum value_form value_form_of(uint32_t id)
{
    return (enum value_form)(id >> VALUE_COUNT_BITS & 3);
}

#define VALUE_STORED_AT value_id(FORM_CAPTURE, 0, 1)
#define VALUE_STORED value_id(FORM_CAPTURE, 1, 1)

static inline uint32_t value_id_of_argument(unsigned position)
{
    return value_id(FORM_CAPTURE, 1 + position, 1);
}

/* The id of an EVENT_RESULT. */
enum result_id {
    RESULT_RETURNED,
    RESULT_JUMPED,      /* By an indirect tail call, or one through the PLT. It holds no result. */
    RESULT_IS_ARGUMENT, /* By a jump to memset or the like, which returns its first argument. */
};

/* The id of a landing says how many hooked calls are open in its function, if that is known. */
#define LAND_DEPTH_UNKNOWN 0

static inline uint32_t land_id_of_depth(uint32_t depth)
{
    return depth + 1;
}

/* Or it says that the function, whose returns are inferred, will not return at all. */
#define LAND_FOR_GOOD EVENT_MAX_ID

/* The id of a stamped landing that is only the return from a call. */
#define LAND_AFTER_CALL (EVENT_MAX_ID - 1)

/* The id of a stamped exit that is a jump to code with no probe. */
#define EXIT_BY_JUMP 0

/* The jump certainly goes to an entry probe. */
#define TAIL_TO_PROBED UINT64_MAX

#define EVENT_KIND_BITS 4
#define EVENT_MAX_ID ((UINT32_C(1) << (32 - EVENT_KIND_BITS)) - 1)

/* The head word is the kind, an id above it, and the low half of the stack pointer on top. */
static inline uint32_t event_tag(enum event_kind kind, uint32_t id)
{
    return id << EVENT_KIND_BITS | kind;
}

static inline enum event_kind event_kind_of(uint64_t head)
{
    return (enum event_kind)(head & ((1U << EVENT_KIND_BITS) - 1));
}

static inline uint32_t event_id_of(uint64_t head)
{
    return (uint32_t)head >> EVENT_KIND_BITS;
}

static inline uint32_t event_stack_of(uint64_t head)
{
    return (uint32_t)(head >> 32);
}

/* What an EVENT_CALL stands for, and what its number is. */
enum call_kind {
    CALL_DIRECT, /* The id of the call site. */
    CALL_TAIL,   /* The id of the callee. */
    CALL_FINAL,  /* None: a call of code without probes that never returns, as that of abort. */
};

#define CALL_KIND_MASK 3U
#define CALL_IS_LEAN 4U /* Its stack pointer is lower by LEAN_STACK_BIAS, not EVENT_STACK_BIAS. */
#define CALL_NUMBER_SHIFT 3
#define CALL_MAX_NUMBER (EVENT_MAX_ID >> CALL_NUMBER_SHIFT)

static inline uint32_t call_id(enum call_kind kind, uint32_t number, bool is_lean)
{
    return number << CALL_NUMBER_SHIFT | (is_lean ? CALL_IS_LEAN : 0) | kind;
}

static inline enum call_kind call_kind_of(uint32_t id)
{
    return (enum call_kind)(id & CALL_KIND_MASK);
}

static inline uint32_t call_number_of(uint32_t id)
{
    return id >> CALL_NUMBER_SHIFT;
}

/* The stack pointer that the callee's EVENT_ENTER would have had. */
static inline uint32_t call_stack_of(uint64_t head)
{
    return event_stack_of(head) - (event_id_of(head) & CALL_IS_LEAN) *
                                      ((EVENT_STACK_BIAS - LEAN_STACK_BIAS) / CALL_IS_LEAN);
}

/* A stamped event has room for the ids up to this, and for as many below EVENT_MAX_ID. */
#define STAMPED_MAX_ID (EVENT_MAX_ID >> (EVENT_KIND_BITS + 1))

/* The head of the event that an EVENT_STAMPED stands for. */
static inline uint64_t event_unstamped(uint64_t head)
{
    return (head & ~(uint64_t)UINT32_MAX) | (uint32_t)((int32_t)head >> EVENT_KIND_BITS);
}
