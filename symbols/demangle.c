#include "symbols/demangle.h"

#include <setjmp.h>

#include "base/array.h"
#include "base/types.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Back references let a symbol of 250 bytes stand for a name of 500 MB. */
#define LONGEST_NAME ((size_t)256 << 10)

struct name {
    ARRAY(char) text;
    jmp_buf too_long;
};

/* These demanglers keep their state on the stack, so they can be left by a jump. */
static void append(const char *text, size_t size, void *context)
{
    struct name *name = context;
    if (name->text.count + size > LONGEST_NAME)
        longjmp(name->too_long, 1);
    array_append(&name->text, text, size);
}

/* Rust first: its older symbols are valid C++ ones too. */
static bool expand(const char *symbol, int options, struct name *name)
{
    if (setjmp(name->too_long))
        return false;
    if (rust_demangle_callback(symbol, options, append, name))
        return true;
    name->text.count = 0;
    return cplus_demangle_v3_callback(symbol, options, append, name);
}

static char *demangle_with(const char *symbol, int options)
{
    struct name name;
    memset(&name.text, 0, sizeof name.text);
    if (!expand(symbol, options, &name)) {
        array_free(&name.text);
        return memory_string(symbol);
    }
    array_push(&name.text, '\0');
    return name.text.items;
}

char *demangle(const char *symbol)
{
    return demangle_with(symbol, DMGL_PARAMS | DMGL_ANSI);
}

char *demangle_bare(const char *symbol)
{
    return demangle_with(symbol, DMGL_ANSI);
}
