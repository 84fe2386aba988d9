/* Fuzzes the readers of .eh_frame. Any small program is a good seed. */
#include "symbols/cfi.h"
#include "symbols/frame_rules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_zeros(void *context, target_addr address, void *out, size_t size)
{
    (void)context, (void)address;
    memset(out, 0, size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image *image = NULL;
    struct error *error = image_open_bytes(data, size, "fuzzed", &image);
    if (error) {
        error_free(error);
        return 0;
    }
    size_t count;
    struct frame_rules rules = {0};
    for (const struct fde *fde = eh_frame_fdes(image, &count); count--; fde++) {
        link_addr last = fde->start + fde->size - 1;
        (void)cfi_frame_at(image, fde, fde->start);
        (void)cfi_frame_at(image, eh_frame_fde_at(image, last), last);
        const struct frame_rule *rule = frame_rules_find(&rules, image, last);
        struct frame_registers registers = {.known = FRAME_ALL_KNOWN};
        if (rule)
            (void)frame_rule_apply(rule, &registers, read_zeros, NULL);
    }
    frame_rules_free(&rules);
    image_close(image);
    return 0;
}
