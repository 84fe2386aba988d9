/* Copies that the program makes of patched code.
 *
 * A program that moves its code to huge pages copies it to fresh memory, and then maps or copies
 * that back over the original. Probes survive the move. But if they are taken out halfway, the copy
 * would bring back jumps to stubs that are gone. So probes do not come or go while bytes are on
 * their way, and copies lose their patches along with the original.
 *
 * A copy that is run at another address holds jumps that miss their stubs. Such a jump almost
 * always lands where there is no code, and the copy is repaired at that fault. */
#pragma once

#include "launcher/probes/probed_thread.h"

/* Whether the stopped thread seems to be copying from or to code that is, or will be, patched. */
bool copies_being_made_by(struct probed_thread *thread);

/* Call before the first patch is written. Mappings that stay as they are now are not searched. */
void copies_note_memory(struct probed_space *space);

/* Gives the file's bytes to each copy of patched code that lies near the start of a newer
 * mapping. All threads must be stopped, and the space's maps be up to date. Returns whether there
 * was one. `only_in_code` leaves out the memory that cannot be run. */
bool copies_restore(struct probed_space *space, tid_t tid, bool only_in_code);

/* A thread has faulted at `landed`, where there is no code. If the copy of a patch sent it there,
 * gives that copy the file's bytes and returns the address at which to go on. Otherwise 0. */
target_addr copies_repair(struct probed_space *space, tid_t tid, target_addr landed);
