/* Asks for a password without showing it. */
#ifndef PGTALLY_RUNNER_DB_PASSWORD_H
#define PGTALLY_RUNNER_DB_PASSWORD_H

/* Reads a line from the terminal, or from standard input if the program has no terminal. NULL if
 * there is nothing to read. Ctrl-C restores the terminal, then raises SIGINT. */
char *password_ask(void);

/* Wipes and frees it. Accepts NULL. */
void password_free(char *password);

#endif
