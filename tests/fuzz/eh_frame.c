/* Fuzzes the reader of .eh_frame, and the rules that it replays. Any small program is a good seed.
 */
#include "symbols/eh_frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image *image = NULL;
    struct error *error = image_open_bytes(data, size, "fuzzed", &image);
    if (error) {
        error_free(error);
        return 0;
    }
    size_t count;
    for (const struct fde *fde = eh_frame_fdes(image, &count); count--; fde++) {
        link_addr last = fde->start + fde->size - 1;
        (void)eh_frame_cfa(image, fde, fde->start);
        (void)eh_frame_cfa(image, eh_frame_fde_at(image, last), last);
    }
    image_close(image);
    return 0;
}
