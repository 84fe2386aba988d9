/* A libFuzzer target: any text as the value of -a, taken as far as a recording's signature. */
#include <assert.h>

#include "launcher/features/values/layout.h"
#include "symbols/prototype.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = memory_format("%.*s", (int)size, size ? (const char *)bytes : "");
    struct obstack *pool = pool_new();
    struct prototype prototype;
    struct error *error = prototype_parse(text, pool, &prototype);
    if (!error && prototype.type) {
        struct placed_function function = parameters_from_prototype(prototype.type, NULL, pool);
        CLEANUP(value_layout_free) struct value_layout layout = value_layout_make(&function, pool);
        struct signature made = value_layout_signature(&layout, pool), loaded;
        assert(prototype.glob[0] && signature_load(signature_store(&made, pool), pool, &loaded));
    }
    error_free(error);
    pool_free(pool);
    return 0;
}
