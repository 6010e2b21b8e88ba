#include "runner/db/db.h"

#include <libpq-fe.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "clock.h"
#include "event.h"

#define CANCEL_AGAIN_US (100 * US_PER_MS)

enum preparation {
    STATEMENT_UNKNOWN,
    STATEMENT_PREPARED,
    STATEMENT_REFUSED, /* ahead of a pipeline; it may be in a branch that is never taken */
};

struct statement_name {
    char text[24];
};

static void set_message(struct session *session, const char *message)
{
    text_clear(&session->message);
    text_add_bytes(&session->message, message, (size_t)db_message_length(message));
}

/* Marks the session as broken and returns SESSION_BROKEN. */
static enum session_status break_session(struct session *session, const char *message)
{
    if (!session->broken)
        set_message(session, message);
    if (!session->lost)
        session->sqlstate[0] = '\0';
    session->broken = true;
    return SESSION_BROKEN;
}

/* A pooler's own errors lack the untranslated severity. It reports the loss of its server as a
 * connection exception, class 08, whichever severity it gives that. */
static bool is_fatal(const PGresult *result, const char *sqlstate)
{
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (severity == NULL && starts_with(sqlstate, "08"))
        return true;
    if (severity == NULL)
        severity = PQresultErrorField(result, PG_DIAG_SEVERITY);
    return same_text(severity, "FATAL") || same_text(severity, "PANIC");
}

static void set_cause(struct session *session, const char *sqlstate, const char *reason)
{
    snprintf(session->sqlstate, sizeof session->sqlstate, "%s", sqlstate);
    text_clear(&session->reason);
    text_add(&session->reason, reason != NULL ? reason : "");
}

/* The first cause counts, which is the server's if it gave one. */
static void note_loss(struct session *session, const char *sqlstate, const char *reason)
{
    if (!session->lost && !session->broken)
        set_cause(session, sqlstate, reason);
    session->lost |= !session->broken;
}

static enum session_status lose_connection(struct session *session)
{
    const char *message = PQerrorMessage(session->connection);
    if (PQstatus(session->connection) == CONNECTION_BAD)
        note_loss(session, SQLSTATE_CONNECTION_LOST, message);
    return break_session(session, message);
}

