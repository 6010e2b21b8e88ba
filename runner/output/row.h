/* Transactions as the rows of pgbench 18's log. */
#ifndef PGTALLY_RUNNER_OUTPUT_ROW_H
#define PGTALLY_RUNNER_OUTPUT_ROW_H

#include "record.h"
#include "runner/settings.h"

/* Eight numbers of up to 20 digits, with their separators. */
#define ROW_MAX_BYTES (8 * 21)

bool row_has_lag(const struct settings *settings);
bool row_has_retries(const struct settings *settings);

/* Writes a row and its newline, with no NUL, and returns the end. */
char *row_format(char *out, const struct record *record, const struct settings *settings);

#endif
