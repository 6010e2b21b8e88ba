/* Allocation that never returns NULL: running out of memory ends the program with status 2. */
#ifndef PGTALLY_ALLOC_H
#define PGTALLY_ALLOC_H

#include <stddef.h>

#include "error.h"

#define NEVER_NULL __attribute__((returns_nonnull))

void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *memory, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xformat(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

/* Makes room for one more element, zeroed, in an array of `count` that has only grown this way. */
void *array_grow(void *items, size_t count, size_t size) NEVER_NULL;

/* Appends a zeroed element and gives its address, which the next append may move.
 * Evaluates its arguments more than once. */
#define APPEND(items, count)                                                                       \
    ((items) = array_grow(items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])

#endif
