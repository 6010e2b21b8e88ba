/* Allocation that never returns NULL: running out of memory ends the program with status 2.
 *
 * While a memory context is open, all that is allocated belongs to it, and closing the context
 * frees that. pgtally opens one for each command, so code that runs once frees nothing, and may
 * share a string or an array instead of copying it. Code whose garbage would grow with the size of
 * its input, such as a reader's loop over rows, still calls xfree. The runner opens no context,
 * which would add a lock. It frees its garbage, and leaves what lasts for the whole run to its
 * exit.
 *
 * Any thread may allocate and free. */
#ifndef PGTALLY_ALLOC_H
#define PGTALLY_ALLOC_H

#include <stdarg.h>
#include <stddef.h>

#include "error.h"

#define NEVER_NULL __attribute__((returns_nonnull))

void *xcalloc(size_t count, size_t size) NEVER_NULL;
/* The memory stays in the context in which it was first allocated. */
void *xrealloc(void *memory, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrdup_or_null(const char *text);
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xformat(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *xvformat(const char *format, va_list arguments) NEVER_NULL;

/* Frees what the functions of this header allocated, and nothing else. Accepts NULL. */
void xfree(void *memory);

/* Frees a string that a library allocated with malloc, and returns a copy. NULL stays NULL. */
char *xadopt(char *text);

/* Makes room for one more element, zeroed, in an array of `count` that has only grown this way. */
void *array_grow(void *items, size_t count, size_t size) NEVER_NULL;

/* Appends a zeroed element and gives its address, which the next append may move.
 * Evaluates its arguments more than once. */
#define APPEND(items, count)                                                                       \
    ((items) = array_grow(items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])

/* Where an array ends. An empty one may be NULL, to which C forbids adding even 0. */
#define END_OF(items, count) ((count) > 0 ? (items) + (count) : (items))

/* Contexts nest, and the innermost takes the allocations of all threads. Call these two only while
 * no other thread allocates. */
void memory_context_open(void);
void memory_context_close(void);

/* Moves an allocation into the outermost context, so that it outlives the one that it was made in,
 * and returns it. What it points to does not move. A context must be open. */
void *memory_context_keep(void *memory) NEVER_NULL;

/* How many allocations the innermost context holds. */
size_t memory_context_count(void);

#endif
