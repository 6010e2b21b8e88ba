/* Text with variables in it, cut into pieces once so that filling it in searches nothing. */
#ifndef PGTALLY_RUNNER_SCRIPT_TEMPLATE_H
#define PGTALLY_RUNNER_SCRIPT_TEMPLATE_H

#include "runner/script/script.h"
#include "runner/script/symbols.h"

/* One ":name" in the text. */
struct hole {
    size_t start;
    size_t end;
    uint32_t slot;
};

/* Zero is the empty template. */
struct text_template {
    struct text text;
    struct hole *holes;
    size_t hole_count;
};

/* Appends text in which each ":name" is a variable, even within quotes and comments. A run of
 * colons is left alone, so casts are safe. */
void template_add_sql(struct text_template *pattern, struct symbols *symbols, const char *sql);

/* Appends a variable, given with its colon. */
void template_add_variable(struct text_template *pattern, struct symbols *symbols,
                           struct span reference);

/* The text with $1, $2, ... for the variables. The caller frees it. */
char *template_with_parameters(const struct text_template *pattern);

/* The text with the client's values, in the client's buffer if there are any to put in. A variable
 * that is undefined stays as it was written. */
const char *template_fill(const struct text_template *pattern, struct script_client *client);

void template_free(struct text_template *pattern);

#endif
