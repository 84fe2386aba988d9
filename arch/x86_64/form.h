/* Works out an instruction's form, with capstone. Slow: decode.h remembers the answers. */
#pragma once

#include "arch/planner/instruction.h"

struct form_reader;

struct form_reader *form_reader_new(void);
void form_reader_free(struct form_reader *reader);

/* Reads only the head, so the answer holds for every instruction that has the same one. */
struct form form_read(struct form_reader *reader, const uint8_t *head);
