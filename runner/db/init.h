/* -i: creates and fills pgbench's tables. */
#ifndef PGTALLY_RUNNER_DB_INIT_H
#define PGTALLY_RUNNER_DB_INIT_H

#include "error.h"
#include "runner/db/connect.h"
#include "runner/settings.h"

/* Runs the steps on a blocking connection, which stays the caller's, and reports progress on
 * standard error. Meanwhile it handles SIGINT and SIGTERM, by cancelling the running statement and
 * failing; *signal_number is then that signal, and otherwise 0. After a failure the connection is
 * fit only to be closed. On a terminal it may connect to `target` again, for the time left. For the
 * main thread only. */
bool init_run(const struct db_target *target, struct pg_conn *connection,
              const struct init_settings *settings, int scale, int *signal_number,
              struct error *error);

#endif
