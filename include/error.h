/* How a failure is reported: to the caller, and as an exit status. */
#ifndef PGTALLY_ERROR_H
#define PGTALLY_ERROR_H

#include <stdbool.h>
#include <stddef.h>

/* ---- error.c ----
 * Errors as values. A function that can fail returns false and fills a struct error;
 * its callers add context, and only main prints and exits. */

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused)) /* marks a parameter of a callback */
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

/* ---- Exit status ----
 * The exit statuses of both programs. Each program has its own names for 1 and 2. */

enum exit_status {
    EXIT_DONE = 0,
    EXIT_BAD_INPUT = 1,
    EXIT_BAD_SETUP = 1, /* the run never started */
    EXIT_CANNOT_WRITE = 2,
    EXIT_BAD_RUN = 2, /* it started, but a client aborted or a file is incomplete */
    EXIT_GATE_FAILED = 3,
    EXIT_GATE_INCONCLUSIVE = 4,
    EXIT_SIGNAL_BASE = 128,
};

#endif
