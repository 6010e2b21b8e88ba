/* Everything that the runner asks of a server through libpq. */
#ifndef PGTALLY_RUNNER_DB_DB_H
#define PGTALLY_RUNNER_DB_DB_H

#include "process.h"
#include "record.h"
#include "runner/output/output.h"
#include "runner/script/script.h"
#include "runner/settings.h"

/* ---- connect.c ----
 * Opens connections to the server. No message made here holds a password. */

#define SQLSTATE_READ_ONLY "25006"

/* libpq's PGconn and PGresult, named so that code outside runner/db need not include libpq's
 * header. */
struct pg_conn;
struct pg_result;

/* Where to connect, and the password if one was typed. Set `settings` and leave the rest zero. */
struct db_target {
    const struct connection_settings *settings;
    char *password;
    bool has_timeout; /* the user gave libpq a connect_timeout */
};

/* pgbench's choice when no database is named: PGDATABASE, PGUSER, then the system's user. It is not
 * libpq's, which would follow -U, and -i must not drop another database's tables. NULL if there is
 * none. */
const char *db_default_name(void);

/* The program's first connection: asks at the terminal if the server wants a password, and keeps
 * it in `target`. Call it before other threads connect. NULL after filling the error. */
struct pg_conn *db_connect_first(struct db_target *target, struct error *error);

/* Any later connection, from any thread. It never asks for a password. It blocks for up to
 * `timeout_s` for each host, unless the user gave libpq a limit in any way; 0 is
 * no limit. NULL after filling the error. */
struct pg_conn *db_connect_within(const struct db_target *target, int timeout_s,
                                  struct error *error);

/* Asks the server to cancel the running statement, and waits until it has taken the request. False
 * if that fails, or has not happened by this monotonic time. */
bool db_cancel(struct pg_conn *connection, int64_t until_us);

/* Whether target_session_attrs asks for a host that takes writes, and this one has stopped being
 * one. Servers before 14 do not report that, so for them only the first half counts. */
bool db_would_pass_over(struct pg_conn *connection);

/* Accepts NULL. */
void db_disconnect(struct pg_conn *connection);

/* Most releases of libpq leave the end of a TLS record that does not fit their buffer in the TLS
 * library. If nothing follows it, the socket will never say so: ask this before waiting. */
bool db_has_hidden_input(struct pg_conn *connection);

/* Fills the error with libpq's message for the connection, without the final newline. */
void db_connection_error(const struct pg_conn *connection, struct error *error);

/* The length of a message from libpq without its final newlines. */
int db_message_length(const char *message);

bool db_is_missing_table(const struct pg_result *failure);

/* ---- session.c ----
 * One client's conversation with the server: SQL in the three protocols, and pipelines. Only
 * session_open, session_await and session_cancel block. One thread at a time. */

enum session_status {
    SESSION_DONE,
    SESSION_WAITING, /* call session_resume when the socket is ready */
    SESSION_FAILED,  /* an SQL error; the session can go on after session_roll_back */
    SESSION_BROKEN,  /* only session_close is left */
};

enum session_phase {
    PHASE_PREPARING,
    PHASE_EXECUTING,
    PHASE_ROLLING_BACK,
};

struct session {
    bool wants_to_write;  /* with SESSION_WAITING: wait for room in the socket too */
    enum outcome failure; /* with SESSION_FAILED */
    struct text message;  /* with SESSION_FAILED and SESSION_BROKEN */
    char sqlstate[6];     /* of the failure; empty if the fault is the script's */
    struct text reason;   /* with an SQLSTATE: the message without severity or details */
    bool lost;            /* with SESSION_BROKEN: it is the connection that failed */
    bool located;         /* with SESSION_BROKEN: the message names the script and line */

    struct pg_conn *connection; /* NULL when closed */
    char *host;                 /* "HOST:PORT" of the last connection, or NULL */

