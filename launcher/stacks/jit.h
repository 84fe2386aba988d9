/* The anonymous code of one process, and the names that its JIT leaves in a perf map or a jitdump.
 */
#pragma once

#include "launcher/modules/code_map.h"
#include "launcher/target/thread.h"

struct jit;

/* While the thread is alive: it notes where the map will be. `code` holds some of the
 * generated code, or is NULL. */
struct jit *jit_open(const struct thread *thread, const struct map *code);

/* Call this once for each stack, before jit_version_at. */
void jit_begin_stack(struct jit *jit, const struct thread *thread, const struct space *space);

/* The version of the code at `address` (code_versions.h), or NO_INDEX if there is no jitdump. */
uint64_t jit_version_at(struct jit *jit, const struct space *space, target_addr address);

void jit_note_address(struct jit *jit, const struct mapping *mapping, target_addr address);

/* Gives `frame`, whose address was noted, its module and function. Call it as late as can be: java
 * writes its map as it exits. */
void jit_name_frame(struct jit *jit, struct recording_writer *writer, uint64_t version,
                    struct frame_record *frame);

void jit_free(struct jit *jit);
