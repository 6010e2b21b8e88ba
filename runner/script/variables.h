/* Reads and sets one client's variables. Each has a value, a text, or both. */
#ifndef PGTALLY_RUNNER_SCRIPT_VARIABLES_H
#define PGTALLY_RUNNER_SCRIPT_VARIABLES_H

#include "runner/script/script.h"
#include "runner/script/symbols.h"

void variable_set_text(struct script_client *client, uint32_t slot, const char *text);

/* The text for SQL or a shell, valid until the variable is set again; NULL if it is undefined. */
const struct text *variable_text(struct script_client *client, uint32_t slot);

/* Fails if the variable is undefined. */
bool variable_check_defined(const struct script_client *client, uint32_t slot, struct error *error);

/* Makes sure that the slot holds NULL, a boolean or a number. A variable keeps its text. */
bool variable_give_type(struct script_client *client, uint32_t slot, struct error *error);

#endif
