/* The sending side of a session; results.c is the reading side. */
#include "runner/db/session.h"

#include <libpq-fe.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "console.h"
#include "runner/db/results.h"

enum statement {
    STATEMENT_UNKNOWN,
    STATEMENT_PREPARED,
    STATEMENT_REFUSED, /* ahead of a pipeline; it may be in a branch that is never taken */
};

struct statement_name {
    char text[24];
};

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

void session_free(struct session *session)
{
    session_close(session);
    free(session->statements);
    text_free(&session->message);
}

bool session_open(struct session *session, const struct db_target *target)
{
    struct error error;
    session->broken = false;
    session->in_pipeline = false;
    session->pending_syncs = 0;
    memset(session->statements, STATEMENT_UNKNOWN, session->statement_count);
    session->connection = db_connect(target, &error);
    if (session->connection == NULL)
        results_break(session, error.message);
    else if (PQsetnonblocking(session->connection, 1) != 0)
        results_lose_connection(session);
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
        return results_lose_connection(session);
    session->wants_to_write = unsent > 0;
    return results_take(session);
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
    if (command->kind == COMMAND_SQL) {
        sent = send_sql(session, command);
        awaits_results = !session->in_pipeline;
    } else if (command->kind == COMMAND_START_PIPELINE) {
        sent = session->in_pipeline = PQenterPipelineMode(session->connection);
    } else {
        awaits_results = command->kind == COMMAND_END_PIPELINE;
        sent = send_sync(session, awaits_results);
    }
    if (!sent)
        return results_lose_connection(session);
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
        return results_lose_connection(session);
    return exchange(session);
}

/* Moves on from each finished preparation to the next one, or to the command itself. */
static enum session_status follow_up(struct session *session, enum session_status status)
{
    while (session->phase == PHASE_PREPARING) {
        const struct command *prepared = session->preparing;
        if (status == SESSION_DONE) {
            session->statements[prepared->number] = STATEMENT_PREPARED;
        } else if (status == SESSION_FAILED && prepared != session->command) {
            session->statements[prepared->number] = STATEMENT_REFUSED;
            console_note("%s:%zu: could not prepare this statement, so it goes unprepared: %s",
                         prepared->script_name, prepared->line, session->message.data);
        } else {
            break;
        }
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
    if (session->broken)
        return SESSION_BROKEN;
    const char *reason = objection(session, command);
    if (reason != NULL)
        return results_break(session, reason);
    session->command = command;
    return follow_up(session, prepare_or_execute(session));
}

enum session_status session_roll_back(struct session *session)
{
    if (!session_in_transaction(session))
        return SESSION_DONE;
    session->phase = PHASE_ROLLING_BACK;
    if (!PQsendQuery(session->connection, "ROLLBACK"))
        return results_lose_connection(session);
    return exchange(session);
}

static enum session_status read_and_go_on(struct session *session)
{
    if (!PQconsumeInput(session->connection))
        return results_lose_connection(session);
    return follow_up(session, session->wants_to_write ? exchange(session) : results_take(session));
}

enum session_status session_resume(struct session *session)
{
    enum session_status status;
    do
        status = read_and_go_on(session);
    while (status == SESSION_WAITING && db_has_hidden_input(session->connection));
    return status;
}

enum session_status session_await(struct session *session)
{
    enum session_status status;
    do {
        short events = session->wants_to_write ? POLLIN | POLLOUT : POLLIN;
        poll(&(struct pollfd){session_socket(session), events, 0}, 1, -1);
        status = session_resume(session);
    } while (status == SESSION_WAITING);
    return status;
}

bool session_take_idle_input(struct session *session)
{
    if (PQconsumeInput(session->connection))
        results_drop_notifications(session);
    else
        results_lose_connection(session);
    return !session->broken;
}
