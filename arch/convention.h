/* The calling convention: where a function finds its arguments, and where it leaves its result. */
#pragma once

#include "base/array.h"
#include "base/value_type.h"

#define OPERAND_MAX_LOADS 3

/* A word of the running program: a register, or what some loads from there lead to. Each load adds
 * its offset to the word so far, and reads the word at that address. */
struct operand {
    uint16_t base; /* By its DWARF number. */
    uint16_t load_count;
    int32_t offsets[OPERAND_MAX_LOADS];
};

enum piece_kind {
    PIECE_REGISTER, /* In the low bytes of `at.base`. */
    PIECE_MEMORY,   /* At the address `at`, plus `displacement`. */
    PIECE_CONSTANT,
};

/* Where some of a value's bytes are. */
struct piece {
    uint32_t offset, size;
    enum piece_kind kind;
    struct operand at;
    int32_t displacement;
    uint64_t constant;
};

#define PLACE_MAX_PIECES 8

/* Where a value is. The bytes that no piece covers are unknown. */
struct place {
    unsigned count;
    struct piece pieces[PLACE_MAX_PIECES];
};

/* Fills in a place for each parameter, as at the function's first instruction, and one for the
 * result, as at its return. Returns how many of the parameters it could place: one whose passing is
 * not certain leaves all the later ones unknown too. */
size_t convention_place(const struct function_type *function, struct place *parameters,
                        struct place *result);

/* Its position in the order in which such registers are given to arguments, or -1 if this register
 * holds none. The registers for integers and for floats each have an order of their own. */
int convention_argument_order(unsigned dwarf_register, bool *is_for_floats);

/* How far above the stack pointer, at a function's first instruction, its canonical frame address
 * is. The arguments on the stack start there. */
int32_t convention_frame_address(void);

/* An instruction that addresses memory through the stack pointer or the frame pointer. */
struct frame_access {
    link_addr address;
    unsigned base; /* By its DWARF number. */
    int64_t offset;
};

typedef ARRAY(struct frame_access) frame_accesses;

/* Those in a function's code, which is at `address`. The caller frees the array. */
frame_accesses convention_frame_accesses(const uint8_t *code, size_t size, link_addr address);

/* A bit for each register of integer arguments, in their order, that the function reads before its
 * first branch or call. */
unsigned convention_first_reads(const uint8_t *code, size_t size, link_addr address);

/* What `long double` is, and whether a plain `char` is VALUE_SIGNED or VALUE_UNSIGNED. */
enum value_kind convention_long_double(void);
enum value_kind convention_plain_char(void);
