/* What the steps in init.c need from init_session.c. Private to those two files. */
#ifndef PGTALLY_RUNNER_DB_INIT_H
#define PGTALLY_RUNNER_DB_INIT_H

#include <libpq-fe.h>
#include <signal.h>

#include "runner/db/db.h"

/* ---- init_session.c ----
 * The connection as the steps of -i use it: long statements that show progress and yield to a
 * signal. Only one session can be open at a time, as signals belong to the process. */

/* How far the server is with vacuuming or indexing pgbench_accounts, asked over a second
 * connection. It only feeds the status line, so any trouble just leaves the answer unknown.
 * Set the first two and leave the rest zero. */
struct init_gauge {
    const struct db_target *target; /* NULL once connecting has been tried */
    int backend_pid;                /* of the connection that does the work */
    struct pg_conn *connection;
    bool asked;
};

struct init_session {
    PGconn *connection;
    const struct init_settings *settings;
    int scale;
    struct error *error; /* filled by whatever fails */

    /* For the status line on a terminal. */
    const char *activity;
    int64_t activity_start_us;
    double done_share; /* negative if unknown */
    bool gauged;       /* only the server can tell the share */
    struct init_gauge gauge;

    struct sigaction former_actions[2];
};

/* Between these two, SIGINT and SIGTERM cancel the running statement, and a second one ends the
 * program. Closing returns the signal that came, or 0. */
void init_session_open(struct init_session *session);
int init_session_close(struct init_session *session);

/* False once a signal has come. */
bool init_may_go_on(struct init_session *session);

double init_elapsed_s(const struct init_session *session);
void init_show_progress(const struct init_session *session);

/* Runs one statement. A COPY is left waiting for its data. */
bool init_execute(struct init_session *session, const char *format, ...) PRINTF_LIKE(2);

/* Runs a query with one parameter and tells whether it gave a row. */
bool init_finds_row(struct init_session *session, const char *sql, const char *parameter,
                    bool *found);

/* Waits until the statement in progress has ended or wants COPY data. */
bool init_await(struct init_session *session);

/* Fills the error from the connection and returns false. */
bool init_fail_on_connection(struct init_session *session);

#endif
