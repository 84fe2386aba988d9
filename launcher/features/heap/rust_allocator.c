#include "launcher/features/heap/rust_allocator.h"

#include <elf.h>

#include "launcher/modules/code_facts.h"
#include "symbols/relocations.h"

/* LLVM inlines up to some 55 instructions. So it inlines a function of the first size wherever it
 * can, and none beyond the second. */
#define TINY_SIZE 128
#define MAX_INLINED_SIZE 300

/* How many functions one search for a known allocator reads. */
#define MAX_LAYERS 32

/* Where a function's blocks come from. Of several findings, the greatest holds. */
enum source {
    SOURCE_NOT_FOUND,
    SOURCE_KNOWN, /* An allocator that is watched anyway. */
    SOURCE_OWN,   /* Some come from code that is not. */
};

/* What the code of one of Rust's functions shows. */
struct reading {
    bool is_tiny;
    bool is_whole; /* Every call comes to it, or to `worker`. */
    struct rust_function worker;
};

static bool allocates_by_known_name(const char *symbol)
{
    return allocator_is_of_heap(symbol) && allocator_arguments_of(allocator_role_of(symbol)).size;
}

/* Rust's library has a few blocks from the system's allocator whatever the global one is, and needs
 * these three for them. As the global one, the system's also needs calloc. */
static bool may_serve_all(const char *symbol)
{
    return allocates_by_known_name(symbol) && strcmp(symbol, "malloc") != 0 &&
           strcmp(symbol, "realloc") != 0 && strcmp(symbol, "posix_memalign") != 0;
}

void rust_symbols_add(struct rust_symbols *symbols, const struct image_name *name)
{
    symbols->has_known = symbols->has_known || may_serve_all(name->name);
    if (!name->address || name->type != STT_FUNC)
        return;
    enum allocator_role role = allocator_role_of(name->name);
    if (allocator_role_is_rusts(role))
        array_push(&symbols->functions, (struct rust_function){name->address, NULL, role});
    else if (strstr(name->name, "11finish_grow") && strstr(name->name, "5alloc7raw_vec"))
        array_push(&symbols->growers, name->address);
}

void rust_symbols_free(struct rust_symbols *symbols)
{
    array_free(&symbols->functions);
    array_free(&symbols->growers);
}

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

static bool is_known(struct image *image, struct rust_function callee,
                     bool (*is_known_name)(const char *))
{
    struct function_names names = {.symbol = callee.import};
    if (callee.address)
        names = image_function_names(image, image_function_at(image, callee.address));
    bool known = allocator_is_rust_default(callee.import) || is_known_name(callee.import);
    for (size_t i = 0; i < names.alias_count; i++)
        known |= is_known_name(names.aliases[i]);
    return known;
}

/* The parts of symbols here are those of both of Rust's manglings. */
static bool is_alloc_method(const char *symbol)
{
    return strstr(symbol, "GlobalAlloc$GT$5alloc") || strstr(symbol, "GlobalAlloc5alloc");
}

/* Whether it is one of the functions between a collection and the allocator. */
static bool is_layer(const char *symbol)
{
    return allocator_role_is_rusts(allocator_role_of(symbol)) || strstr(symbol, "GlobalAlloc") ||
           strstr(symbol, "5alloc5alloc") || strstr(symbol, "alloc..alloc..Global");
}

/* With `gives_block`, the function's result is a new block, as that of __rust_alloc is. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_LAYERS bounds it.
static enum source source_of(struct image *image, link_addr function, bool gives_block,
                             unsigned *layers)
{
    ++*layers;
    struct ways_out ways = code_facts_ways_out(image, function);
    enum source source = gives_block && ways.has_own_result ? SOURCE_OWN : SOURCE_NOT_FOUND;
    array_each(way, &ways.known) {
        struct rust_function callee = callee_of(image, *way);
        bool takes_over = gives_block && !way->is_call;
        enum source found = SOURCE_NOT_FOUND;
        /* If Rust's own function is in another module, it is judged there. */
        if (is_known(image, callee, allocates_by_known_name) ||
            (!callee.address && allocator_role_of(callee.import) == ALLOCATOR_RUST_ALLOC))
            found = SOURCE_KNOWN;
        else if (callee.address && *layers < MAX_LAYERS && (takes_over || is_layer(callee.import)))
            found = source_of(image, callee.address, takes_over || is_alloc_method(callee.import),
                              layers);
        if (takes_over && found == SOURCE_NOT_FOUND)
            found = SOURCE_OWN;
        source = found > source ? found : source;
    }
    array_free(&ways.known);
    return source;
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
        if (is_known(image, callee, allocator_is_of_heap))
            continue;
        if ((block || size) && !block == !own.block && !size == !own.size &&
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

/* The import spares nearly all other modules the search. */
static bool has_rusts_library(struct image *image)
{
    static const char VARIABLE[] = "RUST_BACKTRACE";
    const struct image_section *constants = image_section(image, ".rodata");
    return image_imports(image, "_Unwind_Backtrace") && constants && constants->bytes &&
           memmem(constants->bytes, constants->size, VARIABLE, strlen(VARIABLE));
}

/* For a module with no __rust_alloc. Every copy must agree, since one may be for the library's own
 * vectors. A stripped module has none, and only its imports to go by. */
static bool uses_known(struct image *image, const struct rust_symbols *symbols)
{
    array_each(grower, &symbols->growers)
        if (source_of(image, *grower, false, &(unsigned){0}) != SOURCE_KNOWN)
            return false;
    return symbols->growers.count || symbols->has_known || !has_rusts_library(image);
}

static const struct rust_function *find_role(const struct rust_symbols *symbols,
                                             enum allocator_role role)
{
    array_each(function, &symbols->functions)
        if (function->role == role)
            return function;
    return NULL;
}

bool rust_allocator_choose(struct image *image, const struct rust_symbols *symbols,
                           rust_function_list *watched)
{
    const struct rust_function *entry = find_role(symbols, ALLOCATOR_RUST_ALLOC);
    if (!entry)
        return uses_known(image, symbols);
    /* The other two are as a rule made of these. */
    struct reading alloc = {0}, dealloc = {0};
    array_each(function, &symbols->functions) {
        if (function->role == ALLOCATOR_RUST_NOTICE)
            continue;
        struct reading reading = read_function(image, function);
        array_push(watched, *function);
        if (reading.worker.import)
            array_push(watched, reading.worker);
        alloc = function->role == ALLOCATOR_RUST_ALLOC ? reading : alloc;
        dealloc = function->role == ALLOCATOR_RUST_FREE ? reading : dealloc;
    }
    if (alloc.is_whole && dealloc.is_whole)
        return true;
    /* With only some calls seen at Rust's level, a block and its free might not have one address.
     */
    if (source_of(image, entry->address, true, &(unsigned){0}) == SOURCE_KNOWN) {
        watched->count = 0;
        return true;
    }
    const struct rust_function *notice = find_role(symbols, ALLOCATOR_RUST_NOTICE);
    if (alloc.is_whole || !notice)
        return false;
    array_push(watched, *notice);
    return alloc.is_tiny || dealloc.is_whole;
}
