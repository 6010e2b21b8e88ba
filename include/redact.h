/* Keeps passwords out of files and messages. */
#ifndef PGTALLY_REDACT_H
#define PGTALLY_REDACT_H

#include "text.h"

/* A copy of one command-line argument or connection string with each secret replaced by "***".
 * It knows URIs and keyword=value strings, and hides too much rather than too little when the
 * string is malformed. The caller frees it. */
char *redact_secrets(const char *argument) NEVER_NULL;

/* The same for prose that may quote such arguments; it leaves the words between two URIs alone. */
char *redact_message(const char *message) NEVER_NULL;

/* Appends a space and the argument as one word for a shell, without secrets. */
void redact_add_argument(struct text *line, const char *argument);

/* A command line for a shell, without secrets. The caller frees it. */
char *redact_command_line(const char *program, int count, char *const *arguments) NEVER_NULL;

#endif
