/* The anonymous code of one process, and the names that its JIT leaves in a perf map. */
#pragma once

#include "launcher/modules/code_map.h"
#include "launcher/target/thread.h"

struct jit;

/* While the thread is alive: it notes where the map will be. */
struct jit *jit_open(const struct thread *thread);

void jit_note_address(struct jit *jit, const struct mapping *mapping, target_addr address);

/* Gives `frame`, whose address was noted, its module and function. Call it as late as can be: java
 * writes its map as it exits. */
void jit_name_frame(struct jit *jit, struct recording_writer *writer, struct frame_record *frame);

void jit_free(struct jit *jit);
