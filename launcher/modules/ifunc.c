#include "launcher/modules/ifunc.h"

#include <sys/param.h>

#include "arch/resolver.h"
#include "symbols/relocations.h"

/* The program may change any other pointer before the resolver reads it. */
static link_addr constant_at(void *image, link_addr place)
{
    static const char *const READ_ONLY[] = {".got", ".data.rel.ro", ".rodata"};
    for (size_t i = 0; i < COUNT_OF(READ_ONLY); i++) {
        const struct image_section *section = image_section(image, READ_ONLY[i]);
        if (section && place - section->address < section->size)
            return relocations_pointer_at(image, place);
    }
    return 0;
}

static const struct image_function *function_starting_at(struct image *image, link_addr address)
{
    size_t count;
    const struct image_function *functions = image_functions(image, &count);
    uint32_t index = image_function_at(image, address);
    return index != NO_INDEX && functions[index].address == address ? &functions[index] : NULL;
}

bool ifunc_find_choices(struct image *image, link_addr address, address_array *choices)
{
    const struct image_function *function = function_starting_at(image, address);
    if (!function)
        return false;
    struct resolver resolver = {.address = address, .constant_at = constant_at, .context = image};
    resolver.bytes = image_bytes_at(image, address, &resolver.size);
    resolver.size = MIN(resolver.size, function->size);
    return resolver_find_choices(&resolver, choices);
}
