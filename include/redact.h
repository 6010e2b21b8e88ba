/* Keeps passwords out of files and messages. */
#ifndef PGTALLY_REDACT_H
#define PGTALLY_REDACT_H

#include "alloc.h"

/* A copy of one command-line argument or connection string with each secret replaced by "***".
 * It knows URIs and keyword=value strings, and hides too much rather than too little when the
 * string is malformed. The caller frees it. */
char *redact_secrets(const char *argument) NEVER_NULL;

/* A command line for a shell, without secrets. The caller frees it. */
char *redact_command_line(const char *program, int count, char *const *arguments) NEVER_NULL;

#endif
