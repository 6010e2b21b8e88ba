#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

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
    struct text context = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&context, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", context.data, error->message);
    text_free(&context);
}

void warnings_add(struct warnings *list, const char *code, const char *format, ...)
{
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < list->count; i++) {
        const struct warning *known = &list->items[i];
        if (strcmp(known->code, code) == 0 && strcmp(known->message, message.data) == 0) {
            text_free(&message);
            return;
        }
    }
    *APPEND(list->items, list->count) = (struct warning){xstrdup(code), text_take(&message)};
}

void warnings_add_all(struct warnings *list, const struct warnings *more)
{
    for (size_t i = 0; i < more->count; i++)
        warnings_add(list, more->items[i].code, "%s", more->items[i].message);
}

bool warnings_have(const struct warnings *list, const char *code)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].code, code) == 0)
            return true;
    return false;
}

void warnings_remove(struct warnings *list, const char *code, const char *opening)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct warning warning = list->items[i];
        if (strcmp(warning.code, code) == 0 &&
            strncmp(warning.message, opening, strlen(opening)) == 0) {
            free(warning.code);
            free(warning.message);
        } else {
            list->items[kept++] = warning;
        }
    }
    list->count = kept;
}

void warnings_free(struct warnings *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].code);
        free(list->items[i].message);
    }
    free(list->items);
    *list = (struct warnings){0};
}
