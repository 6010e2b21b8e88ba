#include "error.h"

#include <stdarg.h>
#include <stdio.h>

#include "alloc.h"

void error_set(struct error *error, const char *format, ...)
{
    struct error fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}

void error_add_context(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *context = xvformat(format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", context, error->message);
    xfree(context);
}
