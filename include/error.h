/* Errors and warnings as values. A function that can fail returns false and fills a struct error;
 * its callers add context, and only main prints and exits. */
#ifndef PGTALLY_ERROR_H
#define PGTALLY_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct error {
    char message[2048]; /* no final newline; cut if longer */
};

/* Replaces the message. The arguments may point into it. */
void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Puts "CONTEXT: " before the message. */
void error_add_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* The same two as expressions that are false: return FAIL(error, "..."); */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_IN(error, ...) (error_add_context(error, __VA_ARGS__), false)

struct warning {
    char *code; /* "truncated", "assumed", ...: scripts match on these */
    char *message;
};

/* Zero is the empty list. It owns its strings. */
struct warnings {
    struct warning *items;
    size_t count;
};

/* Adds a warning, unless the list already holds the same one. */
void warnings_add(struct warnings *list, const char *code, const char *format, ...) PRINTF_LIKE(3);
void warnings_add_all(struct warnings *list, const struct warnings *more);
bool warnings_have(const struct warnings *list, const char *code);

/* Removes those with this code whose message starts with `opening`. */
void warnings_remove(struct warnings *list, const char *code, const char *opening);
void warnings_free(struct warnings *list);

#endif
