/* Decides where to watch a Rust program's global allocator.
 *
 * All its allocations are calls of __rust_alloc and its like, but the compiler inlines those in the
 * crate that defines them if they are small. What every copy still calls is then the place to
 * watch: an allocator that is known by name, or the function that the original jumps to. If there
 * is neither, the copies show at run time: newer compilers call an empty function before each
 * allocation, and that notice then comes alone. */
#pragma once

#include "launcher/features/heap/allocator_names.h"
#include "symbols/image.h"

#define RUST_INLINING_ADVICE "Mark its methods #[inline(never)], or use a debug build."

/* One of Rust's own functions, or a function that does its work. */
struct rust_function {
    link_addr address;  /* 0 if it is in another module. */
    const char *import; /* Its name there. */
    enum allocator_role role;
};

typedef ARRAY(struct rust_function) rust_function_list;

/* `functions` has Rust's own, and becomes the list of those to watch. False if calls may have been
 * inlined in a way that will not show. */
bool rust_allocator_choose(struct image *image, rust_function_list *functions);