    /* The rest is private to runner/db. */
    enum protocol protocol;
    struct script_client *variables;
    uint8_t *statements; /* what is known of each command's prepared statement, by its number */
    size_t statement_count;
    enum session_phase phase;
    const struct command *command;
    const struct command *preparing;
    struct pg_result *last_result; /* held back for \gset */
    bool in_pipeline;
    int pending_syncs;
    bool broken;
    bool sent;               /* the command has gone out */
    bool was_in_transaction; /* before that */
    bool cancelling;
};

/* `variables` feed the SQL and take the results of \gset and \aset. */
void session_init(struct session *session, enum protocol protocol, size_t command_count,
                  struct script_client *variables);

/* A failure leaves its reason in `message`. A closed session can be opened again. `timeout_s` is as
 * for db_connect_within. The session must not move while it is open. */
bool session_open(struct session *session, const struct db_target *target, int timeout_s);
void session_close(struct session *session);

/* -1 when closed, which libpq does by itself if the connection is lost. */
int session_socket(const struct session *session);

/* How much has arrived and is not yet read. */
int session_backlog_bytes(const struct session *session);

/* Starts an SQL or pipeline command. */
enum session_status session_start(struct session *session, const struct command *command);

/* Ends the open transaction, if there is one. Keeps `failure` and `message` unless it breaks. */
enum session_status session_roll_back(struct session *session);

enum session_status session_resume(struct session *session);

/* Resumes until the status is no longer SESSION_WAITING, or until this monotonic time. */
enum session_status session_await(struct session *session, int64_t until_us);

/* Cancels the command in progress, if any, and rolls back. If that is not done within `grace_us`,
 * the session is broken and lost. `committed` tells if the last command may have committed after
 * all. */
enum session_status session_cancel(struct session *session, int64_t grace_us, bool *committed);

/* Whether the last command went out, could commit a change, and is not known to have failed. */
bool session_may_have_committed(const struct session *session);

/* Takes what arrives between commands. False if the connection has ended; the next start says why.
 */
bool session_take_idle_input(struct session *session);

/* Call it when a transaction starts, so that the last one's command is not taken for its own. */
static inline void session_begin_transaction(struct session *session)
{
    session->sent = false;
}

static inline bool session_in_pipeline(const struct session *session)
{
    return session->in_pipeline;
}

bool session_in_transaction(const struct session *session);

/* ---- backend.c ----
 * Finds the process at the other end of a connection. The pid that a server reports is no proof: a
 * pooler makes one up, and in a container or on another host it names some other process here. */

/* The backend's pid on this machine, or 0 with the reason in the error. The connection must be
 * idle. It may send an empty query, and blocks for the answer. */
pid_t backend_find(struct pg_conn *connection, struct error *error);

/* ---- survey.c ----
 * What the set-up connection does before a run. All of it blocks, and none of it relies on session
 * state, so it works through a pooler. */

/* Adds the server's version and its non-default settings, if it will tell them. A setting that may
 * hold a secret has the value "***". */
void survey_server(struct pg_conn *connection, struct server_facts *facts);

/* Finds the scale of pgbench's tables and adds how they are partitioned. */
bool survey_tables(struct pg_conn *connection, int *scale, struct server_facts *facts,
                   struct error *error);

/* Vacuums the small tables and empties the history. Failures are printed and passed over, since a
 * script need not use these tables. */
void survey_vacuum(struct pg_conn *connection, bool accounts_too);

/* ---- init.c ----
 * -i: creates and fills pgbench's tables. */

/* Runs the steps on a blocking connection, which stays the caller's, and reports progress on
 * standard error. Meanwhile it handles SIGINT and SIGTERM, by cancelling the running statement and
 * failing; *signal_number is then that signal, and otherwise 0. After a failure the connection is
 * fit only to be closed. On a terminal it may connect to `target` again, for the time left. For the
 * main thread only. */
bool init_run(const struct db_target *target, struct pg_conn *connection,
              const struct init_settings *settings, int scale, int *signal_number,
              struct error *error);

#endif
