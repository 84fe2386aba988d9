/* Decides where to watch a Rust program's global allocator.
 *
 * All its allocations are calls of __rust_alloc and its like, but the compiler inlines those in the
 * crate that defines them if they are small. What every copy still calls is then the place to
 * watch: an allocator that is known by name, or the function that the original jumps to. If there
 * is neither, the copies show at run time: newer compilers call an empty function before each
 * allocation, and that notice then comes alone.
 *
 * LTO drops the notice, and each original that it has inlined everywhere. The library's code for
 * growing a vector then shows where allocations go. */
#pragma once

#include "launcher/features/heap/allocator_names.h"
#include "symbols/image.h"

#define RUST_INLINING_ADVICE                                                                       \
    "Use a debug build, or mark its methods #[inline(never)] and build without LTO or stripping."

/* One of Rust's own functions, or a function that does its work. */
struct rust_function {
    link_addr address;  /* 0 if it is in another module. */
    const char *import; /* Its name there. */
    enum allocator_role role;
};

typedef ARRAY(struct rust_function) rust_function_list;

/* What a module's symbols show of Rust. */
struct rust_symbols {
    rust_function_list functions; /* Rust's own. */
    ARRAY(link_addr) growers;     /* The copies of the function that grows a vector. */
    bool has_known;               /* It names a known allocator that may be the global one. */
};

/* To be called for each name of the module. */
void rust_symbols_add(struct rust_symbols *symbols, const struct image_name *name);

void rust_symbols_free(struct rust_symbols *symbols);

/* Adds the functions to watch to `watched`. False if calls may go unseen in a way that will not
 * show. True for a module with no Rust in it. */
bool rust_allocator_choose(struct image *image, const struct rust_symbols *symbols,
                           rust_function_list *watched);
