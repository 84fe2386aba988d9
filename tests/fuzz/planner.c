/* Fuzzes the planner and all that feeds it: an ELF file's symbols, unwind tables, landing pads and
 * relocations. Any small program is a good seed. The last byte picks the options. */
#include "launcher/modules/planning.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image *image = NULL;
    struct error *error = image_open_bytes(data, size, "fuzzed", &image);
    if (error) {
        error_free(error);
        return 0;
    }
    uint8_t options = data[size - 1];
    struct scope scope = {.timed = options & 1, .breakpoints = (options >> 4) % 3};
    struct watch watch = {.address = image_symbol(image, "main"),
                          .captures = CAPTURE_ORDER | (options & 2 ? CAPTURE_RESULT : 0)};
    struct module_plan plan = planning_run(&(struct planning_job){
        .image = image,
        .scope = &scope,
        .in_scope = !(options & 4),
        .switches = true,
        .watches = &watch,
        .watch_count = options >> 3 & 1,
    });
    module_plan_free(&plan);
    image_close(image);
    return 0;
}
