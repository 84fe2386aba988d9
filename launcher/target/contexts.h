/* The saved contexts of a process: every place in its memory from which interrupted code may be
 * resumed. Whenever code is patched or stubs are removed, these must be moved just as threads are.
 *
 * Unwinding the threads does not find them all. A scheduler of user-level threads leaves signal
 * frames on stacks that no thread is on, and some handlers cannot be unwound. So the launcher notes
 * the frame of each signal that it passes on, and searches the memory for those from before it
 * attached. Nothing tells whether a handler has returned, so dead contexts are moved too. */
#pragma once

#include "arch/registers.h"
#include "base/array.h"

struct space;

struct saved_contexts {
    ARRAY(struct { target_addr address; }) places; /* By address. */
    size_t prune_at;         /* The count at which the dead ones are dropped. */
    target_addr search_from; /* 0 unless a search is under way. */
    bool may_have_moved;     /* See contexts_note_escape. */
};

/* A signal handler runs on `frame`. */
void contexts_note_frame(struct space *space, target_addr frame);

/* Some context may be where the launcher has not seen it, as after an attach. */
void contexts_begin_search(struct space *space);

bool contexts_are_known(const struct space *space);

/* Searches for about a millisecond, so that stops are not kept waiting. The process may run. `tid`
 * is any live thread in it. */
void contexts_search_some(struct space *space, tid_t tid);

/* A handler that was shown the address of a stub did not return to it, and may have kept a copy. */
void contexts_note_escape(struct space *space);

/* With all threads stopped: finds such copies. */
void contexts_find_escaped(struct space *space, tid_t tid);

/* Changes the registers, or leaves them as they are. */
typedef void registers_mover(void *mover_context, struct registers *registers);

/* With all threads stopped: passes each context to `move`, and writes what that changed. */
void contexts_move(struct space *space, registers_mover *move, void *mover_context);

/* For a fork child. */
struct saved_contexts contexts_copy(const struct saved_contexts *parent);
void contexts_free(struct saved_contexts *contexts);
