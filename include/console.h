/* Messages and the status line on standard error. Safe to call from any thread, also while it
 * holds stderr's lock. */
#ifndef PGTALLY_CONSOLE_H
#define PGTALLY_CONSOLE_H

#include <stdio.h>

#include "warning.h"

/* Sets the name that starts each message. The string must outlive the program's threads. */
void console_set_program(const char *name);

/* True on a terminal, unless NO_COLOR is set, PG_COLOR is "never" or TERM is "dumb". */
bool console_has_colour(FILE *stream);

/* "PROGRAM: error: ...", "PROGRAM: warning [CODE]: ..." (or "note") and "PROGRAM: ...". An error
 * hides any password that it quotes. */
void console_error(const char *format, ...) PRINTF_LIKE(1);
void console_warning(enum warning_code code, const char *format, ...) PRINTF_LIKE(2);
void console_note(const char *format, ...) PRINTF_LIKE(1);

/* A sweep sets this variable for its runners, to the name of a file. The first error is then also
 * written there, and routine notes, which would be the same for every run, are left out. */
#define CONSOLE_ERROR_FILE "PGTALLY_ERROR_FILE"
void console_routine(const char *format, ...) PRINTF_LIKE(1);

/* Shows "WHAT: 42%, 3 min left" on a line that each call redraws, five times a second at most.
 * Shows nothing off a terminal or in a task's first second. A negative `done_share` is unknown. */
void console_progress(const char *what, double done_share, double elapsed_s);

/* Removes that line. Messages do so themselves; call this before any other output. */
void console_progress_clear(void);

#endif
