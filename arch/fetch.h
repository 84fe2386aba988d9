/* A fetch is one event's worth of values that a watch copies from the running program.
 *
 * A pointer that the program passes may lead nowhere, and a stub has no way to try it: a fault
 * would reset the program's SIGSEGV handler if that signal is blocked, and would kill the program
 * if the launcher is gone. So a fetch reads memory only inside ranges that the launcher has vouched
 * for, which are listed in its thread's ring (struct vouched_ranges). For any other address it
 * makes a request, and tries again. A counter that all threads share tells when mappings may have
 * changed, which empties the lists. Once the launcher is gone, no memory is read at all. What
 * cannot be read gives an event with no words. */
#pragma once

#include "arch/convention.h"
#include "arch/event.h"

enum fetch_kind {
    FETCH_NOTHING,
    FETCH_REGISTERS,    /* `word_count` of `registers`. */
    FETCH_MEMORY,       /* `word_count` words from the address `at`, plus `displacement`. */
    FETCH_OPERAND,      /* The word `at`. */
    FETCH_STRING,       /* The characters from the address `at`, up to a zero. */
    FETCH_COUNTED_TEXT, /* `length` characters from there. */
    FETCH_NOTE_CHANGE,  /* Takes nothing, but counts a change of the mappings. */
};

/* One word of a register, which may be wider. */
struct register_word {
    uint8_t dwarf_number, word;
};

/* It has no padding, so that equal fetches have equal bytes. */
struct fetch {
    enum fetch_kind kind;
    uint32_t word_count;
    uint32_t request_id; /* With which it asks about an address. */
    int32_t displacement;
    struct operand at, length;
    struct register_word registers[VALUE_MAX_WORDS];
};
