#include "launcher/modules/unwinders.h"

#include <sys/param.h>

#include "arch/unwinder.h"

static const char *const RESUMERS[] = {"_Unwind_RaiseException", "_Unwind_Resume",
                                       "_Unwind_Resume_or_Rethrow", "_Unwind_ForcedUnwind"};

bool unwinders_resume_in(const char *name)
{
    for (size_t i = 0; name[0] == '_' && name[1] == 'U' && i < COUNT_OF(RESUMERS); i++)
        if (strcmp(name, RESUMERS[i]) == 0)
            return true;
    return false;
}

static bool next_resumer(struct image *image, struct image_name_iterator *iterator,
                         struct image_name *out)
{
    while (image_next_export(image, iterator, out))
        if (out->address && unwinders_resume_in(out->name))
            return true;
    return false;
}

bool unwinders_include(struct image *image)
{
    return next_resumer(image, &(struct image_name_iterator){0}, &(struct image_name){0});
}

void unwinders_add_jumps(struct image *image, address_array *jumps)
{
    size_t before = jumps->count;
    struct image_name_iterator iterator = {0};
    for (struct image_name name; next_resumer(image, &iterator, &name);) {
        size_t size;
        const uint8_t *code = image_bytes_at(image, name.address, &size);
        const uint8_t *jump = code ? unwinder_find_jump(code, MIN(size, name.size)) : NULL;
        if (!jump) {
            jumps->count = before;
            return;
        }
        array_push(jumps, name.address + (link_addr)(jump - code));
    }
}

bool unwinders_are_probed(struct image *image, const struct plan *plan)
{
    AUTO_ARRAY address_array jumps = {0};
    if (plan)
        unwinders_add_jumps(image, &jumps);
    array_each(jump, &jumps) {
        size_t count = array_count_up_to(&plan->patches, address, *jump);
        if (!count || plan->patches.items[count - 1].address != *jump)
            return false;
    }
    return jumps.count > 0;
}
