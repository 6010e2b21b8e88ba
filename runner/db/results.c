#include "runner/db/results.h"

#include <libpq-fe.h>
#include <string.h>

static void set_message(struct session *session, const char *message)
{
    size_t length = strlen(message);
    while (length > 0 && message[length - 1] == '\n')
        length--;
    text_clear(&session->message);
    text_add_bytes(&session->message, message, length);
}

enum session_status results_break(struct session *session, const char *message)
{
    if (!session->broken)
        set_message(session, message);
    session->broken = true;
    return SESSION_BROKEN;
}

enum session_status results_lose_connection(struct session *session)
{
    return results_break(session, PQerrorMessage(session->connection));
}

void results_drop_notifications(struct session *session)
{
    for (PGnotify *notification; (notification = PQnotifies(session->connection)) != NULL;)
        PQfreemem(notification);
}

static void note_error(struct session *session, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    bool ends_connection = severity != NULL && strcmp(severity, "ERROR") != 0;
    if (state == NULL || ends_connection || session->phase == PHASE_ROLLING_BACK) {
        results_break(session, PQresultErrorMessage(result));
    } else if (session->failure == OUTCOME_SUCCESS) {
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
            results_break(session, error.message);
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
        results_break(session, "a script cannot COPY from or to the client");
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
        results_break(session, message);
    }
    PQclear(session->last_result);
    session->last_result = NULL;
}

static enum session_status finish(struct session *session)
{
    results_drop_notifications(session);
    if (session->last_result != NULL)
        finish_gset(session);
    if (PQstatus(session->connection) != CONNECTION_OK || session->broken)
        return results_lose_connection(session);
    bool failed = session->failure != OUTCOME_SUCCESS && session->phase != PHASE_ROLLING_BACK;
    return failed ? SESSION_FAILED : SESSION_DONE;
}

static enum session_status finish_pipeline(struct session *session)
{
    session->in_pipeline = false;
    if (!PQexitPipelineMode(session->connection))
        return results_lose_connection(session);
    return finish(session);
}

enum session_status results_take(struct session *session)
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
