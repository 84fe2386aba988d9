#include "symbols/demangle.h"

#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

char *demangle(const char *symbol)
{
    char *name = cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
    return name ? name : memory_string(symbol);
}
