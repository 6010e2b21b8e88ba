/* -i: creates and fills pgbench's tables. */
#ifndef PGTALLY_RUNNER_DB_INIT_H
#define PGTALLY_RUNNER_DB_INIT_H

#include <stdint.h>

#include "error.h"

struct pg_conn;

/* The options as the user gave them: zero or NULL where one was left out. */
struct init_options {
    const char *steps; /* -I */
    int64_t scale;
    int64_t fillfactor;
    int64_t partitions;
    const char *partition_method;
    const char *tablespace;
    const char *index_tablespace;
    bool foreign_keys;
    bool unlogged_tables;
    bool no_vacuum;
    bool quiet;
};

/* Checks the steps and the partition method. It needs no server, so call it before connecting. */
bool init_check_options(const struct init_options *options, struct error *error);

/* Runs the steps on a blocking connection, which stays the caller's, and reports progress on
 * standard error. Meanwhile it handles SIGINT and SIGTERM, by cancelling the running statement and
 * failing; *signal_number is then that signal, and otherwise 0. For the main thread only. */
bool init_run(struct pg_conn *connection, const struct init_options *options, int *signal_number,
              struct error *error);

#endif
