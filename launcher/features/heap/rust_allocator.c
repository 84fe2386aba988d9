#include "launcher/features/heap/rust_allocator.h"

#include "launcher/modules/code_facts.h"
#include "symbols/relocations.h"

/* LLVM inlines up to some 55 instructions. So it inlines a function of the first size wherever it
 * can, and none beyond the second. */
#define TINY_SIZE 128
#define MAX_INLINED_SIZE 300

/* What the code of one of Rust's functions shows. */
struct reading {
    bool reaches_known; /* It calls or jumps to an allocator that is watched anyway. */
    bool is_tiny;
    bool is_whole; /* Every call comes to it, or to `worker`. */
    struct rust_function worker;
};

/* With the symbol as `import`, also if it is the module's own. */
static struct rust_function callee_of(struct image *image, struct way_out way)
{
    struct relocation slot = {.target = way.address};
    if (way.is_slot)
        slot = relocations_at(image, way.address);
    const struct image_function *function = image_function_holding(image, slot.target);
    if (function && function->address == slot.target && !function->fragment)
        return (struct rust_function){slot.target, function->symbol ?: "", ALLOCATOR_NONE};
    return (struct rust_function){0, slot.symbol ?: "", ALLOCATOR_NONE};
}

static bool is_known(struct image *image, struct rust_function callee)
{
    struct function_names names = {.symbol = callee.import};
    if (callee.address)
        names = image_function_names(image, image_function_at(image, callee.address));
    bool known = allocator_is_rust_default(callee.import) || allocator_is_of_heap(callee.import);
    for (size_t i = 0; i < names.alias_count; i++)
        known |= allocator_is_of_heap(names.aliases[i]);
    return known;
}

static struct reading read_function(struct image *image, const struct rust_function *function)
{
    const struct image_function *code = image_function_holding(image, function->address);
    struct reading reading = {.is_tiny = code && code->size <= TINY_SIZE,
                              .is_whole = code && code->size > MAX_INLINED_SIZE};
    struct ways_out ways = code_facts_ways_out(image, function->address);
    struct allocator_arguments own = allocator_arguments_of(function->role);
    unsigned block = ways.passed_as[own.block], size = ways.passed_as[own.size];
    array_each(way, &ways.known) {
        struct rust_function callee = callee_of(image, *way);
        if (is_known(image, callee)) {
            reading.reaches_known = true;
        } else if ((block || size) && !block == !own.block && !size == !own.size &&
                   (callee.address || *callee.import)) {
            reading.worker = callee;
            reading.worker.role = allocator_role_taking(block, size);
            reading.is_whole = true;
        } else {
            /* An optimized build would jump to the trait's method. */
            reading.is_whole |= way->is_call && strstr(callee.import, "GlobalAlloc");
        }
    }
    array_free(&ways.known);
    return reading;
}

bool rust_allocator_choose(struct image *image, rust_function_list *functions)
{
    AUTO_ARRAY rust_function_list own = *functions;
    *functions = (rust_function_list){0};
    /* The other two are as a rule made of these. */
    struct reading alloc = {.is_whole = true}, dealloc = {.is_whole = true};
    const struct rust_function *notice = NULL;
    array_each(function, &own) {
        if (function->role == ALLOCATOR_RUST_NOTICE) {
            notice = function;
            continue;
        }
        struct reading reading = read_function(image, function);
        array_push(functions, *function);
        if (reading.worker.import)
            array_push(functions, reading.worker);
        alloc = function->role == ALLOCATOR_RUST_ALLOC ? reading : alloc;
        dealloc = function->role == ALLOCATOR_RUST_FREE ? reading : dealloc;
    }
    if (alloc.is_whole && dealloc.is_whole)
        return true;
    /* With only some calls seen at Rust's level, a block and its free might not have one address.
     */
    if (alloc.reaches_known) {
        functions->count = 0;
        return true;
    }
    if (alloc.is_whole || !notice)
        return false;
    array_push(functions, *notice);
    return alloc.is_tiny || dealloc.is_whole;
}
