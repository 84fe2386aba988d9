/* The functions that hand out and take back memory, known by their names: those of the common
 * allocators, and those that the user names with --allocator. */
#pragma once

#include "arch/watch.h"
#include "base/array.h"
#include "base/error.h"

/* An argument's position is counted from 1, and 0 stands for none. */
#define ALLOCATOR_POSITIONS (1 + WATCH_MAX_ARGUMENTS)

/* The ways to place a block and a size. */
#define ALLOCATOR_PLACINGS (ALLOCATOR_POSITIONS * ALLOCATOR_POSITIONS)

/* What a function does. The functions of one role take their arguments in the same way. */
enum allocator_role {
    ALLOCATOR_MALLOC,
    ALLOCATOR_CALLOC,
    ALLOCATOR_MEMALIGN,
    ALLOCATOR_POSIX_MEMALIGN,
    ALLOCATOR_REALLOC,
    ALLOCATOR_REALLOCARRAY,
    ALLOCATOR_FREE,
    ALLOCATOR_NEW,
    ALLOCATOR_RESIZE, /* It leaves the block in place, and returns the size that it now has. */

    ALLOCATOR_RUST_ALLOC,
    ALLOCATOR_RUST_ZEROED,
    ALLOCATOR_RUST_REALLOC,
    ALLOCATOR_RUST_FREE,

    /* The first argument is an owner of blocks, such as one of mimalloc's heaps. */
    ALLOCATOR_OWNED_MALLOC,
    ALLOCATOR_OWNED_CALLOC,
    ALLOCATOR_OWNED_REALLOC,
    ALLOCATOR_OWNED_REALLOCARRAY,
    ALLOCATOR_FREE_OWNED, /* Frees all the owner's blocks. */
    ALLOCATOR_DISOWN,     /* Ends the owner, and leaves its blocks. */

    ALLOCATOR_FIRST_TAKING, /* From here on, those of allocator_role_taking. */

    /* Those below are not the heap's allocators. This one is code that an allocator reaches through
     * a slot or a pointer, and that may give the result for it. */
    ALLOCATOR_PART = ALLOCATOR_FIRST_TAKING + ALLOCATOR_PLACINGS,
    ALLOCATOR_COPY,        /* It copies a string, so no argument is the size of its block. */
    ALLOCATOR_RUST_NOTICE, /* Rust calls this before it allocates. See rust_allocator.h. */
    ALLOCATOR_MMAP,
    ALLOCATOR_MUNMAP,
    ALLOCATOR_MREMAP,
    ALLOCATOR_SBRK,
    ALLOCATOR_FIRST_NAMED, /* From here on, those of allocator_role_named. */
    ALLOCATOR_NONE = -1,
};

/* The position of each. */
struct allocator_arguments {
    uint8_t block;       /* What it frees or resizes. */
    uint8_t size, count; /* It returns a block of their product, or of the size alone. */
    uint8_t owner;
    uint8_t flags;
};

struct allocator_arguments allocator_arguments_of(enum allocator_role role);

/* The role of the function with this symbol, or ALLOCATOR_NONE. */
enum allocator_role allocator_role_of(const char *symbol);

/* The role of an allocator of the heap with these two arguments. */
static inline enum allocator_role allocator_role_taking(unsigned block, unsigned size)
{
    return (enum allocator_role)(ALLOCATOR_FIRST_TAKING + block * ALLOCATOR_POSITIONS + size);
}

/* The same for a function that has the name with this index in --allocator. */
static inline enum allocator_role allocator_role_named(size_t name, unsigned block, unsigned size)
{
    return (enum allocator_role)(ALLOCATOR_FIRST_NAMED + name * (size_t)ALLOCATOR_PLACINGS +
                                 block * (size_t)ALLOCATOR_POSITIONS + size);
}

static inline size_t allocator_name_of_role(enum allocator_role role)
{
    return (size_t)((role - ALLOCATOR_FIRST_NAMED) / ALLOCATOR_PLACINGS);
}

static inline bool allocator_role_is_rusts(enum allocator_role role)
{
    return (role >= ALLOCATOR_RUST_ALLOC && role <= ALLOCATOR_RUST_FREE) ||
           role == ALLOCATOR_RUST_NOTICE;
}

/* Whether the symbol is that of an allocator of the heap, other than Rust's. */
bool allocator_is_of_heap(const char *symbol);

/* Whether the symbol is one of those that Rust calls if a program has no global allocator. */
bool allocator_is_rust_default(const char *symbol);

/* What --allocator says of one name. */
struct named_allocator {
    char *name;
    struct allocator_arguments arguments;
};

typedef ARRAY(struct named_allocator) named_allocator_list;

/* Each text is NAME:size=N or NAME:free=N. `list` must be freed even after an error. */
MUST_CHECK struct error *named_allocators_read(const char *const *texts, size_t count,
                                               named_allocator_list *list);

void named_allocators_free(named_allocator_list *list);
