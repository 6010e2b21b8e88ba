/* How far the server is with vacuuming or indexing pgbench_accounts, asked over a second
 * connection. It only feeds the status line, so any trouble just leaves the answer unknown. */
#ifndef PGTALLY_RUNNER_DB_INIT_GAUGE_H
#define PGTALLY_RUNNER_DB_INIT_GAUGE_H

#include "runner/db/connect.h"

/* Set the first two and leave the rest zero. */
struct init_gauge {
    const struct db_target *target; /* NULL once connecting has been tried */
    int backend_pid;                /* of the connection that does the work */
    struct pg_conn *connection;
    bool asked;
};

/* Takes the answer to the last call's question, if it has come, and asks again. `done_share` stays
 * as it is without one. Only the first call waits, for the connection. */
void init_gauge_read(struct init_gauge *gauge, double *done_share);

void init_gauge_close(struct init_gauge *gauge);

#endif
