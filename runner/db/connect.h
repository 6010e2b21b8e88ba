/* Opens connections to the server. No message made here holds a password. */
#ifndef PGTALLY_RUNNER_DB_CONNECT_H
#define PGTALLY_RUNNER_DB_CONNECT_H

#include "error.h"
#include "runner/settings.h"

/* libpq's PGconn, named so that code outside runner/db need not include libpq's header. */
struct pg_conn;

/* Where to connect, and the password if one was typed. Set `settings` and leave the rest zero. */
struct db_target {
    const struct connection_settings *settings;
    char *password;
};

/* libpq's connection parameters, each list ending in NULL. They point into the target. */
struct db_parameters {
    const char *keywords[7];
    const char *values[7];
};

struct db_parameters db_parameters_of(const struct db_target *target);

/* pgbench's choice when no database is named: PGDATABASE, PGUSER, then the system's user. It is not
 * libpq's, which would follow -U, and -i must not drop another database's tables. NULL if there is
 * none. The caller frees it. */
char *db_default_name(void);

/* The program's first connection: asks at the terminal if the server wants a password, and keeps
 * it in `target`. Call it before other threads connect. NULL after filling the error. */
struct pg_conn *db_connect_first(struct db_target *target, struct error *error);

/* Any later connection, from any thread. It blocks, for as long as connect_timeout allows, and
 * never asks. NULL after filling the error. */
struct pg_conn *db_connect(const struct db_target *target, struct error *error);

/* Accepts NULL. */
void db_disconnect(struct pg_conn *connection);

/* Runs SQL to its end and drops any rows. The error is the server's own message. */
bool db_execute(struct pg_conn *connection, const char *sql, struct error *error);

/* Fills the error with libpq's message for the connection, without the final newline. */
void db_connection_error(const struct pg_conn *connection, struct error *error);

/* Wipes and frees the password. */
void db_target_free(struct db_target *target);

#endif
