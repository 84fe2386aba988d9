/* Tells apart the functions that a JIT puts at one address in turn, and names them by its jitdump.
 *
 * A JIT may buffer its records until it exits, so a name is not known when a sample is taken, and
 * keeping each sample until then would cost memory. So samples at one address share a *version* of
 * the code there, until the bytes change or a record replaces them. A version is named by what the
 * file says was there during its samples. If that is more than one function, it gets no name. */
#pragma once

#include "launcher/target/space.h"
#include "symbols/jitdump.h"

struct code_versions;

/* Takes over `fd`, which is the jitdump's. */
struct code_versions *code_versions_create(int fd);

/* Call this once for each stack, before its addresses are noted. */
void code_versions_catch_up(struct code_versions *versions);

/* The number of the version that is at `address` now. No number is given out twice. */
uint64_t code_versions_note(struct code_versions *versions, const struct space *space,
                            target_addr address);

/* The record of that version, zeroed if there is none, or NULL if the version spans several. The
 * next code_versions_catch_up forgets all versions. */
const struct jitdump_code *code_versions_find(struct code_versions *versions, uint64_t number);

/* As jitdump_name. */
char *code_versions_name(const struct code_versions *versions, const struct jitdump_code *code);

void code_versions_free(struct code_versions *versions);
