/* Text as it shows in a terminal or an email, measured in columns. */
#ifndef PGTALLY_ANALYZE_REPORT_COLUMNS_H
#define PGTALLY_ANALYZE_REPORT_COLUMNS_H

#include "alloc.h"

/* A copy that is valid UTF-8 on one line, with nothing that could steer a terminal. The other
 * functions take such text. */
char *text_printable(const char *raw) NEVER_NULL;

size_t text_columns(const char *text, size_t length);

/* Takes from `*rest` the next line of at most `columns`, but at least one character, and returns
 * its length. It breaks at a space where it can, though not inside an interval such as [1, 2]. */
size_t text_take_line(const char **rest, size_t columns);

#endif
