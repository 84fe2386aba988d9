/* What an unwinder must be told about this machine. */
#pragma once

#include "arch/registers.h"

/* Registers as DWARF numbers them. */
#define DWARF_REGISTER_COUNT 17
#define DWARF_FRAME_POINTER 6

void frame_dwarf_registers(const struct registers *registers, uint64_t out[DWARF_REGISTER_COUNT]);

/* Whether these eight bytes can be the end of a call, so that what follows is a return address. */
bool frame_ends_in_call(const uint8_t code[8]);

struct prologue_reader;

struct prologue_reader *prologue_reader_new(void);
void prologue_reader_free(struct prologue_reader *reader);

/* Guesses a frame from the `size` bytes between a function's start and its PC: how many bytes lie
 * between the stack pointer and the return address, and how far below the return address the frame
 * pointer was saved, or 0. False if the function sets up a frame pointer, or does something odd. */
bool prologue_read(struct prologue_reader *reader, const uint8_t *code, size_t size,
                   uint64_t *frame_size, uint64_t *saved_pointer);
