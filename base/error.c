#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Takes ownership of `head`. */
static char *join(char *head, const char *tail)
{
    char *joined = memory_format("%s: %s", head, tail);
    free(head);
    return joined;
}

static struct error *create(int errnum, const char *format, va_list args)
{
    struct error *error = NEW(struct error);
    error->errnum = errnum;
    error->message = memory_vformat(format, args);
    if (errnum)
        error->message = join(error->message, strerror(errnum));
    return error;
}

struct error *error_new(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct error *error = create(0, format, args);
    va_end(args);
    return error;
}

struct error *error_errno(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct error *error = create(errno, format, args);
    va_end(args);
    return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    char *old = error->message;
    va_list args;
    va_start(args, format);
    error->message = join(memory_vformat(format, args), old);
    va_end(args);
    free(old);
    return error;
}

void error_keep_first(struct error **first, struct error *error)
{
    if (*first)
        error_free(error);
    else
        *first = error;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