/* Why the server ends a connection comes as a notice if no command is running. */
static void receive_notice(void *owner, const PGresult *notice)
{
    const char *state = PQresultErrorField(notice, PG_DIAG_SQLSTATE);
    if (state != NULL && (is_fatal(notice, state) || starts_with(state, "57P")))
        note_loss(owner, state, PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
    relay_message(RELAY_SERVER, "%s", PQresultErrorMessage(notice));
}

static void drop_notifications(struct session *session)
{
    for (PGnotify *notification; (notification = PQnotifies(session->connection)) != NULL;)
        PQfreemem(notification);
}

static void note_error(struct session *session, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *reason = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (state != NULL && is_fatal(result, state))
        note_loss(session, state, reason);
    else if (PQstatus(session->connection) == CONNECTION_BAD)
        note_loss(session, SQLSTATE_CONNECTION_LOST, PQresultErrorMessage(result));
    if (state == NULL || session->lost || session->phase == PHASE_ROLLING_BACK) {
        break_session(session, PQresultErrorMessage(result));
    } else if (session->failure == OUTCOME_SUCCESS) {
        set_cause(session, state, reason);
        session->failure = strcmp(state, "40001") == 0   ? OUTCOME_SERIALIZATION
                           : strcmp(state, "40P01") == 0 ? OUTCOME_DEADLOCK
                                                         : OUTCOME_OTHER;
        set_message(session, PQresultErrorMessage(result));
    }
}

static void store_last_row(struct session *session, const PGresult *result)
{
    struct error error;
    int row = PQntuples(result) - 1;
    for (int column = 0; row >= 0 && column < PQnfields(result); column++) {
        if (!script_store_column(session->variables, session->command, PQfname(result, column),
                                 PQgetvalue(result, row, column), &error)) {
            session->located = !session->broken;
            break_session(session, error.message);
            return;
        }
    }
}

static void take_success(struct session *session, PGresult *result)
{
    enum capture capture =
        session->phase == PHASE_EXECUTING ? session->command->capture : CAPTURE_NONE;
    if (capture == CAPTURE_GSET) {
        PQclear(session->last_result);
        session->last_result = result;
        return;
    }
    if (capture == CAPTURE_ASET)
        store_last_row(session, result);
    PQclear(result);
}

static void take_result(struct session *session, PGresult *result)
{
    switch (PQresultStatus(result)) {
    case PGRES_TUPLES_OK:
    case PGRES_SINGLE_TUPLE:
    case PGRES_COMMAND_OK:
    case PGRES_EMPTY_QUERY:
        take_success(session, result);
        return;
    case PGRES_PIPELINE_SYNC:
        session->pending_syncs--;
        break;
    case PGRES_PIPELINE_ABORTED:
        break;
    case PGRES_COPY_IN:
    case PGRES_COPY_OUT:
    case PGRES_COPY_BOTH:
        break_session(session, "a script cannot COPY from or to the client");
        break;
    default:
        note_error(session, result);
    }
    PQclear(result);
}

static void finish_gset(struct session *session)
{
    int rows = PQntuples(session->last_result);
    if (session->failure == OUTCOME_SUCCESS && rows == 1) {
        store_last_row(session, session->last_result);
    } else if (session->failure == OUTCOME_SUCCESS) {
        char message[64];
        snprintf(message, sizeof message, "\\gset needs one row, but the query gave %d", rows);
        break_session(session, message);
    }
    PQclear(session->last_result);
    session->last_result = NULL;
}

static enum session_status finish(struct session *session)
{
    drop_notifications(session);
    if (session->last_result != NULL)
        finish_gset(session);
    if (PQstatus(session->connection) != CONNECTION_OK || session->broken)
        return lose_connection(session);
    bool failed = session->failure != OUTCOME_SUCCESS && session->phase != PHASE_ROLLING_BACK;
    return failed ? SESSION_FAILED : SESSION_DONE;
}

static enum session_status finish_pipeline(struct session *session)
{
    session->in_pipeline = false;
    if (!PQexitPipelineMode(session->connection))
        return lose_connection(session);
    return finish(session);
}

/* Takes the results that have arrived, without reading the socket. SESSION_WAITING until all of
 * those of the statement or pipeline in progress are in, even after an error. */
static enum session_status take_results(struct session *session)
{
    /* PQgetResult would block on a result that is not whole yet, even after one that was. */
    while (!PQisBusy(session->connection)) {
        PGresult *result = PQgetResult(session->connection);
        if (result == NULL &&
            (!session->in_pipeline || PQstatus(session->connection) != CONNECTION_OK))
            return finish(session);
        if (result != NULL)
            take_result(session, result);
        if (session->broken)
            return SESSION_BROKEN;
        if (session->in_pipeline && session->pending_syncs == 0)
            return finish_pipeline(session);
    }
    return SESSION_WAITING;
}

void session_init(struct session *session, enum protocol protocol, size_t command_count,
                  struct script_client *variables)
{
    *session = (struct session){
        .protocol = protocol,
        .variables = variables,
        .statements = xcalloc(command_count, sizeof *session->statements),
        .statement_count = command_count,
    };
}

bool session_open(struct session *session, const struct db_target *target, int timeout_s)
{
    struct error error;
    session->broken = session->lost = session->sent = false;
    session->in_pipeline = false;
    session->pending_syncs = 0;
    memset(session->statements, STATEMENT_UNKNOWN, session->statement_count);
    session->connection = db_connect_within(target, timeout_s, &error);
    if (session->connection == NULL) {
        note_loss(session, SQLSTATE_CANNOT_CONNECT, error.message);
        break_session(session, error.message);
        return false;
    }
    xfree(session->host);
    session->host = xformat("%s:%s", PQhost(session->connection), PQport(session->connection));
    PQsetNoticeReceiver(session->connection, receive_notice, session);
    if (PQsetnonblocking(session->connection, 1) != 0)
        lose_connection(session);
    return !session->broken;
}

void session_close(struct session *session)
{
    PQclear(session->last_result);
    session->last_result = NULL;
    db_disconnect(session->connection);
    session->connection = NULL;
}

int session_socket(const struct session *session)
{
    return PQsocket(session->connection);
}

int session_backlog_bytes(const struct session *session)
{
    int bytes;
    return ioctl(session_socket(session), FIONREAD, &bytes) == 0 ? bytes : 0;
}

bool session_in_transaction(const struct session *session)
{
    PGTransactionStatusType status = PQtransactionStatus(session->connection);
    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
}

/* "P_" and the command's number, lowest digit first: printf would cost more than the rest of
 * sending a query. */
static struct statement_name name_of(const struct command *command)
{
    struct statement_name name = {"P_"};
    char *next = name.text + 2;
    size_t number = command->number;
    do
        *next++ = (char)('0' + number % 10);
    while ((number /= 10) != 0);
    return name;
}

/* Sends what libpq still holds, and takes what has arrived: sending can read, too. */
static enum session_status exchange(struct session *session)
{
    int unsent = PQflush(session->connection);
    if (unsent < 0)
        return lose_connection(session);
    session->wants_to_write = unsent > 0;
    return take_results(session);
}

static bool send_sql(struct session *session, const struct command *command)
{
    PGconn *connection = session->connection;
    if (session->protocol == PROTOCOL_SIMPLE)
        return PQsendQuery(connection, script_sql(session->variables, command));
    const char *const *values = script_parameters(session->variables, command);
    if (session->statements[command->number] == STATEMENT_PREPARED)
        return PQsendQueryPrepared(connection, name_of(command).text, command->parameter_count,
                                   values, NULL, NULL, 0);
    return PQsendQueryParams(connection, command->parameterized_sql, command->parameter_count, NULL,
                             values, NULL, NULL, 0);
}

static bool send_sync(struct session *session, bool last)
{
    session->pending_syncs++;
#ifdef LIBPQ_HAS_SEND_PIPELINE_SYNC
    if (!last)
        return PQsendPipelineSync(session->connection);
#else
    (void)last;
#endif
    return PQpipelineSync(session->connection);
}

static enum session_status execute(struct session *session)
{
    const struct command *command = session->command;
    bool sent;
    bool awaits_results = false;
    session->phase = PHASE_EXECUTING;
    session->was_in_transaction = session_in_transaction(session);
    if (command->kind == COMMAND_SQL) {
        sent = send_sql(session, command);
        if (command->capture == CAPTURE_STREAM)
            PQsetSingleRowMode(session->connection);
        awaits_results = !session->in_pipeline;
    } else if (command->kind == COMMAND_START_PIPELINE) {
        sent = session->in_pipeline = PQenterPipelineMode(session->connection);
    } else {
        awaits_results = command->kind == COMMAND_END_PIPELINE;
        sent = send_sync(session, awaits_results);
    }
    if (!sent)
        return lose_connection(session);
    session->sent = true;
    return awaits_results ? exchange(session) : SESSION_DONE;
}

/* A pipeline's statements are all prepared before it starts: preparing inside it would take a
 * snapshot ahead of a BEGIN that sets the isolation level. */
static const struct command *next_in_pipeline_to_prepare(const struct session *session)
{
    int depth = 0;
    for (const struct command *next = session->command; next->kind != COMMAND_END; next++) {
        depth += (next->kind == COMMAND_IF) - (next->kind == COMMAND_ENDIF);
        if (next->kind == COMMAND_END_PIPELINE && depth <= 0)
            break;
        if (next->kind == COMMAND_SQL && session->statements[next->number] == STATEMENT_UNKNOWN)
            return next;
    }
    return NULL;
}

static const struct command *next_to_prepare(const struct session *session)
{
    const struct command *command = session->command;
    if (session->protocol != PROTOCOL_PREPARED)
        return NULL;
    if (command->kind == COMMAND_START_PIPELINE)
        return next_in_pipeline_to_prepare(session);
    bool needed = command->kind == COMMAND_SQL &&
                  session->statements[command->number] != STATEMENT_PREPARED &&
                  !session->in_pipeline;
    return needed ? command : NULL;
}

static enum session_status prepare_or_execute(struct session *session)
{
    const struct command *command = next_to_prepare(session);
    session->failure = OUTCOME_SUCCESS;
    if (command == NULL)
        return execute(session);
    session->phase = PHASE_PREPARING;
    session->preparing = command;
    if (!PQsendPrepare(session->connection, name_of(command).text, command->parameterized_sql,
                       command->parameter_count, NULL))
        return lose_connection(session);
    return exchange(session);
}

/* Moves on from each finished preparation to the next one, or to the command itself. */
static enum session_status follow_up(struct session *session, enum session_status status)
{
    while (session->phase == PHASE_PREPARING) {
        const struct command *prepared = session->preparing;
        if (status == SESSION_DONE) {
            session->statements[prepared->number] = STATEMENT_PREPARED;
        } else if (status == SESSION_FAILED && prepared != session->command &&
                   !session->cancelling) {
            session->statements[prepared->number] = STATEMENT_REFUSED;
            relay_message(RELAY_NOTE,
                          "%s:%zu: could not prepare this statement, so it goes unprepared: %s",
                          prepared->script_name, prepared->line, session->message.data);
        } else {
            break;
        }
        if (session->cancelling)
            break;
        status = prepare_or_execute(session);
    }
    return status;
}

/* Why the command cannot run now, or NULL. */
static const char *objection(const struct session *session, const struct command *command)
{
    if (command->kind == COMMAND_SQL)
        return command->capture != CAPTURE_NONE && session->in_pipeline
                   ? "\\gset and \\aset cannot be used inside a pipeline"
                   : NULL;
    if (command->kind != COMMAND_START_PIPELINE)
        return session->in_pipeline ? NULL : "no pipeline is open; see \\startpipeline";
    if (session->protocol == PROTOCOL_SIMPLE)
        return "pipelines need -M extended or -M prepared";
    return session->in_pipeline ? "a pipeline is open already; they cannot be nested" : NULL;
}

enum session_status session_start(struct session *session, const struct command *command)
{
    session->sent = false;
    if (session->lost)
        return break_session(session, session->reason.data);
    if (session->broken)
        return SESSION_BROKEN;
    const char *reason = objection(session, command);
    if (reason != NULL)
        return break_session(session, reason);
    session->command = command;
    return follow_up(session, prepare_or_execute(session));
}

enum session_status session_roll_back(struct session *session)
{
    if (!session_in_transaction(session))
        return SESSION_DONE;
    session->phase = PHASE_ROLLING_BACK;
    if (!PQsendQuery(session->connection, "ROLLBACK"))
        return lose_connection(session);
    return exchange(session);
}

static enum session_status read_and_go_on(struct session *session)
{
    if (!PQconsumeInput(session->connection))
        return lose_connection(session);
    return follow_up(session, session->wants_to_write ? exchange(session) : take_results(session));
}

enum session_status session_resume(struct session *session)
{
    enum session_status status;
    do
        status = read_and_go_on(session);
    while (status == SESSION_WAITING && db_has_hidden_input(session->connection));
    return status;
}

enum session_status session_await(struct session *session, int64_t until_us)
{
    enum session_status status = SESSION_WAITING;
    for (int64_t left_us;
         status == SESSION_WAITING && (left_us = until_us - clock_monotonic_us()) > 0;) {
        short events = session->wants_to_write ? POLLIN | POLLOUT : POLLIN;
        int timeout_ms = left_us < US_PER_S ? (int)(left_us / US_PER_MS) + 1 : 1000;
        poll(&(struct pollfd){session_socket(session), events, 0}, 1, timeout_ms);
        status = session_resume(session);
    }
    return status;
}

bool session_may_have_committed(const struct session *session)
{
    return session->sent && session->phase == PHASE_EXECUTING &&
           session->failure == OUTCOME_SUCCESS &&
           command_may_commit(session->command, session->was_in_transaction);
}

static enum session_status drop(struct session *session, const char *why)
{
    note_loss(session, SQLSTATE_CONNECTION_LOST, why);
    return break_session(session, why);
}

/* A request that overtakes its statement cancels nothing, so it is repeated. */
static enum session_status cancel_command(struct session *session, int64_t until_us)
{
    enum session_status status = SESSION_WAITING;
    while (status == SESSION_WAITING && clock_monotonic_us() < until_us) {
        if (session->phase != PHASE_ROLLING_BACK && !db_cancel(session->connection, until_us))
            break; /* it could still arrive, and hit a later statement */
        status = session_await(session, clock_monotonic_us() + CANCEL_AGAIN_US);
    }
    return status;
}

enum session_status session_cancel(struct session *session, int64_t grace_us, bool *committed)
{
    int64_t until_us = clock_monotonic_us() + grace_us;
    enum session_status status = session->broken ? SESSION_BROKEN : SESSION_DONE;
    session->cancelling = true;
    if (session->in_pipeline && session->command->kind != COMMAND_END_PIPELINE)
        status =
            drop(session, "dropped the connection, as ending the open pipeline would commit it");
    else if (!session->broken &&
             (session->in_pipeline || PQtransactionStatus(session->connection) == PQTRANS_ACTIVE))
        status = cancel_command(session, until_us);
    session->cancelling = false;
    *committed = session_may_have_committed(session);
    if (status == SESSION_DONE || status == SESSION_FAILED) {
        status = session_roll_back(session);
        if (status == SESSION_WAITING)
            status = session_await(session, until_us);
    }
    return status != SESSION_WAITING
               ? status
               : drop(session,
                      "dropped the connection, as the server did not answer a cancel request");
}

bool session_take_idle_input(struct session *session)
{
    if (PQconsumeInput(session->connection))
        drop_notifications(session);
    else
        lose_connection(session);
    return !session->broken;
}
