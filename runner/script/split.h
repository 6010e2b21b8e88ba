/* Finds where an SQL command ends. This pass knows SQL's quotes and comments, and no variables. */
#ifndef PGTALLY_RUNNER_SCRIPT_SPLIT_H
#define PGTALLY_RUNNER_SCRIPT_SPLIT_H

#include "text.h"

/* Passes white space and "--" comments. */
const char *split_skip_filler(const char *at);

/* Appends the SQL command that starts at `at`, with "\;" and "\:" undone, and returns its end:
 * after its semicolon, at a meta-command's backslash, or at the end of the text. */
const char *split_sql_command(const char *at, struct text *sql);

#endif
