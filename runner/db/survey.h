/* What the set-up connection does before a run. All of it blocks, and none of it relies on session
 * state, so it works through a pooler. */
#ifndef PGTALLY_RUNNER_DB_SURVEY_H
#define PGTALLY_RUNNER_DB_SURVEY_H

#include "runner/db/connect.h"
#include "runner/output/output.h"

/* Adds the server's version and its non-default settings, if it will tell them. A setting that may
 * hold a secret has the value "***". */
void survey_server(struct pg_conn *connection, struct server_facts *facts);

/* Finds the scale of pgbench's tables and adds how they are partitioned. */
bool survey_tables(struct pg_conn *connection, int *scale, struct server_facts *facts,
                   struct error *error);

void survey_free(struct server_facts *facts);

/* Vacuums the small tables and empties the history. Failures are printed and passed over, since a
 * script need not use these tables. */
void survey_vacuum(struct pg_conn *connection, bool accounts_too);

#endif
